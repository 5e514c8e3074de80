"""Where an arm is to dig. It never goes stale, and a target outside the workspace is ignored."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import model_validator

from srb.contract import Contract, Leaf
from srb.contract.geometry import planar
from srb.hardware.adapter import LeafReader, RosName
from srb.hardware.stream import Stream, StreamAdapter, Unusable, require_finite
from srb.settings.model import Number, Settings
from srb.transport.codec import decode
from srb.transport.seam import Topic

_TYPES = {"pose2d": "geometry_msgs/msg/Pose2D", "float32_multi_array": "std_msgs/msg/Float32MultiArray"}


class ScoopTargetSettings(Settings):
    topic: RosName = "/srb/scoop_target"
    """On which a new target may come."""
    message_type: Literal["pose2d", "float32_multi_array"] = "pose2d"
    """Either has x, y and yaw. The array may leave out the yaw."""
    frame: str = "kinova_base_link"
    """The target's frame, for the replay."""
    default_xy_m: tuple[Number, Number] = (0.55, 0.0)
    """The target until a message comes."""
    default_yaw_rad: Number = 0.0
    """Its yaw, also for an array that has none."""
    workspace_bounds_m: tuple[tuple[Number, Number], tuple[Number, Number]] = ((0.3, 0.85), (-0.35, 0.35))
    """[low, high] of x and of y. A target outside is ignored."""

    @model_validator(mode="after")
    def _default_is_inside(self) -> "ScoopTargetSettings":
        if not self.allows(*self.default_xy_m):
            raise ValueError("default_xy_m is outside workspace_bounds_m")
        return self

    def allows(self, *place: float) -> bool:
        return all(
            low <= value <= high for value, (low, high) in zip(place, self.workspace_bounds_m, strict=True)
        )

    @property
    def target_topic(self) -> Topic:
        return Topic(self.topic, _TYPES[self.message_type])


class RosScoopTarget(StreamAdapter):
    """Gives `command/scoop_target_xy` and `scoop_target_yaw_sin_cos`. They never age."""

    NAME = "ros_scoop_target"
    SETTINGS = ScoopTargetSettings
    settings: ScoopTargetSettings

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        self._target = Stream(self.settings.target_topic, self._decode, None)
        self._target.latest = (*self.settings.default_xy_m, self.settings.default_yaw_rad)
        self.streams, self._tf = [self._target], others.get("ros_tf")
        self._show()

    def supply(self, leaf: Leaf) -> LeafReader | None:
        target = self._target
        readers: dict[str, LeafReader] = {
            "command/scoop_target_xy": lambda: target.latest[:2],
            "command/scoop_target_yaw_sin_cos": lambda: (
                math.sin(target.latest[2]),
                math.cos(target.latest[2]),
            ),
        }
        return readers.get(leaf.name) if leaf.shape == (2,) else None

    def poll(self, now: float) -> bool:
        if super().poll(now):
            self._show()
        return False

    def _show(self) -> None:
        if self._tf:
            self._tf.show_target(self.settings.frame, planar(*self._target.latest))

    def _decode(self, data: bytes) -> tuple[float, tuple[float, float, float]]:
        message = decode(data, self._target.topic.type)
        values = message.data.tolist() if hasattr(message, "data") else [message.x, message.y, message.theta]
        x, y, yaw = [*values, self.settings.default_yaw_rad] if len(values) == 2 else values
        require_finite(x, y, yaw)
        if not self.settings.allows(x, y):
            raise Unusable("it is outside the workspace")
        return 0.0, (x, y, yaw)
