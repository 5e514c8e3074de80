"""What the cycle asks for actions, and the two sources that need no model."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np


class Source(Protocol):
    def reset(self) -> None:
        """Called at the start of every episode."""

    def act(self, observation: Sequence[float]) -> list[float]:
        """The flat action for the observation `vector`; it is clipped to [-1, 1] afterwards."""


class ZeroSource:
    def __init__(self, size: int) -> None:
        self._size = size

    def reset(self) -> None:
        pass

    def act(self, observation: Sequence[float]) -> list[float]:
        return [0.0] * self._size


class RandomSource:
    def __init__(self, size: int, seed: int | None = None) -> None:
        self._size = size
        self._rng = np.random.default_rng(seed)

    def reset(self) -> None:
        pass

    def act(self, observation: Sequence[float]) -> list[float]:
        action: list[float] = self._rng.uniform(-1.0, 1.0, self._size).tolist()
        return action
