"""Draws a run's log in Rerun."""

import os
import shutil
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rerun as rr
import rerun.blueprint as rrb

from srb.contract.inputs import Array
from srb.recording.rerun_scene import TIMELINE, draw_models, layout
from srb.recording.rerun_walker import Figure, walker_layout
from srb.recording.run_log import Record
from srb.recording.tally import SUCCESS
from srb.recording.tracks import FRAMES, Track, channel_units
from srb.recording.walker import walker_of
from srb.settings.files import replacing

APP_ID = "srb-validation"
FORMAT_VERSION = 1
GAP_S = 0.5
"""Between episodes."""
FALLEN = "fallen_s"
_APART_S = 0.001
"""Between a recovery's last step and the episode's next."""
_MOST_TRAIL_POINTS = 2000


@contextmanager
def _piped_to(path: Path) -> Iterator[str]:
    """A pipe for Rerun that never fails.

    Its writer thread ends at a failed write, and a `flush` that is in its queue by then waits for ever.
    """

    def copy(descriptor: int) -> None:
        with open(descriptor, "rb") as pipe:
            try:
                with path.open("wb") as file:
                    shutil.copyfileobj(pipe, file)
            finally:
                deque(iter(pipe.read1, b""), maxlen=0)

    reading, writing = os.pipe()
    with ThreadPoolExecutor(1) as pool:
        copied = pool.submit(copy, reading)
        try:
            yield f"/proc/self/fd/{writing}"
        finally:
            os.close(writing)
        copied.result()


@contextmanager
def recording(path: Path, app_id: str, name: str, blueprint: rrb.Blueprint) -> Iterator[rr.RecordingStream]:
    with replacing(path) as partial, _piped_to(partial) as pipe:
        stream = rr.RecordingStream(app_id, recording_id=name)
        stream.save(pipe, default_blueprint=blueprint)
        try:
            yield stream
            stream.flush()
        finally:
            stream.disconnect()


class Side:
    """Draws the episodes of one robot: "real", solid, or "sim", a ghost."""

    def __init__(self, stream: rr.RecordingStream, name: str, header: Record) -> None:
        self._stream, self._name, self._channels = stream, name, list(channel_units(header))
        self._steps, self.end_s = 0, -GAP_S
        walker = walker_of(header)
        self._figure = Figure(stream, name, walker) if walker else None
        self._frames = ("robot",) if walker else FRAMES
        self._start_at(0.0)  # A walker can fall before its first episode.
        if not walker:
            draw_models(stream, name, self._channels)
        stream.log("/", rr.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)
        stream.log(f"{name}/format", rr.Scalars(FORMAT_VERSION), static=True)

    def begin(self, ep: int, start_s: float) -> None:
        self._start_at(start_s)
        self.end_s = start_s
        self.note("episode", ep)

    def _start_at(self, start_s: float) -> None:
        self._start_s, self._fallen_s = start_s, 0.0
        self._trails = {frame: np.empty((0, 3)) for frame in self._frames}
        self._trail_stride = 1

    def hide(self) -> None:
        """For an episode that this side does not have."""
        for frame in self._frames:
            self._stream.log(f"{self._name}/{frame}", rr.Transform3D(scale=0.0))
            self._stream.log(f"{self._name}/trails/{frame}", rr.LineStrips3D([]))

    def note(self, entity: str, value: float) -> None:
        """One number about this episode."""
        self._stream.set_time(TIMELINE, duration=self._start_s)
        self._stream.log(f"{self._name}/{entity}", rr.Scalars(value))

    def add(self, track: Track) -> None:
        track = Track(track.t + self._fallen_s, track.columns)
        columns, self.end_s = track.columns, self._start_s + float(track.t[-1])
        clock = rr.TimeColumn(TIMELINE, duration=self._start_s + track.t)
        # SRB's own two series also go on its time line, which counts steps.
        counts = self._steps - 1 + np.cumsum(track.t > 0)
        self._steps, both = int(counts[-1]) + 1, [clock, rr.TimeColumn("real", sequence=counts.clip(0))]
        for entity, name in (("rew", "rew"), ("act/cmd", "act_norm")):
            if name in columns:
                self._stream.send_columns(
                    f"{self._name}/{entity}", both, rr.Scalars.columns(scalars=columns[name])
                )
        if (commands := columns.get("sent", columns.get("wanted"))) is not None:
            for channel, values in zip(self._channels, commands.T, strict=False):
                self.plot(f"{self._name}/sent/{channel}", track.t, values)
        if track.has_poses:
            offsets = columns["robot"][:, :2] - columns["target"][:, :2]
            self.plot(f"{self._name}/distance", track.t, np.hypot(*offsets.T))
            self._move(track, clock)
        elif self._figure and track.is_walker:
            self._move(self._figure.add(track, clock, self.plot), clock)

    def add_recovery(self, steps: Sequence[Record]) -> None:
        """The episode's clock stands still while a walker gets up, but the time line goes on."""
        if not (self._figure and "joints" in steps[0]):
            return
        t = self._fallen_s + np.array([step["t"] + step["since_fall_s"] for step in steps])
        poses, joints = [step["poses"]["robot"] for step in steps], [step["joints"] for step in steps]
        track = Track(t, {"robot": np.array(poses, float), "joints": np.array(joints, float)})
        clock, self.end_s = rr.TimeColumn(TIMELINE, duration=self._start_s + t), self._start_s + float(t[-1])
        self._move(self._figure.add(track, clock, self.plot), clock)

    def resume(self, recovered: Record) -> None:
        """The rest of the episode is drawn that much later, which `FALLEN` tells a reader."""
        self._fallen_s += (later_s := recovered["since_fall_s"] + _APART_S)
        self.plot(f"{self._name}/{FALLEN}", np.array([recovered["t"] + self._fallen_s]), np.array([later_s]))

    def plot(self, entity: str, t: Array, values: Array) -> None:
        clock = rr.TimeColumn(TIMELINE, duration=self._start_s + t)
        self._stream.send_columns(entity, [clock], rr.Scalars.columns(scalars=values))

    def _move(self, track: Track, clock: rr.TimeColumn) -> None:
        for frame in self._frames:
            poses = track.columns[frame]
            moves = rr.Transform3D.columns(translation=poses[:, :3], quaternion=poses[:, 3:])
            self._stream.send_columns(f"{self._name}/{frame}", [clock], moves)
        if track.has_path:
            self._extend_trails(track)

    def _extend_trails(self, track: Track) -> None:
        trails = {
            frame: np.concatenate([trail, track.columns[frame][:: self._trail_stride, :3]])
            for frame, trail in self._trails.items()
        }
        while len(trails["robot"]) > _MOST_TRAIL_POINTS:
            trails = {frame: trail[::2] for frame, trail in trails.items()}
            self._trail_stride *= 2
        self._trails = trails
        self._stream.set_time(TIMELINE, duration=self._start_s)
        for frame, trail in trails.items():
            self._stream.log(f"{self._name}/trails/{frame}", rr.LineStrips3D([trail]))


def draw_log(side: Side, items: Iterable[Record | Track]) -> None:
    getting_up: list[Record] = []
    for item in items:
        if not isinstance(item, Track) and item["event"] == "recovery_step":
            getting_up.append(item)
            continue
        if getting_up:
            side.add_recovery(getting_up)
            getting_up = []
        if isinstance(item, Track):
            side.add(item)
        elif item["event"] == "recovered":
            side.resume(item)
        elif item["event"] == "episode_start":
            side.begin(item["ep"], side.end_s + GAP_S)
        elif item["event"] in ("episode_end", "judgement"):
            for name, value in {SUCCESS: item["success"], **item.get("ep_metrics", {})}.items():
                if value is not None:
                    side.note(f"metrics/{rr.escape_entity_path_part(name)}", float(value))
    if getting_up:  # The run was killed.
        side.add_recovery(getting_up)


def identity(header: Record, side: str) -> tuple[str, str]:
    """The application and the recording id."""
    app_id = header["spec"]["rerun"]["app_id"] if "spec" in header else APP_ID
    return app_id, header["session_id"] + ("" if side == "real" else "-sim")


def layout_for(header: Record, sides: Sequence[str], places: Sequence[Array] = ()) -> rrb.Blueprint:
    """The view follows a walker, and otherwise takes in `places`."""
    walker = walker_of(header)
    return walker_layout(sides, walker) if walker else layout(sides, channel_units(header), places)


def write_rollout(path: Path, side: str, header: Record, items: Iterable[Record | Track]) -> None:
    with recording(path, *identity(header, side), layout_for(header, [side])) as stream:
        draw_log(Side(stream, side, header), items)
