"""Reads a nav_msgs/Odometry topic."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from srb.contract import Contract, Leaf
from srb.contract.geometry import Pose, yaw_of
from srb.hardware.adapter import LeafReader, RosName
from srb.hardware.frames import checked_pose, may_link
from srb.hardware.freshness import DEFAULT_FAULT_AGE_S
from srb.hardware.stream import Stream, StreamAdapter, Unusable, require_finite
from srb.settings.errors import UserError
from srb.settings.model import Positive, Settings
from srb.transport.messages import (
    LITTLE_ENDIAN,
    aligned,
    append_string,
    both_orders,
    decode_stamp,
    encode_stamp,
    is_little_endian,
    pad,
    read_frame,
)
from srb.transport.seam import Topic

ODOMETRY = "nav_msgs/msg/Odometry"
_NUMBERS = both_orders("7d288x6d288x")


def encode_odometry(stamp: float, frames: tuple[str, str], pose: Pose, twist: Sequence[float]) -> bytes:
    """`twist` is linear and then angular, in the second of `frames`."""
    start = append_string(append_string(LITTLE_ENDIAN + encode_stamp(stamp), frames[0]), frames[1])
    return pad(start, 8) + _NUMBERS[1].pack(*pose, *twist)


class OdometrySettings(Settings):
    topic: RosName = "/odom"
    """Of `nav_msgs/Odometry`."""
    max_sample_age_s: Positive = DEFAULT_FAULT_AGE_S
    """An input with no usable message for this long is a fault."""
    max_linear_m_s: Positive = 30.0
    """A faster sample is passed over as a glitch."""
    max_angular_rad_s: Positive = 30.0
    """Likewise, as when an angle wrapped before it was differenced."""
    as_transform: bool = False
    """Give its pose to ros_tf, for a robot that publishes no transform of it."""


class _Sample(NamedTuple):
    frames: tuple[str, str]
    pose: Pose
    linear: Sequence[float]
    angular: Sequence[float]


class RosOdometry(StreamAdapter):
    """Gives a base's pose and velocity from `Odometry`.

    They are `proprio/base_pose` (x, y, yaw), and in the message's child frame `base_velocity` (vx, vy, yaw
    rate), `base_lin_vel` and `base_ang_vel`.
    """

    NAME = "ros_odometry"
    SETTINGS = OdometrySettings
    settings: OdometrySettings

    @classmethod
    def is_implied_by(cls, settings: Mapping[str, Any]) -> bool:
        return bool(settings.get("as_transform"))

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        topic = Topic(self.settings.topic, ODOMETRY, reliable=False)
        self._odometry = Stream(topic, self._decode, self.settings.max_sample_age_s)
        self.streams, self._tf = [self._odometry], others.get("ros_tf")
        if self.settings.as_transform and not self._tf:
            raise UserError("hardware.ros_odometry.as_transform needs ros_tf. Add it to the hardware list.")

    def supply(self, leaf: Leaf) -> LeafReader | None:
        stream = self._odometry
        readers: dict[str, LeafReader] = {
            "proprio/base_pose": lambda: (*stream.latest.pose[:2], yaw_of(stream.latest.pose)),
            "proprio/base_velocity": lambda: (*stream.latest.linear[:2], stream.latest.angular[2]),
            "proprio/base_lin_vel": lambda: stream.latest.linear,
            "proprio/base_ang_vel": lambda: stream.latest.angular,
        }
        return readers.get(leaf.name) if leaf.shape == (3,) else None

    def poll(self, now: float) -> bool:
        changed = self._odometry.poll(now)
        if changed and self._tf and self.settings.as_transform:
            sample = self._odometry.latest
            self._tf.feed(sample.frames, self._odometry.freshness.stamp, sample.pose, now)
        return changed

    def raw(self) -> Mapping[str, Sequence[float]]:
        _, pose, linear, angular = self._odometry.latest
        return {"odometry/pose": pose, "odometry/linear": linear, "odometry/angular": angular}

    def _decode(self, data: bytes) -> tuple[float, _Sample]:
        parent, parent_end = read_frame(data, 12)
        child, child_end = read_frame(data, parent_end)
        values = _NUMBERS[is_little_endian(data)].unpack_from(data, aligned(child_end, 8))
        require_finite(*values)
        pose, linear, angular = checked_pose(values[:7]), values[7:10], values[10:]
        if pose is None:
            raise Unusable("its quaternion is not of unit length")
        speed, turn = math.hypot(*linear), math.hypot(*angular)
        if speed > self.settings.max_linear_m_s or turn > self.settings.max_angular_rad_s:
            raise Unusable(
                f"{speed:.3g} m/s and {turn:.3g} rad/s are past max_linear_m_s or max_angular_rad_s"
            )
        if self.settings.as_transform and not may_link(parent, child):
            raise Unusable("a transform needs its frame_id and child_frame_id, and two different ones")
        return decode_stamp(data), _Sample((parent, child), pose, linear, angular)
