"""The checks of `doctor`, which also come before every arming. They create no publisher."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

from srb.hardware.adapter import Finding
from srb.hardware.freshness import Freshness
from srb.hardware.profile import SafetySettings
from srb.hardware.rig import Rig
from srb.hardware.simulated_time import CLOCK_TOPIC, SimulatedTime
from srb.safety.gate import Gate
from srb.safety.graph_checks import (
    check_command_topic,
    check_input_topic,
    empty_domain,
    offers,
    with_near_misses,
)
from srb.settings.errors import Fault
from srb.transport.bus import Bus
from srb.transport.messages import BOOL
from srb.transport.seam import Reader, Topic, Transport

TWIN_TOPIC = Topic("/srb/twin", BOOL, latched=True)
"""A twin has a publisher here. It is the only way in which the bridge can tell it from a robot."""

MIN_HOLD_AGE_S = 0.1
HOLD_PERIODS = 5
SAMPLES = 4
SETTLING_S = 0.3
"""How long discovery gets, once it has found the robot, to find other writers too."""
LISTEN_S = 1.1
"""Long enough to hear a second writer that sends once a second."""
CLOCK_OFFSET_S = 0.1
SAME_CLOCK_S = 2.0
"""A robot with no stamp as near as this to /clock does not run on it."""
_POLL_S = 0.002


@dataclass(frozen=True)
class Preflight:
    findings: list[Finding]
    input_rates_hz: dict[str, float]

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "error"]

    def for_listening(self) -> "Preflight":
        """A legged robot under another controller may be moving, and is not held to our limits."""
        findings = [
            replace(one, level="warning")
            if one.check in ("latched", "gravity") and one.topic != "gate"
            else one
            for one in self.findings
        ]
        return replace(self, findings=findings)


def has_publisher(bus: Bus, topic: Topic) -> bool:
    return any(endpoint.publishes for endpoint in bus.endpoints(topic))


def _latched(gate: Gate) -> list[Finding]:
    """An emergency stop that is already pressed, or a measurement that is already out of bounds."""
    with suppress(Fault):
        gate.check_bounds()
    if not gate.fault:
        return []
    return [
        Finding("latched", "error", "gate", str(gate.fault).rstrip("."), "Put that right, then start again")
    ]


class Examination:
    def __init__(
        self,
        rig: Rig,
        bus: Bus,
        safety: SafetySettings,
        period_s: float,
        others: Sequence[Topic],
        commands: bool,
        simulated: SimulatedTime,
    ) -> None:
        """`others` are subscriptions outside the adapters. Without `commands`, only inputs are checked."""
        self._rig, self._bus, self._safety, self._period_s = rig, bus, safety, period_s
        self._input_topics = [*(topic for adapter in rig.adapters for topic in adapter.topics), *others]
        self._command_topics = [stop.topic for stop in rig.stops] if commands else []
        self._arrivals: dict[Freshness, list[float]] = defaultdict(list)
        self._simulated = simulated
        self._speed = 1.0
        """Of the robot's time, against ours."""

    def examine(self, gate: Gate) -> Preflight:
        """Also sets each input's first age, from the rate that it measures, and which clock to follow."""
        self._simulated.follow(False)
        if self._input_topics or self._command_topics:
            deadline = time.monotonic() + self._safety.connect_timeout_s
            self._observe_until(self._commands_heard, deadline)
            settled = time.monotonic() + SETTLING_S
            self._observe_until(self._all_found, deadline)
            self._observe(settled - time.monotonic())
        follows, clock_findings = self._choose_clock()
        for adapter in self._rig.adapters:
            adapter.settle()
        self._rig.poll(time.monotonic())  # An adapter may have waited for an answer.
        findings = [*self._needs(), *self._other_writers(), *clock_findings]
        findings += () if follows else self._clock_offsets()
        periods = {freshness: self._period(freshness) for freshness in self._rig.inputs}
        for freshness, period_s in periods.items():
            findings += self._rate(freshness, period_s)
            given_s = self._safety.hold_age_s
            first_age_s = (
                max(given_s, 2 * period_s) if given_s else max(HOLD_PERIODS * period_s, MIN_HOLD_AGE_S)
            )
            freshness.hold_age_s = min(first_age_s if freshness.may_hold else math.inf, freshness.fault_age_s)
        if self._safety.robot_timeout_s is None:
            problem = "the robot has no known command timeout, so a pulled cable could leave it moving"
            remedy = "Turn on the robot's own timeout, and state it as safety.robot_timeout_s"
            if self._rig.relay:
                remedy = "Its maker states none, so secure the cable and be ready to cut the power"
            findings += [
                Finding("no_robot_timeout", "warning", topic.name, problem, remedy)
                for topic in self._command_topics
            ]
        if not any(map(self._is_error, findings)):
            findings += _latched(gate)
        self._simulated.follow(follows)
        rates = {freshness.name: 1.0 / period_s for freshness, period_s in periods.items()}
        return Preflight(self._with_hints([self._waive(finding) for finding in findings]), rates)

    def _with_hints(self, findings: list[Finding]) -> list[Finding]:
        """If the robot is not on our topics, the others tell a wrong domain from a wrong name."""
        topics = {topic.name: topic for topic in (*self._input_topics, *self._command_topics)}
        lonely = [
            one
            for one in findings
            if one.level == "error"
            and one.check in ("no_subscriber", "missing_input")
            and one.topic in topics
        ]
        if not lonely:
            return findings
        bus, commands = self._bus, {topic.name for topic in self._command_topics}
        found = offers(bus.transport(topics[lonely[0].topic]), bus.carriers.keys() - commands)
        if not found:
            return [empty_domain(bus.network), *findings]
        others = [offer for offer in found if offer.topic not in bus.carriers and not offer.is_static]
        published = {offer.topic for offer in found if offer.publishes} - commands
        return [
            with_near_misses(one, topics[one.topic], others, bus.network)
            if one in lonely and one.topic not in published
            else one
            for one in findings
        ]

    def _observe(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (now := time.monotonic()) < until:
            self._rig.poll(now)
            for freshness in self._rig.inputs:
                arrivals = self._arrivals[freshness]
                if freshness.sampled_at > (arrivals[-1] if arrivals else -math.inf):
                    arrivals.append(freshness.sampled_at)
            time.sleep(_POLL_S)

    def _observe_until(self, done: Callable[[], bool], deadline: float) -> None:
        self._observe(0.01)
        while not done() and time.monotonic() < deadline:
            self._observe(0.01)

    def _commands_heard(self) -> bool:
        return not any(map(self._is_error, self._command_needs()))

    def _is_error(self, finding: Finding) -> bool:
        return self._waive(finding).level == "error"

    def _all_sampled(self) -> bool:
        return all(len(self._arrivals[freshness]) >= SAMPLES for freshness in self._rig.inputs)

    def _all_found(self) -> bool:
        return self._all_sampled() and not any(map(self._is_error, self._needs()))

    def _command_needs(self) -> Iterator[Finding]:
        for topic in self._command_topics:
            yield from check_command_topic(topic, self._bus.endpoints(topic))

    def _needs(self) -> Iterator[Finding]:
        yield from self._command_needs()
        for topic in self._input_topics:
            yield from check_input_topic(topic, self._bus.endpoints(topic))
        for adapter in self._rig.adapters:
            yield from adapter.findings()

    def _other_writers(self) -> Iterator[Finding]:
        readers: dict[str, Reader] = {
            topic.name: self._bus.reader(replace(topic, reliable=False))
            for topic in self._command_topics
            if has_publisher(self._bus, topic)
        }
        if readers:
            self._observe(LISTEN_S)
        excused = {name for adapter in self._rig.adapters for name in adapter.will_release()}
        if sum(len(reader.take()) for name, reader in readers.items() if name not in excused):
            self._observe(LISTEN_S)  # It may have been the guard of a run that was just killed.
        nodes = {topic.name: self._publishing_nodes(topic) for topic in self._command_topics}
        for name, reader in readers.items():
            if (sends := reader.take()) and name in excused:
                problem = "another node, most likely the factory controller, is sending commands on it"
                remedy = "Arming releases that controller, and is refused if the commands go on"
                yield Finding("factory_controller", "warning", name, problem, remedy)
            elif sends:
                problem = f"another node is sending commands on it{nodes[name]}"
                remedy = "Stop that node first, or send to another input of the robot's multiplexer"
                yield Finding("other_writer", "error", name, problem, remedy)
            else:
                problem = f"another node has a publisher on it, which is idle now{nodes[name]}"
                yield Finding("idle_publisher", "warning", name, problem, "Make sure that it stays idle")
            reader.close()

    def _publishing_nodes(self, topic: Topic) -> str:
        names = sorted({one.node for one in self._bus.endpoints(topic) if one.publishes and one.node})
        return f" ({' or '.join(names)})" if names else ""

    def _choose_clock(self) -> tuple[bool, list[Finding]]:
        """Whether to follow /clock. Beside a real robot, that would only loosen the watchdogs."""
        transport = self._clock_carrier()
        if not (transport and any(endpoint.publishes for endpoint in transport.endpoints(CLOCK_TOPIC.name))):
            return False, []
        if not self._simulated.reader:
            self._simulated.listen(transport.reader(CLOCK_TOPIC))
        if doubt := self._doubt_about_clock():
            problem = f"it has a publisher, but {doubt}; the loop keeps to the wall clock"
            remedy = "Stop that publisher, or start the simulator and set use_sim_time on its nodes"
        else:
            self._measure_in_simulated_time()
            problem = "time is simulated, and the loop follows it"
            remedy = "Take this run for evidence neither of hardware nor of timing"
            if (step_s := self._simulated.step_s) > 1.5 * self._period_s:
                problem += f", but it moves in steps of {step_s:.3g} s, so periods will be missed"
                remedy = f"Publish it every {self._period_s:.3g} s or more often"
        return not doubt, [Finding("sim_time", "warning", CLOCK_TOPIC.name, problem, remedy)]

    def _clock_carrier(self) -> Transport | None:
        """Cyclone DDS if it carries the robot: it has found the simulator, and hears it in order."""
        transports = list(map(self._bus.transport, (*self._command_topics, *self._input_topics)))
        if not (transports and (self._rig.stops or self._rig.inputs)):
            return None
        return next((one for one in transports if one.name == "cyclone"), self._bus.transport(CLOCK_TOPIC))

    def _doubt_about_clock(self) -> str | None:
        if self._rig.relay and not has_publisher(self._bus, TWIN_TOPIC):
            return "a legged robot keeps to simulated time only as a twin"
        read, deadline = self._simulated.read, time.monotonic() + self._safety.connect_timeout_s
        self._observe_until(lambda: math.isfinite(read()), deadline)
        first_s = read()
        self._observe_until(lambda: read() > first_s, deadline)
        if read() <= first_s:
            return "its time does not advance"
        apart_s = [abs(freshness.stamp - read()) for freshness in self._rig.inputs if freshness.stamp]
        if min(apart_s, default=0.0) > SAME_CLOCK_S:
            return f"the robot's stamps are {min(apart_s):.3g} s from its time"
        return None

    def _measure_in_simulated_time(self) -> None:
        for freshness in self._rig.inputs:
            freshness.drift = math.inf  # Simulated time runs at any speed, so only arrivals count.
        self._arrivals.clear()
        began_s, began_at = self._simulated.read(), time.monotonic()
        self._observe(SETTLING_S)
        self._observe_until(self._all_sampled, began_at + self._safety.connect_timeout_s)
        if (passed_s := self._simulated.read() - began_s) > 0.0:
            self._speed = passed_s / (time.monotonic() - began_at)

    def _clock_offsets(self) -> Iterator[Finding]:
        stamped = [freshness for freshness in self._rig.inputs if freshness.stamp]
        for topic, freshness in {freshness.topic: freshness for freshness in stamped}.items():
            lead_s = time.monotonic() - freshness.lag - time.time()
            if abs(lead_s) > CLOCK_OFFSET_S:
                problem = (
                    f"its stamps are {abs(lead_s):.2f} s {'ahead of' if lead_s > 0 else 'behind'} our clock"
                )
                remedy = "The offset is allowed for; to remove it, synchronise the clocks with chrony"
                yield Finding("clock_offset", "warning", topic, problem, remedy)

    def _period(self, freshness: Freshness) -> float:
        gaps = sorted(later - earlier for earlier, later in pairwise(self._arrivals[freshness]))
        return gaps[len(gaps) // 2] * self._speed if gaps else math.inf

    def _rate(self, freshness: Freshness, period_s: float) -> Iterator[Finding]:
        now, topic = time.monotonic(), freshness.topic
        problem = f"{freshness.name} comes at only {1 / period_s:.3g} Hz"
        if math.isfinite(period_s) and period_s >= freshness.fault_age_s:
            remedy = f"Publish it faster, or raise the adapter's maximum age of {freshness.fault_age_s:g} s"
            yield Finding("slow_input", "error", topic, problem, remedy)
        elif math.isinf(period_s) or (now - freshness.sampled_at) * self._speed > freshness.fault_age_s:
            remedy = "Start or repair its publisher, or name the right topic with --profile or an override"
            yield Finding("missing_input", "error", topic, freshness.explain(now), remedy)
        elif period_s > 2 * self._period_s and all(watch.topic != topic for watch in self._safety.watch):
            remedy = f"Publish it at the policy's {1 / self._period_s:.3g} Hz or more"
            yield Finding("slow_input", "warning", topic, problem, remedy)

    def _waive(self, finding: Finding) -> Finding:
        waived = finding.topic in self._safety.waived(finding.check)
        return replace(finding, level="waived") if waived and finding.level == "error" else finding
