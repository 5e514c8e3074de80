"""How a rover and its target look in Rerun, and the layout of the viewer."""

from collections.abc import Sequence

import rerun as rr
import rerun.blueprint as rrb

APP_ID = "srb-validation"
TIMELINE = "time"
COLOURS = {"real": (255, 140, 0, 255), "sim": (70, 160, 255, 110)}
TARGET_COLOURS = {"real": (60, 220, 120, 255), "sim": (70, 160, 255, 110)}
PLOTS = {
    "distance": "Distance to target (m)",
    "linear": "Command (m/s)",
    "angular": "Command (rad/s)",
    "rew": "Reward",
}


def draw_models(stream: rr.RecordingStream, side: str) -> None:
    """`side` is "real", drawn solid, or "sim", drawn as a ghost."""
    colour, fill = COLOURS[side], "solid" if side == "real" else "transparentfillmajorwireframe"
    line_m = 0.005 if side == "real" else 0.003  # Where the two coincide, the real one shows.
    wheels = [(x, y, 0.0625) for x in (-0.1526, 0.1526) for y in (-0.179, 0.179)]
    parts = {
        "robot/body": rr.Boxes3D(
            # The chassis, a mast that marks the front, and two rockers.
            centers=[(0, 0, 0.16), (0.14, 0, 0.25), (0, 0.135, 0.09), (0, -0.135, 0.09)],
            half_sizes=[(0.17, 0.12, 0.05), (0.02, 0.04, 0.04), *[(0.16, 0.015, 0.03)] * 2],
            colors=[colour],
            fill_mode=fill,  # type: ignore[arg-type]
        ),
        "robot/wheels": rr.Ellipsoids3D(
            centers=wheels,
            half_sizes=[(0.0625, 0.035, 0.0625)] * 4,
            colors=[(90, 90, 90) if side == "real" else colour],
            fill_mode=fill,  # type: ignore[arg-type]
        ),
        "target/flag": rr.Arrows3D(
            origins=[(0, 0, 0.45)] * 2,
            vectors=[(0, 0, -0.45), (0.2, 0, 0)],
            radii=2 * line_m,
            colors=[TARGET_COLOURS[side]],
        ),
    }
    for path, part in parts.items():
        stream.log(f"{side}/{path}", part, static=True)
    for name in PLOTS:
        stream.log(f"{side}/plots/{name}", rr.SeriesLines(colors=[colour[:3]], names=[side]), static=True)
    for frame, colours in (("robot", COLOURS), ("target", TARGET_COLOURS)):
        stream.log(
            f"{side}/trails/{frame}",
            rr.LineStrips3D.from_fields(colors=[colours[side]], radii=line_m),
            static=True,
        )
    stream.log("/", rr.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)


def layout(sides: Sequence[str]) -> rrb.Blueprint:
    plots = [
        rrb.TimeSeriesView(name=title, contents=[f"/{side}/plots/{name}" for side in sides])
        for name, title in PLOTS.items()
    ]
    title = "Real (solid) and simulated (ghost)" if len(sides) > 1 else sides[0].capitalize()
    eye = rrb.EyeControls3D(position=(0.0, -2.0, 1.7), look_target=(0.0, 0.0, 0.0), eye_up=(0.0, 0.0, 1.0))
    scene = rrb.Spatial3DView(name=title, eye_controls=eye)
    return rrb.Blueprint(
        rrb.Horizontal(scene, rrb.Vertical(*plots), column_shares=[3, 2]),
        rrb.TimePanel(timeline=TIMELINE, state="collapsed"),
        collapse_panels=True,
    )
