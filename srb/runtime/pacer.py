"""Keeps the loop on a grid of absolute deadlines."""

import time
from collections.abc import Callable


class Pacer:
    def __init__(
        self,
        period_s: float,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._period_s, self._clock, self._sleep = period_s, clock, sleep
        self._origin = 0.0
        self.tick = 0

    def start(self, tick: int = 0) -> None:
        """Make now the time of `tick`."""
        self._origin, self.tick = self._clock() - tick * self._period_s, tick

    def wait(self) -> float:
        """Sleep until the next tick, and return the time. Missed ticks are skipped, never made up for."""
        self.tick += 1
        early_s = self._origin + self.tick * self._period_s - self._clock()
        if early_s > 0.0:
            self._sleep(early_s)
        now = self._clock()
        reached = int((now - self._origin) / self._period_s)
        if reached > self.tick:
            self.tick = reached
        return now
