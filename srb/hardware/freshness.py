"""How old an input's newest sample is, on our own monotonic clock."""

import math

from srb.settings.errors import Fault

DEFAULT_FAULT_AGE_S = 0.5
# How much slower than ours the robot's clock may run before its data counts as falling behind: NTP's limit.
CLOCK_DRIFT = 5e-4


class Freshness:
    """The least lag seen between a stamp and its arrival is taken for the clocks' offset.

    So a constant offset does no harm, while repeated stamps and data that queues on the way both age.
    """

    def __init__(
        self, name: str, topic: str, fault_age_s: float = DEFAULT_FAULT_AGE_S, *, may_hold: bool = True
    ) -> None:
        self.name, self.topic = name, topic
        self.may_hold = may_hold
        """Whether the robot can hold still without it. If not, its first age is its second."""
        self.hold_age_s = self.fault_age_s = fault_age_s
        self.drift = CLOCK_DRIFT
        self.sampled_at = -math.inf
        self.stamp = 0.0
        """The newest stamp; zero where the publisher sets none."""
        self.lag = math.inf
        """Our clock minus the robot's."""
        self._seen = (math.nan, math.inf)
        self.complaint = ""
        """Why the latest message was of no use, if it was not."""

    def see(self, stamp: float, now: float) -> bool:
        """Whether a sample with this stamp, taken at `now`, is a new one."""
        if stamp > self.stamp:
            lag, allowed = now - stamp, self.lag + self.drift * (stamp - self.stamp)
            self.lag = lag = lag if lag < allowed else allowed
            self._seen = (now, allowed)
            self.stamp, self.sampled_at = stamp, stamp + lag
        elif stamp == 0.0 == self.stamp:
            self.sampled_at = now
        else:
            self.complaint = "its stamps do not advance"
            return False
        self.complaint = ""
        return True

    def seen_later(self, now: float, really: float) -> None:
        """We were held up after reading the clock, so a sample "taken at `now`" may be newer than that.

        Left alone, it would pass for a smaller offset, and every sample after it for a late one.
        """
        if self._seen[0] == now:
            self.lag = min(really - self.stamp, self._seen[1])
            self.sampled_at = self.stamp + self.lag

    def fault(self, now: float) -> Fault:
        return Fault("sensor_stale", f"{self.explain(now)}. Check its publisher, its clock and the network.")

    def explain(self, now: float) -> str:
        where = self.name if self.name == self.topic else f"{self.name} on {self.topic}"
        age = (
            "has given no sample" if self.sampled_at == -math.inf else f"is {now - self.sampled_at:.2f} s old"
        )
        return f"{where} {age}" + (f": {self.complaint}" if self.complaint else "")
