"""Commands for ros2_control's joint trajectory controller."""

from collections.abc import Mapping, Sequence
from typing import Any

from srb.transport.codec import encode
from srb.transport.messages import pad

TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"


def encode_trajectory(joints: Sequence[str], *points: Mapping[str, Any]) -> bytes:
    """With no stamp, so it starts on arrival whatever the clocks say."""
    return pad(encode(TRAJECTORY, {"joint_names": joints, "points": points}), 4)
