"""robustness.html: which terms matter most, and each term's curves."""

from pathlib import Path

import numpy as np

from srb.recording.tally import SUCCESS
from srb.reports import robustness_wording as wording
from srb.reports.charts import Axis, Chart
from srb.reports.robustness_wording import Figures
from srb.settings.files import write_text
from srb.settings.shipped import render

_SHARES = Axis.around((0, 1), ".0%")


def write_page(path: Path, result: Figures) -> None:
    terms = [
        {
            **term,
            "charts": [_success_chart(term, result["min_success"]), *_metric_charts(term, result["metric"])],
            "change": wording.estimate(result["metric"], term["metric_change"]),
        }
        for term in result["terms"]
    ]
    points = [result["baseline"], *filter(None, [result["ranges"]])]
    breaks = any(not level["holds"] for term in terms for level in term["levels"])
    page = render(
        "robustness.html.j2",
        {},
        result=result,
        tone="fail" if not all(point["holds"] for point in points) else "caution" if breaks else "pass",
        headline=wording.headline(result),
        overview=wording.overview(result),
        table=wording.term_table(result),
        ranking=_ranking(result),
        terms=terms,
    )
    write_text(path, page)


def _ranking(result: Figures) -> Chart:
    terms = result["terms"]
    chart = Chart(
        "Success over each term's levels",
        Axis(0.4, len(terms) + 0.6, "d"),
        _SHARES,
        "term, as numbered above",
    )
    chart.level(result["baseline"][SUCCESS]["value"], "divider")
    for rank, term in enumerate(terms, 1):
        holds = all(level["holds"] for level in term["levels"])
        _mark(
            chart, rank, term[SUCCESS], holds, f"{term['name']}: {wording.estimate(SUCCESS, term[SUCCESS])}"
        )
    return chart


def _success_chart(term: Figures, min_success: float) -> Chart:
    chart = _curve(term, "success_rate", SUCCESS, _SHARES)
    chart.level(min_success, "bound")
    return chart


def _metric_charts(term: Figures, metric: str) -> list[Chart]:
    """None where the robot always fell."""
    found = [level["metric"] for level in term["levels"] if level["metric"]]
    ends = [end for one in found for end in one["interval"] or [one["value"]]]
    return [_curve(term, metric, "metric", Axis.around([0.0, *ends]))] if found else []


def _curve(term: Figures, title: str, key: str, y: Axis) -> Chart:
    x = Axis.around(level["value"] for level in term["levels"])
    chart = Chart(title, x, y, term["name"], "small")
    for holds, breaks in zip(term["holds"] or (), term["breaks"] or (), strict=True):
        if breaks is not None:
            chart.box(
                (min(holds, breaks), max(holds, breaks)), (y.low, y.high), "interval", "It breaks in here"
            )
    for own in set(term["own"] or ()):
        chart.upright(own, "sim")
    levels = [level for level in term["levels"] if level[key]]
    values, figures = np.array([(level["value"], level[key]["value"]) for level in levels]).T
    chart.line(values, figures, "trend")
    for level in levels:
        shown = wording.outcome(level) if key == SUCCESS else wording.estimate(title, level[key])
        _mark(chart, level["value"], level[key], level["holds"], f"{level['value']:g}: {shown}")
    return chart


def _mark(chart: Chart, x: float, found: Figures, holds: bool, hint: str) -> None:
    if found["interval"]:
        chart.upright(x, "whisker", found["interval"])
    chart.dot(x, found["value"], "success" if holds else "failure", hint)
