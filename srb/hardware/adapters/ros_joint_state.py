"""Joint positions, velocities and efforts from sensor_msgs/JointState, looked up by name in every message."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from pydantic import Field

from srb.contract import Contract, Leaf
from srb.hardware.adapter import Adapter, Finding, LeafReader, RosName, Signals
from srb.hardware.freshness import DEFAULT_FAULT_AGE_S, Freshness
from srb.hardware.stream import LARGEST
from srb.settings.errors import UserError
from srb.settings.model import Number, Positive, Settings, parse
from srb.transport.bus import Bus
from srb.transport.codec import decode, stamp_of
from srb.transport.seam import Topic

JOINT_STATE = "sensor_msgs/msg/JointState"
_LEAF = re.compile(r"[^/]+/joint_(pos|vel|effort)(_.+)?")
_FIELDS = {"pos": "position", "vel": "velocity", "effort": "effort"}
_SI_UNITS = {"rad", "m", "rad/s", "m/s", "N m", "N·m", "Nm", "N", "SI", ""}
_QUEUE = 16  # An arm and its gripper may each send their own joints.


def require_si(name: str, units: Iterable[str]) -> None:
    for unit in sorted({unit.strip() for unit in units} - _SI_UNITS):
        raise UserError(
            f"ROS has joints in rad, m, rad/s, m/s, N m and N, but {name} is in {unit}. "
            "Declare it in those, or convert it with ros_topic."
        )


class JointStateSettings(Settings):
    topic: RosName = "/joint_states"
    """Of `sensor_msgs/JointState`."""
    joints: dict[str, str] = Field(default_factory=dict)
    """The robot's name for each of the contract's joints."""
    joint_names: tuple[str, ...] = ()
    """The joints of a leaf that names none."""
    joint_ranges: dict[str, tuple[Number, Number]] = Field(default_factory=dict)
    """Each joint's [low, high] for normalised positions, in place of the contract's."""
    max_sample_age_s: Positive = DEFAULT_FAULT_AGE_S
    """An input with no usable message for this long is a fault."""

    def joint(self, name: str) -> str:
        return self.joints.get(name, name)


class RosJointState(Adapter):
    """Gives `*/joint_pos*`, `joint_vel*` and `joint_effort*` from `JointState`, by name in every message.

    A position whose name ends in `_normalized` runs from -1 to 1. Several nodes may each send their own
    joints.
    """

    NAME = "ros_joint_state"
    SETTINGS = JointStateSettings
    settings: JointStateSettings

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        stated = {"joint_ranges": contract.facts.get("joint_ranges", {})}
        self._ranges = (
            parse(JointStateSettings, stated, "The env's facts").joint_ranges | self.settings.joint_ranges
        )
        self._values: dict[tuple[str, str], float] = {}
        self._needed: dict[str, set[str]] = {}
        """The fields that are used of each joint."""
        self._groups: dict[frozenset[str], Freshness] = {}
        self._messages: dict[frozenset[str], Any] = {}
        self._heard: set[str] = set()
        self._complaint = "no message has arrived"

    def supply(self, leaf: Leaf) -> LeafReader | None:
        match, names = _LEAF.fullmatch(leaf.name), leaf.labels or self.settings.joint_names
        if not match or "end_effector" in leaf.name or leaf.shape != (len(names),):
            return None
        if not leaf.name.endswith("_normalized"):
            require_si(leaf.name, leaf.unit.split(","))
        read = self._reader_of(_FIELDS[match[1]], names)
        if not leaf.name.endswith("_normalized"):
            return read
        if match[1] != "pos":
            return None
        if lacking := [name for name in names if name not in self._ranges]:
            raise UserError(
                f"{leaf.name} needs hardware.{self.NAME}.joint_ranges.{lacking[0]}, as [low, high]."
            )
        ranges = [self._ranges[name] for name in names]
        return lambda: [_normalised(value, *span) for value, span in zip(read(), ranges, strict=True)]

    def positions(self, names: Sequence[str]) -> Callable[[], list[float]]:
        """For another adapter, before `connect`."""
        return self._reader_of("position", names)

    def _reader_of(self, field: str, names: Sequence[str]) -> Callable[[], list[float]]:
        keys = [(self.settings.joint(name), field) for name in names]
        for joint, _ in keys:
            self._needed.setdefault(joint, set()).add(field)
        return lambda: [self._values[key] for key in keys]

    def connect(self, bus: Bus, signals: Signals) -> None:
        self.topics = [Topic(self.settings.topic, JOINT_STATE, reliable=False, depth=_QUEUE)]
        self.reader = bus.reader(self.topics[0])
        self._take = self.reader.take

    def poll(self, now: float) -> bool:
        done: set[str] = set()
        for data in reversed(self._take()):
            try:
                done |= self._read(decode(data, JOINT_STATE), now, done)
            except ValueError as error:
                self._complaint = str(error)
                for freshness in self.inputs:
                    freshness.complaint = self._complaint
            if len(done) == len(self._needed):
                break
        return bool(done)

    def _read(self, message: Any, now: float, done: set[str]) -> frozenset[str]:
        """Returns the joints that it had news of. Those `done` have been read from a later message."""
        places = {name: place for place, name in enumerate(message.name) if name in self._needed}
        self._heard.update(message.name[:64] if len(self._heard) < 64 else ())
        if places and places.keys() <= done:
            return frozenset()
        values = {}
        for joint in places.keys() - done:
            place = places[joint]
            for field in self._needed[joint]:
                column = getattr(message, field)
                if len(column) != len(message.name) or not abs(column[place]) < LARGEST:
                    raise ValueError(f"the {field} of {joint} is missing or not finite")
                values[joint, field] = float(column[place])
        if not (joints := frozenset(places)):
            self._messages[joints] = message
            return joints
        if joints not in self._groups:
            topic = self.settings.topic
            name = f"{min(joints)} and others" if self._groups else topic
            self._groups[joints] = Freshness(name, topic, self.settings.max_sample_age_s)
            self.inputs = list(self._groups.values())
        if not self._groups[joints].see(stamp_of(message), now):
            return frozenset()
        self._values |= values
        self._messages[joints] = message
        return joints

    def raw(self) -> Mapping[str, Sequence[float]]:
        return {
            f"joints/{joint}": [column[place] if place < len(column) else math.nan for column in columns]
            for message in self._messages.values()
            for columns in [(message.position, message.velocity, message.effort)]
            for place, joint in enumerate(message.name)
        }

    def findings(self) -> list[Finding]:
        absent = sorted(self._needed.keys() - {joint for joint, _ in self._values})
        if not absent:
            return []
        if unheard := sorted(set(absent) - self._heard) if self._heard else []:
            problem = f"it has no joint {', '.join(unheard)}, only {', '.join(sorted(self._heard))}"
            remedy = f"Name your joints with hardware.{self.NAME}.joints.NAME=YOURS"
        else:
            problem, remedy = (
                self._complaint,
                "Start the robot's joint state broadcaster, and check its values",
            )
        return [Finding("missing_input", "error", self.settings.topic, problem, remedy)]


def _normalised(value: float, low: float, high: float) -> float:
    if high - low > math.tau - 1e-3:  # A joint that turns without end.
        value = low + (value - low) % math.tau
    return 2 * (value - low) / (high - low) - 1
