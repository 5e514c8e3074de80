"""What an input device is. It reports a person's hand, and knows nothing of the robot."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from srb.transport.bus import Bus
from srb.transport.seam import Topic

AT_REST = (0.0,) * 6


@dataclass(frozen=True)
class Gains:
    position: float
    rotation: float


@dataclass
class Reading:
    motion: Sequence[float] | None = None
    """x, y, z, rx, ry and rz, after the gains. None where the device has said nothing."""
    toggles: int = 0
    reset: bool = False


class Device(ABC):
    """Built with no I/O. Nothing here blocks, except `check`."""

    NAME: ClassVar[str]

    def __init__(self, gains: Gains, timeout_s: float, period_s: float) -> None:
        self.gains = gains
        self.topics: dict[str, Topic] = {}
        """All that it subscribes to, by the setting that names each."""
        self.held = False
        """Whether its hold button was down when last heard of."""
        # The zero goes out on the step after this. However slow the loop, a sample serves for one step.
        self._life_s = max(timeout_s - period_s, 1.5 * period_s)
        self._motion: Sequence[float] | None = None
        self._read_at = self._heard_at = -math.inf

    @property
    @abstractmethod
    def controls(self) -> str:
        """How to move with it."""

    @property
    @abstractmethod
    def toggle(self) -> str:
        """What toggles a gripper, or whatever else the mapping's event changes."""

    @abstractmethod
    def open(self, bus: Bus) -> None: ...

    @abstractmethod
    def check(self, timeout_s: float) -> None:
        """Raise a `UserError` unless it is there and usable."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _take(self, now: float) -> Reading:
        """What has arrived since the last call."""

    @abstractmethod
    def _forget(self) -> None:
        """Drop whatever could move the robot later."""

    def read(self, now: float) -> Reading:
        # What we find may have waited since we last looked, so that is the time that it counts from.
        arrived_after, self._read_at = self._read_at, now
        reading = self._take(now)
        if now - arrived_after > self._life_s:
            self._forget()
            reading = Reading()
        if reading.motion is not None and math.isfinite(sum(reading.motion)):
            self._motion, self._heard_at = reading.motion, arrived_after
        elif self._motion is not None and now - self._heard_at > self._life_s:
            self._forget()
            self._motion = None
        reading.motion = self._motion
        return reading

    def reset(self, now: float) -> None:
        """Only what arrives from here on counts."""
        self._take(now)
        self._forget()
        self._motion, self._read_at = None, now
