"""A simulator's /clock, and the patience that its inputs need while it runs slowly."""

import math
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from srb.hardware.freshness import Freshness
from srb.hardware.rig import Rig
from srb.settings.errors import Fault
from srb.transport.messages import LITTLE_ENDIAN, decode_stamp, encode_stamp
from srb.transport.seam import Reader, Topic

CLOCK_TOPIC = Topic("/clock", "rosgraph_msgs/msg/Clock", reliable=False)
PATIENCE_S = 5.0
"""How long, on our own clock, a simulator may stand still."""

_SLICE_S = 0.02
_ROUNDING_S = 1e-6
# A robot that reports this often, a slice apart, while /clock stands still does not run on that clock.
_MOST_SAMPLES_IN_A_STALL = 12


def encode_clock(seconds: float) -> bytes:
    return LITTLE_ENDIAN + encode_stamp(seconds)


class _Sample(NamedTuple):
    sampled_at: float
    behind_s: float
    """Our clock minus the simulator's, when the sample came."""
    hold_age_s: float
    fault_age_s: float


class SimulatedTime:
    """Does nothing until the checks before arming have it `listen` and `follow`."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.reader: Reader | None = None
        self.is_followed = False
        self.on_due: Callable[[float], None] | None = None
        """Told, as each wait begins, when it ends: to the next millisecond, on the simulator's clock."""
        self.step_s = math.inf
        """The smallest step that the clock was seen to make."""
        self._now_s, self._advanced_at = -math.inf, 0.0
        self._jump: tuple[float, float] | None = None
        self._samples: dict[Freshness, _Sample] = {}

    @property
    def is_lockstep(self) -> bool:
        """Whether the simulator may be waiting for our next command."""
        return self.is_followed and self.on_due is not None

    def listen(self, reader: Reader) -> None:
        self.reader = reader
        self._rig.poll_also(self._excuse_inputs)

    def follow(self, wanted: bool) -> None:
        for freshness, sample in self._samples.items():
            freshness.hold_age_s, freshness.fault_age_s = sample.hold_age_s, sample.fault_age_s
        self._samples.clear()
        self.is_followed, self._jump = wanted, None
        self._excuse_inputs(time.monotonic())

    def read(self) -> float:
        """The simulator's time; minus infinity until it has told it."""
        assert self.reader
        for data in self.reader.take():
            with suppress(struct.error):
                now_s = decode_stamp(data)
                if now_s > self._now_s:
                    self._advanced_at, self.step_s = time.monotonic(), min(self.step_s, now_s - self._now_s)
                elif now_s < self._now_s:
                    self._jump = (self._now_s, now_s)
                self._now_s = now_s
        return self._now_s

    def at(self, now: float) -> float:
        """The present time on the clock that the run follows, given that on the monotonic one."""
        return self.read() if self.is_followed else now

    def restart(self) -> float:
        """The time. A stall counts from now: the simulator may have been paused while the robot rested."""
        self._advanced_at = time.monotonic()
        return self._read_forwards()

    def wait_until(self, due_s: float, attend: Callable[[float], None]) -> float:
        """Returns the simulator's time. Calls `attend` with ours at least once a slice."""
        assert self.reader
        due_s -= _ROUNDING_S
        if self.on_due:
            self.on_due(math.ceil(due_s * 1e3) / 1e3)
        attended_at, samples = time.monotonic(), 0
        while (now_s := self._read_forwards()) < due_s:
            now = time.monotonic()
            if now - attended_at >= _SLICE_S:
                attend(now)
                self._rig.poll(now)
                reported = any(freshness.sampled_at > attended_at for freshness in self._rig.inputs)
                samples = samples + reported if self._advanced_at < attended_at else 0
                attended_at = now
                self._check_stall(now, samples)
            else:
                self.reader.wait(attended_at + _SLICE_S - now)
        return now_s + _ROUNDING_S

    def _read_forwards(self) -> float:
        now_s = self.read()
        if self._jump:
            raise _fault(
                "jumped back from {:.3f} s to {:.3f} s".format(*self._jump),
                "Do not reset the simulator's time during a run, and let only one node publish it",
            )
        return now_s

    def _check_stall(self, now: float, samples: int) -> None:
        stalled = f"has stood still for {now - self._advanced_at:.1f} s"
        if samples >= _MOST_SAMPLES_IN_A_STALL:
            raise _fault(
                f"{stalled} while the robot went on reporting",
                "Stop whatever publishes it, unless that is this robot's simulator",
            )
        if now - self._advanced_at > PATIENCE_S:
            raise _fault(stalled, "Check that the simulator still runs, and is not paused")

    def _excuse_inputs(self, now: float) -> None:
        """The time that the simulator has lost since an input's last sample is added to its two ages."""
        if not self.is_followed:
            return
        behind_s = now - self._read_forwards()
        for freshness in self._rig.inputs:
            sample = self._samples.get(freshness)
            if not sample or sample.sampled_at != freshness.sampled_at:
                ages = sample or freshness
                sample = _Sample(freshness.sampled_at, behind_s, ages.hold_age_s, ages.fault_age_s)
                self._samples[freshness] = sample
            lost_s = min(max(behind_s - sample.behind_s, 0.0), PATIENCE_S)
            freshness.hold_age_s = sample.hold_age_s + lost_s
            freshness.fault_age_s = sample.fault_age_s + lost_s


def _fault(problem: str, remedy: str) -> Fault:
    return Fault("sensor_stale", f"The simulated time on {CLOCK_TOPIC.name} {problem}. {remedy}.")
