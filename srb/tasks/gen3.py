"""The Kinova Gen3 with seven joints: its geometry and limits, from the maker's robot description."""

import math
from collections.abc import Sequence

import numpy as np

from srb.contract.geometry import IDENTITY, Pose, compose, from_roll_pitch_yaw, planar, rotation_matrix
from srb.contract.inputs import Array

JOINTS = tuple(f"joint_{number}" for number in range(1, 8))
END_STOPS = tuple((-most, most) for most in (math.pi, 2.24, math.pi, 2.57, math.pi, 2.09, math.pi))
"""Joints 1, 3, 5 and 7 turn without end; we keep them within one turn."""
MAX_SPEEDS = (1.39,) * 4 + (1.22,) * 3
TOOL_DOWN = (0.0, 0.35, 0.0, 1.65, 0.0, 1.14, 0.0)


def _mount(x: float, y: float, z: float, quarter_turns: int) -> Pose:
    return (x, y, z, *from_roll_pitch_yaw(quarter_turns * math.pi / 2, 0.0, 0.0)[3:])


MOUNTS = (
    _mount(0.0, 0.0, 0.15643, 2),
    _mount(0.0, 0.005375, -0.12838, 1),
    _mount(0.0, -0.21038, -0.006375, -1),
    _mount(0.0, 0.006375, -0.21038, 1),
    _mount(0.0, -0.20843, -0.006375, -1),
    _mount(0.0, 0.000175, -0.10593, 1),
    _mount(0.0, -0.10593, -0.000175, -1),
)
"""Each joint in the link before it. It turns about its own z."""
FLANGE = _mount(0.0, 0.0, -0.061525, 2)


def frames(angles: Sequence[float]) -> list[Pose]:
    """Of each link, then of the end effector, in the base."""
    poses = [IDENTITY]
    for mount, angle in zip(MOUNTS, angles, strict=True):
        poses.append(compose(compose(poses[-1], mount), planar(0.0, 0.0, angle)))
    return [*poses[1:], compose(poses[-1], FLANGE)]


def joint_motion(angles: Sequence[float], motion: Sequence[float]) -> Array:
    """What moves the end effector by x, y, z, and if there are three more, about them, all in the base.

    Damped least squares, so that it stays small near a singularity.
    """
    *links, tool = frames(angles)
    axes = np.array([rotation_matrix(link)[2::3] for link in links])
    levers = np.subtract(tool[:3], [link[:3] for link in links])
    jacobian = np.hstack([np.cross(axes, levers), axes]).T[: len(motion)]
    return np.asarray(
        jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + 1e-3 * np.eye(len(motion)), motion)
    )
