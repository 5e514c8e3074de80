"""A robot's newest low-level state, which is only as new as its tick."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from math import inf, isfinite
from operator import attrgetter

from srb.hardware.freshness import Freshness
from srb.transport.bus import Bus
from srb.transport.unitree import LowState, Wire

TICK_S, TICKS = 0.001, 2**32
# How much slower than our clock the tick may run. Before arming, a simulator may lose time as programs start.
# After it, a queue on the way goes unseen only if it grows more slowly than this.
_DRIFT, ARMED_DRIFT = 1.5, 0.01
_measured = attrgetter("gyroscope", "accelerometer", "rpy", "positions", "velocities", "torques")


def ticks_between(earlier: int, later: int) -> int:
    """Negative where `later` is not, allowing for the counter's wrapping."""
    return (later - earlier + TICKS // 2) % TICKS - TICKS // 2


class States:
    latest: LowState

    def __init__(self, wire: Wire, max_age_s: float) -> None:
        self.topic, self._decode = wire.state_topic, wire.decode_state
        self.freshness = Freshness(self.topic.name, self.topic.name, max_age_s, may_hold=False)
        self.freshness.drift = _DRIFT
        self.has_sample = False
        self.robot_s = 0.0
        """By the tick, since the first sample."""
        self.useless = 0
        """How many messages have come since the newest sample."""
        self._made_by = inf
        """On our clock, the latest at which the robot can have made the newest sample."""

    def connect(self, bus: Bus, depth: int = 1) -> None:
        self.reader = bus.reader(replace(self.topic, depth=depth))

    def each(self, now: float) -> Iterator[LowState]:
        """In place of `poll`, with every new sample that the reader's depth has kept."""
        return (self.latest for data in self._take(now) if self.see(data, now))

    def poll(self, now: float) -> bool:
        messages = self._take(now)
        return bool(messages) and self.see(messages[-1], now)

    def _take(self, now: float) -> list[bytes]:
        # We may be held up before a take, so only the next `now` is sure to be later than its samples.
        if now < self._made_by and self.has_sample:
            self._made_by = now
        return self.reader.take()

    def see(self, data: bytes, now: float) -> bool:
        """Whether it is a new sample."""
        try:
            state = self._decode(data)
        except struct.error:
            return self._pass_over("its messages are malformed")
        w, x, y, z = state.quaternion
        if not 0.9 < w * w + x * x + y * y + z * z < 1.1:
            return self._pass_over("its orientation is not a unit quaternion")
        if not isfinite(sum(map(sum, _measured(state)))):
            return self._pass_over("its values are not finite")
        freshness = self.freshness
        if self.has_sample:
            gained_s = ticks_between(self.latest.tick, state.tick) * TICK_S
            if gained_s <= 0.0:
                return self._pass_over("its tick does not advance")
            self.robot_s += gained_s
            self._made_by += gained_s * (1.0 + freshness.drift)
        freshness.sampled_at = now if now < self._made_by else self._made_by
        is_behind = now - freshness.sampled_at > freshness.fault_age_s / 2
        freshness.complaint = "its tick falls behind our clock" if is_behind else ""
        self.latest, self.has_sample, self.useless = state, True, 0
        return True

    def _pass_over(self, complaint: str) -> bool:
        self.freshness.complaint = complaint
        self.useless += 1
        return False
