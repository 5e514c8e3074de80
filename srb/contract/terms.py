"""The contract between a policy and the env that it runs in."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, JsonValue, model_validator

from srb.contract.mapping import CommandMapping
from srb.settings.model import Count, NonNegative, Number, Positive, Settings

T = TypeVar("T")
VECTOR = "vector"
Age = Annotated[int, Field(strict=True, ge=0, le=1000)]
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
    offset: tuple[Number, ...] = ()
    scale: tuple[Number, ...] = ()
    clip: tuple[tuple[Number, Number], ...] = ()
    """The policy sees `clip(scale × (reading − offset))`. Each has one entry, or one for each value."""
    history: tuple[Age, ...] = ()
    """The samples that the policy sees, by their age in periods: (2, 1, 0) is three, the oldest first."""
    params: dict[str, Number] = Field(default_factory=dict)
    """What its source must know, such as a gait's period."""

    @model_validator(mode="after")
    def _one_entry_a_value(self) -> "Leaf":
        for name, entries in (("labels", self.labels), ("low", self.low), ("high", self.high)):
            if isinstance(entries, tuple) and entries and len(entries) != self.size:
                raise ValueError(f"{self.name} has {self.size} values, but {len(entries)} {name}")
        for name in ("offset", "scale", "clip"):
            if (count := len(getattr(self, name))) not in (0, 1, self.size):
                raise ValueError(f"{self.name} has {self.size} values, but {count} entries of {name}")
        if any(low > high for low, high in self.clip):
            raise ValueError(f"{self.name}: give each clip as [lowest, highest]")
        if self.is_array and (self.offset or self.scale or self.clip or self.history):
            raise ValueError(f"{self.name} is an image or a map, which has no offset, scale, clip or history")
        return self

    @property
    def size(self) -> int:
        """Of one sample."""
        return math.prod(self.shape)

    @property
    def ages(self) -> tuple[int, ...]:
        return self.history or (0,)

    @property
    def seen_size(self) -> int:
        return self.size * len(self.ages)

    def each(self, entries: tuple[T, ...]) -> tuple[T, ...]:
        return entries * self.size if len(entries) == 1 else entries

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
    blend: Annotated[float, Field(strict=True, gt=0, le=1)] = 1.0
    """The share of the new action in each command. The rest is the command before."""
    blend_with: Literal["command", "action"] = "command"
    """Or the action before, as it was without its own blend."""
    stiffness: tuple[NonNegative, ...] = ()
    damping: tuple[NonNegative, ...] = ()
    """For motors that take their gains with each position, in N m/rad and N m s/rad."""
    end_stops: tuple[tuple[Number, Number], ...] = ()
    max_speed: tuple[Positive, ...] = ()
    """These two are the gate's limits for a position, unless a profile gives others."""

    @model_validator(mode="after")
    def _one_value_a_channel(self) -> "ActionTerm":
        rates = self.filter.max_rate if self.filter else ()
        optional = (
            self.offset,
            self.clip,
            self.end_stops,
            self.max_speed,
            self.stiffness,
            self.damping,
            rates,
        )
        if {len(given) for given in (self.units, self.scale, *filter(None, optional))} != {
            len(self.channels)
        }:
            raise ValueError(f"{self.name} needs one unit, scale and limit for each of its channels")
        if self.filter and self.blend < 1:
            raise ValueError(f"{self.name} has both a filter and a blend")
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
    history_layout: Literal["term", "frame"] = "term"
    """By term, a leaf's samples come before the next leaf; by frame, all leaves before the next sample."""
    history_fill: Literal["first", "zero"] = "first"
    """What stands for the samples from before the episode."""
    bare: bool = False
    """Whether Gymnasium's observation is the one input itself, and not a dictionary of it."""
    nested: bool = False
    """Whether a slash in an input's name leads into a dictionary inside Gymnasium's observation."""
    actions: tuple[ActionTerm, ...] = Field(min_length=1)
    command_mapping: CommandMapping | None = None
    scored_as: str | None = None
    """The task whose reward and success it has, where that is not the one of its own name."""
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
        plain = [leaf for leaf in self.observations if not leaf.is_array]
        if self.history_layout == "frame" and len({(leaf.ages, leaf.input_name) for leaf in plain}) != 1:
            raise ValueError("a history by frame needs the same history and the same input for every leaf")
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
        return sum(leaf.seen_size for leaf in self.observations if not leaf.is_array)

    @property
    def observation_slices(self) -> dict[str, slice]:
        """With a history by frame, they give only each leaf's share."""
        return _slices({leaf.name: leaf.seen_size for leaf in self.observations if not leaf.is_array})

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
        unseen = {"command_mapping", "scored_as", "measurements", "requirements"}
        return list(
            _differences("", *(side.model_dump(mode="json", exclude=unseen) for side in (self, other)))
        )


def shape_of(leaves: list[Leaf]) -> tuple[int, ...]:
    """Of the input that these make up."""
    alone = len(leaves) == 1 and not leaves[0].history
    return leaves[0].shape if alone else (sum(leaf.seen_size for leaf in leaves),)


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
        yield f"{key} is {_brief(ours)} for the policy and {_brief(theirs)} for the env"


def _brief(value: Any) -> Any:
    """Leaves and terms go by their names."""
    if isinstance(value, list):
        return [part.get("name", part) if isinstance(part, dict) else part for part in value]
    return value
