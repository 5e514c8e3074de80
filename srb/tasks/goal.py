"""The wandering target of the waypoint task, after SRB's definition."""

import math

import numpy as np

from srb.contract.geometry import Pose, planar
from srb.contract.inputs import Array

MOVE_PERIOD_S = 0.05
BOUND_M = 0.45 * 32.0


class Goal:
    def __init__(
        self,
        rng: np.random.Generator,
        start: tuple[float, float, float] = (0.0, 0.0, 0.0),
        area: tuple[tuple[float, float], ...] = ((-BOUND_M, BOUND_M),) * 2,
    ) -> None:
        """`start` is x, y and yaw; `area` the range of x and of y."""
        self._rng, self._area = rng, area
        *self._position, self._yaw = start
        # Three-dimensional: the part that points up or down slows the target.
        self._direction = [0.0, 0.0, 0.0]
        self._step_m = 0.0
        self._pending_s = 0.0

    @property
    def pose(self) -> Pose:
        return planar(self._position[0], self._position[1], self._yaw)

    def advance(self, seconds: float) -> None:
        self._pending_s += seconds
        while self._pending_s >= MOVE_PERIOD_S - 1e-9:
            self._pending_s -= MOVE_PERIOD_S
            self._move()

    def _move(self) -> None:
        noise = self._rng.standard_normal(3).tolist()
        turned = [0.99 * old + 0.01 * new for old, new in zip(self._direction, noise, strict=True)]
        length = math.hypot(*turned)
        direction = self._direction = [part / length for part in turned]
        self._step_m = 0.8 * self._step_m + 0.2 * (0.005 + 0.005 * self._rng.random())
        for axis, (low, high) in enumerate(self._area):
            value = self._position[axis] + self._step_m * direction[axis]
            if not low <= value <= high:
                value = 2 * (low if value < low else high) - value
                direction[axis] = -direction[axis]
            self._position[axis] = value
        self._yaw += 0.2 * math.remainder(math.atan2(direction[1], direction[0]) - self._yaw, math.tau)


class RecordedGoal:
    """Moves as a target once did. Each pose holds until the next one's time."""

    def __init__(self, times_s: Array, poses: Array) -> None:
        self._times_s, self._poses = times_s, poses
        self._time_s = 0.0
        self.advance(0.0)

    def advance(self, seconds: float) -> None:
        self._time_s += seconds
        self.pose: Pose = self._poses[self._times_s.searchsorted(self._time_s + 1e-6) - 1].tolist()
