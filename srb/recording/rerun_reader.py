"""Reads back a rollout that we wrote to a Rerun file."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import rerun as rr

from srb.contract.inputs import Array
from srb.recording.rerun_file import FALLEN, FORMAT_VERSION, GAP_S
from srb.recording.rerun_scene import TIMELINE
from srb.recording.tracks import FRAMES, Track
from srb.settings.errors import UserError

_COMPONENTS = ("Scalars:scalars", "Transform3D:translation", "Transform3D:quaternion")


@dataclass(frozen=True)
class Rollout:
    tracks: dict[int, Track]
    metrics: dict[str, float]
    """Means over the episodes."""


def read_rollout(path: Path, channels: Iterable[str] = (), joints: Iterable[str] = ()) -> Rollout:
    series = _read_series(path)
    if "episode" not in series or "format" not in series:
        raise UserError(
            f"{path} holds no rollout of ours. Give one that `srb agent eval` or `validate` wrote."
        )
    if (version := series["format"][1][0]) != FORMAT_VERSION:
        raise UserError(f"{path} is of format {version:g}. Open it with the srb-real that wrote it.")
    metrics = {
        re.sub(r"\\(.)", r"\1", entity.removeprefix("metrics/")): float(values.mean())
        for entity, (_, values) in series.items()
        if entity.startswith("metrics/")
    }
    groups = {"sent": list(channels), "joints": list(joints)}
    return Rollout(_split(series, groups) if "rew" in series else {}, metrics)


def _split(series: Mapping[str, tuple[Array, Array]], groups: Mapping[str, list[str]]) -> dict[int, Track]:
    times = series["rew"][0]

    def of_steps(name: str) -> Array:
        """Without the rows of a recovery, which have no reward."""
        own_times, values = series[name]
        return values[np.isin(own_times, times)]

    columns = {name: of_steps(name) for name in ("rew", *FRAMES) if name in series}
    for group, names in groups.items():
        if names and all(f"{group}/{name}" in series for name in names):
            columns[group] = np.column_stack([of_steps(f"{group}/{name}") for name in names])
    # A file that was cut short has columns of different lengths.
    whole = Track(times, columns)[: min(map(len, columns.values()))]
    starts, numbers = series["episode"]
    edges = [*whole.t.searchsorted(starts - GAP_S / 2), len(whole.t)]
    parts = (whole[first:last] for first, last in pairwise(edges))
    return {
        int(ep): Track(_on_its_own_clock(part.t, start, series.get(FALLEN)), part.columns)
        for ep, start, part in zip(numbers, starts, parts, strict=True)
        if len(part.t)
    }


def _on_its_own_clock(t: Array, start: float, falls: tuple[Array, Array] | None) -> Array:
    """An episode's clock starts at zero, and stands still while a walker gets up."""
    own: Array = t - start
    for up_at, later_s in zip(*falls or (), strict=True):
        own -= later_s * ((start <= up_at) & (t >= up_at - 1e-6))
    return own


def _read_series(path: Path) -> dict[str, tuple[Array, Array]]:
    """Times and values by entity, of the simulated side if there are two."""
    sides: dict[str, dict[str, list[tuple[Array, Array]]]] = {"sim": {}, "real": {}}
    if not path.is_file():
        raise UserError(f"{path} is missing. `srb agent eval` writes a baseline.rrd.")
    try:
        for chunk in rr.chunk.RrdReader(path).stream():
            side, _, entity = chunk.entity_path.lstrip("/").partition("/")
            batch = chunk.to_record_batch()
            wanted = [name for name in _COMPONENTS if name in batch.schema.names]
            if side in sides and wanted and (chunk.is_static or TIMELINE in batch.schema.names):
                times = np.zeros(1) if chunk.is_static else batch[TIMELINE].to_numpy().astype(np.int64) / 1e9
                values = np.hstack([_numbers(batch[name], len(times)) for name in wanted])
                sides[side].setdefault(entity, []).append((times, values))
    except (ValueError, RuntimeError) as error:
        raise UserError(f"{path} is not a Rerun recording that can be read ({error}).") from None
    series = {}
    for entity, parts in (sides["sim"] or sides["real"]).items():
        times, values = map(np.concatenate, zip(*parts, strict=True))
        order = times.argsort(kind="stable")
        series[entity] = times[order], values[order, 0] if values.shape[1] == 1 else values[order]
    return series


def _numbers(column: Any, rows: int) -> Array:
    while hasattr(column, "flatten"):
        column = column.flatten()
    return np.asarray(column, float).reshape(rows, -1)
