"""`COMMAND_MAPPING`: which of a device's six values (x, y, z, rx, ry, rz) drive which action."""

from typing import Annotated, Literal

from pydantic import Field

from srb.settings.model import Settings


class Select(Settings):
    kind: Literal["select"]
    indices: tuple[Annotated[int, Field(strict=True, ge=0, le=5)], ...] = Field(min_length=1)

    @property
    def width(self) -> int:
        return len(self.indices)


class Concat(Settings):
    kind: Literal["concat"]
    parts: "tuple[Select | Concat, ...]" = Field(min_length=1)

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)


class Destination(Settings):
    name: str
    start: int
    stop: int


class CommandMapping(Settings):
    version: Literal[1] = 1
    task_family: Literal["manipulation", "other"] = "other"
    operation: Select | Concat
    destinations: tuple[Destination, ...]
