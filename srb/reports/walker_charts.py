"""What report.html shows of a legged robot: strips of its poses, its speed and tilt, and its joints."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from srb.contract.inputs import Array
from srb.recording.tracks import Track
from srb.recording.walker import AXES, FALLEN_DEGREES, Walker, tilts_degrees
from srb.reports.charts import Axis, Chart
from srb.reports.figures import BEHIND, SIDE, figure_at
from srb.reports.path_chart import path_chart
from srb.reports.sketch import Sketch, Walk, thinned
from srb.validation.alignment import aligned

_MOMENTS = 8
_LAST_MOMENTS_S = 0.7
_MARGIN_CM = 3
_STILL_RAD = 0.5


def walker_charts(
    sketch: Sketch, ghosts: Mapping[int, Track], outcomes: Mapping[int, str]
) -> dict[str, Any] | None:
    if not ((walker := sketch.walker) and sketch.walks):
        return None
    closest = next((ep for ep, walk in sketch.walks.items() if walk.went_wrong), min(sketch.walks))
    return {
        "starts_fallen": walker.starts_fallen,
        "has_body": walker.body is not None,
        "episodes": [
            {
                "title": f"Episode {ep + 1}: {outcomes.get(ep, 'cut off')}",
                **_episode(walker, walk, ghosts.get(ep)),
            }
            for ep, walk in sketch.walks.items()
        ],
        "joints_of": f"episode {closest + 1}, just before {_end_of(sketch.walks[closest])}",
        "limbs": _limbs(walker, sketch.walks[closest]),
    }


def _end_of(walk: Walk) -> str:
    return "the fall" if walk.fell else "the stop" if walk.stopped else "its end"


def _episode(walker: Walker, walk: Walk, ghost: Track | None) -> dict[str, Any]:
    real = Track.joined(walk.parts)
    ghost = aligned(ghost[ghost.t <= real.t[-1] + 1e-6], real) if ghost and ghost.is_walker else None
    sides = {**({"sim": thinned(ghost, len(ghost.t))} if ghost else {}), "real": real}
    charts = [path_chart("Path", real, ghost)] if real.has_path else []
    charts += [*(() if walker.starts_fallen else _speeds(sides)), _tilt("Tilt (°)", sides)]
    if walk.recovery:
        charts.append(_tilt("Tilt after the fall (°)", {"real": _recovery(walk)}))
    return {"strips": _strips(walker, walk, real, ghost) if walker.body else [], "charts": charts}


def _recovery(walk: Walk) -> Track:
    rows = [(step["since_fall_s"], step["poses"]["robot"], step["joints"]) for step in walk.recovery]
    t, poses, joints = (np.array(column, float) for column in zip(*rows, strict=True))
    return Track(t, {"robot": poses, "joints": joints})


def _until_still(track: Track) -> Track:
    joints = track.columns["joints"]
    moving = np.flatnonzero(abs(joints - joints[-1]).max(axis=1) > _STILL_RAD)
    return track[: moving[-1] + _MOMENTS] if len(moving) else track


def _strips(walker: Walker, walk: Walk, real: Track, ghost: Track | None) -> list[dict[str, Any]]:
    shown = [("From the side", real, SIDE)]
    if walker.starts_fallen:
        shown = [("From the side", moving := _until_still(real), SIDE), ("From behind", moving, BEHIND)]
    if walk.went_wrong and walk.ending:
        last = walk.ending[walk.ending.t >= walk.ending.t[-1] - _LAST_MOMENTS_S - 1e-6]
        if real.t[-1] < 2 * _LAST_MOMENTS_S:
            shown.clear()  # The last moments are most of it.
        title = f"The last moments before {_end_of(walk)}"
        shown += [(f"{title}, from the side", last, SIDE), ("The same, from behind", last, BEHIND)]
    strips: list[dict[str, Any]] = [
        {"title": title, "moments": list(_moments(walker, track, ghost, view))}
        for title, track, view in shown
    ]
    if walk.recovery:
        moments = list(_moments(walker, _recovery(walk), None, BEHIND))
        strips.append({"title": "The recovery, from behind, in seconds after the fall", "moments": moments})
    figures = [one for strip in strips for moment in strip["moments"] for one in moment["figures"].values()]
    reach = math.ceil(max(one.reach for one in figures)) + _MARGIN_CM
    height = math.ceil(max(one.height for one in figures)) + _MARGIN_CM
    return [strip | {"reach": reach, "height": height} for strip in strips]


def _moments(walker: Walker, real: Track, ghost: Track | None, view: float) -> Iterator[dict[str, Any]]:
    for row in np.unique(np.linspace(0, len(real.t) - 1, _MOMENTS).round().astype(int)):
        t, figures = real.t[row], {}
        if ghost and t <= ghost.t[-1] + 1e-6:
            figures["sim"] = figure_at(walker, ghost, int(abs(ghost.t - t).argmin()), view)
        yield {"t": t, "figures": figures | {"real": figure_at(walker, real, row, view)}}


def _over_time(title: str, lines: Mapping[str, tuple[Array, Array]], *also_shown: float) -> Chart:
    times, values = map(np.concatenate, zip(*lines.values(), strict=True))
    x = Axis(times.min(), max(times.max(), times.min() + 0.1))
    chart = Chart(title, x, Axis.around([*values, *also_shown]), "seconds", "small")
    for role, line in lines.items():
        chart.line(*line, role)
    return chart


def _speeds(sides: Mapping[str, Track]) -> Iterator[Chart]:
    """Along each axis that was commanded, and forward if none was."""
    real = sides["real"]
    command = real.columns.get("command")
    commanded = np.flatnonzero(abs(command).max(axis=0) > 1e-6).tolist() if command is not None else []
    for index in commanded or [0]:
        axis, unit = list(AXES.items())[index]
        lines = {} if command is None else {"target": (real.t, command[:, index])}
        title = f"{axis.capitalize()} ({unit})"
        if np.isfinite(real.columns["velocity"][:, index]).any():
            lines |= {role: (track.t, track.columns["velocity"][:, index]) for role, track in sides.items()}
        else:
            title += ": unmeasured"
        if lines:
            yield _over_time(title, lines, 0.0)


def _tilt(title: str, sides: Mapping[str, Track]) -> Chart:
    lines = {role: (track.t, tilts_degrees(track.columns["robot"])) for role, track in sides.items()}
    is_near = max(values.max() for _, values in lines.values()) > FALLEN_DEGREES / 3
    chart = _over_time(title, lines, 0.0, FALLEN_DEGREES * is_near)
    if is_near:
        chart.level(FALLEN_DEGREES, "bound")
    return chart


def _limbs(walker: Walker, walk: Walk) -> dict[str, list[Chart]]:
    assert walk.ending
    t, columns = walk.ending.t, walk.ending.columns

    def chart(joint: str) -> Chart:
        lines = {}
        if (index := walker.target_columns.get(joint)) is not None:
            roles = {"wanted": "wanted", "sent": "target"}
            lines = {role: (t, columns[name][:, index]) for name, role in roles.items() if name in columns}
        position = columns["joints"][:, walker.joints.index(joint)]
        return _over_time(f"{joint.removesuffix('_joint')} (rad)", lines | {"real": (t, position)})

    return {limb: [chart(joint) for joint in joints] for limb, joints in walker.limbs.items()}
