"""A robot behind its gate and its guard: built, connected, armed, closed, in that order and once."""

import gc
import logging
import math
import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from srb.hardware.adapter import Question
from srb.hardware.registry import make_adapters
from srb.hardware.relay import Relay
from srb.hardware.rig import Rig
from srb.hardware.simulated_time import CLOCK_TOPIC, PATIENCE_S, SimulatedTime
from srb.hardware.watch import Watch
from srb.runtime.setup import RecoveryPolicy, Setup
from srb.safety.command_topics import CommandTopics
from srb.safety.estop import listen_for_estop
from srb.safety.guard import Guard, default_silence_s
from srb.safety.guard_process import Orders
from srb.safety.lifeline import Lifeline
from srb.safety.limits import make_gate
from srb.safety.preflight import TWIN_TOPIC, Examination, Preflight, has_publisher
from srb.settings.errors import Fault, UserError
from srb.tasks import scorer_of
from srb.transport.bus import Bus
from srb.transport.seam import Topic

if TYPE_CHECKING:
    from srb.runtime.supervisor import Supervisor

log = logging.getLogger(__name__)

HEALTH_PERIOD_S = 0.2
GUARD_FROZEN_S = 1.0
ACKNOWLEDGE_S = 0.3
FINISH_SLACK_S = 1.0
# A write waits for a full socket, and from here that looks like any other stall.
GUARD_STUCK = (
    "No command gets out: the network takes no more, or the guard process has frozen. "
    "Check the link to the robot, and this computer's load."
)


class Robot:
    """A fault in any state latches until `close`. Only `trip` may be called from other threads."""

    def __init__(self, setup: Setup) -> None:
        self.setup, safety = setup, setup.profile.safety
        self.scorer_class = scorer_of(setup.task, setup.contract)
        adapters = make_adapters(setup.hardware, setup.profile.hardware, setup.profile.adapters)
        self.rig = Rig(setup.contract, [*adapters, *map(Watch, safety.watch)])
        self.rig.signals.speed_scale = setup.speed_scale
        self.time = SimulatedTime(self.rig)
        self.gate = make_gate(setup.contract, self.rig, safety, setup.speed_scale)
        self.bus = Bus("real", setup.transport, setup.profile.network_interface, short_lease=True)
        period_s = max(setup.contract.period_s, setup.recovery.contract.period_s if setup.recovery else 0.0)
        self._silence_s = safety.guard_silence_s or default_silence_s(period_s)
        if self._silence_s < 1.5 * period_s:
            raise UserError("safety.guard_silence_s would trip between steps. Give at least 1.5 periods.")
        unheard = safety.waived("no_subscriber", "wrong_type", "qos")
        self._must_be_heard = frozenset(stop.topic.name for stop in self.rig.stops) - unheard
        self._topics = CommandTopics(self.rig, self.bus, self._must_be_heard, safety.waived("other_writer"))
        self.supervisor = self._supervisor(setup.recovery) if setup.recovery else None
        self._lifeline = Lifeline.create()
        self._shared = self._lifeline.shared
        for relay in filter(None, (self.rig.relay, self.supervisor.relay if self.supervisor else None)):
            relay.attach(self._shared.relay_memory())
        self._took_over, self._finish_by = False, math.inf
        self._latest_trip: Fault | None = None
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

    def _supervisor(self, policy: RecoveryPolicy) -> "Supervisor":
        from srb.runtime.supervisor import Supervisor

        outputs = (adapter.drive_recovery(policy.contract) for adapter in self.rig.adapters)
        if not (output := next(filter(None, outputs), None)):
            raise UserError(
                "None of the adapters can get a fallen robot up. Use unitree, or leave out recovery."
            )
        return Supervisor(self, policy, output)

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
                repeater=self.rig.relay.repeater if self.rig.relay else None,
                estop_topic=safety.estop_topic,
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
        sent = "its factory controller is off" if self._took_over else "nothing was sent to it"
        raise UserError(f"The robot is not ready, and {sent}.{lines}")

    def questions(self) -> list[Question]:
        return [question for adapter in self.rig.adapters for question in adapter.questions()]

    def refuse_unanswered(self) -> None:
        for question in self.questions():
            raise UserError(
                f"{question.text} Only an operator can tell: answer in a terminal, or set {question.setting}."
            )

    def take_over(self) -> bool:
        """After the confirmation, and before `arm`. True if the checks must be made again."""
        answers = [adapter.take_over(self.bus) for adapter in self.rig.adapters]
        self._took_over = any(answers)
        return self._took_over

    def arm(self) -> None:
        """Call straight after an `examine` that found no error."""
        if self.time.is_followed and not self.setup.profile.safety.guard_silence_s:
            self._silence_s = max(self._silence_s, PATIENCE_S)
        self.rig.rest_where_it_is()
        if self.rig.stops:
            assert self._guard, "connect(guarded=True) comes first"
            self.rig.open_outputs(self.bus)
            self._shared.clock_lag = self.rig.clock_lag()
            if (relay := self.rig.relay) and self.time.is_followed:
                relay.keep_lockstep(PATIENCE_S)
                self.time.on_due = relay.next_command_due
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

    def send_recovery(self, relay: Relay, admitted: Sequence[float]) -> None:
        """As `send`, for a command that has passed the supervisor's own gate."""
        self.check()
        self._shared.loop_due = time.monotonic() + self._silence_s
        relay.send(admitted)

    @property
    def fault(self) -> Fault | None:
        if self._shared.tripped:
            self.gate.latch(self._guards_fault())
        return self.gate.fault

    def _guards_fault(self) -> Fault:
        silence = f"The loop was silent for over {self._silence_s * 1e3:.0f} ms"
        return self._shared.guards_fault() or Fault(
            "hardware_event", f"{silence}, so the guard stopped the robot."
        )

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
        if self.rig.relay:
            self._check_repeater(now)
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

    def _check_repeater(self, now: float) -> None:
        """At every step, since a frozen repeater leaves the robot stiff."""
        relay = self.rig.relay
        if relay and self.gate.armed and 0.0 < relay.repeated_at < now - self._silence_s:
            time.sleep(0.005)
            if relay.repeated_at < now:
                raise Fault("hardware_event", GUARD_STUCK)

    def hold(self) -> None:
        """Stop, with no smoothing. A resting robot needs no signs of life."""
        if self.gate.armed:
            self.rig.hold(self._shared.robot_time())
            self._shared.loop_due = math.inf
            self.gate.stopped_at(self.rig.rest())

    @property
    def can_finish(self) -> bool:
        """Whether a relay could still bring the robot to rest in good order."""
        relay = self.rig.relay
        return bool(relay and self.gate.armed and not (self.fault or relay.has_stopped))

    def begin_to_finish(self) -> None:
        assert self.rig.relay
        most_s = self.rig.relay.finish() + FINISH_SLACK_S
        self.hold()
        self._finish_by = min(self._finish_by, self.time.at(time.monotonic()) + most_s)

    def finish(self) -> Fault | None:
        """Wait until the relay has brought the robot to rest. Returns whatever cut that short."""
        relay = self.rig.relay
        assert relay
        self.begin_to_finish()
        try:
            while not (relay.has_stopped or self._shared.tripped):
                time.sleep(0.01)
                now = time.monotonic()
                self._check_repeater(now)
                self._topics.check(now)
                if self.time.at(now) > self._finish_by:
                    raise Fault("hardware_event", "The robot did not come to rest in time.")
        except Fault as fault:
            self.trip(fault)
        return self._guards_fault() if self._shared.tripped else self._latest_trip

    def hurry(self) -> None:
        """For a second Ctrl-C. Safe in a signal handler."""
        if relay := self.rig.relay:
            self._latest_trip = self._latest_trip or Fault("operator_abort", "Interrupted again.")
            relay.stop()

    def trip(self, fault: Fault | None) -> None:
        """With None, for the guard's reason."""
        fault = fault or self._guards_fault()
        if earlier := self._shared.tripped and self._shared.guards_fault():
            self.gate.latch(earlier)
        self._latest_trip = fault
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

    @property
    def is_inherited(self) -> bool:
        """By a forked child, whose exit must not end its parent's run."""
        return os.getpid() != self._owner

    def close(self) -> None:
        """The stop goes out, and is acknowledged, before ROS closes."""
        if self.is_inherited:
            return
        with self._cleanup:
            guard = self._guard
            if guard:
                self._cleanup.callback(guard.close)
            try:
                if self.gate.armed:
                    self.rig.stop(self._shared.robot_time())
                    self._shared.loop_due = math.inf
            finally:
                self._guard = None
                self.rig.close_outputs(ACKNOWLEDGE_S)
