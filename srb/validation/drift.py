"""Criterion C: whether a run differs from the earlier ones by more than chance.

Each test gives a two-sided p-value, shown as the z that a normal variable would need to be as rare.
docs/statistics.md has the reasons and the measured error rates.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import special

from srb.contract.inputs import Array
from srb.recording.tally import SUCCESS
from srb.validation.criteria import Criterion
from srb.validation.spec import Spec
from srb.validation.statistics import Estimate

LEAST_HISTORY = 2
SHARED_BEYOND = 3
"""Three tests at z = 3 err 0.81% of the time together. More metrics than that share the same budget."""
_ENOUGH_HISTORY = 5
_BLOW_UP = 20.0
"""No scatter from day to day explains a mean this many times the largest before it."""
_RESOLUTION = 1e-3
"""Runs that agree more closely than this share of their value count as this far apart."""

Metrics = Mapping[str, float]


def drift(spec: Spec, measured: Mapping[str, Estimate], history: Sequence[Metrics]) -> Criterion:
    """`history` has the metrics of the earlier runs, oldest first."""
    history = history[-spec.drift_window :]
    if len(history) < LEAST_HISTORY:
        detail = f"drift needs {LEAST_HISTORY} earlier runs on hardware, and there are {len(history)}"
        return Criterion("skipped", detail.replace("are 1", "is 1"), optional=True)
    known = {name: [run for run in history if name in run] for name in spec.metrics_to_track}
    names = [
        name
        for name, runs in known.items()
        if name in measured and measured[name].interval and len(runs) >= LEAST_HISTORY
    ]
    if not names:
        return Criterion("skipped", "no tracked metric can be held against the earlier runs", optional=True)
    most, breakdown = spec.thresholds.drift_z_max, {}
    for name in names:
        now = measured[name]
        means, counts = np.transpose([(run[name], run["n_episodes"]) for run in known[name]])
        earlier = float(np.average(means, weights=counts) if name == SUCCESS else means.mean())
        p = _rate_p(now, means, counts) if name == SUCCESS else _mean_p(now, means, counts)
        shared_p = np.clip(p * max(1.0, len(names) / SHARED_BEYOND), 1e-300, 1.0)
        z = math.copysign(special.ndtri(shared_p / 2), now.value - earlier) + 0.0
        breakdown[name] = {"value": now.value, "earlier": earlier, "z": z, "passed": abs(z) <= most}
    failures = [
        f"{name} went from {one['earlier']:.3g} to {one['value']:.3g} (z = {one['z']:+.1f}, beyond {most:g})"
        for name, one in breakdown.items()
        if not one["passed"]
    ]
    if failures:
        return Criterion("fail", "; ".join(failures), breakdown=breakdown)
    detail = f"no drift shows in {', '.join(names)} against the last {len(history)} runs"
    if len(history) < _ENOUGH_HISTORY:
        detail += ", which are too few to show any but a large change"
    if untested := [name for name in known if name not in names]:
        detail += f"; {', '.join(untested)} could not be tested"
    return Criterion("pass", detail, breakdown=breakdown)


def _rate_p(now: Estimate, rates: Array, counts: Array) -> float:
    """Fisher's exact test, against the earlier episodes together."""
    hits, earlier_hits, earlier = round(now.value * now.n), round(float(rates @ counts)), round(counts.sum())
    total = hits + earlier_hits
    ways = [math.comb(now.n, own) * math.comb(earlier, total - own) for own in range(min(now.n, total) + 1)]
    return sum(way for way in ways if way <= ways[hits]) / sum(ways)


def _mean_p(now: Estimate, means: Array, counts: Array) -> float:
    """The change must be rare in each of these views, since any one is fooled by some kind of data."""
    assert now.deviation is not None
    # A run of fewer episodes than the earlier ones scatters more.
    spread = math.sqrt(max(1.0, 1 / (now.n * np.mean(1 / counts))) + 1 / len(means))
    views = [_among_runs(now.value, means, spread, _RESOLUTION * abs(means).max())]
    if now.value > 0 and means.min() > 0:  # Errors and durations have a long upper tail.
        views.append(_among_runs(math.log(now.value), np.log(means), spread, _RESOLUTION))
        if now.value > _BLOW_UP * means.max():
            views = []
    # One odd episode moves the mean, but widens the run's own scatter as much.
    views.append(2 * special.ndtr(-_ratio(now.value - means.mean(), now.deviation / math.sqrt(now.n))))
    return float(max(views))


def _among_runs(value: float, earlier: Array, spread: float, least_deviation: float) -> float:
    """Student's test of one more run, which allows for the scatter from day to day."""
    scale = max(earlier.std(ddof=1), least_deviation) * spread
    return float(2 * special.stdtr(len(earlier) - 1, -_ratio(value - earlier.mean(), scale)))


def _ratio(change: float, scale: float) -> float:
    return abs(change) / scale if scale else math.inf if change else 0.0
