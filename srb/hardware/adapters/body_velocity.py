"""A legged robot's speed, from a source outside it, such as motion capture."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from srb.contract import Contract, Leaf
from srb.contract.geometry import Pose, compose, planar, rotation_matrix, yaw_of
from srb.hardware.adapter import Finding, LeafReader, RosName
from srb.hardware.adapters.ros_odometry import OdometrySettings, RosOdometry
from srb.settings.errors import UserError
from srb.tasks.legged import LINEAR_VELOCITY
from srb.tasks.velocity import VELOCITY

_UNMEASURED = (math.nan,) * 3


class BodyVelocitySettings(OdometrySettings):
    topic: RosName | None = None  # type: ignore[assignment]
    """Of `nav_msgs/Odometry`. With none, only falls are scored."""
    for_policy: bool = False
    """Whether the policy may see it too, and not just the score."""


class BodyVelocity(RosOdometry):
    """Measures a legged robot's speed from an odometry topic outside it, such as motion capture's.

    Where that odometry is planar, the replay takes the tilt from the robot's IMU.
    """

    NAME = "body_velocity"
    SETTINGS = BodyVelocitySettings
    settings: BodyVelocitySettings

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        if self.settings.topic:
            super().join(contract, others)
        self._body = others.get("unitree")
        unseen = not ((self.settings.topic and self.settings.for_policy) or "ros_odometry" in others)
        if unseen and VELOCITY in contract.measurements and LINEAR_VELOCITY in contract.observation_slices:
            raise UserError(
                f"The policy needs the body's velocity, {LINEAR_VELOCITY}, which the robot cannot measure. "
                f"Give it an outside source, with hardware.{self.NAME}.topic=/ODOMETRY and "
                f"hardware.{self.NAME}.for_policy=true, or use a policy that does without."
            )

    def supply(self, leaf: Leaf) -> LeafReader | None:
        if leaf.name == VELOCITY.name:
            return self._over_the_ground if self.settings.topic else lambda: _UNMEASURED
        wanted = leaf.name == LINEAR_VELOCITY and self.settings.topic and self.settings.for_policy
        return super().supply(leaf) if wanted else None

    def poll(self, now: float) -> bool:
        if changed := bool(self.settings.topic) and super().poll(now):
            self.poses = {"robot": self._tilted(self._odometry.latest.pose)}
        return changed

    def raw(self) -> Mapping[str, Sequence[float]]:
        return super().raw() if self.settings.topic else {}

    def findings(self) -> list[Finding]:
        if self.settings.topic:
            return []
        problem = "nothing measures the robot's speed, so only falls are scored"
        remedy = f"Name an odometry topic from outside the robot as hardware.{self.NAME}.topic"
        return [Finding("unmeasured", "warning", self.NAME, problem, remedy)]

    def _tilted(self, pose: Pose) -> Pose:
        """Planar odometry stays level through a fall. The robot's IMU does not."""
        if pose[3] or pose[4] or not (self._body and self._body.poses):
            return pose
        attitude = self._body.poses["robot"]
        return (*pose[:3], *compose(planar(0.0, 0.0, yaw_of(pose) - yaw_of(attitude)), attitude)[3:])

    def _over_the_ground(self) -> Sequence[float]:
        """Forward, leftward and turning, in a frame that has the robot's heading and is level."""
        _, pose, linear, angular = self._odometry.latest
        matrix, yaw = rotation_matrix(pose), yaw_of(pose)
        x, y, turn = (
            sum(a * b for a, b in zip(matrix[row : row + 3], vector, strict=True))
            for row, vector in ((0, linear), (3, linear), (6, angular))
        )
        return x * math.cos(yaw) + y * math.sin(yaw), y * math.cos(yaw) - x * math.sin(yaw), turn
