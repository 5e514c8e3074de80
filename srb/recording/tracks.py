"""A log's steps as columns of numbers, a block at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from srb.contract import Contract
from srb.contract.inputs import Array
from srb.recording.run_log import Record, read_log
from srb.recording.walker import Speedometer, Walker, walker_of

FRAMES = ("robot", "target")
_BLOCK_STEPS = 4096


@dataclass(frozen=True)
class Track:
    """Rows of one episode. The row at time zero has only poses and joints, and NaN elsewhere."""

    t: Array
    columns: dict[str, Array]
    """Those that were recorded of: `robot` and `target` (n, 7); `wanted` and `sent` (n, channels);
    `rew`, `act_norm` and `sent_at` (n,). A walker has no `target`, and has `joints` (n, motors), and
    `command` and `velocity` (n, 3)."""

    def __getitem__(self, rows: Any) -> "Track":
        return Track(self.t[rows], {name: column[rows] for name, column in self.columns.items()})

    @property
    def has_poses(self) -> bool:
        return self.columns.keys() >= set(FRAMES)

    @property
    def is_walker(self) -> bool:
        return self.columns.keys() >= {"robot", "joints"}

    @property
    def has_path(self) -> bool:
        """With no outside source, a walker knows how it is turned, and not where it is."""
        return bool(self.columns["robot"][:, :2].any()) if self.is_walker else self.has_poses

    @staticmethod
    def joined(parts: "list[Track]") -> "Track":
        names = [name for name in parts[-1].columns if all(name in part.columns for part in parts)]
        columns = {name: np.concatenate([part.columns[name] for part in parts]) for name in names}
        return Track(np.concatenate([part.t for part in parts]), columns)


def channel_units(header: Record) -> dict[str, str]:
    return Contract.model_validate(header["contract"]).channel_units if "contract" in header else {}


def in_blocks(records: Iterable[Record]) -> Iterator[Record | Track]:
    """The events as they are, and the steps between them as tracks."""
    steps: list[Record] = []
    start: Record | None = None
    walker, speedometer = None, Speedometer()

    def block() -> Track:
        track = _track(steps, start)
        return _walked(track, [*filter(None, [start]), *steps], walker, speedometer) if walker else track

    for record in records:
        if "event" not in record and "t" in record:  # A step that ended in a fault has no result.
            steps.append(record)
        if steps and ("event" in record or len(steps) == _BLOCK_STEPS):
            yield block()
            steps, start = [], None
        if "event" in record:
            if record["event"] == "run_start":
                walker = walker_of(record)
            elif record["event"] == "episode_start":
                start, speedometer = record, Speedometer()
            elif record["event"] == "recovered":  # The robot has moved while the clock stood still.
                speedometer = Speedometer()
            yield record
    if steps:
        yield block()


def _walked(track: Track, rows: list[Record], walker: Walker, speedometer: Speedometer) -> Track:
    if "robot" not in track.columns or "joints" not in rows[0]:  # A dummy adapter has neither.
        return track
    columns = {
        "joints": np.array([row["joints"] for row in rows], float),
        "velocity": speedometer.read(track.t, track.columns["robot"]),
    }
    if walker.command_in:
        columns["command"] = np.array([walker.command_in(row["obs"]) for row in rows], float)
    return Track(track.t, track.columns | columns)


def _track(steps: list[Record], start: Record | None) -> Track:
    def column(key: str) -> Array:
        return np.array([step[key] for step in steps], float)

    first = steps[0]
    columns = {key: column(key) for key in ("wanted", "sent", "rew", "sent_at") if first.get(key) is not None}
    columns["act_norm"] = np.linalg.norm(column("act").reshape(len(steps), -1), axis=1)
    poses = first.get("poses", {})
    frames = {"robot": "robot" if "robot" in poses else "end_effector", "target": "target"}
    for name, frame in frames.items():
        if frame in poses:
            columns[name] = np.array([step["poses"][frame] for step in steps], float)
    track = Track(column("t"), columns)
    if start is None:
        return track
    at_rest = {
        name: np.array([start["poses"][frames[name]]], float)
        if name in FRAMES
        else np.full_like(values[:1], np.nan)
        for name, values in columns.items()
    }
    return Track.joined([Track(np.zeros(1), at_rest), track])


def episode_tracks(items: Iterable[Record | Track]) -> dict[int, Track]:
    """By episode, the last attempt at each, if that has steps."""
    parts: dict[int, list[Track]] = {}
    latest: list[Track] = []
    for item in items:
        if isinstance(item, Track):
            latest.append(item)
        elif item["event"] == "episode_start":
            latest = parts[item["ep"]] = []
    return {ep: Track.joined(found) for ep in list(parts) if (found := parts.pop(ep))}


def read_tracks(folder: Path, most_steps: int | None = None) -> dict[int, Track]:
    """`most_steps` leaves out the rest of a long run."""
    steps = count()
    records = takewhile(lambda record: "event" in record or next(steps) != most_steps, read_log(folder))
    return episode_tracks(in_blocks(records))
