"""A Unitree Go2 or G1 at the low level. The guard writes its commands; see `hardware.legged`."""

import logging
import time
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from srb.contract import ActionTerm, Contract, Leaf
from srb.hardware.adapter import Adapter, Finding, LeafReader, Output, Question, Signals
from srb.hardware.legged import factory
from srb.hardware.legged.checks import check_states
from srb.hardware.legged.leaves import reading_of
from srb.hardware.legged.modes import LIE, STAND, WALK
from srb.hardware.legged.relay import LeggedRelay, RecoveryRelay
from srb.hardware.legged.remote import sticks_of
from srb.hardware.legged.repeater import LeggedRepeater, damping_message
from srb.hardware.legged.settings import UnitreeSettings, make_plan, motors_of
from srb.hardware.legged.start import RECENT_STATES, UprightStart
from srb.hardware.legged.states import States
from srb.hardware.stream import Stream
from srb.settings.errors import UserError
from srb.tasks.legged import JOINT_TARGETS, legged_facts, starts_fallen
from srb.tasks.legged_robots import driven_robot
from srb.transport.bus import Bus
from srb.transport.unitree import LowState, decode_battery, wire
from srb.transport.unitree_remote import decode_remote

log = logging.getLogger(__name__)

STILL_RAD_S = 0.5
_REMOTE_ADVICE = {
    LIE: "The robot stays passive until L2+A or L2+up is pressed on the remote.",
    STAND: "The robot waits until start or R1+X is pressed on the remote.",
}


class Unitree(Adapter):
    """Reads a Unitree Go2's or G1's `/lowstate`, and drives `/lowcmd`."""

    NAME = "unitree"
    SETTINGS = UnitreeSettings
    settings: UnitreeSettings

    def __init__(self, settings: UnitreeSettings | None = None) -> None:
        super().__init__(settings)
        self.sticks: Sequence[float] = (0.0, 0.0, 0.0)
        """The remote's: forward, left and turning left, each from -1 to 1."""
        self._recent: deque[LowState] = deque(maxlen=RECENT_STATES)
        self._remote, self._remote_wish = b"", int(WALK)
        self._armed = self._took_over = self._waiting = False
        self._recovery: tuple[Output, Sequence[int]] | None = None
        """A recovery policy's output, with the motor of each channel."""

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        if not (facts := legged_facts(contract)):
            raise UserError(
                f"The unitree adapter needs a legged policy, whose action is {JOINT_TARGETS}. "
                "Make one with `srb real_agent import`."
            )
        settings = self.settings
        term = next(term for term in contract.actions if term.name == JOINT_TARGETS)
        self._robot, self._wire = driven_robot(facts.robot), wire(facts.robot)
        self._plan = plan = make_plan(self._robot, facts, term, settings)
        self._states = States(self._wire, settings.max_state_age_s)
        topic = self._wire.battery_topic
        self._battery = Stream(topic, lambda data: (0.0, decode_battery(data)), None) if topic else None
        repeater = LeggedRepeater(plan, settings.max_state_age_s, contract.period_s, settings.start_by_remote)
        self._relay: LeggedRelay
        if starts_fallen(contract):
            from srb.hardware.legged.recovery_leaves import FallenStart

            self._start: UprightStart = FallenStart(self._robot, contract.period_s, settings.recovery.sunk_m)
            self._output, self._relay = self._recovery_output(contract, repeater, is_the_task=True)
        else:
            self._start, motors = UprightStart(self._robot), motors_of(self._robot, term.channels)
            self._relay = LeggedRelay(repeater, motors, self._states, contract.period_s)
            rest = [facts.start_pose[name] for name in term.channels]
            stop = damping_message(self._wire, plan, 0)
            self._output = Output(term, stop, self._encode, rest=rest, relay=self._relay)

    def drive_recovery(self, contract: Contract) -> Output:
        return self._recovery_output(contract, self._relay.repeater, is_the_task=False)[0]

    def _recovery_output(
        self, contract: Contract, repeater: LeggedRepeater, *, is_the_task: bool
    ) -> tuple[Output, RecoveryRelay]:
        from srb.hardware.legged.recovery_plan import with_recovery

        plans = with_recovery(self._plan, contract, self.settings, is_the_task=is_the_task)
        self._plan, _ = repeater.plan, repeater.recovery = plans
        repeater.policy_period_s = max(repeater.policy_period_s, contract.period_s)
        (term,) = contract.actions
        motors = motors_of(self._robot, term.channels)
        relay = RecoveryRelay(repeater, motors, self._states, contract.period_s)
        output = Output(term, damping_message(self._wire, self._plan, 0), self._encode, relay=relay)
        self._recovery = output, motors
        return output, relay

    def supply(self, leaf: Leaf) -> LeafReader | None:
        if measure := self._start.measurement(leaf, self._recent):
            return measure
        states, read = self._states, reading_of(leaf, self._robot, self.settings.quaternion_order)
        return (lambda: read(states.latest)) if read else None

    def drive(self, term: ActionTerm) -> Output | None:
        return self._output if term.name == JOINT_TARGETS else None

    def connect(self, bus: Bus, signals: Signals) -> None:
        self._bus, self._signals = bus, signals
        states = self._states
        states.connect(bus, self._start.STATES_PER_STEP)
        self.topics, self.inputs, self.reader = [states.topic], [states.freshness], states.reader
        if self._battery:
            self._battery.connect(bus)
            self.topics.append(self._battery.topic)

    def poll(self, now: float) -> bool:
        states = self._states
        if self._battery and self._battery.poll(now):
            self._relay.board.battery = self._battery.latest
        if self._armed:
            self._follow_the_guard()
        if not (new := list(states.each(now))):
            return False
        state = states.latest
        if self._recovery:  # A limp robot's commands start from where its joints are.
            output, motors = self._recovery
            output.rest = [state.positions[motor] for motor in motors]
        w, x, y, z = state.quaternion
        self.joints, self.poses = state.positions, {"robot": (0.0, 0.0, 0.0, x, y, z, w)}
        self._recent.extend(new)
        if state.remote != self._remote:
            self._remote = state.remote
            self.sticks = sticks_of(decode_remote(state.remote), self.settings.stick_dead_zone)
        return True

    def raw(self) -> Mapping[str, Sequence[float]]:
        fields = ("quaternion", "gyroscope", "accelerometer", "positions", "velocities", "torques")
        return {name: getattr(self._states.latest, name) for name in fields}

    def findings(self) -> list[Finding]:
        if not self._states.has_sample:
            return []
        battery = self._states.latest.battery
        if self._battery and self._battery.has_sample:
            battery = self._battery.latest
        limits = [self._plan.limits[mode] for mode in self._start.MODES if mode in self._plan.limits]
        order = self.settings.quaternion_order
        found = list(check_states(self._states.topic.name, self._recent, battery, limits, order))
        if self._battery and battery is None:
            problem = "the battery's charge has not come, and is not watched until it does"
            found.append(
                Finding("absent_optional", "warning", self._battery.topic.name, problem, "Check it yourself")
            )
        return found

    def questions(self) -> list[Question]:
        if self.settings.feet_in_the_air is False:
            text = (
                "Nothing will balance the robot. Was it put in damping, then hung with its feet in the air?"
            )
            return [Question(text, "hardware.unitree.feet_in_the_air=true")]
        if self.settings.feet_in_the_air or self.settings.hung_from_gantry or not self._robot.needs_gantry:
            return []
        text = f"The {self._robot.name.upper()} falls whenever the policy stops. Is it hung from a gantry?"
        return [Question(text, "hardware.unitree.hung_from_gantry=true")]

    def will_release(self) -> list[str]:
        pending = not self._took_over and factory.has_switcher(self._bus)
        return [self._wire.command_topic.name] if pending else []

    def take_over(self, bus: Bus) -> bool:
        asks, self._took_over = bool(self.will_release()), True
        if asks:
            factory.release(bus, self._is_down if self._robot.lying_pose else None)
        # A G1 ignores a command that does not name its kind of machine.
        self._relay.board.mode_machine = machine = self._states.latest.mode_machine
        self._output.stop = damping_message(self._wire, self._plan, machine)
        return asks

    def activate(self, bus: Bus) -> None:
        self._armed = True

    def _encode(self, command: Sequence[float]) -> bytes:
        wanted = self._plan.walking._replace(positions=self._relay.targets(command))
        return self._wire.encode_command(*wanted, self._relay.board.mode_machine)

    def _follow_the_guard(self) -> None:
        waiting = not self._relay.is_ready
        if waiting or self._waiting:  # Otherwise the signal is left to other adapters.
            self._signals.waiting = self._waiting = waiting
            if (wish := self._relay.board.remote_wish) != self._remote_wish:
                self._remote_wish = wish
                if advice := _REMOTE_ADVICE.get(wish):
                    log.warning("%s", advice)

    def _is_down(self) -> bool:
        self.poll(now := time.monotonic())
        state, freshness = self._states.latest, self._states.freshness
        return (
            now - freshness.sampled_at < freshness.fault_age_s
            and self._start.is_down(state)
            and max(map(abs, state.velocities)) < STILL_RAD_S
        )
