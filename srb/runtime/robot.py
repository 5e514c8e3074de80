"""A robot behind its gate and its guard: built, connected, armed, closed, in that order and once."""

import gc
import logging
import math
import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from srb.hardware.registry import make_adapters
from srb.hardware.rig import Rig
from srb.hardware.simulated_time import CLOCK_TOPIC, PATIENCE_S, SimulatedTime
from srb.hardware.watch import Watch
from srb.runtime.setup import Setup
from srb.safety.command_topics import CommandTopics
from srb.safety.estop import listen_for_estop
from srb.safety.guard import Guard, default_silence_s
from srb.safety.guard_process import Orders
from srb.safety.lifeline import Lifeline
from srb.safety.limits import make_gate
from srb.safety.preflight import TWIN_TOPIC, Examination, Preflight, has_publisher
from srb.settings.errors import Fault, UserError
from srb.transport.bus import Bus
from srb.transport.seam import Topic

log = logging.getLogger(__name__)

HEALTH_PERIOD_S = 0.2
GUARD_FROZEN_S = 1.0
ACKNOWLEDGE_S = 0.3


class Robot:
    """A fault in any state latches until `close`. Only `trip` may be called from other threads."""

    def __init__(self, setup: Setup) -> None:
        self.setup, safety = setup, setup.profile.safety
        adapters = make_adapters(setup.hardware, setup.profile.hardware, setup.profile.adapters)
        self.rig = Rig(setup.contract, [*adapters, *map(Watch, safety.watch)])
        self.rig.signals.speed_scale = setup.speed_scale
        self.time = SimulatedTime(self.rig)
        self.gate = make_gate(setup.contract, self.rig, safety, setup.speed_scale)
        self.bus = Bus("real", setup.transport, setup.profile.network_interface)
        self._silence_s = safety.guard_silence_s or default_silence_s(setup.contract.period_s)
        if self._silence_s < 1.5 * setup.contract.period_s:
            raise UserError("safety.guard_silence_s would trip between steps. Give at least 1.5 periods.")
        unheard = safety.waived("no_subscriber", "wrong_type", "qos")
        self._must_be_heard = frozenset(stop.topic.name for stop in self.rig.stops) - unheard
        self._topics = CommandTopics(self.rig, self.bus, self._must_be_heard, safety.waived("other_writer"))
        self._lifeline = Lifeline.create()
        self._shared = self._lifeline.shared
        self._guard: Guard | None = None
        self._estop_topics: list[Topic] = []
        self.health_checks: list[Callable[[float], None]] = []
        """Called with the time, five times a second while armed. Each raises a `Fault` if all is not well."""
        self._health_due = 0.0
        self._cleanup = ExitStack()
        self._cleanup.callback(os.close, self._lifeline.descriptor)
        self._cleanup.callback(self.bus.close)
        for adapter in adapters:
            self._cleanup.callback(adapter.close)
        self._owner = os.getpid()

    def connect(self, *, guarded: bool) -> None:
        """Start reading. With `guarded`, start the guard too, so that it is ready by the time to arm."""
        safety = self.setup.profile.safety
        if guarded and self.rig.stops:
            orders = Orders(
                lifeline_descriptor=self._lifeline.descriptor,
                stops=tuple(self.rig.stops),
                silence_s=self._silence_s,
                transport=self.bus.choice,
                interface=self.bus.interface,
                heartbeat_topic=safety.heartbeat_topic,
                must_be_heard=self._must_be_heard,
            )
            self._guard = Guard(orders, self._lifeline, self.trip)
        self.rig.connect(self.bus)
        if self.rig.stops:
            self._estop_topics = [listen_for_estop(self.bus, safety.estop_topic, self.trip)]

    def examine(self, *, commands: bool = True) -> Preflight:
        safety, period_s = self.setup.profile.safety, self.setup.contract.period_s
        topics = self._estop_topics
        return Examination(self.rig, self.bus, safety, period_s, topics, commands, self.time).examine(
            self.gate
        )

    def refuse_unless_fit(self, preflight: Preflight) -> None:
        if not preflight.errors:
            return
        lines = "".join(f"\n  {finding}" for finding in preflight.errors)
        if any(finding.check in ("no_subscriber", "missing_input") for finding in preflight.errors):
            lines += (
                f"\nWe are on ROS_DOMAIN_ID={self.bus.network.domain}, which must be the robot's. "
                "With no robot at hand, try `srb real_agent twin` or `srb real_agent rehearse`."
            )
        raise UserError(f"The robot is not ready, and nothing was sent to it.{lines}")

    def arm(self) -> None:
        """Call straight after an `examine` that found no error."""
        if self.time.is_followed and not self.setup.profile.safety.guard_silence_s:
            self._silence_s = max(self._silence_s, PATIENCE_S)
        self.rig.rest_where_it_is()
        if self.rig.stops:
            assert self._guard, "connect(guarded=True) comes first"
            self.rig.open_outputs(self.bus)
            self._shared.clock_lag = self.rig.clock_lag()
            self._guard.arm()
            deadline = time.monotonic() + self.setup.profile.safety.connect_timeout_s
            while unheard := self.rig.unreached(self._must_be_heard, self._shared.robot_time()):
                if time.monotonic() > deadline:
                    raise UserError(f"No subscriber on {unheard[0]} acknowledges our stop. Check its QoS.")
                time.sleep(0.002)
            self.health_checks += [self._topics.check, self._check_guard]
            self._health_due = time.monotonic() + HEALTH_PERIOD_S
        for adapter in self.rig.adapters:
            adapter.activate(self.bus)
        # A full collection over all that is loaded by now could outlast the guard's patience.
        gc.freeze()
        self._cleanup.callback(gc.unfreeze)
        self.gate.arm(self.rig.rest())

    def send(self, wanted: Sequence[float], now: float) -> Sequence[float] | None:
        """Pass the gate and write. Returns what was sent: None while disarmed."""
        shared = self._shared
        if shared.tripped:
            self.check()
        sent = self.gate.admit(wanted)
        if sent is not None:
            # Before the write, so that the guard also covers a freeze straight after it.
            shared.loop_due = now + self._silence_s
            shared.clock_lag = lag = self.rig.clock_lag()
            self.rig.write(sent, now - lag)
        return sent

    @property
    def fault(self) -> Fault | None:
        if self._shared.tripped:
            silence = f"The loop was silent for over {self._silence_s * 1e3:.0f} ms"
            self.gate.latch(Fault("hardware_event", f"{silence}, so the guard stopped the robot."))
        return self.gate.fault

    def check(self) -> None:
        """Raise the latched fault. After `send`, this is what has a stop follow a command that raced one."""
        if fault := self.fault:
            raise fault

    def show_life(self, now: float) -> None:
        if self._shared.loop_due != math.inf:
            self._shared.loop_due = now + self._silence_s

    def attend(self, now: float) -> None:
        """During a long wait in motion."""
        self.show_life(now)
        self.check()
        self.check_health(now)

    def check_health(self, now: float) -> None:
        if now < self._health_due:
            return
        self._health_due = now + HEALTH_PERIOD_S
        for check in self.health_checks:
            check(now)

    def _check_guard(self, now: float) -> None:
        if now - self._shared.guard_seen > GUARD_FROZEN_S + self._silence_s:
            time.sleep(0.005)  # After the whole computer stood still, the guard may just be next in line.
            if self._shared.guard_seen < now:
                raise Fault("hardware_event", "The guard process has frozen.")

    def hold(self) -> None:
        """Stop, with no smoothing. A resting robot needs no signs of life."""
        if self.gate.armed:
            self.rig.stop(self._shared.robot_time())
            self._shared.loop_due = math.inf
            self.gate.stopped_at(self.rig.rest())

    def trip(self, fault: Fault) -> None:
        self.gate.latch(fault)
        if self.gate.armed:
            try:
                self.rig.stop(self._shared.robot_time())
            finally:
                if guard := self._guard:
                    guard.stop_robot()

    def not_hardware(self) -> list[str]:
        """Each reason why what this robot does is no evidence about hardware."""
        reasons = [f"the {adapter.NAME} adapter" for adapter in self.rig.adapters if not adapter.IS_HARDWARE]
        if self.rig.stops and has_publisher(self.bus, TWIN_TOPIC):
            reasons.append("the twin")
        if self.time.is_followed or (self.rig.stops and has_publisher(self.bus, CLOCK_TOPIC)):
            reasons.append("a simulated clock")
        return reasons

    def close(self) -> None:
        """The stop goes out, and is acknowledged, before ROS closes."""
        if os.getpid() != self._owner:
            return  # A forked child's exit must not end its parent's run.
        with self._cleanup:
            guard = self._guard
            if guard:
                self._cleanup.callback(guard.close)
            try:
                self.hold()
            finally:
                self._guard = None
                self.rig.close_outputs(ACKNOWLEDGE_S)
