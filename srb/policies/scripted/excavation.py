"""Drags the scoop through the target towards the arm, again and again."""

from collections.abc import Sequence

import numpy as np

from srb.contract import Contract
from srb.contract.inputs import NO_ARRAYS, Arrays
from srb.policies.scripted import Script
from srb.tasks.excavation import HEIGHTS, PIT_DEPTH_M, SCOOP_LENGTH_M, VALID

_DEPTH_M = PIT_DEPTH_M + 0.015  # The walls slump in.
_STROKE_M = ((0.12, 0.04), (0.12, -_DEPTH_M), (-0.17, -_DEPTH_M), (-0.17, 0.1))
"""The lip's x from the target, and its height over the soil."""


class Dig(Script):
    def __init__(self, contract: Contract) -> None:
        slices = contract.observation_slices
        self._tool, self._target = (
            slices["proprio/fk_pos_end_effector_base"],
            slices["command/scoop_target_xy"],
        )
        self.reset()

    def reset(self) -> None:
        self._surface_m: float | None = None
        self._stage = 0

    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        if self._surface_m is None:
            if not (seen := arrays[HEIGHTS][arrays[VALID] > 0]).size:
                return [0.0] * 6
            self._surface_m = float(np.median(seen))
        (x, y), (along_m, height_m) = observation[self._target], _STROKE_M[self._stage % len(_STROKE_M)]
        gap_m = np.subtract(
            (x + along_m, y, self._surface_m + height_m + SCOOP_LENGTH_M), observation[self._tool]
        )
        self._stage += bool(np.linalg.norm(gap_m) < 0.02)
        return [*(10.0 * gap_m).clip(-1.0, 1.0).tolist(), 0.0, 0.0, 0.0]
