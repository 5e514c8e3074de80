"""Whether one run is better than another, by a test that may be looked at after every episode."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Literal

from scipy import special

ERROR_RATE = 0.05
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Contest:
    """Episode k of one run against episode k of the other."""

    wins: int
    losses: int
    ties: int

    @classmethod
    def between(cls, scores: Sequence[float], rivals: Sequence[float]) -> "Contest":
        """Higher scores win. The episodes that only the longer run has are left out."""
        pairs = list(zip(scores, rivals, strict=False))
        decided = [own > other for own, other in pairs if not math.isclose(own, other, rel_tol=_ROUNDING)]
        return cls(sum(decided), len(decided) - sum(decided), len(pairs) - len(decided))

    @property
    def evidence(self) -> float:
        """How much better a biased coin, with Jeffreys' prior, explains the wins and losses than a fair one.

        With a fair coin this is a martingale, so by Ville's inequality the chance that it ever reaches
        1 / ERROR_RATE is at most ERROR_RATE.
        """
        biased = special.betaln(self.wins + 0.5, self.losses + 0.5) - special.betaln(0.5, 0.5)
        return math.exp(min(biased + (self.wins + self.losses) * math.log(2), 700.0))

    @property
    def verdict(self) -> Literal["better", "worse", "undecided"]:
        if self.evidence < 1 / ERROR_RATE:
            return "undecided"
        return "better" if self.wins > self.losses else "worse"


LEAST_EPISODES = next(wins for wins in count(1) if Contest(wins, 0, 0).verdict == "better")
