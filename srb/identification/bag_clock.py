"""When a bag's samples were taken, where the robot's clock is not the recorder's."""

import numpy as np
from scipy.ndimage import median_filter

from srb.contract.inputs import Array

_LAG_SAMPLES = 201
_NOTABLE_OFFSET_S, _NOTABLE_GAP_PERIODS = 0.05, 2.5


def sampled_at(received: Array, stamps: Array, name: str, notes: list[str]) -> Array:
    """On the recorder's clock, as the commands are. Stamps give the spacing, which a queue would spoil."""
    if np.median(np.diff(stamps)) <= 0:
        notes.append(f"The stamps of {name} do not advance, so its times of receipt are used.")
        return received
    lag = median_filter(received - stamps, min(_LAG_SAMPLES, len(stamps)), mode="mirror")
    if abs(offset := float(np.median(lag))) > _NOTABLE_OFFSET_S:
        side = "behind" if offset > 0 else "ahead of"
        notes.append(
            f"The stamps of {name} are {abs(offset):.2f} s {side} the recorder's clock; that is taken out."
        )
    gaps = np.diff(received)
    if count := int((gaps > _NOTABLE_GAP_PERIODS * np.median(np.diff(stamps))).sum()):
        notes.append(
            f"Gaps in {name}: {count}, the longest of {gaps.max() * 1e3:.0f} ms. Nothing is filled in."
        )
    times: Array = stamps + lag
    return times


def advancing(times: Array) -> Array:
    """True for each that is later than all before it."""
    return np.append(True, times[1:] > np.maximum.accumulate(times)[:-1])
