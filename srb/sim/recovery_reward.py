"""What training rewards in a recovery. How it should move is left to the motion prior."""

import numpy as np

from srb.contract.inputs import Array
from srb.sim.recovery_robots import RecoveryRobots
from srb.tasks import recovery

_HIGH_ENOUGH = 1.25
"""Of the least height that counts."""
_IN_A_STANCE = 8.5


def recovery_reward(robots: RecoveryRobots, action_change: Array) -> Array:
    """From about -1 on its back to 0 in a quiet stance, so that the critic's values stay small."""
    upright, (height_m, feet, touches, turn) = -robots.down[:, 2], robots.support.T
    rolled_over = ((upright - 0.5) / 0.3).clip(0.0, 1.0)
    misses = np.abs(robots.angles - robots.robot.standing_pose)
    # The linear term draws splayed legs in from afar, where the other is flat.
    pose = 1.4 - 1.4 * misses.mean(axis=1) + np.exp(-0.5 * np.square(misses).sum(axis=1))
    height = (height_m / (_HIGH_ENOUGH * recovery.LEAST_HEIGHT_M)).clip(0.0, 1.0)
    level = np.exp(-8 * (1 - upright))
    still = np.exp(-turn) + np.exp(-3 * np.linalg.norm(robots.linear_velocity, axis=1))
    standing = recovery.is_up(upright, height_m, touches) * (1 + feet / 4 + still)
    total = 1 + upright + rolled_over * (0.75 * pose + 2 * height + 0.5 * level) + standing
    reward: Array = 0.1 * (total - _IN_A_STANCE - 0.1 * np.square(action_change).sum(axis=1))
    return reward
