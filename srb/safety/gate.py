"""The one gate between every source of commands and every actuator. It needs no ROS and no clock."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isfinite

from srb.settings.errors import Fault


@dataclass(frozen=True)
class Channel:
    """What one value of the command may be. `max_step` is its largest change from one period to the next."""

    name: str
    low: float
    high: float
    max_step: float
    scale: float = 1.0


@dataclass(frozen=True)
class Bound:
    """A measurement that must stay inside its range, such as a current, a temperature or a position."""

    name: str
    read: Callable[[], Sequence[float]]
    low: float
    high: float


def not_finite(action: Sequence[float]) -> Fault:
    """For a policy's action as it comes: its clip would turn an infinite one into a full command."""
    return Fault("policy_nan", f"The action {action} is not finite.")


class Gate:
    """Starts disarmed. A fault latches for the gate's whole life; clearing one takes a new gate."""

    def __init__(self, channels: Sequence[Channel], bounds: Sequence[Bound] = ()) -> None:
        self.channels = channels
        self._bounds = bounds
        self._last: Sequence[float] | None = None
        self.fault: Fault | None = None
        self.biting: list[str] = []
        """The limits that changed the latest command."""

    @property
    def armed(self) -> bool:
        return self._last is not None

    def arm(self, rest: Sequence[float]) -> None:
        self._last = rest

    def stopped_at(self, rest: Sequence[float]) -> None:
        """A stop goes around the gate; motion then has to build up again from `rest`."""
        if self.armed:
            self._last = rest

    def latch(self, fault: Fault) -> Fault:
        """The first cause is the one that is kept, and returned."""
        self.fault = self.fault or fault
        return self.fault

    def check_bounds(self) -> None:
        for bound in self._bounds:
            for value in bound.read():
                if not bound.low <= value <= bound.high:  # NaN is outside too.
                    message = (
                        f"{bound.name} is {value:g}, outside its limits of {bound.low:g} to {bound.high:g}."
                    )
                    raise self.latch(Fault("hardware_event", message))

    def admit(self, wanted: Sequence[float]) -> Sequence[float] | None:
        """The command to send, or None while disarmed. Raises the fault once latched."""
        if self.fault:
            raise self.fault
        if not all(map(isfinite, wanted)):
            raise self.latch(Fault("policy_nan", f"The command {list(wanted)} is not finite."))
        if self._last is None:
            return None
        sent, biting = [], []
        for channel, value, last in zip(self.channels, wanted, self._last, strict=True):
            value *= channel.scale
            if not channel.low <= value <= channel.high:
                value = min(max(value, channel.low), channel.high)
                biting.append(f"{channel.name} range")
            # The rate goes last, so that a joint found outside its range comes back gently.
            if abs(value - last) > channel.max_step:
                value = min(max(value, last - channel.max_step), last + channel.max_step)
                biting.append(f"{channel.name} rate")
            sent.append(value)
        self._last, self.biting = sent, biting
        return sent
