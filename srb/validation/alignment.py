"""Lays a simulated episode over a real one, and finds where the two part."""

from dataclasses import dataclass

import numpy as np

from srb.contract.geometry import compose, planar, relative, yaw_of
from srb.contract.inputs import Array
from srb.recording.tracks import FRAMES, Track

APART_M = 0.05
APART_DEGREES = 10.0


def aligned(simulated: Track, real: Track) -> Track:
    """Moved and turned about the vertical, so that its robot starts where the real one does."""
    start, goal = (_upright(track.columns["robot"][0].tolist()) for track in (simulated, real))
    moved = {
        frame: np.column_stack(compose(goal, relative(start, list(simulated.columns[frame].T))))
        for frame in FRAMES
    }
    return Track(simulated.t, simulated.columns | moved)


def _upright(pose: list[float]) -> list[float]:
    return [*pose[:3], *planar(0.0, 0.0, yaw_of(pose))[3:]]


@dataclass(frozen=True)
class Difference:
    """Real minus simulated, at the real episode's times for as long as both last."""

    t: Array
    position_m: Array
    heading_degrees: Array
    target_m: Array

    @classmethod
    def between(cls, real: Track, simulated: Track) -> "Difference":
        real = real[real.t <= simulated.t[-1] + 1e-6]

        def gap(own: Array, other: Array) -> Array:
            return np.asarray(own - np.interp(real.t, simulated.t, other))

        def distance(frame: str) -> Array:
            own, other = real.columns[frame], simulated.columns[frame]
            return np.asarray(np.hypot(gap(own[:, 0], other[:, 0]), gap(own[:, 1], other[:, 1])))

        turn = np.degrees(gap(*(_headings(track.columns["robot"]) for track in (real, simulated))))
        return cls(real.t, distance("robot"), (turn + 180) % 360 - 180, distance("target"))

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


def _headings(poses: Array) -> Array:
    x, y, z, w = poses[:, 3:].T
    return np.asarray(np.unwrap(np.arctan2(2 * (x * y + z * w), 1 - 2 * (y * y + z * z))))
