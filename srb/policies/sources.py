"""What the cycle asks for actions, and the two sources that need no model."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from srb.contract.inputs import NO_ARRAYS, Arrays


class Source(Protocol):
    def reset(self) -> None:
        """Called at the start of every episode."""

    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        """The flat action, which is clipped to its range afterwards."""


class ZeroSource:
    def __init__(self, size: int) -> None:
        self._size = size

    def reset(self) -> None:
        pass

    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        return [0.0] * self._size


class RandomSource:
    def __init__(self, ranges: Sequence[tuple[float, float]], seed: int | None = None) -> None:
        self._low, self._high = np.transpose(ranges)
        self._rng = np.random.default_rng(seed)

    def reset(self) -> None:
        pass

    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        action: list[float] = self._rng.uniform(self._low, self._high, len(self._low)).tolist()
        return action
