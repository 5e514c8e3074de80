"""Tells from a legged robot's commands alone whether a policy drives it.

A hold leaves the targets where they are, and a ramp moves them along straight lines. Only a policy keeps
changing their direction.
"""

import math
from statistics import median

import numpy as np
from numpy.typing import NDArray

_FEW_JOINTS = 6
"""So many may do anything, as when a torque limit bends the ramps of the wrists."""
_TURNS_OF_A_CORNER = 2
_STRAIGHT, _ROUNDING_RAD = 0.01, 5e-7
_PATIENCE_S = 0.11
"""Over the period of any walking policy."""
_RAMP_STEP_S = 0.0045
"""Under it."""

Array = NDArray[np.float64]


class Onlooker:
    def __init__(self) -> None:
        self._targets = self._move = np.zeros(1)
        self._turns = 0
        self._moved_at_s = self._turned_at_s = -math.inf

    def see(self, now_s: float, targets: Array, stiffness: Array) -> None:
        move, self._targets = targets - self._targets, targets
        if not stiffness.any():
            self._moved_at_s = -math.inf
        elif np.count_nonzero(move) > _FEW_JOINTS:
            if now_s - self._moved_at_s > _PATIENCE_S:
                self._turns = 0
            elif _is_a_turn(self._move, move):
                self._turns, self._turned_at_s = self._turns + 1, now_s
            elif now_s - self._moved_at_s > _RAMP_STEP_S:  # A policy that balances may lean one way for long.
                self._turned_at_s += now_s - self._moved_at_s
            elif now_s - self._turned_at_s > _PATIENCE_S:
                self._turns = 0
            self._move, self._moved_at_s = move, now_s

    def sees_a_policy(self, now_s: float) -> bool:
        return self._turns > _TURNS_OF_A_CORNER and now_s - self._moved_at_s < _PATIENCE_S


def _is_a_turn(before: Array, move: Array) -> bool:
    moved = before != 0
    pace = median((move[moved] / before[moved]).tolist())
    allowed = _STRAIGHT * np.abs(move) + _ROUNDING_RAD * (1 + abs(pace))
    return int(np.count_nonzero(np.abs(move - pace * before) > allowed)) > _FEW_JOINTS
