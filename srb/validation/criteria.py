"""Criterion A, the thresholds, and criterion B, the crashes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from srb.recording.tally import Tally
from srb.validation.spec import Spec, Thresholds

CRASHES = ("hardware_event", "policy_nan", "disk_full", "sensor_stale", "sensor_incomplete")
_ERROR_WORDS = {"error", "err", "loss", "rmse", "mae", "mse", "deviation", "residual"}
_ROUNDING = 1e-12  # Equality passes.


@dataclass(frozen=True)
class Criterion:
    status: Literal["pass", "fail", "skipped"]
    detail: str
    optional: bool = False
    breakdown: dict[str, Any] = field(default_factory=dict)


def crash_count(tally: Tally) -> int:
    return sum(fault["reason"] in CRASHES for fault in tally.faults)


def thresholds(spec: Spec, tally: Tally, baseline: Mapping[str, float] | None) -> Criterion:
    metrics, least = tally.metrics(), spec.thresholds.success_rate_min
    failures = [f"the run was stopped ({fault['reason']})" for fault in tally.faults]
    if not tally.finished:
        failures.append("the log ends before the run did")
    if len(tally.episodes) < spec.n_episodes:
        failures.append(f"only {len(tally.episodes)} of {spec.n_episodes} episodes ran")
    rate = metrics.get("success_rate", 0.0)
    breakdown: dict[str, Any] = {
        "success_rate": {"value": rate, "min": least, "passed": rate >= least - _ROUNDING}
    }
    if not breakdown["success_rate"]["passed"]:
        failures.append(f"the success rate of {rate:.0%} is below {least:.0%}")
    for name in spec.metrics_to_track if baseline else ():
        if name == "success_rate" or baseline is None:
            continue
        if name not in metrics or not baseline.get(name):
            failures.append(f"{name} was not measured on both sides")
            continue
        side, bound = _bound(name, baseline[name], spec.thresholds)
        margin = bound - metrics[name] if side == "max" else metrics[name] - bound
        breakdown[name] = {"value": metrics[name], side: bound, "passed": margin >= -_ROUNDING}
        if margin < -_ROUNDING:
            failures.append(
                f"{name} of {metrics[name]:.3g} is {'above' if side == 'max' else 'below'} {bound:.3g}"
            )
    if failures:
        return Criterion("fail", "; ".join(failures), breakdown=breakdown)
    ratios = (
        "every tracked metric is close enough to simulation" if baseline else "the spec names no baseline"
    )
    return Criterion(
        "pass", f"the success rate of {rate:.0%} meets {least:.0%}; {ratios}", breakdown=breakdown
    )


def _bound(name: str, simulated: float, given: Thresholds) -> tuple[str, float]:
    if name == "action_smoothness":
        side, factor = "max", given.action_smoothness_max_ratio
    elif name in given.lower_is_better_metrics or _ERROR_WORDS & set(re.split("[_-]", name.lower())):
        side, factor = "max", 1 / given.sim_real_ratio_min
    else:
        side, factor = "min", given.sim_real_ratio_min
    return side, simulated + (factor - 1) * abs(simulated)


def crashes(spec: Spec, tally: Tally) -> Criterion:
    count, episodes, most = crash_count(tally), len(tally.episodes), spec.thresholds.crash_rate_max
    if not episodes:
        return Criterion("fail", "no episode was finished")
    breakdown = {"crash_rate": count / episodes, "max": most}
    detail = f"{count} of {episodes} episodes crashed; up to {most:.0%} may"
    return Criterion("pass" if count / episodes <= most + _ROUNDING else "fail", detail, breakdown=breakdown)
