"""How a rover and its target look in Rerun, and the layout of the viewer."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import rerun as rr
import rerun.blueprint as rrb

from srb.contract.inputs import Array

TIMELINE = "time"
COLOURS = {"real": (255, 140, 0, 255), "sim": (70, 160, 255, 110)}
TARGET_COLOURS = {"real": (60, 220, 120, 255), "sim": (70, 160, 255, 110)}
DIFFERENCES = {"position": "Real to simulated (m)", "heading": "Real minus simulated heading (°)"}
_LINES_M = {"real": 0.005, "sim": 0.003}  # Where the two coincide, the real one shows.


def fill_of(side: str) -> Any:
    return "solid" if side == "real" else "transparentfillmajorwireframe"


def draw_models(stream: rr.RecordingStream, side: str, channels: Sequence[str]) -> None:
    """`side` is "real", drawn solid, or "sim", drawn as a ghost."""
    colour, fill = COLOURS[side], fill_of(side)
    wheels = [(x, y, 0.0625) for x in (-0.1526, 0.1526) for y in (-0.179, 0.179)]
    parts = {
        "robot/body": rr.Boxes3D(
            # The chassis, a mast that marks the front, and two rockers.
            centers=[(0, 0, 0.16), (0.14, 0, 0.25), (0, 0.135, 0.09), (0, -0.135, 0.09)],
            half_sizes=[(0.17, 0.12, 0.05), (0.02, 0.04, 0.04), *[(0.16, 0.015, 0.03)] * 2],
            colors=[colour],
            fill_mode=fill,
        ),
        "robot/wheels": rr.Ellipsoids3D(
            centers=wheels,
            half_sizes=[(0.0625, 0.035, 0.0625)] * 4,
            colors=[(90, 90, 90) if side == "real" else colour],
            fill_mode=fill,
        ),
        "target/flag": rr.Arrows3D(
            origins=[(0, 0, 0.45)] * 2,
            vectors=[(0, 0, -0.45), (0.2, 0, 0)],
            radii=2 * _LINES_M[side],
            colors=[TARGET_COLOURS[side]],
        ),
    }
    if not any(
        channel.endswith("linear") for channel in channels
    ):  # An arm, of which we know the tool alone.
        del parts["robot/wheels"]
        parts["robot/body"] = rr.Boxes3D(half_sizes=[(0.03, 0.05, 0.04)], colors=[colour], fill_mode=fill)
        parts["target/flag"] = rr.Points3D([(0, 0, 0)], radii=0.02, colors=[TARGET_COLOURS[side]])
    for path, part in parts.items():
        stream.log(f"{side}/{path}", part, static=True)
    for name in ("distance", "rew", *(f"sent/{channel}" for channel in channels)):
        stream.log(f"{side}/{name}", rr.SeriesLines(colors=[colour[:3]], names=[side]), static=True)
    style_trails(stream, side)


def style_trails(stream: rr.RecordingStream, side: str) -> None:
    for frame, colours in (("robot", COLOURS), ("target", TARGET_COLOURS)):
        stream.log(
            f"{side}/trails/{frame}",
            rr.LineStrips3D.from_fields(colors=[colours[side]], radii=_LINES_M[side]),
            static=True,
        )


def eye_on(places: Sequence[Array]) -> rrb.EyeControls3D | None:
    """Each array has a row for a point that must be in view."""
    if not places:
        return None
    points = np.concatenate(places)
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    (x, y, z), back_m = ((low + high) / 2).tolist(), 1.3 * (0.4 + float((high - low).max()) / 2)
    return rrb.EyeControls3D(position=(x, y - back_m, z + back_m), look_target=(x, y, z), eye_up=(0, 0, 1))


def plot_of(title: str, name: str, owners: Sequence[str]) -> rrb.TimeSeriesView:
    return rrb.TimeSeriesView(name=title, contents=[f"/{owner}/{name}" for owner in owners])


def layout(sides: Sequence[str], channels: Mapping[str, str], places: Sequence[Array] = ()) -> rrb.Blueprint:
    """`channels` gives each command's unit. `places` are what to look at."""
    plots = [
        plot_of("Distance to target (m)", "distance", sides),
        *(plot_of(f"Sent: {name} ({unit})", f"sent/{name}", sides) for name, unit in channels.items()),
        plot_of("Reward", "rew", sides),
    ]
    return arranged(sides, eye_on(places), rrb.Vertical(*plots), DIFFERENCES)


def arranged(
    sides: Sequence[str], eye: rrb.EyeControls3D | None, plots: rrb.Container, differences: Mapping[str, str]
) -> rrb.Blueprint:
    title = "Real (solid) and simulated (ghost)" if len(sides) > 1 else sides[0].capitalize()
    scene: rrb.View | rrb.Container = rrb.Spatial3DView(name=title, eye_controls=eye)
    if len(sides) > 1:
        below = [plot_of(title, name, ["difference"]) for name, title in differences.items()]
        scene = rrb.Vertical(scene, rrb.Horizontal(*below), row_shares=[3, 1])
    return rrb.Blueprint(
        rrb.Horizontal(scene, plots, column_shares=[2, 1]),
        rrb.TimePanel(timeline=TIMELINE, state="collapsed"),
        collapse_panels=True,
    )
