"""Results in words. Each imports what it needs late, so that --help stays quick."""

import shlex
from pathlib import Path

from srb.cli.output import Result
from srb.settings.errors import Verdict


def figures(values: dict[str, float]) -> str:
    return ", ".join(
        f"{name} {value if isinstance(value, int) else f'{value:.4g}'}" for name, value in values.items()
    )


def describe_run(result: Result) -> str:
    is_shadow = result.get("shadow")
    lines = ["Shadow run: nothing was sent." if is_shadow else f"Metrics: {figures(result['metrics'])}"]
    if falls := result.get("falls"):
        lines.append(
            f"Falls:   {len(falls)}, recovered {sum(fall['up_after_s'] is not None for fall in falls)}"
        )
    if "timing" in result:
        lines.append(f"Timing:  {figures(result['timing'])}")
    return "\n".join([*lines, f"Run:     {result['run_dir']}"])


def table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def describe_summary(summary: Result) -> str:
    from srb.reports import wording
    from srb.reports.extras import BASELINE_NAME, ROLLOUT_NAME
    from srb.reports.publish import REPORT_NAME

    folder = Path(summary["session_dir"])
    lines = [wording.headline(summary)]
    if summary["exit_code"] == Verdict.INVALID:
        lines.append(f"  {wording.reason(summary)}")
    for key, title in wording.CRITERIA.items():
        lines.append(f"  {title}: {summary[key]['status']}; {summary[key]['detail']}.")
    lines += [f"  Stopped ({fault['reason']}): {fault['message']}" for fault in summary["faults"]]
    lines += [f"  {caveat}" for caveat in wording.caveats(summary)]
    if summary["episodes"]:
        shown = {"name": "", "value": "This run", "interval": "95% interval"}
        shown |= {"bound": "Must be", "simulated": "Simulation"}
        lines += [
            "",
            *table([[row[key] for key in shown] for row in [shown, *wording.metric_rows(summary)]]),
            "",
        ]
    lines.append(f"Report: {folder / REPORT_NAME}")
    if (folder / ROLLOUT_NAME).exists():
        both = ["srb", "real_agent", "replay-twin", "--session", str(folder)]
        alone = ["rerun", str(folder / ROLLOUT_NAME)]
        lines.append(f"Replay: {shlex.join(both if (folder / BASELINE_NAME).exists() else alone)}")
    if not (summary["complete"] or summary["imported_from"] or summary["kind"] == "dry_run"):
        verb = "rehearse" if summary["kind"] == "rehearsal" else "validate"
        lines.append(f"Finish: {shlex.join(['srb', 'real_agent', verb, '--resume', str(folder)])}")
    return "\n".join(lines)


def describe_comparison(result: Result) -> str:
    from srb.reports.wording import count, figure, span

    metric, verdict = result["metric"], result["verdict"]
    claim = f"B is {verdict} than A" if verdict != "undecided" else "these episodes do not tell A and B apart"
    rows = [["", "A", "B", "B won", "lost", "tied", "B is"]]
    for name, one in result["metrics"].items():
        sides = [
            "unmeasured"
            if not side
            else f"{figure(name, side['value'])} ({span(name, side['interval']) or 'one episode'})"
            for side in (one["a"], one["b"])
        ]
        rows.append([name, *sides, *(str(one[key]) for key in ("wins", "losses", "ties", "verdict"))])
    runs = [
        f"  {side.upper()}: {result[side]}, {count(n, 'episode')}"
        for side, n in zip("ab", result["episodes"], strict=True)
    ]
    promise = (
        f"However often you look, a metric's verdict is wrong at most {result['error_rate']:.0%} of the time."
    )
    return "\n".join(
        [
            f"{verdict.upper()}: {claim} in {metric}.",
            *runs,
            "",
            *table(rows),
            "",
            *result["caveats"],
            promise,
        ]
    )


def describe_replay(result: Result) -> str:
    from srb.validation.alignment import APART_DEGREES, APART_M, WALKERS_APART

    compared = [episode for episode in result["episodes"] if episode["compared"]]
    first = next((episode for episode in compared if episode["parting"]), None)
    if first:
        at_s = first["parting"]["t"]
        where = f"{at_s:.2f} s into episode {first['ep'] + 1}"
        in_replay_s = first["starts_at_s"] + at_s
        lines = [f"Real and simulated first part {where}, at {in_replay_s:.2f} s of the replay."]
    elif compared and "robot" in result:
        bounds = {name: WALKERS_APART[name] for name in compared[0]["widest"]}
        lines = [f"Real and simulated never part: they keep within {_walkers_gaps(bounds)}."]
    elif compared:
        lines = [f"Real and simulated never part: they keep within {APART_M} m and {APART_DEGREES:g}°."]
    else:
        lines = ["There is no telling where real and simulated part: no episode has poses on both sides."]
    compare = _walkers_compared if "robot" in result else _rovers_compared
    for episode in result["episodes"] if compared else ():
        how = compare(episode) if episode["compared"] else "not in the baseline"
        lines.append(f"  Episode {episode['ep'] + 1}: {how}")
    if any(episode["parting"] and not episode["parting"].get("same_target", True) for episode in compared):
        lines.append("Leave out --baseline to simulate the run's own starts and targets.")
    if "robot" in result and any("position_m" not in episode["widest"] for episode in compared):
        lines.append("Nothing measured where the robot went, so both are drawn walking on the spot.")
    return "\n".join([*lines, *([f"Replay: {result['replay']}"] if result["replay"] else [])])


def _rovers_compared(episode: Result) -> str:
    how = "keep together"
    if parting := episode["parting"]:
        gap = f"{parting['position_m']:.3f} m and {abs(parting['heading_degrees']):.0f}°"
        how = f"part at {parting['t']:.2f} s, by {gap}"
        how += "" if parting["same_target"] else ", but their targets differ"
    return f"{how}; at most {episode['farthest_m']:.3f} m apart"


def _walkers_compared(episode: Result) -> str:
    how = "keep together"
    if parting := episode["parting"]:
        gaps = _walkers_gaps({name: parting[name] for name in parting["by"]}, parting["joint"])
        how = f"part at {parting['t']:.2f} s, by {gaps}"
    return f"{how}; at most {_walkers_gaps(episode['widest'])}"


def _walkers_gaps(gaps: dict[str, float], joint: str = "a joint") -> str:
    forms = {
        "position_m": "{:.2f} m",
        "heading_degrees": "{:.0f}° of heading",
        "tilt_degrees": "{:.0f}° of tilt",
        "joint_degrees": "{:.0f}° at " + joint,
    }
    return ", ".join(forms[name].format(abs(value)) for name, value in gaps.items())
