"""Tells from a legged robot's commands alone whether a policy drives it.

A hold leaves the targets where they are, and a ramp moves them along a straight line. Only a policy keeps
changing their direction.
"""

import math

import numpy as np
from numpy.typing import NDArray

_LEAST_MOVE_RAD = 0.002  # Less has no direction, after rounding to float32.
_STRAIGHT = 0.9999
_PATIENCE_S = 0.11
"""Over the period of any walking policy."""


class Onlooker:
    def __init__(self) -> None:
        self._targets = self._anchor = self._direction = np.zeros(1)
        self._is_limp, self._is_turning = True, False
        self._changed_at_s = self._moved_at_s = self._straight_since_s = -math.inf

    def see(self, now_s: float, targets: NDArray[np.float64], stiffness: NDArray[np.float64]) -> None:
        was_limp, self._is_limp = self._is_limp, not stiffness.any()
        if was_limp or self._is_limp:
            self._targets = self._anchor = targets
            self._is_turning, self._moved_at_s = False, -math.inf
        if (targets == self._targets).all():
            return
        self._is_turning = self.sees_a_policy(now_s)
        self._targets, self._changed_at_s = targets, now_s
        move = targets - self._anchor
        if (length := math.sqrt(move @ move)) < _LEAST_MOVE_RAD:
            return
        if now_s - self._moved_at_s > _PATIENCE_S:  # After a rest, one move tells nothing.
            self._straight_since_s = now_s
        elif move @ self._direction < _STRAIGHT * length:
            self._is_turning, self._straight_since_s = True, now_s
        elif now_s - self._straight_since_s > _PATIENCE_S:
            self._is_turning = False
        self._anchor, self._direction, self._moved_at_s = targets, move / length, now_s

    def sees_a_policy(self, now_s: float) -> bool:
        return self._is_turning and now_s - self._changed_at_s < _PATIENCE_S
