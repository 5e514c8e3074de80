"""A set of adapters, wired to a contract."""

import math
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from operator import attrgetter, methodcaller
from typing import Any

from srb.contract import Contract, Leaf
from srb.contract.geometry import Pose
from srb.contract.inputs import NO_ARRAYS, Arrays
from srb.contract.pipeline import Pipeline
from srb.hardware.adapter import Adapter, LeafReader, Output, Signals
from srb.hardware.freshness import Freshness
from srb.hardware.wiring import LAST_RAW_ACTION, introduce, is_last_action, missing_capabilities, sole
from srb.settings.errors import Fault, UserError
from srb.transport.bus import Bus
from srb.transport.messages import restamp
from srb.transport.seam import Writer
from srb.transport.stop import StopMessage

SENT_KEPT = 512
_HELD_UP_S = 0.002
_Outlet = tuple[Writer, StopMessage, Output, slice]


class Rig:
    """Built with no I/O. `connect` lets it read; it has no publisher until `open_outputs`."""

    def __init__(
        self, contract: Contract, adapters: Sequence[Adapter], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._clock = clock
        self.adapters, self._contract = list(adapters), contract
        if missing := missing_capabilities(contract, adapters):
            raise UserError(
                f"This task needs capabilities that none of its adapters claims: {', '.join(missing)}. "
                "Choose adapters that do with --hardware; `rehearse` uses the twin's."
            )
        introduce(contract, adapters)
        self.signals = Signals()
        self.last_action: Sequence[float] = [0.0] * contract.action_size
        self.last_raw_action = self.last_action
        self._pipeline = Pipeline(contract)
        self.counts_observations = any(leaf.history or leaf.params for leaf in contract.observations)
        """Whether `observation` moves a history or a gait on, so that only the cycle may call it."""
        self._leaves = [self.leaf_reader(leaf) for leaf in contract.observations if not leaf.is_array]
        self._size = sum(leaf.size for leaf in contract.observations if not leaf.is_array)
        self._arrays = {leaf.name: self.leaf_reader(leaf) for leaf in contract.observations if leaf.is_array}
        self._arrays |= {leaf.name: self.leaf_reader(leaf) for leaf in contract.measurements}
        self.outputs = [
            sole(contract, adapters, f"the action {term.name}", methodcaller("drive", term))
            for term in contract.actions
        ]
        for term, output in zip(contract.actions, self.outputs, strict=True):
            if not isinstance(output, Output):
                raise UserError(f"An adapter's `drive` gave no Output for {term.name}. Return one, or None.")
        self.stops = [output.stop for output in self.outputs if output.stop]
        topics = [stop.topic.name for stop in self.stops]
        if shared := [topic for topic in topics if topics.count(topic) > 1]:
            raise UserError(
                f"Here two outputs write to {shared[0]}, and each would undo the other's command. "
                "Give each a topic of its own."
            )
        self._slices = list(contract.action_slices.values())
        relayed = [
            (out.relay, part) for out, part in zip(self.outputs, self._slices, strict=True) if out.relay
        ]
        if len(relayed) > 1:
            raise UserError(
                "The guard can repeat the commands of only one output. Drive one such robot a run."
            )
        self.relay = relayed[0][0] if relayed else None
        self._relayed = relayed[0][1] if relayed else slice(0)
        self._positions = [pair for pair in zip(self.outputs, self._slices, strict=True) if pair[0].measure]
        self._writers: list[_Outlet] = []
        self._direct = self._writers
        """Those that have no relay."""
        self._polled: list[Callable[[float], object]] = [
            adapter.poll for adapter in adapters if type(adapter).poll is not Adapter.poll
        ]
        self._sent: deque[bytes] = deque(maxlen=SENT_KEPT)
        self._clock_source: Freshness | None = None

    def leaf_reader(self, leaf: Leaf) -> LeafReader:
        if is_last_action(self._contract, leaf):
            raw = leaf.name.endswith(LAST_RAW_ACTION)
            return lambda: self.last_raw_action if raw else self.last_action
        what = f"the input {leaf.name}, of shape {list(leaf.shape)}"
        return sole(self._contract, self.adapters, what, lambda one: one.supply(leaf))

    def connect(self, bus: Bus) -> None:
        for adapter in self.adapters:
            adapter.connect(bus, self.signals)

    @property
    def inputs(self) -> list[Freshness]:
        return [freshness for adapter in self.adapters for freshness in adapter.inputs]

    def poll(self, now: float) -> None:
        for poll in self._polled:
            poll(now)
        self.allow_for_delay(now)

    def poll_also(self, poll: Callable[[float], object]) -> None:
        """After the adapters."""
        self._polled.append(poll)

    def allow_for_delay(self, now: float) -> None:
        if (really := self._clock()) - now > _HELD_UP_S:
            for freshness in self.inputs:
                freshness.seen_later(now, really)

    def stale_input(self, now: float) -> Freshness | None:
        """Of the inputs past their first age, the one nearest to its second."""
        worst, least_left = None, math.inf
        for adapter in self.adapters:
            for freshness in adapter.inputs:
                age = now - freshness.sampled_at
                if age > freshness.hold_age_s and freshness.fault_age_s - age < least_left:
                    worst, least_left = freshness, freshness.fault_age_s - age
        return worst

    def observation(self) -> list[float]:
        """As the policy sees it. Each call is one more sample of its history."""
        values: list[float] = []
        for read in self._leaves:
            values.extend(read())  # `+=` would add an array to the values.
        if len(values) != self._size:
            raise self._wrong_size()
        return self._pipeline.push(values)

    def _wrong_size(self) -> Fault:
        leaves = [leaf for leaf in self._contract.observations if not leaf.is_array]
        wrong = (
            f"{leaf.name} takes {leaf.size} values, but its adapter gave {size}"
            for leaf, read in zip(leaves, self._leaves, strict=True)
            if (size := len(read())) != leaf.size
        )
        return Fault("sensor_incomplete", f"{'; '.join(wrong)}. Correct that adapter's `supply`.")

    def arrays(self) -> Arrays:
        """The images and maps, and the measurements."""
        return {name: read() for name, read in self._arrays.items()} if self._arrays else NO_ARRAYS

    def rest(self) -> list[float]:
        return [value for output in self.outputs for value in output.rest]

    def rest_where_it_is(self) -> None:
        """Only on fresh samples: an old position would be a command to go back there."""
        for output in self.outputs:
            if output.measure:
                output.rest, output.is_following = list(output.measure()), True

    def forget(self) -> None:
        """The policy's earlier inputs and actions."""
        self.last_raw_action = self.last_action = [0.0] * len(self.last_action)
        self._pipeline.reset()

    def begin_episode(self) -> None:
        self.signals.terminated = False
        self.forget()
        if self.signals.reward is not None:  # One that came between episodes belongs to neither.
            self.signals.reward = 0.0
        for adapter in self.adapters:
            adapter.begin_episode()

    def end_episode(self) -> None:
        for adapter in self.adapters:
            adapter.end_episode()

    def poses(self) -> dict[str, Pose]:
        for adapter in self.adapters:
            if adapter.poses:
                return adapter.poses
        return {}

    def joints(self) -> Sequence[float]:
        for adapter in self.adapters:
            if adapter.joints:
                return adapter.joints
        return ()

    def scene(self) -> dict[str, Any]:
        """For the replay."""
        poses, joints = self.poses(), self.joints()
        return {"poses": poses, "joints": joints} if joints else {"poses": poses}

    def clock_lag(self) -> float:
        """Our monotonic clock minus the robot's clock, which its stamped inputs show."""
        return self._clock_source.lag if self._clock_source else time.monotonic() - time.time()

    def open_outputs(self, bus: Bus) -> None:
        # The middle one, or the later of two: AMCL dates its transform ahead, and a camera's lags behind.
        stamped = sorted((freshness for freshness in self.inputs if freshness.stamp), key=attrgetter("lag"))
        self._clock_source = stamped[len(stamped) // 2] if stamped else None
        self._writers = [
            (bus.writer(output.stop.topic), output.stop, output, part)
            for output, part in zip(self.outputs, self._slices, strict=True)
            if output.stop
        ]
        self._direct = [entry for entry in self._writers if not entry[2].relay]

    def subscriber_counts(self) -> dict[str, int]:
        return {stop.topic.name: writer.matched() for writer, stop, _, _ in self._writers}

    def unreached(self, topics: Collection[str], robot_time: float) -> list[str]:
        """Those of `topics` on which a stop does not get through yet."""
        wanted = (
            (writer, out.stop_now()) for writer, stop, out, _ in self._writers if stop.topic.name in topics
        )
        return [stop.topic.name for writer, stop in wanted if not stop.gets_through(writer, robot_time)]

    def sent_recently(self, messages: Sequence[bytes]) -> bool:
        """Whether all these are ours. A middleware may rewrite the four bytes of the header."""
        sent = {data[4:] for data in self._sent.copy()}
        others = [data for data in messages if data[4:] not in sent]
        return not others or bool(self.relay and self.relay.sent_recently(others))

    def write(self, command: Sequence[float], robot_time: float) -> None:
        for output, part in self._positions:
            output.rest = command[part]
        if self.relay:
            self.relay.send(command[self._relayed])
        for writer, stop, output, part in self._direct:
            if not (data := output.encode(command[part])):
                continue
            data = restamp(data, robot_time) if stop.stamped else data
            writer.write(data)
            self._sent.append(data)

    def hold(self, robot_time: float) -> None:
        """As `stop`, but a relay holds its robot still, and can go on."""
        if self.relay:
            self.relay.rest()
        self._send_stops(self._direct, robot_time)

    def stop(self, robot_time: float) -> None:
        """Safe from any thread."""
        if self.relay:
            self.relay.stop()
        self._send_stops(self._writers, robot_time)

    def _send_stops(self, writers: Sequence[_Outlet], robot_time: float) -> None:
        """One failing output does not keep the stop from the others."""
        failure = None
        for writer, stop, _, _ in writers:
            if not stop.data:
                continue  # A position stays in force. Sent again, it could undo someone else's move.
            try:
                self._sent.append(data := stop.at(robot_time))
                writer.write(data)
            except Exception as error:
                failure = error
        if failure:
            raise failure

    def close_outputs(self, timeout_s: float) -> None:
        writers, self._writers, self._direct = self._writers, [], []
        for writer, _, _, _ in writers:
            writer.flush(timeout_s)
