"""The charts of report.html."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from srb.recording.tally import SUCCESS, Tally
from srb.recording.tracks import Track, channel_units
from srb.reports.charts import Axis, Chart
from srb.reports.path_chart import path_chart
from srb.reports.sketch import Sketch
from srb.reports.walker_charts import walker_charts
from srb.reports.wording import fall_in_words, figure, simulated_metrics, span
from srb.tasks.scorer import WALL_SECONDS
from srb.validation.summary import Summary

OUTCOMES = {True: "success", False: "failure", None: "unjudged"}
_MOST_DIVIDED = 30
_RUN_TIME = "seconds, episodes end to end"


def run_charts(summary: Summary, tally: Tally, sketch: Sketch, ghosts: Mapping[int, Track]) -> dict[str, Any]:
    outcomes = {episode["ep"]: OUTCOMES[episode["success"]] for episode in tally.episodes}
    return {
        "paths": [
            path_chart(
                f"Episode {ep + 1}: {outcomes.get(ep, 'cut off')}", Track.joined(parts), ghosts.get(ep)
            )
            for ep, parts in sketch.paths.items()
        ],
        "walker": walker_charts(sketch, ghosts, outcomes),
        "metrics": [_metric(name, summary) for name in tally.values() if name != WALL_SECONDS],
        "commands": list(_commands(tally, sketch)),
        "period": _period(tally, sketch),
        "timeline": _timeline(tally, outcomes) if tally.length_s else None,
    }


def _metric(name: str, summary: Summary) -> Chart:
    episodes, mean, interval = summary["episodes"], summary["metrics"][name], summary["intervals"][name]
    values = [
        float(bool(one["success"])) if name == SUCCESS else one["ep_metrics"].get(name) for one in episodes
    ]
    check = summary["criterion_a"]["breakdown"].get(name, {})
    simulated = simulated_metrics(summary)
    levels = {"mean": mean, "bound": check.get("min", check.get("max")), "sim": simulated.get(name)}
    shown = [value for value in (*values, *levels.values(), *(interval or ())) if value is not None]
    x = Axis(0.4, len(episodes) + 0.6, "d")
    y = Axis.around((0, 1), ".0%") if name == SUCCESS else Axis.around(shown)
    chart = Chart(name, x, y, "episode", "small")
    if interval:
        chart.box((x.low, x.high), interval, "interval", span(name, interval))
    for role, level in levels.items():
        if level is not None:
            chart.level(level, role)
    for number, (episode, value) in enumerate(zip(episodes, values, strict=True), 1):
        if value is not None:
            chart.dot(number, value, OUTCOMES[episode["success"]], f"Episode {number}: {figure(name, value)}")
    return chart


def _over_time(title: str, tally: Tally, y: Axis | None, shape: str = "wide") -> Chart:
    chart = Chart(title, Axis(0.0, tally.length_s), y, _RUN_TIME, shape)
    for attempt in tally.attempts[1:] if y and len(tally.attempts) <= _MOST_DIVIDED else ():
        chart.upright(attempt.start_s, "divider")
    return chart


def _commands(tally: Tally, sketch: Sketch) -> Iterator[Chart]:
    for channel, unit in channel_units(tally.header).items() if tally.length_s and sketch.commands else ():
        outlines = {kind: envelope.outline() for kind, envelope in sketch.commands[channel].items()}
        y = Axis.around(np.concatenate([values for _, values in outlines.values()]))
        chart = _over_time(f"{channel} ({unit})", tally, y)
        for kind, (times_s, values) in outlines.items():
            chart.line(times_s, values, kind)
        yield chart


def _period(tally: Tally, sketch: Sketch) -> Chart | None:
    if not tally.intervals_us:
        return None
    (times_s, values), wanted_ms = sketch.period_ms.outline(), 1e3 * tally.header["contract"]["period_s"]
    chart = _over_time(
        "Time between commands (ms)", tally, Axis.around([*values, 0.9 * wanted_ms, 1.1 * wanted_ms])
    )
    chart.line(times_s, values, "real")
    return chart


def _timeline(tally: Tally, outcomes: Mapping[int, str]) -> Chart:
    chart = _over_time("Episodes, holds and faults", tally, None, "strip")
    for attempt in tally.attempts:
        outcome = outcomes[attempt.ep] if attempt.ended else "unjudged"
        hint = f"Episode {attempt.ep + 1}: {outcome if attempt.ended else 'cut off'}"
        chart.box((attempt.start_s, attempt.start_s + attempt.length_s), (0.0, 0.45), outcome, hint)
    for attempt in tally.attempts[1:] if len(tally.attempts) <= _MOST_DIVIDED else ():
        chart.upright(attempt.start_s, "gap", (0.0, 0.45))
    for rest in tally.rests:
        chart.dot(rest["at_s"], 0.75, "rest", f"{rest['event'].capitalize()}: {rest['cause']}")
    for fall in tally.falls:
        chart.dot(fall["at_s"], 0.75, "failure", f"Fall: {fall_in_words(fall)}")
    for resumption in tally.resumptions:
        chart.upright(resumption["at_s"], "bound")
    for fault in tally.faults:
        chart.upright(fault["at_s"], "fault", (0.0, 0.75))
        chart.dot(fault["at_s"], 0.75, "fault", fault["message"])
    return chart
