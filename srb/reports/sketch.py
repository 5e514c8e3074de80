"""As much of a run's steps as a page can show. Its size does not grow with the run."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from srb.contract.inputs import Array
from srb.recording.run_log import Record
from srb.recording.tally import Attempt, Tally
from srb.recording.tracks import Track, channel_units
from srb.recording.walker import FALLEN_DEGREES, tilts_degrees, walker_of

MOST_PATHS = 12
PATH_POINTS = 300
_BUCKETS = 600
MOST_WALKS = 6
ENDING_S = 2.0


class Envelope:
    """The least and the greatest value in each stretch of time, so that thinning hides no spike."""

    def __init__(self, length_s: float) -> None:
        self._bucket_s = (length_s or 1.0) / _BUCKETS
        self.low, self.high = np.full((2, _BUCKETS + 1), np.nan)

    def add(self, times_s: Array, values: Array) -> None:
        buckets = (times_s / self._bucket_s).astype(int).clip(0, _BUCKETS)
        np.fmin.at(self.low, buckets, values)
        np.fmax.at(self.high, buckets, values)

    def outline(self) -> tuple[Array, Array]:
        times_s = np.arange(_BUCKETS + 1).repeat(2) * self._bucket_s
        return times_s, np.column_stack([self.low, self.high]).ravel()


@dataclass
class Walk:
    """A walker's episode."""

    parts: list[Track] = field(default_factory=list)
    """Thinned."""
    ending: Track | None = None
    """Every step of the `ENDING_S` before it fell, or else before the episode ended."""
    fell: bool = False
    stopped: bool = False
    starts_fallen: bool = False
    recovery: list[Record] = field(default_factory=list)
    """The supervisor's steps after the first fall."""
    is_up_again: bool = False

    @property
    def went_wrong(self) -> bool:
        return self.fell or self.stopped

    def note(self, event: Record) -> None:
        self.fell |= event["event"] == "fall"
        self.is_up_again |= event["event"] == "recovered"
        if event["event"] == "recovery_step" and not self.is_up_again:
            self.recovery.append({key: event[key] for key in ("since_fall_s", "poses", "joints")})

    def add(self, track: Track, steps_in_all: int) -> None:
        self.parts.append(thinned(track, steps_in_all))
        if not (self.fell and self.ending):
            fallen = np.flatnonzero(tilts_degrees(track.columns["robot"]) >= FALLEN_DEGREES)
            self.fell = bool(len(fallen)) and not self.starts_fallen
            last = Track.joined(
                [*filter(None, [self.ending]), track[: fallen[0] + 1] if self.fell else track]
            )
            self.ending = last[last.t >= last.t[-1] - ENDING_S]


class Sketch:
    def __init__(self, tally: Tally) -> None:
        self._attempts = iter(tally.attempts)
        self.walker = walker_of(tally.header)
        self.walks: dict[int, Walk] = {}
        """The first episodes, and as many again of those that went wrong."""
        self.commands = {
            channel: {kind: Envelope(tally.length_s) for kind in ("wanted", "sent")}
            for channel in channel_units(tally.header)
            if not self.walker
        }
        self.period_ms = Envelope(tally.length_s)
        self.paths: dict[int, list[Track]] = {}
        """Of the first episodes."""

    def watching(self, items: Iterable[Record | Track]) -> Iterator[Record | Track]:
        """Passes everything on, so that one reading of the log can serve something else too."""
        attempt, under_way = None, False
        for item in items:
            if not isinstance(item, Track):
                if item["event"] == "episode_start":
                    attempt = next(self._attempts, None)  # A run that is still going has grown since.
                    self.paths.pop(item["ep"], None)
                    self.walks.pop(item["ep"], None)
                elif item["event"] == "fault" and item["ep"] in self.walks and under_way:
                    self.walks[item["ep"]].stopped = True
                elif item["event"] == "episode_end":
                    self._drop_if_spare(item["ep"])
                elif item.get("ep") in self.walks and under_way:
                    self.walks[item["ep"]].note(item)
                under_way = item["event"] == "episode_start" or (under_way and item["event"] != "episode_end")
            elif attempt:
                self._add(item, attempt)
            yield item

    def _add(self, track: Track, attempt: Attempt) -> None:
        columns, times_s = track.columns, attempt.start_s + track.t
        if columns.keys() >= {"wanted", "sent"}:
            for index, envelopes in enumerate(self.commands.values()):
                for kind, envelope in envelopes.items():
                    envelope.add(times_s, columns[kind][:, index])
        if "sent_at" in columns:
            self.period_ms.add(times_s[1:], 1e3 * np.diff(columns["sent_at"]))
        if track.has_poses and attempt.ep < MOST_PATHS:
            self.paths.setdefault(attempt.ep, []).append(thinned(track, attempt.steps))
        if self.walker and track.is_walker:
            self.walks.setdefault(attempt.ep, Walk(starts_fallen=self.walker.starts_fallen)).add(
                track, attempt.steps
            )

    def _drop_if_spare(self, ep: int) -> None:
        walk = self.walks.get(ep)
        if walk and ep >= MOST_WALKS and (len(self.walks) > 2 * MOST_WALKS or not walk.went_wrong):
            del self.walks[ep]


def thinned(track: Track, steps_in_all: int) -> Track:
    return track[[*range(0, len(track.t) - 1, steps_in_all // PATH_POINTS + 1), -1]]
