"""A summary in words, for the terminal and both reports."""

import re
from collections.abc import Iterator, Sequence

from srb.recording.tally import SUCCESS
from srb.recording.walker import AXES
from srb.settings.errors import Verdict
from srb.validation.criteria import CRASH_RATE
from srb.validation.statistics import MOST_EPISODES
from srb.validation.summary import Summary

CRITERIA = {"criterion_a": "A, thresholds", "criterion_b": "B, crashes", "criterion_c": "C, drift"}


def headline(summary: Summary) -> str:
    code = summary["exit_code"]
    if summary["kind"] == "rehearsal":
        return f"REHEARSAL {'MET' if code == Verdict.PASS else 'MISSED'} THE CRITERIA (exit {code})"
    return f"{'PASS' if summary['pass_overall'] else 'FAIL'} (exit {code})"


def reason(summary: Summary) -> str:
    if summary["kind"] == "dry_run":
        return "A dry run only tries the spec and the storage. It is never a result."
    if summary["exit_code"] == Verdict.INVALID:
        return _not_hardware(summary)
    return _by_criteria(summary)


def _by_criteria(verdict: Summary) -> str:
    by_rank = [verdict[f"criterion_{letter}"] for letter in "bac"]
    details = [one["detail"] for one in by_rank if one["status"] == "fail"] or [by_rank[1]["detail"]]
    # A metric's name keeps its case.
    return " ".join(
        re.sub(r"^[a-z]+\b(?!_)", lambda word: word[0].capitalize(), text) + "." for text in details
    )


def caveats(summary: Summary) -> list[str]:
    """What a reader must know before trusting the verdict."""
    found = [_not_hardware(summary)] if summary["kind"] == "rehearsal" else []
    if given := summary["twin_overrides"]:
        found.append(f"The twin had {' '.join(f'{key}={value}' for key, value in given.items())}.")
    earlier, changed = summary["earlier_verdict"], summary["spec_changed_afterwards"]
    if changed:
        edits = "; ".join(
            f"{key} was {edit['was']!r} and is {edit['now']!r}" for key, edit in changed.items()
        )
        found.append(f"The spec was changed after the run: {edits}.")
    if earlier:
        was = f"{'FAIL' if earlier['exit_code'] else 'PASS'} (exit {earlier['exit_code']})"
        found.append(f"The earlier verdict was {was}. {_by_criteria(earlier)}")
    if stops := sum(bool(fault.get("resumed")) for fault in summary["faults"]):
        found.append(f"The run went on after {count(stops, 'stop')}; an episode that one ended is a failure.")
    for resumption in summary["resumptions"]:
        again = ", and the episode that was cut off was run again" * resumption["repeated_an_episode"]
        found.append(f"The run was resumed after {count(resumption['after_episodes'], 'episode')}{again}.")
    if falls := summary["falls"]:
        recovered = sum(fall["up_after_s"] is not None for fall in falls)
        found.append(
            f"The robot had {count(len(falls), 'fall')} and recovered from {recovered}; "
            "an episode with a fall is a failure."
        )
    if summary["speed_scale"] < 1:
        found.append(f"Speeds were scaled to {summary['speed_scale']:.0%}.")
    if speed_was_unmeasured(summary):
        scored = ", so only falls were scored" * (summary["spec"]["success_from"] != "operator")
        found.append(
            f"The speed was unmeasured{scored}. Name a source for it as hardware.body_velocity.topic."
        )
    if summary["timing"].get("simulated_time"):
        found.append("Time was simulated, so this run is no evidence of timing.")
    return [*found, *_clues(summary), *_too_few(summary)]


def _clues(summary: Summary) -> Iterator[str]:
    """To why a run did badly."""
    if holds := summary["timing"]["holds"]:
        yield f"Late input held the robot still {count(holds, 'time')}."
    share = summary["steps_cut_down"] / max(summary["timing"]["steps"], 1)
    if share >= 0.1 and summary["criterion_a"]["status"] == "fail":
        yield f"The gate cut the command down in {share:.0%} of the steps: see the limits and --speed-scale."
    check = summary["criterion_a"]["breakdown"].get(SUCCESS)
    simulated = (summary["same_starts_in_simulation"] or {}).get(SUCCESS)
    if check and not check["passed"] and simulated is not None:
        suspect = "the robot and its inputs" if simulated >= check["min"] else "the policy and the spec"
        yield f"From the same starts the simulator succeeds in {simulated:.0%}, so look first at {suspect}."


def fall_in_words(fall: Summary) -> str:
    attempts, up_after_s = count(fall["attempts"], "attempt"), fall["up_after_s"]
    end = "It stayed down" if up_after_s is None else f"It stood again {up_after_s:.1f} s later"
    return f"{fall['cause'].capitalize()}. {end}, after {attempts}."


def speed_was_unmeasured(summary: Summary) -> bool:
    """In any part of a walker's run."""
    findings = (finding for start in (summary, *summary["resumptions"]) for finding in start["findings"])
    return any((one["check"], one["topic"]) == ("unmeasured", "body_velocity") for one in findings)


def command(summary: Summary) -> str:
    """The spec's velocity, if it has one."""
    if not (velocity := summary["spec"].get("velocity")):
        return ""
    return ", ".join(
        f"{value:g} {unit} {axis}" for value, (axis, unit) in zip(velocity, AXES.items(), strict=True)
    )


def _not_hardware(summary: Summary) -> str:
    return (
        f"This is not evidence from hardware: the run used {' and '.join(summary['not_hardware_because'])}."
    )


def _too_few(summary: Summary) -> Iterator[str]:
    for name, check in _checks(summary).items():
        side = "min" if "min" in check else "max"
        # No run can prove that there are never crashes or failures; the interval says how many may be.
        if check["conclusive"] or (name, check[side]) in ((CRASH_RATE, 0), (SUCCESS, 1)):
            continue
        interval, needed = summary["intervals"][name], check["episodes_needed"]
        claim = f"{name} is at {'least' if side == 'min' else 'most'} {figure(name, check[side])}"
        if interval is None:
            advice = "One episode gives no interval"
        elif needed:
            advice = f"It may be {span(name, interval)}; about {needed} episodes like these would tell"
        else:
            advice = f"It may be {span(name, interval)}, and is so near that {MOST_EPISODES:,} would not tell"
        yield f"Too few episodes to tell whether {claim}. {advice}."


def _checks(summary: Summary) -> Summary:
    return {**summary["criterion_a"]["breakdown"], **summary["criterion_b"]["breakdown"]}


def simulated_metrics(summary: Summary) -> dict[str, float]:
    return summary["sim_metrics"] or summary["same_starts_in_simulation"] or {}


def metric_rows(summary: Summary) -> list[dict[str, str]]:
    checks, simulated = _checks(summary), simulated_metrics(summary)
    values = summary["metrics"] | {name: check["value"] for name, check in checks.items()}
    sources = summary["sources_of_truth"] | (
        {CRASH_RATE: "the faults in the log"} if CRASH_RATE in checks else {}
    )
    rows = []
    for name, source in sources.items():
        check = checks.get(name, {})
        bounds = [
            f"{sign} {figure(name, check[side])}"
            for side, sign in (("min", "≥"), ("max", "≤"))
            if side in check
        ]
        rows.append(
            {
                "name": name,
                "value": figure(name, values[name]) if name in values else "unmeasured",
                "interval": span(name, summary["intervals"].get(name)),
                "bound": "".join(bounds),
                "simulated": figure(name, simulated.get(name)),
                "source": source if name in values else "",
            }
        )
    return rows


def figure(name: str, value: float | None) -> str:
    return "" if value is None else f"{value:.0%}" if name in (SUCCESS, CRASH_RATE) else f"{value:.3g}"


def span(name: str, interval: Sequence[float] | None) -> str:
    return " to ".join(figure(name, end) for end in interval or ())


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def moment(stamp: str | None) -> str:
    return re.sub(r"T(\d\d)-(\d\d)-(\d\d)Z$", r" \1:\2:\3 UTC", stamp or "")


def as_markdown(value: object) -> str:
    """So that Markdown shows it as typed, on one line. An underscore inside a word is no markup."""
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(str(value).split()))
