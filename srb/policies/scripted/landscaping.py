"""Pushes the pile into the crater, or with none off the bed, in one pass."""

import math
from collections.abc import Generator, Sequence

import numpy as np

from srb.contract import Contract
from srb.contract.inputs import NO_ARRAYS, Array, Arrays
from srb.tasks.landscaping import BLADE_AHEAD_M, GLOBAL_CENTRES_M

_CELLS_M = np.stack(np.meshgrid(GLOBAL_CENTRES_M, GLOBAL_CENTRES_M, indexing="ij"), axis=-1)
_CLEARANCE_M = 0.004
"""A blade that is level with the wheels cuts a step for them to follow, and so digs ever deeper."""
Moves = Generator[tuple[float, float], None, None]


class PushPile:
    def __init__(self, contract: Contract) -> None:
        self._pose_at = contract.observation_slices["proprio/mission_pose"]
        self._lift_per_step_m = contract.actions[1].scale[0] * contract.period_s
        self.reset()

    def reset(self) -> None:
        self._moves, self._blade_m = self._work(), 0.0

    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        *place, self._yaw = observation[self._pose_at]
        self._place, self._target = np.array(place), arrays["proprio_dyn/heightmap_target_global"]
        self._error_m = arrays["proprio_dyn/heightmap_current_global"] - self._target
        lift = min((_CLEARANCE_M - self._blade_m) / self._lift_per_step_m, 1.0)
        self._blade_m += lift * self._lift_per_step_m
        return [*next(self._moves, (0.0, 0.0)), lift]

    def _work(self) -> Moves:
        bed = self._target > 0.9 * self._target.max()
        excess, lack = self._error_m.clip(0) * bed, (-self._error_m).clip(0) * bed
        if excess.max() < 0.01:
            return
        pile = _centre(excess)
        ahead = (pile - self._place) / np.linalg.norm(pile - self._place)
        if lack.sum() > 0.2 * excess.sum():
            end = _centre(lack)
        else:
            on_course = bed & (abs((_CELLS_M - pile) @ (-ahead[1], ahead[0])) < 0.2)
            end = pile + ahead * (((_CELLS_M[on_course] - pile) @ ahead).max() + 0.3)
        yield from self._push(pile - 0.1 * ahead)
        yield from self._push(end)

    def _push(self, blade_goal: Array) -> Moves:
        while np.linalg.norm(blade_goal - self._place) > BLADE_AHEAD_M:
            bearing = self._bearing(blade_goal)
            yield 0.8 * max(1.0 - abs(bearing) / 0.6, 0.0), 2.0 * bearing

    def _bearing(self, goal: Array) -> float:
        x, y = goal - self._place
        return math.remainder(math.atan2(y, x) - self._yaw, math.tau)


def _centre(amounts: Array) -> Array:
    weights = amounts**2
    return np.asarray(np.tensordot(weights, _CELLS_M) / weights.sum())
