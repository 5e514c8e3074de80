"""The contract between a policy and the env that it runs in."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field, JsonValue, model_validator

from srb.contract.mapping import CommandMapping
from srb.settings.model import Count, Number, Positive, Settings

VECTOR = "vector"
Bound = Number | tuple[Number | None, ...] | None
"""For all of a leaf's values, or for each. None is no bound."""


class Leaf(Settings):
    """One named part of the observation, such as `state/tf_pos2d_robot_to_target`."""

    name: str = Field(min_length=1)
    shape: tuple[Count, ...]
    unit: str
    frame: str = ""
    labels: tuple[str, ...] = ()
    """The name of each value, such as its joint's."""
    dtype: Literal["float16", "float32", "float64", "uint8", "uint16", "int8", "int16", "int32", "int64"] = (
        "float32"
    )
    low: Bound = None
    high: Bound = None
    key: str | None = None
    """The policy's input that it goes into, where that is not the usual one."""

    @model_validator(mode="after")
    def _one_entry_a_value(self) -> "Leaf":
        for name, entries in (("labels", self.labels), ("low", self.low), ("high", self.high)):
            if isinstance(entries, tuple) and entries and len(entries) != self.size:
                raise ValueError(f"{self.name} has {self.size} values, but {len(entries)} {name}")
        return self

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_array(self) -> bool:
        """An image or a map: an input of its own, and a NumPy array wherever it goes."""
        return len(self.shape) > 1

    @property
    def input_name(self) -> str:
        return self.key or (self.name.replace("/", "__") if self.is_array else VECTOR)


class ActionFilter(Settings):
    """A rate limit, in each channel's unit per second, followed by critically damped smoothing."""

    max_rate: tuple[Positive, ...]
    tau_s: Positive


class ActionTerm(Settings):
    """One named part of the action. Each channel commands `offset + scale × action`."""

    name: str = Field(min_length=1)
    kind: Literal["velocity", "position", "effort", "switch"]
    """A switch is on above zero, and off otherwise."""
    channels: tuple[str, ...] = Field(min_length=1)
    units: tuple[str, ...]
    scale: tuple[Positive, ...]
    offset: tuple[Number, ...] = ()
    clip: tuple[tuple[Number, Number], ...] = ()
    """The range of each channel's action, where that is not -1 to 1."""
    filter: ActionFilter | None = None
    end_stops: tuple[tuple[Number, Number], ...] = ()
    max_speed: tuple[Positive, ...] = ()
    """These two are the gate's limits for a position, unless a profile gives others."""

    @model_validator(mode="after")
    def _one_value_a_channel(self) -> "ActionTerm":
        rates = self.filter.max_rate if self.filter else ()
        optional = (self.offset, self.clip, self.end_stops, self.max_speed, rates)
        if {len(given) for given in (self.units, self.scale, *filter(None, optional))} != {
            len(self.channels)
        }:
            raise ValueError(f"{self.name} needs one unit, scale and limit for each of its channels")
        if any(low >= high for low, high in (*self.clip, *self.end_stops)):
            raise ValueError(f"{self.name}: give each range as [lowest, highest]")
        return self

    @property
    def offsets(self) -> tuple[float, ...]:
        return self.offset or (0.0,) * len(self.channels)

    @property
    def ranges(self) -> tuple[tuple[float, float], ...]:
        return self.clip or ((-1.0, 1.0),) * len(self.channels)

    @property
    def command_ranges(self) -> list[tuple[float, float]]:
        parts = zip(self.offsets, self.scale, self.ranges, strict=True)
        return [(offset + scale * low, offset + scale * high) for offset, scale, (low, high) in parts]


class Contract(Settings):
    """The policy sees the leaves of each input joined in order, and gives the terms joined in order."""

    period_s: Positive
    observations: tuple[Leaf, ...] = Field(min_length=1)
    bare: bool = False
    """Whether Gymnasium's observation is the one input itself, and not a dictionary of it."""
    nested: bool = False
    """Whether a slash in an input's name leads into a dictionary inside Gymnasium's observation."""
    actions: tuple[ActionTerm, ...] = Field(min_length=1)
    command_mapping: CommandMapping | None = None
    measurements: tuple[Leaf, ...] = ()
    """What only the task's score sees."""
    requirements: tuple[str, ...] = ()
    """Capability tags, which the adapters must claim."""
    facts: dict[str, JsonValue] = Field(default_factory=dict)
    """What adapters must know of the task to compute its leaves, such as a map's grid."""

    @model_validator(mode="after")
    def _is_consistent(self) -> "Contract":
        for parts in ((*self.observations, *self.measurements), self.actions):
            if twice := [name for name, count in Counter(part.name for part in parts).items() if count > 1]:
                raise ValueError(f"'{twice[0]}' is named twice")
        for name, leaves in self.inputs.items():
            if len(leaves) > 1 and any(leaf.is_array for leaf in leaves):
                raise ValueError(f"the input '{name}' has an image or a map, and so can have no other leaf")
        if self.bare and len(self.inputs) > 1:
            raise ValueError("a bare observation has only one input")
        if mapping := self.command_mapping:
            declared = [(part.name, slice(part.start, part.stop)) for part in mapping.destinations]
            if declared != list(self.action_slices.items()) or mapping.operation.width != self.action_size:
                terms = ", ".join(f"{name} {at.start}:{at.stop}" for name, at in self.action_slices.items())
                raise ValueError(f"COMMAND_MAPPING needs these destinations, in this order: {terms}")
        return self

    @property
    def inputs(self) -> dict[str, list[Leaf]]:
        inputs: dict[str, list[Leaf]] = {}
        for leaf in self.observations:
            inputs.setdefault(leaf.input_name, []).append(leaf)
        return inputs

    @property
    def input_order(self) -> list[str]:
        """For flattening: an env's own if it names its keys, else by name, as in SRB."""
        return list(self.inputs) if all(leaf.key for leaf in self.observations) else sorted(self.inputs)

    @property
    def input_shapes(self) -> dict[str, tuple[int, ...]]:
        """In `input_order`."""
        inputs = self.inputs
        return {name: shape_of(inputs[name]) for name in self.input_order}

    @property
    def observation_size(self) -> int:
        """Of all that is not an array."""
        return sum(leaf.size for leaf in self.observations if not leaf.is_array)

    @property
    def observation_slices(self) -> dict[str, slice]:
        return _slices({leaf.name: leaf.size for leaf in self.observations if not leaf.is_array})

    @property
    def action_size(self) -> int:
        return sum(len(term.channels) for term in self.actions)

    @property
    def action_slices(self) -> dict[str, slice]:
        return _slices({term.name: len(term.channels) for term in self.actions})

    @property
    def action_ranges(self) -> list[tuple[float, float]]:
        return [span for term in self.actions for span in term.ranges]

    @property
    def channel_units(self) -> dict[str, str]:
        """By a name that no other channel has: `robot_1/linear` where several terms have a `linear`."""
        channels = [
            (term.name, *pair)
            for term in self.actions
            for pair in zip(term.channels, term.units, strict=True)
        ]
        for prefix in (lambda _: "", lambda term: term.partition("/")[0] + "/", lambda term: term + "/"):
            if len(units := {prefix(term) + name: unit for term, name, unit in channels}) == len(channels):
                break
        return units

    def differences(self, other: "Contract") -> list[str]:
        """Each way in which a policy trained under this contract would not fit `other`."""
        unseen = {"command_mapping", "measurements", "requirements"}
        return list(
            _differences("", *(side.model_dump(mode="json", exclude=unseen) for side in (self, other)))
        )


def shape_of(leaves: list[Leaf]) -> tuple[int, ...]:
    """Of the input that these make up."""
    return leaves[0].shape if len(leaves) == 1 else (sum(leaf.size for leaf in leaves),)


def _slices(sizes: dict[str, int]) -> dict[str, slice]:
    slices, start = {}, 0
    for name, size in sizes.items():
        slices[name] = slice(start, start := start + size)
    return slices


def _differences(key: str, ours: Any, theirs: Any) -> Iterator[str]:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for name in ours | theirs:
            yield from _differences(f"{key}.{name}".lstrip("."), ours.get(name), theirs.get(name))
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from _differences(f"{key}[{index}]", *pair)
    elif ours != theirs:
        yield f"{key} is {ours} for the policy and {theirs} for the env"
