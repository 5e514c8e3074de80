"""From the devices' values to an action, such that whatever nobody is moving stays as it is.

A zero action would not do: it sends a joint to its offset, and a gripper to one of its ends.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from srb.contract import Contract
from srb.contract.mapping import CommandMapping
from srb.contract.shaping import clip_action
from srb.settings.errors import UserError
from srb.teleop.device import AT_REST

# Fingers that are part-way may be holding something, so they count as closed, and a toggle opens them.
FULLY_ON = 0.9
# How far outside its action's range a joint may be measured, as a share of that range.
OUTSIDE_RANGE = 0.01


@dataclass(frozen=True)
class _Channel:
    name: str
    kind: str
    scale: float
    offset: float
    low: float
    high: float
    neutral: float
    """What the mapping gives with the devices at rest."""
    toggled: float
    """The same, with the event set."""

    def keeping(self, command: float) -> float:
        """The action that keeps this command in force."""
        return (command - self.offset) / self.scale


class Steering:
    """Every `rest` is the command that keeps the robot as it is: no speed, and each position as last sent."""

    def __init__(self, contract: Contract, mapping: CommandMapping, invert: bool) -> None:
        self._mapping, self._invert, self._ranges = mapping, invert, contract.action_ranges
        parts = [
            (term.kind, scale, offset, *span)
            for term in contract.actions
            for scale, offset, span in zip(term.scale, term.offsets, term.ranges, strict=True)
        ]
        at_rest = (mapping.apply(AT_REST, False), mapping.apply(AT_REST, True))
        self._channels = [
            _Channel(name, *part, neutral, toggled)
            for name, part, neutral, toggled in zip(contract.channel_units, parts, *at_rest, strict=True)
        ]
        self._event = self._has_toggled = False
        self.toggled = [channel.name for channel in self._channels if channel.neutral != channel.toggled]
        """The channels that a device's toggle changes."""

    def reset(self, rest: Sequence[float]) -> None:
        self._event = self._has_toggled = False
        for channel, command in zip(self._channels, rest, strict=True):
            slack = OUTSIDE_RANGE * (channel.high - channel.low)
            if (
                channel.kind != "switch"
                and not channel.low - slack <= channel.keeping(command) <= channel.high + slack
            ):
                raise UserError(
                    f"No action in its range keeps {channel.name} at {command:g}, so it would move by "
                    "itself. Bring it into that range first, or widen the range in the env."
                )

    def action(self, motion: Sequence[float], toggle: bool, rest: Sequence[float]) -> list[float]:
        kept = [channel.keeping(command) for channel, command in zip(self._channels, rest, strict=True)]
        if toggle:
            self._event, self._has_toggled = not self._event_in_force(kept), True
        mapped = self._mapping.apply(motion, self._event, invert=self._invert)
        action = []
        for channel, value, stay in zip(self._channels, mapped, kept, strict=True):
            if channel.kind in ("velocity", "effort"):
                asked = any(motion)
            elif channel.neutral == channel.toggled:
                asked = value != channel.neutral
            else:
                asked = toggle if channel.kind == "switch" else self._has_toggled
            if channel.kind == "switch":
                value = channel.high if value > 0.0 else channel.low
            action.append(value if asked else stay)
        return clip_action(action, self._ranges)

    def _event_in_force(self, kept: Sequence[float]) -> bool:
        """A switch may have been found on or off, or have been set by a policy."""
        for channel, stay in zip(self._channels, kept, strict=True):
            if channel.kind == "switch" and channel.neutral != channel.toggled:
                return (stay > FULLY_ON * channel.high) == (channel.toggled > 0.0)
        return self._event
