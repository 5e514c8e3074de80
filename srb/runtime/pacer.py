"""Keeps the loop on a grid of absolute deadlines."""

import time
from collections.abc import Callable

from srb.hardware.simulated_time import SimulatedTime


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


class SimulatedPacer(Pacer):
    """Its grid is on the simulator's clock. What `wait` returns is still the monotonic time."""

    def __init__(self, period_s: float, simulated: SimulatedTime, attend: Callable[[float], None]) -> None:
        super().__init__(period_s, simulated.restart)
        self._simulated, self._attend = simulated, attend

    def wait(self) -> float:
        """Raises a `Fault` if the clock stalls or jumps back."""
        self.tick += 1
        now_s = self._simulated.wait_until(self._origin + self.tick * self._period_s, self._attend)
        self.tick = max(self.tick, int((now_s - self._origin) / self._period_s))
        return time.monotonic()


def make_pacer(period_s: float, simulated: SimulatedTime, attend: Callable[[float], None]) -> Pacer:
    """`attend` is called during a wait that may take a slow simulator much longer than a period."""
    return SimulatedPacer(period_s, simulated, attend) if simulated.is_followed else Pacer(period_s)
