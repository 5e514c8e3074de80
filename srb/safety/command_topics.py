"""Keeps an eye on the command topics while the robot is armed."""

from collections.abc import Collection
from dataclasses import replace

from srb.hardware.rig import SENT_KEPT, Rig
from srb.settings.errors import Fault
from srb.transport.bus import Bus
from srb.transport.seam import Reader

OUR_PUBLISHERS = 2  # The loop's and the guard's.
LOOK_EVERY_S = 1.0


class CommandTopics:
    """The checks before arming are not enough: a driver can die, and a second controller can start, later."""

    def __init__(
        self, rig: Rig, bus: Bus, must_be_heard: Collection[str], may_be_shared: Collection[str]
    ) -> None:
        self._rig, self._bus, self._must_be_heard = rig, bus, must_be_heard
        self._unwatched = [stop.topic for stop in rig.stops if stop.topic.name not in may_be_shared]
        self._readers: dict[str, Reader] = {}
        self._look_at = 0.0

    def check(self, now: float) -> None:
        counts = self._rig.subscriber_counts()
        for name in self._must_be_heard:
            if counts[name] <= (name in self._readers):  # Our own listener is no robot.
                raise Fault("hardware_event", f"Nothing subscribes to {name} any more.")
        for name, reader in self._readers.items():
            if not self._rig.sent_recently(reader.take()):
                raise Fault("hardware_event", f"Another node has started to send commands on {name}.")
        if now >= self._look_at:
            self._look_at = now + LOOK_EVERY_S
            # Listening costs every step, so it starts only once there is someone else to hear.
            for topic in list(self._unwatched):
                if sum(endpoint.publishes for endpoint in self._bus.endpoints(topic)) > OUR_PUBLISHERS:
                    self._unwatched.remove(topic)
                    self._readers[topic.name] = self._bus.reader(
                        replace(topic, reliable=False, depth=SENT_KEPT // 8)
                    )
