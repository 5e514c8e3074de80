"""A base's two channels, from its speeds or its poses, without their glitches."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import median_filter

from srb.contract.geometry import yaw_of
from srb.contract.inputs import Array
from srb.identification.recording import Channel, Reading, Stretch

BASE_CHANNELS = {"linear": "m/s", "angular": "rad/s"}
_NEIGHBOURS = 7
_GLITCH_SPREADS = 6


def base_channels(stretches: Sequence[Stretch], source: str, notes: list[str]) -> list[Channel]:
    """`sent` has both commands. `seen` has poses; or both speeds, of which one may be NaN throughout."""
    reading: Reading = "travel" if stretches[0].seen.shape[1] == 7 else "speed"
    channels = []
    for index, (name, unit) in enumerate(BASE_CHANNELS.items()):
        parts, twists, glitches = [], [], 0
        for stretch in stretches:
            known = np.isfinite(stretch.seen if reading == "travel" else stretch.seen[:, [index]]).all(axis=1)
            if known.sum() < 2:
                continue
            times, seen, sent = stretch.seen_at[known], stretch.seen[known], stretch.sent[:, index]
            if reading == "travel":
                seen = _travel(seen)[index]
                wild = _glitches(np.diff(seen) / np.diff(times), sent)
                # A pose that jumps may stay where it landed, so nothing is compared across the jump.
                pieces = np.split(np.arange(len(times)), np.flatnonzero(wild) + 1)
            else:
                wild = _glitches(seen := seen[:, index], sent)
                pieces = [np.flatnonzero(~wild)]
            glitches += int(wild.sum())
            for at in pieces:
                if len(at) > 1:
                    parts.append(Stretch(stretch.sent_at, sent, times[at], seen[at]))
                    twists.append(stretch.sent)
        if glitches:
            notes.append(f"Left out as outliers: {glitches} of the {name} samples of {source}.")
        if parts:
            channels.append(Channel(name, unit, reading, parts, source, twists))
    return channels


def _travel(poses: Array) -> tuple[Array, Array]:
    """Along the heading, and of the heading."""
    yaw = np.unwrap([yaw_of(pose) for pose in poses.tolist()])
    heading, (dx, dy) = (yaw[1:] + yaw[:-1]) / 2, np.diff(poses[:, :2], axis=0).T
    return np.append(0.0, np.cumsum(dx * np.cos(heading) + dy * np.sin(heading))), yaw


def _glitches(speeds: Array, commands: Array) -> Array:
    """Further from its neighbours than either noise or the whole range of the motion could take it."""
    smooth = median_filter(speeds, _NEIGHBOURS, mode="mirror")
    off = np.abs(speeds - smooth)
    reach = 2 * max(np.abs(smooth).max(), np.abs(commands).max())
    wild: Array = off > max(reach, _GLITCH_SPREADS * float(np.quantile(off, 0.8)), 1e-3)
    return wild
