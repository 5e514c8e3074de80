"""Whether an IMU's orientation agrees with its accelerometer, which at rest points up."""

import math
from collections.abc import Sequence

from srb.contract.geometry import rotation_matrix
from srb.hardware.frames import checked_pose

MAX_GRAVITY_ANGLE_DEG = 20.0


def gravity_problem(orientation: Sequence[float], force: Sequence[float]) -> str | None:
    """`orientation` is a quaternion in the order x, y, z, w."""
    strength, pose = math.hypot(*force), checked_pose((0.0, 0.0, 0.0, *orientation))
    if pose is None:
        return "its orientation is not a unit quaternion"
    if strength < 0.5:
        return "its acceleration shows no gravity, which REP 145 says it must"
    # Up in the body frame is the matrix's last row.
    cosine = sum(up * part for up, part in zip(rotation_matrix(pose)[6:], force, strict=True)) / strength
    angle = math.degrees(math.acos(max(-1.0, min(1.0, cosine))))
    if angle <= MAX_GRAVITY_ANGLE_DEG:
        return None
    return f"gravity is {angle:.0f}° from where the orientation puts it"
