"""Criterion A, the thresholds, and criterion B, the crashes."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from srb.recording.tally import SUCCESS, Tally
from srb.tasks.scorer import WALL_SECONDS
from srb.validation.spec import Spec, Thresholds
from srb.validation.statistics import Estimate

BAD_SENSING = ("sensor_stale", "sensor_incomplete", "calibration_mismatch", "manifest_mismatch")
CRASHES = ("hardware_event", "policy_nan", "disk_full", *BAD_SENSING)
ABORTS = (*BAD_SENSING, "operator_abort", "external_abort")
CRASH_RATE = "crash_rate"
_ERROR_WORDS = {"error", "err", "loss", "rmse", "mae", "mse", "deviation", "residual"}
_COSTS = {
    *("action_smoothness", "max_tilt_deg", "final_excess_volume_m3", "map_age_s"),
    *("recovery_s", "work_j", "peak_torque_n_m", "impact_n", "overspeed_s"),
}
"""The shipped tasks' metrics that are unwanted, though no word in their names says so."""
_CEILINGS = {WALL_SECONDS: math.inf, "speed_m_s": math.inf, "final_fraction_within_tolerance": 1.0}
"""Their other metrics, which also begin at zero."""
_ROUNDING = 1e-12  # Equality passes.


@dataclass(frozen=True)
class Criterion:
    status: Literal["pass", "fail", "skipped"]
    detail: str
    optional: bool = False
    breakdown: dict[str, Any] = field(default_factory=dict)


def crash_count(tally: Tally) -> int:
    return sum(fault["reason"] in CRASHES for fault in tally.faults)


def estimates(tally: Tally) -> dict[str, Estimate]:
    found = {
        name: Estimate(sum(values) / len(values), len(values))
        if name == SUCCESS
        else Estimate.of_mean(values, *_possible_range(name, values))
        for name, values in tally.values().items()
    }
    if episodes := len(tally.episodes):
        found[CRASH_RATE] = Estimate(min(crash_count(tally) / episodes, 1.0), episodes)
    return found


def _possible_range(name: str, values: Sequence[float]) -> tuple[float, float]:
    """A name can mislead, so values outside its range overrule it."""
    ceiling = _CEILINGS.get(name, math.inf)
    is_bounded = (_is_a_size(name) or name in _CEILINGS) and 0 <= min(values) <= max(values) <= ceiling
    return (0.0, ceiling) if is_bounded else (-math.inf, math.inf)


def shortfalls(tally: Tally, n_episodes: int) -> list[str]:
    """Each reason why the run is not complete."""
    stops = [fault["reason"] for fault in tally.faults if not fault.get("resumed")]
    too_few = len(tally.episodes) < n_episodes
    reasons = [f"the run was stopped ({reason})" for reason in stops if too_few or reason in ABORTS]
    if not tally.finished:
        reasons.append("the log ends before the run did")
    if too_few:
        reasons.append(f"only {len(tally.episodes)} of {n_episodes} episodes ran")
    return reasons


def thresholds(spec: Spec, tally: Tally, baseline: Mapping[str, float] | None) -> Criterion:
    measured, least = estimates(tally), spec.thresholds.success_rate_min
    failures, breakdown = shortfalls(tally, spec.n_episodes), {}
    if SUCCESS in measured:
        check = breakdown[SUCCESS] = _check(measured[SUCCESS], "min", least)
        verb = "meets" if check["passed"] else "is below"
        style = ".0%" if check["passed"] or least - check["value"] > 0.01 else ".2%"
        success = f"the success rate of {check['value']:{style}} {verb} {least:{style}}"
        failures += [] if check["passed"] else [success]
    else:
        success = "success was not measured"
        failures += [success] if least and tally.episodes else []
    for name in spec.metrics_to_track:
        if name == SUCCESS or baseline is None:
            continue
        if name not in measured or not baseline.get(name):
            failures.append(f"{name} was not measured on both sides")
            continue
        side, bound = _bound(name, baseline[name], spec.thresholds)
        check = breakdown[name] = _check(measured[name], side, bound)
        if not check["passed"]:
            failures.append(
                f"{name} of {check['value']:.3g} is {'above' if side == 'max' else 'below'} {bound:.3g}"
            )
    if failures:
        return Criterion("fail", "; ".join(failures), breakdown=breakdown)
    compared = ", ".join(name for name in breakdown if name != SUCCESS)
    ratios = f"close enough to simulation: {compared}" if compared else "no metric is held against simulation"
    return Criterion("pass", f"{success}; {ratios}", breakdown=breakdown)


def _is_a_size(name: str) -> bool:
    """Of something that is unwanted, and cannot be negative."""
    return name in _COSTS or bool(_ERROR_WORDS & set(re.split("[_-]", name.lower())))


def lower_is_better(name: str, given: Thresholds) -> bool:
    return _is_a_size(name) or name in given.lower_is_better_metrics


def _bound(name: str, simulated: float, given: Thresholds) -> tuple[str, float]:
    if name == "action_smoothness":
        side, factor = "max", given.action_smoothness_max_ratio
    elif lower_is_better(name, given):
        side, factor = "max", 1 / given.sim_real_ratio_min
    else:
        side, factor = "min", given.sim_real_ratio_min
    return side, simulated + (factor - 1) * abs(simulated)


def _check(estimate: Estimate, side: str, bound: float) -> dict[str, Any]:
    margin = bound - estimate.value if side == "max" else estimate.value - bound
    conclusive = estimate.tells(side, bound)
    return {
        "value": estimate.value,
        side: bound,
        "passed": margin >= -_ROUNDING,
        "conclusive": conclusive,
        "episodes_needed": None if conclusive else estimate.episodes_to_tell(side, bound),
    }


def crashes(spec: Spec, tally: Tally) -> Criterion:
    count, episodes, most = crash_count(tally), len(tally.episodes), spec.thresholds.crash_rate_max
    if not episodes:
        return Criterion("fail", "no episode was finished")
    check = _check(estimates(tally)[CRASH_RATE], "max", most)
    detail = f"{count} of {episodes} episodes crashed; {f'up to {most:.0%}' if most else 'none'} may"
    return Criterion("pass" if check["passed"] else "fail", detail, breakdown={CRASH_RATE: check})
