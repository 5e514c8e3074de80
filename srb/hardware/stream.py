"""A topic of which only the newest usable sample counts, and the adapter that is made of such."""

import math
import struct
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from srb.hardware.adapter import Adapter, Signals
from srb.hardware.freshness import Freshness
from srb.transport.bus import Bus
from srb.transport.seam import Topic

T = TypeVar("T")
LARGEST = 1e30
"""A larger value counts as infinite, since it would become so on its way into a float32."""


class Unusable(ValueError):
    """A message that cannot be used. Its text says why, as in "its values are not finite"."""


def require_finite(*values: float) -> None:
    if not math.hypot(*values) < LARGEST:
        raise Unusable("its values are not finite")


class Stream(Generic[T]):
    """`decode` gives a message's stamp, or zero if it has none, and its sample.

    A message on which it raises is passed over, so a run of those makes the stream late.
    With no `max_age_s` the stream is never late, and need not have a publisher.
    """

    latest: T

    def __init__(
        self, topic: Topic, decode: Callable[[bytes], tuple[float, T]], max_age_s: float | None
    ) -> None:
        self.topic, self._decode, self.ages = topic, decode, max_age_s is not None
        self.freshness = Freshness(topic.name, topic.name, max_age_s or math.inf)

    @property
    def has_sample(self) -> bool:
        return self.freshness.sampled_at > -math.inf

    def connect(self, bus: Bus) -> None:
        self.reader = bus.reader(self.topic)

    def poll(self, now: float) -> bool:
        for data in reversed(self.reader.take()):
            try:
                stamp, sample = self._decode(data)
            except (struct.error, ValueError) as error:
                self.freshness.complaint = (
                    str(error) if isinstance(error, Unusable) else "its messages are malformed"
                )
                continue
            if self.freshness.see(stamp if self.ages else 0.0, now):
                self.latest = sample
                return True
        return False


class StreamAdapter(Adapter):
    """Connects and polls whatever is in `streams` by the time of `connect`."""

    def __init__(self, settings: Any = None) -> None:
        super().__init__(settings)
        self.streams: list[Stream[Any]] = []

    def connect(self, bus: Bus, signals: Signals) -> None:
        for stream in self.streams:
            stream.connect(bus)
        self.topics = [stream.topic for stream in self.streams]
        self.inputs = [stream.freshness for stream in self.streams if stream.ages]
        self.reader = next((stream.reader for stream in self.streams if stream.ages), None)

    def poll(self, now: float) -> bool:
        changed = False
        for stream in self.streams:
            changed |= stream.poll(now)
        return changed
