"""The contract between a policy and the env that it runs in."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field, model_validator

from srb.contract.mapping import CommandMapping
from srb.settings.model import Count, Positive, Settings


class Leaf(Settings):
    """One named part of the observation, such as `state/tf_pos2d_robot_to_target`."""

    name: str
    size: Count
    unit: str
    frame: str


class ActionFilter(Settings):
    """A rate limit, in each channel's unit per second, followed by critically damped smoothing."""

    max_rate: tuple[Positive, ...]
    tau_s: Positive


class ActionTerm(Settings):
    """One named part of the action. An action of 1 on a channel commands that channel's `scale`."""

    name: str
    kind: Literal["velocity", "position", "effort"]
    channels: tuple[str, ...] = Field(min_length=1)
    units: tuple[str, ...]
    scale: tuple[Positive, ...]
    filter: ActionFilter | None = None

    @model_validator(mode="after")
    def _one_value_a_channel(self) -> "ActionTerm":
        rates = self.filter.max_rate if self.filter else self.scale
        if {len(self.units), len(self.scale), len(rates)} != {len(self.channels)}:
            raise ValueError("units, scale and max_rate need one value for each channel")
        return self


class Contract(Settings):
    """The policy sees the leaves joined in order as `vector`, and gives the terms joined in order."""

    period_s: Positive
    observations: tuple[Leaf, ...] = Field(min_length=1)
    actions: tuple[ActionTerm, ...] = Field(min_length=1)
    command_mapping: CommandMapping | None = None

    @model_validator(mode="after")
    def _mapping_follows_the_actions(self) -> "Contract":
        if mapping := self.command_mapping:
            declared = [(part.name, slice(part.start, part.stop)) for part in mapping.destinations]
            if declared != list(self.action_slices.items()) or mapping.operation.width != self.action_size:
                raise ValueError("COMMAND_MAPPING must fill the action terms by name, order and bounds")
        return self

    @property
    def observation_size(self) -> int:
        return sum(leaf.size for leaf in self.observations)

    @property
    def action_size(self) -> int:
        return sum(len(term.channels) for term in self.actions)

    @property
    def action_slices(self) -> dict[str, slice]:
        slices, start = {}, 0
        for term in self.actions:
            slices[term.name] = slice(start, start + len(term.channels))
            start += len(term.channels)
        return slices

    def differences(self, other: "Contract") -> list[str]:
        """Each way in which a policy trained under this contract would not fit `other`."""
        ours, theirs = (side.model_dump(mode="json", exclude={"command_mapping"}) for side in (self, other))
        return list(_differences("", ours, theirs))


def _differences(key: str, ours: Any, theirs: Any) -> Iterator[str]:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for name in ours:
            yield from _differences(f"{key}.{name}".lstrip("."), ours[name], theirs[name])
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from _differences(f"{key}[{index}]", *pair)
    elif ours != theirs:
        yield f"{key} is {ours} for the policy and {theirs} for the env"
