"""Commands and responses, in one form whatever file they came from."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from srb.contract.inputs import Array
from srb.settings.errors import UserError, suggestion

Reading = Literal["speed", "travel", "position"]
"""What is measured: the commanded speed, its integral, or the commanded position."""


@dataclass(frozen=True)
class Stretch:
    """With no stop in it. Each command holds until the next, and what came before the first is unknown."""

    sent_at: Array
    sent: Array
    seen_at: Array
    seen: Array


@dataclass(frozen=True)
class Channel:
    name: str
    unit: str
    """Of the command."""
    reading: Reading
    stretches: list[Stretch]
    source: str
    """Of the response."""
    twists: list[Array] = field(default_factory=list)
    """For a base: both commands of each stretch."""

    @property
    def pairs(self) -> list[tuple[Stretch, Array]]:
        return list(zip(self.stretches, self.twists, strict=True))


@dataclass(frozen=True)
class Legs:
    """Every array has a column for each motor, and `seen` then has seven for the base's pose."""

    robot: str
    driven: list[str]
    stiffness: Array
    damping: Array
    stretches: list[Stretch]
    source: str


@dataclass(frozen=True)
class Recording:
    kind: str
    command: str
    base: list[Channel] = field(default_factory=list)
    """Its linear and its angular channel, as far as they were measured."""
    joints: list[Channel] = field(default_factory=list)
    """Those for which there is no model of the links."""
    legs: Legs | None = None
    notes: list[str] = field(default_factory=list)


def choose(
    option: str, what: str, given: str | None, usual: Collection[str], others: Collection[str] = ()
) -> str:
    """The one that was given, or else the only usual one. `others` are taken only when given."""
    if given is not None:
        if given not in (*usual, *others):
            raise UserError(f"{option}: there is no {what} '{given}'. {suggestion(given, {*usual, *others})}")
        return given
    if len(usual) != 1:
        raise UserError(
            f"The {what} could be any of {', '.join(sorted(usual))}. Pick one with {option} NAME."
        )
    return next(iter(usual))
