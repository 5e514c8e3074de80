"""What the cycle asks for actions, and the two sources that need no model."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from srb.contract import Contract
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


def random_ranges(contract: Contract) -> list[tuple[float, float]]:
    """Within ±1 for targets that stand for torques, whose clip lies far past the joints' end stops."""
    return [
        (min(max(low, -1.0), high), max(min(high, 1.0), low)) if term.stiffness else (low, high)
        for term in contract.actions
        for low, high in term.ranges
    ]


class RandomSource:
    def __init__(self, ranges: Sequence[tuple[float, float]], seed: int | None = None) -> None:
        self._low, self._high = np.transpose(ranges)
        self._rng = np.random.default_rng(seed)

    def reset(self) -> None:
        pass

    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        action: list[float] = self._rng.uniform(self._low, self._high, len(self._low)).tolist()
        return action


class _Repeating:
    def __init__(self, source: Source, periods: int) -> None:
        self._source, self._periods, self._step = source, periods, 0

    def reset(self) -> None:
        self._step = 0
        self._source.reset()

    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        if self._step % self._periods == 0:
            self._action = self._source.act(observation, arrays)
        self._step += 1
        return self._action


def repeating(source: Source, periods: int) -> Source:
    """Holds each action for `periods`, as the policy's training did."""
    return source if periods == 1 else _Repeating(source, periods)
