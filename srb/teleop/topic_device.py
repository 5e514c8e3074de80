"""What the devices that reach us over ROS share."""

import logging
import math
import struct
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from srb.settings.errors import UserError
from srb.teleop.device import AT_REST, Device, Gains, Reading
from srb.teleop.messages import decode_float64
from srb.transport.bus import Bus
from srb.transport.messages import BOOL
from srb.transport.seam import Topic

log = logging.getLogger(__name__)

T = TypeVar("T")

PRESSES_KEPT = 16
MOST_LATENCY_S = 5.0  # About twice the round trip to the Moon.


def motion_topic(name: str, type_name: str, depth: int = 1) -> Topic:
    """Best effort, which hears every publisher, and never waits for an old sample to be sent again."""
    return Topic(name, type_name, reliable=False, depth=depth)


def button_topic(name: str) -> Topic:
    return Topic(name, BOOL, depth=PRESSES_KEPT)


def unheard(bus: Bus, topic: Topic) -> str | None:
    """Why none of the topic's publishers reaches us, if it has any."""
    publishers = [endpoint for endpoint in bus.endpoints(topic) if endpoint.publishes]
    typed = [publisher for publisher in publishers if publisher.type == topic.type]
    if publishers and not typed:
        return f"{topic.name} carries {publishers[0].type}, and we read {topic.type}"
    if typed and topic.reliable and not any(publisher.reliable for publisher in typed):
        return f"{topic.name} is published best effort, and must be reliable"
    return None


class TopicDevice(Device):
    """Its motion comes on `topics["topic"]`. Its other topics need no publisher."""

    def open(self, bus: Bus) -> None:
        self._bus = bus
        self._readers = {key: bus.reader(topic) for key, topic in self.topics.items()}

    def check(self, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        while problem := self._problem():
            if time.monotonic() > deadline:
                raise UserError(f"The {self.NAME} device is not ready, and nothing was sent: {problem}.")
            time.sleep(0.01)

    def close(self) -> None:
        for reader in self._readers.values():
            reader.close()

    def _problem(self) -> str | None:
        # In this order, or a publisher that is discovered between the two looks would pass unexamined.
        motion = self.topics["topic"]
        endpoints = self._bus.endpoints(motion)
        if not any(endpoint.publishes for endpoint in endpoints):
            if len(endpoints) > 1:  # One is our own subscriber.
                return (
                    f"nothing publishes on {motion.name}, but another node subscribes to it. If that is the "
                    "robot, a device there would drive it past every limit: pass the robot's --profile, or "
                    f"give the device a topic of its own with teleop.{self.NAME}.topic=/teleop{motion.name}"
                )
            return (
                f"nothing publishes on {motion.name}. Start the device's node on ROS_DOMAIN_ID="
                f"{self._bus.network.domain}, or name its topic with teleop.{self.NAME}.topic=NAME"
            )
        for topic in self.topics.values():
            if problem := unheard(self._bus, topic):
                return f"{problem}. Change its publisher, or the settings under teleop.{self.NAME}"
        return None

    def _messages(self, key: str, decode: Callable[[bytes], T]) -> list[T]:
        """Oldest first. A malformed one counts as silence."""
        messages = []
        for data in self._readers[key].take():
            with suppress(struct.error):
                messages.append(decode(data))
        return messages

    def _setting(self, key: str, before: float) -> float:
        """A number that a control panel may change during the run."""
        given = [value for value in self._messages(key, decode_float64) if 0.0 <= value < math.inf]
        return given[-1] if given else before


class DelayedDevice(TopicDevice):
    """Holds input back by the seconds on `topics["latency_topic"]`, to rehearse a slow link.

    Silence is never held back.
    """

    def __init__(self, gains: Gains, timeout_s: float, period_s: float) -> None:
        super().__init__(gains, timeout_s, period_s)
        self._latency_s = self._asked_s = 0.0
        self._waiting: deque[tuple[float, Reading]] = deque()
        self._passed: Sequence[float] = AT_REST
        self._passed_at = -math.inf

    def read(self, now: float) -> Reading:
        reading, waiting = super().read(now), self._waiting
        self._follow_latency()
        if reading.motion is not None or reading.toggles:
            waiting.append((now, reading))
        toggles = 0
        while waiting and waiting[0][0] + self._latency_s <= now:
            due = waiting.popleft()[1]
            self._passed, self._passed_at, toggles = due.motion or AT_REST, now, toggles + due.toggles
        # A raised latency opens a gap, which the last motion must not fill.
        gap = waiting and waiting[0][0] + self._latency_s > self._passed_at + self._life_s
        silent = reading.motion is None or (gap and any(self._passed))
        return Reading(None if silent else self._passed, toggles)

    def _follow_latency(self) -> None:
        before, self._asked_s = self._asked_s, self._setting("latency_topic", self._asked_s)
        if self._asked_s == before:
            return
        if self._asked_s > MOST_LATENCY_S:
            log.warning(
                "Warning: a latency of %g s on %s is ignored. Give seconds, up to %g.",
                self._asked_s,
                self.topics["latency_topic"].name,
                MOST_LATENCY_S,
            )
        else:
            self._latency_s = self._asked_s
            log.info("The %s device's input is now delayed by %g s.", self.NAME, self._latency_s)

    def _drop_motion(self) -> None:
        self._passed = AT_REST
        for _, reading in self._waiting:
            reading.motion = AT_REST

    def _forget(self) -> None:
        self._waiting.clear()
        self._passed_at = -math.inf  # A zero in the gap would end a takeover.
