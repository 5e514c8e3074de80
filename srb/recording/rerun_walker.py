"""How a legged robot looks in Rerun, link by link, and its plots."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import rerun as rr
import rerun.blueprint as rrb

from srb.contract.inputs import Array
from srb.recording.rerun_scene import COLOURS, arranged, fill_of, plot_of, style_trails
from srb.recording.tracks import Track
from srb.recording.walker import AXES, Walker, tilts_degrees
from srb.tasks.legged_bodies import Body, Box, Capsule

DIFFERENCES = {
    "position": "Real to simulated (m)",
    "heading": "Heading difference (°)",
    "joint": "Largest joint difference (°)",
}
_ASKED_COLOUR, _FOOT_COLOUR = (150, 155, 165), (90, 90, 90)
_STRIDES_S = (-1.5, 0.5)
"""What the plots of joints show, about the time cursor."""
_GHOST_SCALE = 1.04
"""So that the ghost shows where the two coincide."""


class Figure:
    """Each link is an entity below its joint's, so the viewer does the kinematics."""

    def __init__(self, stream: rr.RecordingStream, side: str, walker: Walker) -> None:
        self._stream, self._side, self._walker = stream, side, walker
        self._entities: dict[str, str] = {}
        self._floor_m = 0.0
        if body := walker.body:
            self._draw(body)
        else:
            self._keep("robot/body", rr.Boxes3D(half_sizes=[(0.15, 0.08, 0.05)], **self._look()))
        for name in (
            "tilt",
            "rew",
            *(f"velocity/{axis}" for axis in AXES),
            *(f"joints/{joint}" for joint in walker.joints),
        ):
            self._keep(name, rr.SeriesLines(colors=[COLOURS[side][:3]], names=[side]))
        for group, label, names in (("command", "command", AXES), ("sent", "target", walker.target_columns)):
            for name in names:
                self._keep(f"{group}/{name}", rr.SeriesLines(colors=[_ASKED_COLOUR], names=[label]))
        self._keep("robot/centre", rr.Points3D([(0, 0, 0)], radii=0.001))  # For the eye to follow.
        style_trails(stream, side)

    def add(self, track: Track, clock: rr.TimeColumn, plot: Callable[[str, Array, Array], None]) -> Track:
        """Returns the track as it was drawn, standing on the floor."""
        for name, values in self._series(track):
            if (known := np.isfinite(values)).any():
                plot(f"{self._side}/{name}", track.t[known], values[known])
        angles = dict(zip(self._walker.joints, track.columns["joints"].T, strict=True))
        for link in self._walker.body.links if self._walker.body else ():
            half = angles[link.joint] / 2
            turns = np.column_stack([np.outer(np.sin(half), link.axis), np.cos(half)])
            self._stream.send_columns(
                f"{self._side}/{self._entities[link.name]}", [clock], rr.Transform3D.columns(quaternion=turns)
            )
        return Track(track.t, track.columns | {"robot": self._on_the_floor(track)})

    def _series(self, track: Track) -> Iterator[tuple[str, Array]]:
        yield "tilt", tilts_degrees(track.columns["robot"])
        yield from zip(
            (f"joints/{joint}" for joint in self._walker.joints), track.columns["joints"].T, strict=True
        )
        for group in ("velocity", "command"):
            if group in track.columns:
                yield from zip((f"{group}/{axis}" for axis in AXES), track.columns[group].T, strict=True)

    def _on_the_floor(self, track: Track) -> Array:
        """An outside source's zero of height may be anywhere, so an episode's start tells the floor."""
        poses, joints = track.columns["robot"].copy(), track.columns["joints"]
        if not poses[:, 2].any():
            poses[:, 2] -= self._walker.clearances(poses, joints)
            return poses
        if track.t[0] == 0:
            self._floor_m = self._walker.clearance(poses[0], joints[0])
        poses[:, 2] -= self._floor_m
        return poses

    def _draw(self, body: Body) -> None:
        self._entities[body.base] = "robot"
        for link in body.links:
            joint = f"{self._entities[link.parent]}/{link.joint}"
            place, turn = link.origin[:3], rr.Quaternion(xyzw=link.origin[3:])
            self._keep(joint, rr.Transform3D(translation=place, quaternion=turn))
            self._entities[link.name] = f"{joint}/{link.name}"
        scale = 1.0 if self._side == "real" else _GHOST_SCALE
        for number, shape in enumerate(body.shapes):
            self._keep(f"{self._entities[shape.link]}/shape_{number}", self._solid(shape, scale))

    def _solid(self, shape: Box | Capsule, scale: float) -> rr.AsComponents:
        if isinstance(shape, Box):
            return rr.Boxes3D(
                centers=[shape.centre], half_sizes=[np.multiply(shape.half_sizes, scale)], **self._look()
            )
        along = np.subtract(shape.end, shape.start)
        length = float(np.linalg.norm(along))
        # Rerun's capsules lie along z. A half turn about the bisector lays them along ours.
        between = along + np.array([0.0, 0.0, length])
        axis = between / size if (size := np.linalg.norm(between)) > 1e-9 else (1.0, 0.0, 0.0)
        return rr.Capsules3D(
            lengths=[length],
            radii=[shape.radius * scale],
            translations=[shape.start],
            quaternions=[(*axis, 0.0)],
            **self._look(shape.is_foot),
        )

    def _look(self, is_foot: bool = False) -> dict[str, Any]:
        colour = _FOOT_COLOUR if is_foot and self._side == "real" else COLOURS[self._side]
        return {"colors": [colour], "fill_mode": fill_of(self._side)}

    def _keep(self, entity: str, what: rr.AsComponents) -> None:
        self._stream.log(f"{self._side}/{entity}", what, static=True)


def _title_in_its_limb(joint: str) -> str:
    return joint.removesuffix("_joint").partition("_")[2].replace("_", " ") + " (rad)"


def walker_layout(sides: Sequence[str], walker: Walker) -> rrb.Blueprint:
    def against(title: str, measured: str, asked: str, **more: Any) -> rrb.TimeSeriesView:
        return rrb.TimeSeriesView(
            name=title, contents=[f"/{sides[0]}/{asked}", *(f"/{side}/{measured}" for side in sides)], **more
        )

    speeds = [
        against(f"{axis.capitalize()} ({unit})", f"velocity/{axis}", f"command/{axis}")
        for axis, unit in AXES.items()
    ]
    around_now = (rrb.TimeRangeBoundary.cursor_relative(seconds=offset_s) for offset_s in _STRIDES_S)
    close_up = {
        "axis_x": rrb.TimeAxis(view_range=rr.TimeRange(*around_now)),
        "plot_legend": rrb.PlotLegend(visible=False),
    }
    limbs = [
        rrb.Grid(
            *(
                against(_title_in_its_limb(joint), f"joints/{joint}", f"sent/{joint}", **close_up)
                for joint in joints
            ),
            name=limb,
            grid_columns=1 if len(joints) <= 3 else 2,
        )
        for limb, joints in walker.limbs.items()
    ]
    body = [plot_of("Tilt (°)", "tilt", sides), plot_of("Reward", "rew", sides)]
    plots = rrb.Vertical(*(rrb.Tabs(*tabs) for tabs in (speeds, body, limbs)), row_shares=[1, 1, 2.5])
    back_m = 0.7 + 1.6 * walker.standing_height_m
    eye = rrb.EyeControls3D(
        position=(0.4 * back_m, -back_m, 0.7 * back_m),
        look_target=(0, 0, 0.3 * back_m),
        eye_up=(0, 0, 1),
        tracking_entity=f"/{sides[0]}/robot/centre",
    )
    return arranged(sides, eye, plots, DIFFERENCES)
