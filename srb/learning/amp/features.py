"""What the motion prior sees of a motion, whether it was demonstrated or is the policy's."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.interpolate import make_interp_spline

from srb.contract.inputs import Array
from srb.contract.mirror import AXIAL, POLAR, joined, same, swapped_legs
from srb.tasks.motion import Motion

PACES = (0.8, 1.0, 1.25)
"""Each demonstration is also played slower and faster, so that its timing does not matter."""
_SMOOTHING_S = 0.06
"""Else the discriminator would tell the policy by its exploring, and reward lying still."""
_MIRROR = joined(*[POLAR, AXIAL, *[swapped_legs()] * 3, same(1)] * 2)


class Features:
    """Of many motions side by side. They are scaled so that haste counts for more than an unusual pose."""

    def __init__(self, period_s: float) -> None:
        self._kept = math.exp(-period_s / _SMOOTHING_S)
        self._smooth: Motion | None = None

    def of(self, now: Motion, began: Array) -> Array:
        """The transition to `now`. The rows that `began` have no past."""
        fresh = began[:, None]
        before = Motion(
            *(np.where(fresh, new, old) for new, old in zip(now, self._smooth or now, strict=True))
        )
        self._smooth = Motion(*(new + self._kept * (old - new) for new, old in zip(now, before, strict=True)))
        columns = []
        for down, turn, angles, speeds, torques in (before, self._smooth):
            power = np.abs(speeds * torques).sum(axis=1)
            columns += [0.15 * down, 0.3 * turn, 0.1 * angles, 0.2 * speeds, 0.7 * torques, 1.5 * power]
        return np.column_stack(columns).astype(np.float32)


def demonstrated(recordings: Sequence[tuple[Motion, float]], period_s: float) -> Array:
    """The transitions over `period_s` and their mirror images, of motions with periods of their own."""
    played = [_played(*recording, pace, period_s) for recording in recordings for pace in PACES]
    features, found = Features(period_s), []
    lengths = np.array([len(motion.down) for motion in played])
    for step in range(lengths.max()):
        moments = [[part[min(step, len(part) - 1)] for part in motion] for motion in played]
        now = Motion(*map(np.array, zip(*moments, strict=True)))
        found.append(features.of(now, np.full(len(played), step == 0))[step < lengths])
    examples = np.concatenate(found)
    return np.concatenate([examples, examples[:, _MIRROR.order] * _MIRROR.signs]).astype(np.float32)


def _played(motion: Motion, recorded_period_s: float, pace: float, period_s: float) -> Motion:
    times_s = np.arange(len(motion.down)) * recorded_period_s
    at_s = np.arange(0, times_s[-1] - 1e-9, pace * period_s)
    down, turn, angles, speeds, torques = (make_interp_spline(times_s, part, 1)(at_s) for part in motion)
    return Motion(down, pace * turn, angles, pace * speeds, torques)
