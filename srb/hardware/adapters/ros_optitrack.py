"""The base's planar pose and velocity, from a motion-capture system's transforms."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from srb.contract import Contract, Leaf
from srb.hardware.adapter import Adapter, LeafReader
from srb.hardware.speedometer import Speedometer
from srb.settings.model import Positive, Settings


class OptitrackSettings(Settings):
    world_frame: str = "world"
    """The frame in which the pose is given."""
    base_frame: str = "base_link"
    """The frame that is tracked."""
    vel_ema_alpha: Annotated[float, Field(strict=True, ge=0, lt=1)] = 0.0
    """The weight of the velocity before, for smoothing."""
    vel_max_dt_s: Positive = 0.2
    """The longest gap between two poses from which to take a velocity."""


class RosOptitrack(Adapter):
    """Gives a base's planar pose and velocity from a motion-capture system's transforms.

    They are `proprio/base_pose_world_optitrack` (x, y, yaw) and `base_vel_body` (vx, vy, 0).
    """

    NAME = "ros_optitrack"
    SETTINGS = OptitrackSettings
    NEEDS = ("ros_tf",)
    settings: OptitrackSettings

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        given = self.settings
        self._base = Speedometer(
            others["ros_tf"], given.world_frame, given.base_frame, given.vel_max_dt_s, given.vel_ema_alpha
        )

    def supply(self, leaf: Leaf) -> LeafReader | None:
        readers: dict[str, LeafReader] = {
            "proprio/base_pose_world_optitrack": self._base.place,
            "proprio/base_vel_body": lambda: (*self._base.body_velocity()[:2], 0.0),
        }
        return readers.get(leaf.name) if leaf.shape == (3,) else None

    def poll(self, now: float) -> bool:
        self._base.update()
        return False

    def begin_episode(self) -> None:
        self._base.reset()
