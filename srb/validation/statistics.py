"""Confidence intervals, and how many episodes it would take to narrow one."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

CONFIDENCE = 0.95
MOST_EPISODES = 100_000
_TAIL = (1 - CONFIDENCE) / 2


@dataclass(frozen=True)
class Estimate:
    value: float
    n: int
    deviation: float | None = None
    """Among the episodes. None for a rate."""
    floor: float = -math.inf
    ceiling: float = math.inf

    @classmethod
    def of_mean(
        cls, values: Sequence[float], floor: float = -math.inf, ceiling: float = math.inf
    ) -> "Estimate":
        deviation = float(np.std(values, ddof=len(values) > 1))
        return cls(sum(values) / len(values), len(values), deviation, floor, ceiling)

    @property
    def interval(self) -> tuple[float, float] | None:
        """Clopper and Pearson's for a rate. Student's for a mean, which takes two episodes."""
        value, n = self.value, self.n
        if self.deviation is None:
            hits, misses = value * n, (1 - value) * n
            low = special.betaincinv(hits, misses + 1, _TAIL) if hits else 0.0
            high = special.betaincinv(hits + 1, misses, 1 - _TAIL) if misses else 1.0
            return float(low), float(high)
        if n < 2:
            return None
        half = float(special.stdtrit(n - 1, 1 - _TAIL)) * self.deviation / math.sqrt(n)
        return max(value - half, self.floor), min(value + half, self.ceiling)

    def tells(self, side: str, bound: float) -> bool:
        """Whether the whole interval is on one side of a "min" or "max" bound."""
        if self.interval is None:
            return False
        low, high = self.interval
        return (low >= bound or high < bound) if side == "min" else (high <= bound or low > bound)

    def episodes_to_tell(self, side: str, bound: float) -> int | None:
        """If further episodes went like these. None for a value too near the bound, or a lone one."""
        if self.deviation is not None and self.n < 2:
            return None
        counts = range(self.n, MOST_EPISODES)
        index = bisect_left(counts, True, key=lambda n: replace(self, n=n).tells(side, bound))
        return counts[index] if index < len(counts) else None
