"""How the loops that ours is compared with keep time, and how a user's Python gets in a loop's way."""

import ctypes
import time
from collections.abc import Iterator

BUSY_S = 0.015
"""Of each 20 ms."""


def hold_the_gil(seconds: float) -> None:
    """As a long call into an extension does."""
    ctypes.PyDLL(None).usleep(round(1e6 * seconds))


def ticks(period_s: float, seconds: float) -> Iterator[None]:
    """Sleep to each deadline. After an overrun, skip the missed periods rather than send a burst."""
    due = time.monotonic()
    end = due + seconds
    while due < end:
        yield
        due += period_s
        if (early := due - time.monotonic()) > 0:
            time.sleep(early)
        else:
            due += -early // period_s * period_s
