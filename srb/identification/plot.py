"""The picture of each fit against its data."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from srb.identification.estimates import Curves, Fit
from srb.settings.files import replacing

_SHOWN_S, _SHOWN_OF_MANY_S = 64.0, 6.0
_MEASURED, _FITTED, _COMMANDED, _HELD_OUT = "#222222", "#d95f02", "#7f9fc4", "#e8f1e4"


def plot_fits(fits: Sequence[Fit], path: Path) -> None:
    """Each of `fits` has its curves."""
    columns = 1 if len(fits) <= 2 else 3
    rows = math.ceil(len(fits) / columns)
    figure = Figure((13, rows * (3.0 if columns == 1 else 2.0) + 0.5))
    edge = 0.55 / figure.get_figheight()
    figure.subplots_adjust(0.06, edge, 0.99, 1 - 1.3 * edge, wspace=0.24, hspace=0.45)
    for number, fit in enumerate(fits):
        assert fit.curves
        axes = figure.add_subplot(rows, columns, number + 1)
        _draw(axes, fit.curves, _SHOWN_S if columns == 1 else _SHOWN_OF_MANY_S)
        score = "" if fit.explained is None else f": {max(fit.explained, 0):.1%} explained"
        axes.set_title(fit.name + (score if fit.estimates else ": not determined"), loc="left", fontsize=10)
        if number >= len(fits) - columns:
            axes.set_xlabel("Time in the recording's usable parts, s")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="upper right", ncols=4, frameon=False)
    with replacing(path) as partial:
        figure.savefig(partial, format="png", dpi=90)


def _draw(axes: Any, curves: Curves, shown_s: float) -> None:
    rows = curves.times <= shown_s
    times, held = curves.times[rows], curves.held_out[rows]
    band = {"transform": axes.get_xaxis_transform(), "color": _HELD_OUT, "linewidth": 0}
    axes.fill_between(times, 0, 1, where=held, label="Held out, and scored", **band)
    breaks = np.flatnonzero(np.diff(times) > 3 * np.median(np.diff(times))) + 1

    def line(values: Any, label: str, **style: Any) -> None:
        axes.plot(*(np.insert(one, breaks, np.nan) for one in (times, values[rows])), label=label, **style)

    if curves.commanded is not None:
        line(curves.commanded, "Command", color=_COMMANDED, linewidth=1)
    line(curves.measured, "Measured", color=_MEASURED, linestyle="", marker=".", markersize=2.5)
    line(curves.fitted, "Fit", color=_FITTED, linewidth=1.2)
    axes.set_ylabel(curves.unit)
    axes.margins(x=0)
