"""Lays a simulated episode over a real one, and finds where the two part."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from srb.contract.geometry import compose, planar, relative, yaw_of
from srb.contract.inputs import Array
from srb.recording.tracks import FRAMES, Track
from srb.recording.walker import MEAN_OVER_S, headings, tilts_degrees

APART_M = 0.05
APART_DEGREES = 10.0
WALKERS_APART = {
    "position_m": 0.15,
    "heading_degrees": APART_DEGREES,
    "tilt_degrees": APART_DEGREES,
    "joint_degrees": APART_DEGREES,
}
"""Wider than a rover's, since a body sways with each stride."""


def aligned(simulated: Track, real: Track) -> Track:
    """Moved and turned about the vertical, so that its robot starts where the real one does."""
    start, goal = (_upright(track.columns["robot"][0].tolist()) for track in (simulated, real))
    moved = {
        frame: np.column_stack(compose(goal, relative(start, list(simulated.columns[frame].T))))
        for frame in FRAMES
        if frame in simulated.columns
    }
    if not real.has_path:  # Then both walk on the spot.
        moved["robot"][:, :3] = 0.0
    return Track(simulated.t, simulated.columns | moved)


def _upright(pose: list[float]) -> list[float]:
    return [*pose[:3], *planar(0.0, 0.0, yaw_of(pose))[3:]]


class _Pair:
    def __init__(self, real: Track, simulated: Track) -> None:
        self._tracks = real[real.t <= simulated.t[-1] + 1e-6], simulated
        self.t = self._tracks[0].t

    def gap(self, name: str, measure: Callable[[Array], Array]) -> Array:
        own, other = (measure(track.columns[name]) for track in self._tracks)
        return np.asarray(own - np.interp(self.t, self._tracks[1].t, other))

    def gaps(self, name: str, count: int) -> Array:
        """A row for each of the first values of that column."""
        return np.array([self.gap(name, itemgetter(np.s_[:, index])) for index in range(count)])

    def distance(self, frame: str) -> Array:
        return np.asarray(np.hypot(*self.gaps(frame, 2)))

    def turn_degrees(self) -> Array:
        return np.asarray((np.degrees(self.gap("robot", headings)) + 180) % 360 - 180)


@dataclass(frozen=True)
class Difference:
    """Real minus simulated, at the real episode's times for as long as both last."""

    t: Array
    position_m: Array
    heading_degrees: Array
    target_m: Array

    @classmethod
    def between(cls, real: Track, simulated: Track) -> "Difference":
        pair = _Pair(real, simulated)
        return cls(pair.t, pair.distance("robot"), pair.turn_degrees(), pair.distance("target"))

    def parting(self) -> dict[str, float | bool] | None:
        apart = np.flatnonzero((self.position_m > APART_M) | (abs(self.heading_degrees) > APART_DEGREES))
        if not len(apart):
            return None
        first = apart[0]
        return {
            "t": float(self.t[first]),
            "position_m": float(self.position_m[first]),
            "heading_degrees": float(self.heading_degrees[first]),
            "same_target": bool(self.target_m[: first + 1].max() <= APART_M),
        }


@dataclass(frozen=True)
class WalkerDifference:
    t: Array
    gaps: dict[str, Array]
    """Real minus simulated, by the keys of `WALKERS_APART`. Position is left out where it is unknown."""
    worst_joints: list[str]

    @classmethod
    def between(cls, real: Track, simulated: Track, joints: Sequence[str]) -> "WalkerDifference":
        pair = _Pair(real, simulated)
        # Over a stride, since a swinging leg that is one period late is far off for a moment.
        totals = np.degrees(abs(pair.gaps("joints", len(joints)))).cumsum(axis=1)
        before = pair.t.searchsorted(pair.t - MEAN_OVER_S) - 1
        sums = totals - np.where(before < 0, 0.0, totals[:, before])
        angles = sums / (np.arange(len(pair.t)) - before)
        gaps = {
            **({"position_m": pair.distance("robot")} if real.has_path and simulated.has_path else {}),
            "heading_degrees": pair.turn_degrees(),
            "tilt_degrees": pair.gap("robot", tilts_degrees),
            "joint_degrees": angles.max(axis=0),
        }
        return cls(pair.t, gaps, [joints[index] for index in angles.argmax(axis=0)])

    def parting(self) -> dict[str, Any] | None:
        """`by` names the gaps that are too wide then."""
        apart = {name: abs(values) > WALKERS_APART[name] for name, values in self.gaps.items()}
        if not len(rows := np.flatnonzero(np.any(list(apart.values()), axis=0))):
            return None
        first = rows[0]
        return {
            "t": float(self.t[first]),
            **{name: float(values[first]) for name, values in self.gaps.items()},
            "joint": self.worst_joints[first],
            "by": [name for name, flags in apart.items() if flags[first]],
        }
