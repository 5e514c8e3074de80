"""A Kinova Gen3's end effector, through the twist controller of Kinova's ROS 2 driver."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from srb.contract import ActionTerm, Contract, Leaf
from srb.contract.geometry import POSE_FEATURES, Pose, relative
from srb.hardware.adapter import Adapter, LeafReader, Output, RosName
from srb.settings.model import Settings
from srb.transport.messages import TWIST, encode_whole_twist
from srb.transport.seam import Topic
from srb.transport.stop import StopMessage


def is_twist(term: ActionTerm) -> bool:
    return term.kind == "velocity" and term.units == ("m/s",) * 3 + ("rad/s",) * 3


class KortexCartesianSettings(Settings):
    topic: RosName = "/twist_controller/commands"
    """The controller's, of `Twist`."""
    base_frame: str = "kinova_base_link"
    """The frame of the action and of the poses."""
    tool_frame: str = "end_effector"
    """The frame along whose axes the arm reads a twist."""


class RosKortexCartesian(Adapter):
    """Drives a Gen3's end effector through the twist controller of Kinova's driver.

    The action is in the base's frame and in rad/s; the driver takes the tool's frame, and degrees. It gives
    `proprio/fk_pos_end_effector_base`, `fk_rot6d_end_effector_base` and `state/ee_pose_world`.
    """

    NAME = "ros_kortex_cartesian"
    SETTINGS = KortexCartesianSettings
    NEEDS = ("ros_tf", "ros_joint_state")
    settings: KortexCartesianSettings

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        self._tf = others["ros_tf"]
        self._tool: Callable[[], Pose] = self._tf.follow(self.settings.base_frame, self.settings.tool_frame)

    def supply(self, leaf: Leaf) -> LeafReader | None:
        rot6d = POSE_FEATURES["rot6d"]
        if (leaf.name, leaf.shape) == ("proprio/fk_pos_end_effector_base", (3,)):
            return lambda: self._tool()[:3]
        if (leaf.name, leaf.shape) == ("proprio/fk_rot6d_end_effector_base", (6,)):
            return lambda: rot6d(self._tool())
        if (leaf.name, leaf.shape) == ("state/ee_pose_world", (9,)):
            in_world = self._tf.follow("world", self.settings.tool_frame)
            return lambda: [*in_world()[:3], *rot6d(in_world())]
        return None

    def drive(self, term: ActionTerm) -> Output | None:
        if not is_twist(term):
            return None
        stop = StopMessage(Topic(self.settings.topic, TWIST), encode_whole_twist([0.0] * 6))
        return Output(term, stop, self._encode)

    def _encode(self, command: Sequence[float]) -> bytes:
        turn = (0.0, 0.0, 0.0, *self._tool()[3:])
        linear, angular = (
            relative(turn, (*part, 0.0, 0.0, 0.0, 1.0))[:3] for part in (command[:3], command[3:])
        )
        return encode_whole_twist((*linear, *map(math.degrees, angular)))
