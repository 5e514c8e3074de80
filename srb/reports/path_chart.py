"""An episode from above."""

import numpy as np

from srb.recording.tracks import Track
from srb.reports.charts import Axis, Chart
from srb.reports.sketch import thinned

_LEAST_VIEW_M = 0.25


def path_chart(title: str, real: Track, ghost: Track | None) -> Chart:
    paths = {"target": real.columns["target"]} if real.has_poses else {}
    if ghost:
        paths["sim"] = thinned(ghost, len(ghost.t)).columns["robot"]
    paths["real"] = real.columns["robot"]
    points = np.concatenate(list(paths.values()))[:, :2]
    low, high = points.min(axis=0), points.max(axis=0)
    half = 0.55 * max(*(high - low), _LEAST_VIEW_M)
    x, y = (Axis(centre - half, centre + half) for centre in (low + high) / 2)
    chart = Chart(title, x, y, "metres, from above", "square")
    for role, poses in paths.items():
        chart.line(poses[:, 0], poses[:, 1], role)
        chart.dot(poses[0, 0], poses[0, 1], f"{role} start", "start")
        chart.dot(poses[-1, 0], poses[-1, 1], role, "end")
    return chart
