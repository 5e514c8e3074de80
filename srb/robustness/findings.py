"""From episodes to figures: where a term breaks the policy, how much it matters, and the margin."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from srb.robustness.plan import CHOSEN_DIGITS, Line, tidy
from srb.validation.statistics import Estimate

if TYPE_CHECKING:
    from srb.robustness.trials import Episode

Episodes = Sequence["Episode"]
Curve = Mapping[float, Episodes]
"""The episodes at each level of a term, by rising level."""
Figures = dict[str, Any]


@dataclass(frozen=True)
class Edge:
    """The last level that holds, on one side. The policy breaks somewhere on the way to the next."""

    holds: float
    breaks: float | None


@dataclass(frozen=True)
class Judge:
    min_success: float
    metric: str
    """The task's error."""

    def holds(self, episodes: Episodes) -> bool:
        return _rate([episode["success"] for episode in episodes]).value >= self.min_success

    def stays_up(self, episodes: Episodes) -> bool:
        return _rate([not episode["fell"] for episode in episodes]).value >= self.min_success

    def point(self, episodes: Episodes) -> Figures:
        success = _rate([episode["success"] for episode in episodes])
        values = self._values(episodes)
        return {
            "success_rate": _figure(success),
            "falls": sum(episode["fell"] for episode in episodes),
            "metric": _figure(Estimate.of_mean(values, floor=0.0)) if values else None,
            "holds": self.holds(episodes),
            "conclusive": success.tells("min", self.min_success),
        }

    def between(self, line: Line, curve: Curve) -> list[float]:
        """The levels to try next: halfway across each gap in which the policy breaks."""
        edges = _edges(curve, line.centre, self.holds) or ()
        return [
            tidy((edge.holds + edge.breaks) / 2, CHOSEN_DIGITS) for edge in edges if edge.breaks is not None
        ]

    def term(self, line: Line, curve: Curve, baseline: Episodes, with_margin: bool) -> Figures:
        sweep, has_own = line.sweep, math.isfinite(line.centre)
        edges, upright = (_edges(curve, line.centre, test) for test in (self.holds, self.stays_up))
        by_seed = list(zip(*(curve[level] for level in line.levels), strict=True))
        # A seed's episodes are alike from level to level, so each seed counts once towards an interval.
        successes = [sum(episode["success"] for episode in one) / len(one) for one in by_seed]
        return {
            "name": sweep.key,
            "unit": sweep.unit,
            "meaning": sweep.meaning,
            "own": list(line.own) if has_own else None,
            "own_is_nominal": line.own_is_nominal,
            "success_rate": _figure(_rate(successes)),
            "metric_change": self._change(by_seed, baseline),
            "holds": edges and [edge.holds for edge in edges],
            "breaks": edges and [edge.breaks for edge in edges],
            "falls": upright and [edge.breaks for edge in upright],
            "margin": _margin(line, edges) if edges and with_margin and has_own else None,
            "levels": [{"value": level, **self.point(episodes)} for level, episodes in curve.items()],
        }

    def _values(self, episodes: Episodes) -> list[float]:
        return [one["metrics"][self.metric] for one in episodes if self.metric in one["metrics"]]

    def _change(self, by_seed: Sequence[Episodes], baseline: Episodes) -> Figures | None:
        """Of the metric, against the same seed with nothing changed."""
        changes = []
        for episodes, unchanged in zip(by_seed, baseline, strict=True):
            if (values := self._values(episodes)) and self.metric in unchanged["metrics"]:
                changes.append(sum(values) / len(values) - unchanged["metrics"][self.metric])
        return _figure(Estimate.of_mean(changes)) if changes else None


def ranked(terms: Sequence[Figures]) -> list[Figures]:
    """The term that costs the most successes first. Among equals, the one that adds most to the error."""

    def order(term: Figures) -> tuple[float, float]:
        change = term["metric_change"]
        return round(term["success_rate"]["value"], 9), -change["value"] if change else -math.inf

    return sorted(terms, key=order)


def _edges(curve: Curve, centre: float, test: Callable[[Episodes], bool]) -> tuple[Edge, Edge] | None:
    """Of the unbroken run of levels that pass, around the one nearest to `centre`. None if none passes."""
    levels, passes = list(curve), [test(episodes) for episodes in curve.values()]
    if not any(passes):
        return None
    middle = centre if math.isfinite(centre) else (levels[0] + levels[-1]) / 2
    start = min((at for at, passed in enumerate(passes) if passed), key=lambda at: abs(levels[at] - middle))

    def edge(step: int) -> Edge:
        at = start
        while 0 <= at + step < len(levels):
            if not passes[at + step]:
                return Edge(levels[at], levels[at + step])
            at += step
        return Edge(levels[at], None)

    return edge(-1), edge(1)


def _margin(line: Line, edges: tuple[Edge, Edge]) -> list[float]:
    """Below and above the robot. Negative where the policy has broken already."""
    return [tidy(line.own[0] - edges[0].holds), tidy(edges[1].holds - line.own[1])]


def _rate(shares: Sequence[float]) -> Estimate:
    return Estimate(sum(shares) / len(shares), len(shares))


def _figure(estimate: Estimate) -> Figures:
    return {"value": estimate.value, "interval": estimate.interval and list(estimate.interval)}
