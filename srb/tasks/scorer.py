"""What every task provides."""

from collections.abc import Sequence
from typing import ClassVar, Protocol


class Scorer(Protocol):
    """Scores one episode."""

    METRICS: ClassVar[tuple[str, ...]]

    def step(self, time_s: float, state: Sequence[float], action: Sequence[float]) -> float:
        """The reward for the clipped `action` that led to `state`, the observation vector at `time_s`."""

    def succeeded(self) -> bool:
        """Whether the episode is a success if it ends now."""

    def metrics(self) -> dict[str, float]:
        """The episode's `METRICS` so far; empty before its first step."""
