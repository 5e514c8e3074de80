"""Rigid poses, and the observation leaves that are derived from them."""

import math
from collections.abc import Callable, Sequence

Pose = Sequence[float]
"""x, y, z in metres, then a unit quaternion in the order x, y, z, w."""

IDENTITY: Pose = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)


def compose(outer: Pose, inner: Pose) -> Pose:
    """The pose of C in A, from B in A and C in B."""
    px, py, pz, ax, ay, az, aw = outer
    x, y, z, bx, by, bz, bw = inner
    tx, ty, tz = 2.0 * (ay * z - az * y), 2.0 * (az * x - ax * z), 2.0 * (ax * y - ay * x)
    return (
        px + x + aw * tx + ay * tz - az * ty,
        py + y + aw * ty + az * tx - ax * tz,
        pz + z + aw * tz + ax * ty - ay * tx,
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def relative(base: Pose, other: Pose) -> Pose:
    """The pose of `other` in the frame of `base`, both given in one frame."""
    px, py, pz, ax, ay, az, aw = base
    x, y, z, bx, by, bz, bw = other
    return compose((0.0, 0.0, 0.0, -ax, -ay, -az, aw), (x - px, y - py, z - pz, bx, by, bz, bw))


def planar(x: float, y: float, yaw: float) -> Pose:
    return (x, y, 0.0, 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))


def from_roll_pitch_yaw(roll: float, pitch: float, yaw: float) -> Pose:
    about_x = (0.0, 0.0, 0.0, math.sin(roll / 2), 0.0, 0.0, math.cos(roll / 2))
    about_y = (0.0, 0.0, 0.0, 0.0, math.sin(pitch / 2), 0.0, math.cos(pitch / 2))
    return compose(planar(0.0, 0.0, yaw), compose(about_y, about_x))


def rotation_matrix(pose: Pose) -> tuple[float, ...]:
    """Row by row."""
    x, y, z, w = pose[3:]
    return (
        *(1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
        *(2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
        *(2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)),
    )


def yaw_of(pose: Pose) -> float:
    _, _, _, x, y, z, w = pose
    return math.atan2(2.0 * (x * y + z * w), 1.0 - 2.0 * (y * y + z * z))


def _sin_cos_yaw(pose: Pose) -> tuple[float, float]:
    yaw = yaw_of(pose)
    return math.sin(yaw), math.cos(yaw)


def _first_two_columns(pose: Pose) -> list[float]:
    return [value for index, value in enumerate(rotation_matrix(pose)) if index % 3 != 2]


POSE_FEATURES: dict[str, Callable[[Pose], Sequence[float]]] = {
    "pos": lambda pose: pose[:3],
    "pos2d": lambda pose: pose[:2],
    "quat": lambda pose: pose[3:],
    "rotmat": rotation_matrix,
    "rotmatcolx": lambda pose: rotation_matrix(pose)[0::3],
    "rotmatcoly": lambda pose: rotation_matrix(pose)[1::3],
    "rotmatcolz": lambda pose: rotation_matrix(pose)[2::3],
    "rot6d": _first_two_columns,
    "rot2dtrigyaw": _sin_cos_yaw,
}
"""The leaf `state/tf_<feature>_<A>_to_<B>` is this function of the pose of B in frame A."""
