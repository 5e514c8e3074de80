"""`srb real_agent compare`."""

import math
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from srb.recording.tally import SUCCESS, Tally, tally_run
from srb.settings.errors import UserError, suggestion
from srb.settings.overrides import flattened
from srb.tasks.scorer import WALL_SECONDS
from srb.validation.comparison import ERROR_RATE, LEAST_EPISODES, Contest
from srb.validation.criteria import estimates, lower_is_better
from srb.validation.spec import Thresholds
from srb.validation.srb_session import as_ours


def compare(a: Path, b: Path, metric: str = SUCCESS) -> dict[str, Any]:
    """Whether run `b` is better than run `a` in `metric`. Either may still be going on."""
    runs = _read(a), _read(b)
    tasks = [run.header["task"] for run in runs]
    if tasks[0] != tasks[1]:
        raise UserError(f"{a} is a run of {tasks[0]}, and {b} of {tasks[1]}. Give two runs of one task.")
    measured = [estimates(run) for run in runs]
    names = dict.fromkeys([SUCCESS, *(name for run in runs for name in run.values())])
    if metric not in names and all(run.episodes for run in runs):
        raise UserError(f"Neither run has the metric '{metric}'. {suggestion(metric, names)}")
    results = {}
    for name in dict.fromkeys([metric, *(name for name in names if name != WALL_SECONDS)]):
        lower = any(lower_is_better(name, _thresholds(run)) for run in runs)
        old, new = (_scores(run, name, lower) for run in runs)
        contest = Contest.between(new, old)
        verdict = contest.verdict
        if all(name in found for found in measured):
            gain = (measured[1][name].value - measured[0][name].value) * (-1 if lower else 1)
            # Winning most episodes narrowly, and losing a few by far, is not being better.
            verdict = verdict if (gain > 0) == (verdict == "better") else "undecided"
        sides = {
            side: {"value": found[name].value, "interval": found[name].interval} if name in found else None
            for side, found in zip("ab", measured, strict=True)
        }
        results[name] = {"verdict": verdict, **asdict(contest), "lower_is_better": lower, **sides}
    return {
        "verdict": results[metric]["verdict"],
        "metric": metric,
        "a": str(a),
        "b": str(b),
        "episodes": [len(run.episodes) for run in runs],
        "error_rate": ERROR_RATE,
        "metrics": results,
        "caveats": _caveats(*runs),
    }


def _read(folder: Path) -> Tally:
    with TemporaryDirectory(prefix="srb-compare-") as scratch:
        return tally_run(as_ours(folder, Path(scratch)))


def _thresholds(run: Tally) -> Thresholds:
    return Thresholds.model_validate(run.header.get("spec", {}).get("thresholds", {}))


def _scores(run: Tally, name: str, lower: bool) -> list[float]:
    """Higher is better. An episode that a fault left without the metric is the worst."""
    episodes = run.episodes
    if episodes and episodes[-1]["success"] is None:
        episodes = episodes[:-1]  # Its verdict may be yet to come.
    if name == SUCCESS:
        return [float(bool(episode["success"])) for episode in episodes]
    if name not in run.values():
        return []
    sign = -1 if lower else 1
    return [sign * episode["ep_metrics"].get(name, -sign * math.inf) for episode in episodes]


def _caveats(a: Tally, b: Tally) -> list[str]:
    found = [
        f"{side} is not from hardware: it used {' and '.join(run.not_hardware)}."
        for side, run in zip("AB", (a, b), strict=True)
        if run.not_hardware
    ]
    for key, what in (
        ("episode_s", "episode length"),
        ("speed_scale", "speed scale"),
        ("success_rule", "rule of success"),
    ):
        if key in a.header and key in b.header and a.header[key] != b.header[key]:
            found.append(f"The runs differ in {what}: {a.header[key]} against {b.header[key]}.")
    old, new = _conditions(a), _conditions(b)
    found += [
        f"{key} is {old.get(key, 'not set')} in A, and {new.get(key, 'not set')} in B."
        for key in old | new
        if old.get(key) != new.get(key)
    ]
    if min(len(a.episodes), len(b.episodes)) < LEAST_EPISODES:
        found.append(f"A verdict takes at least {LEAST_EPISODES} episodes of each run.")
    return found


def _conditions(run: Tally) -> dict[str, Any]:
    header = run.header
    policy = {"The policy's hash": digest[:12]} if (digest := header.get("policy_sha256")) else {}
    return policy | flattened(header.get("profile", {})) | dict(header.get("twin_overrides", {}))
