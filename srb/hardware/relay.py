"""For a robot that needs commands faster than the policy gives them: the guard repeats them for the loop.

Both ends get the same shared memory, which starts as zeros.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

from srb.settings.errors import Fault
from srb.transport.bus import Bus
from srb.transport.seam import Writer
from srb.transport.stop import StopMessage

MEMORY_BYTES = 4096


class Repeater(Protocol):
    """The guard's end. It is pickled, and its modules import neither NumPy nor pydantic."""

    def connect(self, bus: Bus, memory: memoryview) -> None:
        """Before arming, so it may only read."""

    def stop_message(self) -> StopMessage:
        """On arming. It replaces the one that the guard was started with."""

    def run(self, writer: Writer, trip: Callable[[Fault], None]) -> None:
        """On a thread of its own, until `close`."""

    def stop(self) -> None:
        """From any thread. Once it returns, nothing but stops is written."""

    def close(self) -> None: ...


class Relay(Protocol):
    """The loop's end."""

    @property
    def repeater(self) -> Repeater: ...

    @property
    def ranges(self) -> Sequence[tuple[float, float]]:
        """Of each channel's command. The repeater holds all other limits."""

    def attach(self, memory: memoryview) -> None:
        """Before the guard starts."""

    def send(self, command: Sequence[float]) -> None: ...

    def keep_lockstep(self, patience_s: float) -> None:
        """Before arming, for a twin that waits for each command. The wall clock then only tells of a hang."""

    def next_command_due(self, simulated_s: float) -> None:
        """In lockstep, the robot's time goes no further until the next `send` or `rest`."""

    def rest(self) -> None:
        """Hold still until the next `send`."""

    @property
    def may_be_handled(self) -> bool:
        """After `rest`, whether the scene may be set."""

    def await_ready(self, now_s: float) -> None:
        """Again and again while the loop waits to start, on the robot's clock. It may raise a `Fault`."""

    def finish(self) -> float:
        """Bring the robot to where a stop does it no harm, then stop. Returns the most seconds that takes."""

    def stop(self) -> None:
        """At once and for good. Safe from any thread, and in a signal handler."""

    @property
    def has_stopped(self) -> bool: ...

    @property
    def repeated_at(self) -> float:
        """The repeater's latest sign of life, on the monotonic clock."""

    def sent_recently(self, messages: Sequence[bytes]) -> bool:
        """Whether the repeater wrote all these."""

    def status(self) -> str:
        """For the operator."""
