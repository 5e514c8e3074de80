"""Draws a dataset in Rerun, one episode after another."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import rerun as rr
import rerun.blueprint as rrb

from srb.contract import Contract, Leaf
from srb.contract.inputs import Array
from srb.datasets.reader import Dataset, columns
from srb.recording.rerun_file import GAP_S, recording
from srb.recording.rerun_scene import TIMELINE, eye_on

_PLOTS = {
    "actions": "Actions",
    "sent": "Commands sent",
    "observation": "Observation",
    "reward": "Reward",
    "labels": "Episode and labels",
    "period": "Measured period (ms)",
}


def _names(leaves: Sequence[Leaf]) -> list[str]:
    return [
        f"{leaf.name.rpartition('/')[2]} {label}"
        for leaf in leaves
        for label in leaf.labels or range(leaf.size)
    ]


def _curves(contract: Contract, demo: h5py.Group, number: int) -> Iterator[tuple[str, Sequence[str], Any]]:
    """The entity, the name of each curve, and a row for each step."""
    units, steps = contract.channel_units, demo.attrs["num_samples"]
    yield "actions", list(units), demo["actions"][:]
    yield "sent", [f"{name} ({unit})" for name, unit in units.items()], demo["commands/sent"][:]
    for key, leaves in contract.inputs.items():
        if not leaves[0].is_array:
            yield f"observation/{key}", _names(leaves), demo["obs"][key][:]
    yield "reward", ["reward"], demo["rewards"][:]
    labels = {"episode": number, "intervened": demo["intervened"][:]}
    labels |= {flag: demo.attrs[flag] for flag in ("success", "missed_rate")}
    yield "labels", list(labels), np.transpose([np.broadcast_to(one, steps) for one in labels.values()])
    yield "period", ["period"], np.diff(demo["times/sent"][:], append=demo.attrs["duration_s"]) * 1e3


def _picture(pixels: Any) -> rr.AsComponents:
    if pixels.shape[2:] == (3,):
        return rr.Image(pixels).compress() if pixels.dtype == np.uint8 else rr.Image(pixels)
    return rr.DepthImage(pixels) if pixels.shape[2:] in ((), (1,)) else rr.Tensor(pixels)


def _layout(pictures: Sequence[Leaf], paths: Sequence[Array]) -> rrb.Blueprint:
    scenes: list[rrb.View] = []
    if paths:
        scenes.append(rrb.Spatial3DView(origin="paths", name="Paths", eye_controls=eye_on(paths)))
    for leaf in pictures:
        view = rrb.Spatial2DView if leaf.shape[2:] in ((), (1,), (3,)) else rrb.TensorView
        scenes.append(view(origin=f"pictures/{leaf.input_name}", name=leaf.input_name))
    plots = rrb.Grid(*(rrb.TimeSeriesView(origin=key, name=name) for key, name in _PLOTS.items()))
    whole = rrb.Horizontal(rrb.Vertical(*scenes), plots, column_shares=[2, 3]) if scenes else plots
    return rrb.Blueprint(whole, rrb.TimePanel(timeline=TIMELINE, state="collapsed"), collapse_panels=True)


def _paths(demo: h5py.Group) -> dict[str, Array]:
    return {name: column[:, :3] for name, column in columns(demo.get("raw/poses", {}))}


def _draw_paths(stream: rr.RecordingStream, demo: h5py.Group, clock: rr.TimeColumn) -> None:
    for name, places in _paths(demo).items():
        stream.log(f"paths/{name}/trail", rr.LineStrips3D([places], radii=rr.Radius.ui_points(1.0)))
        stream.log(f"paths/{name}", rr.Points3D.from_fields(labels=name, radii=rr.Radius.ui_points(5.0)))
        stream.send_columns(f"paths/{name}", [clock], rr.Points3D.columns(positions=places[:-1]))


def draw(dataset: Dataset, path: Path, episodes: Collection[int]) -> None:
    contract, start_s = dataset.description.contract, 0.0
    pictures = [leaf for leaf in contract.observations if leaf.is_array]
    layout = _layout(pictures, [places for demo in dataset for places in _paths(demo).values()])
    with recording(path, "srb-dataset", dataset.path.stem, layout) as stream:
        for number, demo in enumerate(dataset):
            if number not in episodes:
                continue
            times = start_s + demo["times/observed"][:] - demo["times/observed"][0]
            clock = rr.TimeColumn(TIMELINE, duration=times[:-1])
            stream.set_time(TIMELINE, duration=start_s)
            _draw_paths(stream, demo, clock)
            for entity, names, values in _curves(contract, demo, number):
                stream.log(entity, rr.SeriesLines(names=names), static=True)
                stream.send_columns(entity, [clock], rr.Scalars.columns(scalars=values.astype(float)))
            for leaf in pictures:
                for time_s, pixels in zip(times, demo["obs"][leaf.input_name], strict=False):
                    stream.set_time(TIMELINE, duration=time_s)
                    stream.log(f"pictures/{leaf.input_name}", _picture(pixels))
            start_s = times[-1] + GAP_S
