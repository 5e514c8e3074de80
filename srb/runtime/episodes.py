"""Runs a source of actions through the cycle, episode after episode."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from srb.policies.sources import Source
from srb.runtime.cycle import Cycle
from srb.runtime.operator import Operator
from srb.settings.errors import require_positive

log = logging.getLogger(__name__)

EPSILON_S = 1e-9


@dataclass(frozen=True)
class Schedule:
    episode_s: float
    episodes: int | None = None
    duration_s: float | None = None
    """Of all the episodes together."""

    def __post_init__(self) -> None:
        require_positive("--episodes", self.episodes)
        require_positive("--duration", self.duration_s)

    def lengths(self, elapsed_s: Callable[[], float]) -> Iterator[float]:
        """The time limit of each episode. `elapsed_s` gives the length of the one just finished."""
        left_s, done = self.duration_s or math.inf, 0
        while done != self.episodes and left_s > EPSILON_S:
            yield min(self.episode_s, left_s)
            left_s, done = left_s - elapsed_s(), done + 1


def end_reason(cycle: Cycle, length_s: float) -> str | None:
    if cycle.robot.rig.signals.terminated:
        return "task_terminated"
    return "time_limit_truncation" if cycle.time_s >= length_s - EPSILON_S else None


def run_episodes(
    cycle: Cycle,
    source: Source,
    schedule: Schedule,
    set_scene: Callable[[int], None] | None = None,
    operator: Operator | None = None,
    show_scores: bool = True,
) -> None:
    """`set_scene` is called with the episode's number while the robot rests before it."""
    operator = operator or Operator()
    for length_s in schedule.lengths(lambda: cycle.time_s):
        operator.wait_for_scene(cycle)
        if set_scene:
            set_scene(cycle.ledger.episode + 1)
        cycle.begin()
        operator.watch(cycle)
        reason, handovers = None, -1
        while reason is None:
            if handovers != cycle.handovers:
                handovers = cycle.handovers
                source.reset()
            cycle.step(source.act(cycle.observation, cycle.arrays))
            reason = end_reason(cycle, length_s)
        result = operator.conclude(cycle, reason)
        if show_scores:
            log_episode(cycle.ledger.episode, result)


def log_episode(number: int, result: dict[str, Any]) -> None:
    metrics = ", ".join(f"{name} {value:.3g}" for name, value in result["ep_metrics"].items())
    log.info("Episode %d: %s; %s", number + 1, "success" if result["success"] else "no success", metrics)
