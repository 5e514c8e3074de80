"""Pushes the pile into the crater, or with none off the bed, then backs up for what is left."""

import math
from collections.abc import Generator, Sequence
from itertools import chain

import numpy as np

from srb.contract import Contract
from srb.contract.inputs import NO_ARRAYS, Array, Arrays
from srb.policies.scripted import Script
from srb.tasks.landscaping import BLADE_AHEAD_M, GLOBAL_CENTRES_M

_CELLS_M = np.stack(np.meshgrid(GLOBAL_CENTRES_M, GLOBAL_CENTRES_M, indexing="ij"), axis=-1)
_PASSES = 2
Moves = Generator[tuple[float, float], None, None]


class PushPile(Script):
    def __init__(self, contract: Contract) -> None:
        self._pose_at = contract.observation_slices["proprio/mission_pose"]
        self.reset()

    def reset(self) -> None:
        self._moves = chain.from_iterable(self._one_pass() for _ in range(_PASSES))

    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        *place, self._yaw = observation[self._pose_at]
        self._place, self._target = np.array(place), arrays["proprio_dyn/heightmap_target_global"]
        self._error_m = arrays["proprio_dyn/heightmap_current_global"] - self._target
        return [*next(self._moves, (0.0, 0.0)), 0.0]

    def _one_pass(self) -> Moves:
        bed = self._target > 0.9 * self._target.max()
        excess, lack = self._error_m.clip(0) * bed, (-self._error_m).clip(0) * bed
        if excess.max() < 0.01:
            return
        start, pile = self._place, _centre(excess)
        ahead = (pile - start) / np.linalg.norm(pile - start)
        if lack.sum() > 0.2 * excess.sum():
            end = _centre(lack)
        else:
            on_course = bed & (abs((_CELLS_M - pile) @ (-ahead[1], ahead[0])) < 0.2)
            end = pile + ahead * (((_CELLS_M[on_course] - pile) @ ahead).max() + 0.3)
        yield from self._push(pile - 0.1 * ahead)
        yield from self._push(end)
        while (self._place - start) @ ahead > 0.15:
            yield -1.0, 2.0 * self._bearing(self._place + ahead)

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
