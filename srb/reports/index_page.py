"""index.html: every run under a storage root, and the trends of those on hardware."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

import numpy as np

from srb.recording.tally import SUCCESS
from srb.reports.charts import Axis, Chart
from srb.reports.wording import figure, moment, span
from srb.settings.files import write_text
from srb.settings.shipped import render
from srb.tasks.scorer import WALL_SECONDS
from srb.validation.criteria import CRASH_RATE
from srb.validation.history import Row
from srb.validation.statistics import Estimate

INDEX_NAME = "index.html"
TREND_RUNS = 60
_ENDS = ("_ci_low", "_ci_high")
_VERDICTS = {0: "pass", 1: "thresholds", 2: "crashes", 3: "drift"}


def write_index(root: Path, history: Sequence[Row], others: Sequence[Row]) -> None:
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in history:
        groups.setdefault((row.task, row.algo), []).append(row)
    # A run that was resumed has a row for each time that it ended.
    latest = {row.session_id: row for row in others}
    for row in history:
        latest.pop(row.session_id, None)
    sections = [_section(task, algo, rows) for (task, algo), rows in groups.items()]
    rest = [_cells(row, [SUCCESS]) for row in reversed(latest.values())]
    write_text(root / INDEX_NAME, render("index.html.j2", {}, sections=sections, others=rest))


def _section(task: str, algo: str, rows: Sequence[Row]) -> dict[str, Any]:
    everything = dict.fromkeys(name for row in rows[-TREND_RUNS:] for name in row.metrics)
    names = [
        name
        for name in everything
        if name not in ("n_episodes", WALL_SECONDS) and not name.endswith(("_count", *_ENDS))
    ]
    return {
        "task": task,
        "algo": algo,
        "names": names,
        "passed": sum(not row.exit_code for row in rows),
        "trends": list(_trends(rows, names)),
        "runs": [_cells(row, names) for row in reversed(rows)],
    }


def interval_metrics(intervals: Mapping[str, Sequence[float] | None]) -> dict[str, float]:
    """To go among a row's metrics, since SRB's history allows no other key."""
    ends = ((name, interval) for name, interval in intervals.items() if interval and name != CRASH_RATE)
    return {
        name + suffix: end for name, interval in ends for suffix, end in zip(_ENDS, interval, strict=True)
    }


def _interval(row: Row, name: str) -> Sequence[float] | None:
    """SRB's rows have none, but a rate's follows from its episodes."""
    if all(name + suffix in row.metrics for suffix in _ENDS):
        return [row.metrics[name + suffix] for suffix in _ENDS]
    episodes = int(row.metrics.get("n_episodes", 0))
    return Estimate(row.metrics[name], episodes).interval if name == SUCCESS and episodes else None


def _trends(rows: Sequence[Row], names: Sequence[str]) -> Iterator[Chart]:
    recent = list(enumerate(rows, 1))[-TREND_RUNS:]
    for name in names:
        runs = [(number, row) for number, row in recent if name in row.metrics]
        numbers, values = np.array([(number, row.metrics[name]) for number, row in runs]).T
        ends = [end for _, row in runs for end in _interval(row, name) or ()]
        y = Axis.around((0, 1), ".0%") if name == SUCCESS else Axis.around([*values, *ends])
        chart = Chart(name, Axis(recent[0][0] - 0.6, len(rows) + 0.6, "d"), y, "run", "small")
        chart.line(numbers, values, "trend")
        for number, row in runs:
            if interval := _interval(row, name):
                chart.upright(number, "whisker", interval)
            hint = f"{moment(row.timestamp)}: {figure(name, row.metrics[name])}"
            chart.dot(number, row.metrics[name], "failure" if row.exit_code else "success", hint)
        yield chart


def _cells(row: Row, names: Sequence[str]) -> dict[str, Any]:
    # From the task's folder down, so that the root can be moved.
    parts = PurePath(row.session_dir).parts
    inside = (*parts[-4:], "report.md") if "generations" in parts[-2:-1] else (*parts[-2:], "report.html")
    return {
        "when": moment(row.timestamp),
        "task": row.task,
        "link": "./" + quote("/".join(inside)),
        "exit_code": row.exit_code,
        "verdict": _VERDICTS.get(row.exit_code, "invalid"),
        "what": (row.model_extra or {}).get("what", ""),
        "episodes": f"{row.metrics.get('n_episodes', 0):.0f}",
        "figures": [
            (figure(name, row.metrics[name]), span(name, _interval(row, name)))
            if name in row.metrics
            else ("", "")
            for name in names
        ],
    }
