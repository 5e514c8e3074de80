"""Rerun recordings: one made from a run's log, and two merged for a replay."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rerun as rr

from srb.recording.rerun_scene import APP_ID, TIMELINE, draw_models, layout
from srb.recording.run_log import read_log
from srb.settings.errors import UserError
from srb.settings.files import replacing

_CHUNK_STEPS = 5000
_TRAIL_SPACING_M = 0.01


@contextmanager
def _recording(path: Path, name: str, sides: Sequence[str]) -> Iterator[rr.RecordingStream]:
    with replacing(path) as partial:
        stream = rr.RecordingStream(APP_ID, recording_id=name)
        stream.save(partial, default_blueprint=layout(sides))
        try:
            yield stream
            for side in sides:
                draw_models(stream, side)
            stream.flush()
        finally:
            stream.disconnect()


def write_recording(folder: Path, path: Path, side: str) -> None:
    """Episode k starts at k times the time limit, so two runs line up however their episodes end."""
    with _recording(path, folder.name if side == "real" else f"{folder.name}-sim", [side]) as stream:
        records = read_log(folder)
        header = next(records)
        episode = None
        for record in records:
            if record.get("event") == "episode_start":
                if episode:
                    episode.finish()
                episode = _Episode(stream, side, record["ep"] * header["episode_s"], header)
                episode.add_poses(0.0, record["poses"])
            elif episode and "obs" in record:
                episode.add_step(record)
        if episode:
            episode.finish()


class _Episode:
    def __init__(self, stream: rr.RecordingStream, side: str, start_s: float, header: dict[str, Any]) -> None:
        self._stream, self._side, self._start_s = stream, side, start_s
        self._channels = [name for term in header["contract"]["actions"] for name in term["channels"]]
        self._columns: dict[str, list[tuple[float, Any]]] = {}
        self._trails: dict[str, list[Sequence[float]]] = {}

    def add_poses(self, time_s: float, poses: Mapping[str, Sequence[float]]) -> None:
        for frame in poses.keys() & {"robot", "target"}:
            self._add(frame, time_s, poses[frame])
            trail, point = self._trails.setdefault(frame, []), poses[frame][:3]
            if not trail or math.dist(trail[-1], point) > _TRAIL_SPACING_M:
                trail.append(point)
        if poses.keys() >= {"robot", "target"}:
            self._add("plots/distance", time_s, math.dist(poses["robot"][:2], poses["target"][:2]))

    def add_step(self, record: dict[str, Any]) -> None:
        self.add_poses(record["t"], record["poses"])
        self._add("plots/rew", record["t"], record["rew"])
        for channel, value in zip(self._channels, record["sent"] or record["wanted"], strict=True):
            self._add(f"plots/{channel}", record["t"], value)

    def finish(self) -> None:
        for entity in list(self._columns):
            self._send(entity)
        self._stream.set_time(TIMELINE, duration=self._start_s)
        for frame, trail in self._trails.items():
            self._stream.log(f"{self._side}/trails/{frame}", rr.LineStrips3D([trail]))

    def _add(self, entity: str, time_s: float, value: Any) -> None:
        rows = self._columns.setdefault(entity, [])
        rows.append((self._start_s + time_s, value))
        if len(rows) >= _CHUNK_STEPS:
            self._send(entity)

    def _send(self, entity: str) -> None:
        times, values = map(np.array, zip(*self._columns.pop(entity), strict=True))
        if values.ndim == 1:
            columns = rr.Scalars.columns(scalars=values)
        else:
            columns = rr.Transform3D.columns(translation=values[:, :3], quaternion=values[:, 3:])
        self._stream.send_columns(
            f"{self._side}/{entity}", [rr.TimeColumn(TIMELINE, duration=times)], columns
        )


def merge_recordings(sources: Mapping[str, Path], path: Path, name: str) -> None:
    """`sources` gives the file to show as each side, whichever side it was recorded as."""
    with _recording(path, name, list(sources)) as stream:
        for side, source in sources.items():
            chunks = 0
            try:
                for chunk in rr.chunk.RrdReader(source).stream():
                    recorded_as, _, rest = chunk.entity_path.lstrip("/").partition("/")
                    if recorded_as in ("real", "sim") and not chunk.is_static:
                        stream.send_chunks([chunk.with_entity_path(f"/{side}/{rest}")])
                        chunks += 1
            except (ValueError, RuntimeError) as error:
                raise UserError(f"{source} is not a Rerun recording that can be read ({error}).") from None
            if not chunks:
                raise UserError(
                    f"{source} holds no rollout. Give one that `validate`, `rehearse` or `agent eval` wrote."
                )
