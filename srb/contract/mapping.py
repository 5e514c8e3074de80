"""`COMMAND_MAPPING`: how a device's six values u = (x, y, z, rx, ry, rz) and its event fill the action."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field, StrictBool, StrictInt, model_validator

from srb.settings.model import Count, Number, Settings

Axis = Annotated[int, Field(strict=True, ge=0, le=5)]
Triple = tuple[Number, Number, Number]
_AT_REST = (0.0,) * 6


class _Operation(Settings):
    @abstractmethod
    def apply(self, u: Sequence[float], event: bool) -> list[float]: ...

    @property
    def width(self) -> int:
        return len(self.apply(_AT_REST, False))


class Identity(_Operation):
    kind: Literal["identity"]

    def apply(self, u: Sequence[float], event: bool) -> list[float]:
        return list(u)


class SliceFirst(_Operation):
    kind: Literal["slice_first"]
    count: Annotated[Count, Field(le=6)]

    def apply(self, u: Sequence[float], event: bool) -> list[float]:
        return list(u[: self.count])


class Select(_Operation):
    kind: Literal["select"]
    indices: tuple[Axis, ...] = Field(min_length=1)

    def apply(self, u: Sequence[float], event: bool) -> list[float]:
        return [u[index] for index in self.indices]


class OptionalThird(_Operation):
    kind: Literal["optional_third"]
    index: Axis = 2

    def apply(self, u: Sequence[float], event: bool) -> list[float]:
        return [u[self.index]]


class EventSign(_Operation):
    kind: Literal["event_sign"]

    def apply(self, u: Sequence[float], event: bool) -> list[float]:
        return [-1.0 if event else 1.0]


class AppendOnes(_Operation):
    kind: Literal["append_ones"]
    count: Annotated[Count, Field(le=100_000)]

    def apply(self, u: Sequence[float], event: bool) -> list[float]:
        return [1.0] * self.count


class Matrix(_Operation):
    kind: Literal["matrix"]
    values: tuple[Annotated[tuple[Number, ...], Field(min_length=6, max_length=6)], ...] = Field(min_length=1)

    def apply(self, u: Sequence[float], event: bool) -> list[float]:
        return [_dot(row, u) for row in self.values]


class LevionTail2(_Operation):
    kind: Literal["levion_tail2"]

    def apply(self, u: Sequence[float], event: bool) -> list[float]:
        return [u[4], u[5], 0.0, 0.0]


class Thrust(_Operation):
    """A throttle for each thruster, which pushes against its direction; then each gimbal's two angles."""

    kind: Literal["thrust"]
    directions: tuple[Triple, ...] = Field(min_length=1)
    gimbal: tuple[StrictBool, ...]
    moments: tuple[Triple, ...] = ()

    @model_validator(mode="after")
    def _one_entry_a_thruster(self) -> "Thrust":
        if {len(self.gimbal), len(self.moments or self.gimbal)} != {len(self.directions)}:
            raise ValueError("give one gimbal flag for each direction, and one moment for each or none")
        return self

    def apply(self, u: Sequence[float], event: bool) -> list[float]:
        throttles, angles = [], []
        for index, direction in enumerate(self.directions):
            if not (length := math.hypot(*direction)):
                throttles.append(0.0)
                continue
            push = -_dot([part / length for part in direction], u[:3])
            turn = _dot(self.moments[index], u[3:]) if self.moments else 0.0
            throttles.append(max(0.0, min(push + turn, 1.0)))
            angles += [0.0, 0.0] if self.gimbal[index] else []
        return throttles + angles


class Concat(_Operation):
    kind: Literal["concat"]
    parts: "tuple[Operation, ...]" = Field(min_length=1)

    def apply(self, u: Sequence[float], event: bool) -> list[float]:
        return [value for part in self.parts for value in part.apply(u, event)]


Operation = Annotated[
    Identity
    | SliceFirst
    | Select
    | OptionalThird
    | EventSign
    | AppendOnes
    | Matrix
    | LevionTail2
    | Thrust
    | Concat,
    Field(discriminator="kind"),
]


class Destination(Settings):
    name: str = Field(pattern=r"\S")
    start: StrictInt
    stop: StrictInt


class CommandMapping(Settings):
    version: Annotated[int, Field(strict=True, ge=1, le=1)] = 1
    task_family: Literal["manipulation", "other"] = "other"
    operation: Operation
    destinations: tuple[Destination, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _destinations_tile_the_output(self) -> "CommandMapping":
        if len({part.name for part in self.destinations}) < len(self.destinations):
            raise ValueError("each destination needs a name of its own")
        end = 0
        for part in self.destinations:
            if not end == part.start < part.stop:
                raise ValueError(f"the destination '{part.name}' must start at {end}, and stop after that")
            end = part.stop
        if end != self.operation.width:
            raise ValueError(f"the operation gives {self.operation.width} values, for destinations of {end}")
        return self

    def apply(self, u: Sequence[float], event: bool = False, *, invert: bool = False) -> list[float]:
        """The flat action, not yet clipped. `invert` turns x and y round, for manipulation only."""
        x, y, z, rx, ry, rz = map(float, u)
        if invert and self.task_family == "manipulation":
            x, y = -x, -y
        return self.operation.apply((x, y, z, rx, ry, rz), event)


def _dot(first: Sequence[float], second: Sequence[float]) -> float:
    return sum(a * b for a, b in zip(first, second, strict=True))
