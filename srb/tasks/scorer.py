"""What every task provides."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal, Protocol

WALL_SECONDS = "wall_seconds"
"""The length of an episode, which every task has among its metrics."""


class Scorer(Protocol):
    """Scores one episode."""

    METRICS: ClassVar[Mapping[str, Literal["inputs", "actions"]]]
    """What each is computed from."""
    SUCCESS_RULE: ClassVar[str | None]
    """In words. None where the inputs cannot show success, and so an operator must judge it."""

    def step(self, time_s: float, state: Sequence[float], action: Sequence[float]) -> float:
        """The reward for the clipped `action` that led to `state`, the observation vector at `time_s`."""

    def succeeded(self) -> bool:
        """Whether the episode is a success if it ends now."""

    def metrics(self) -> dict[str, float]:
        """The episode's `METRICS` so far; empty before its first step."""
