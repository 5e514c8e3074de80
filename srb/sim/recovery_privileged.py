"""What only the simulator knows of a fallen robot, scaled to near 1, for the critic and the estimator."""

import numpy as np

from srb.contract.inputs import Array
from srb.contract.mirror import AXIAL, POLAR, Mirror, joined, same, swapped_legs
from srb.sim.recovery_robots import RecoveryRobots
from srb.tasks.motion import Motion

_SCAN_M = np.add.outer(np.linspace(-0.36, 0.36, 5), 1j * np.linspace(-0.3, 0.3, 5))
"""Forward, and leftward as the imaginary part."""
_SCAN_MIRROR = Mirror(np.arange(_SCAN_M.size).reshape(_SCAN_M.shape)[:, ::-1].ravel(), np.ones(_SCAN_M.size))
_TERRAIN_MIRROR = joined(_SCAN_MIRROR, swapped_legs((1.0,)), same(3))
TERRAIN_SIZE = len(_TERRAIN_MIRROR.order)
PRIVILEGED_MIRROR = joined(POLAR, _TERRAIN_MIRROR, POLAR, AXIAL, *[swapped_legs()] * 3, same(5))


def privileged(robots: RecoveryRobots, motion: Motion, patience: Array, is_up: Array) -> Array:
    """The body's velocity, `TERRAIN_SIZE` figures of its support, and the rest."""
    down, turn, angles, speeds, torques = motion
    moving = 2 * down, 0.5 * turn, angles, 0.15 * speeds, 3 * torques
    rest = (
        5 * robots.support[:, 0],
        0.5 * robots.legs.drawn["payload_kg"],
        50 * robots.delay_s,
        patience,
        is_up,
    )
    return np.column_stack([2 * robots.linear_velocity, *_terrain(robots), *moving, *rest]).astype(np.float32)


def _terrain(robots: RecoveryRobots) -> list[Array]:
    """The heights around the robot, its feet's loads, its trunk's contact and clearance, and the friction."""
    poses = robots.poses
    around = np.exp(1j * robots.heading_rad)[:, None] * _SCAN_M.ravel()
    heights = robots.ground.heights(robots.tiles, poses[:, None, :2] + np.dstack([around.real, around.imag]))
    middle = heights.mean(axis=1, keepdims=True)
    loads, clearance = 3 * robots.contacts.loads.clip(0, 0.5), 8 * (poses[:, 2:3] - middle) - 1.5
    return [15 * (heights - middle), loads, robots.support[:, 2], clearance, 3 * (robots.friction - 0.8)]
