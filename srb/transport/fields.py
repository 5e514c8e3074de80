"""A path to numbers in a message: `twist.linear.x`, `data[2]`, `position[elbow]`, or all of `orientation`."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from srb.contract.inputs import Array
from srb.settings.errors import suggestion
from srb.transport.codec import dtype_of
from srb.transport.definitions import element_of, is_list, typestore

_PART = re.compile(r"(\w+)(?:\[([^\[\]]+)\])?")
_DOT_OUTSIDE_BRACKETS = re.compile(r"\.(?![^\[]*\])")
_NAME_LISTS = ("name", "joint_names")
_MOST_ENTRIES = 100_000


class NoEntry(ValueError):
    """A list in this message is too short, or lacks the name."""


class Field:
    """Raises ValueError, in words for the user, if the type has no such field."""

    def __init__(self, type_name: str, path: str) -> None:
        self.path, self._type_name = path, type_name
        # Each is a field, an index or a name in it, the list that has the names, and its fixed length.
        self._steps: list[tuple[str, int | str | None, str | None, int]] = []
        members = _members(type_name)
        for part in _DOT_OUTSIDE_BRACKETS.split(path):
            match = _PART.fullmatch(part.strip())
            if not match or match[1] not in members:
                hint = (
                    suggestion(match[1] if match else part, members)[:-1]
                    if members
                    else "It ends before that"
                )
                raise ValueError(f"{type_name} has no field '{path}'. {hint}")
            self._kind = self._step(match[1], match[2], members)
            members = _members(self._kind[1]) if self._kind[0].name == "NAME" else {}
        self._members = members
        self.dtype = dtype_of(element_of(self._kind))
        """Of its value, or of each in its list. None for a message."""

    @property
    def by_name(self) -> bool:
        return any(isinstance(index, str) for _, index, _, _ in self._steps)

    @property
    def is_list(self) -> bool:
        return is_list(self._kind)

    def check_bounds(self, entries: Sequence[Any]) -> None:
        """The receiver would drop a message with a list or a string that is past its bound."""
        bounds = [(self._kind[1][1], entries)] if self.is_list else []
        if self.dtype == "string":
            bounds += [(element_of(self._kind)[1][1], text.encode()) for text in entries]
        for most, value in bounds:
            if 0 < most < len(value):
                raise ValueError(f"'{self.path}' holds at most {most}, and not {len(value)}")

    def numbers(self) -> list["Field"]:
        """Itself, or for a message such as a Vector3, the fields in it in their order."""
        if self._members:
            return [one for name in self._members for one in self._inner(name).numbers()]
        if self.dtype in (None, "string"):
            raise ValueError(f"the field '{self.path}' is not a number or a list of numbers")
        return [self]

    @property
    def size(self) -> int | None:
        """None for a list of any length."""
        if not self.is_list:
            return 1
        return int(self._kind[1][1]) if self._kind[0].name == "ARRAY" else None

    def read(self, message: Any) -> Array:
        for field, index, names, _ in self._steps:
            parent, message = message, getattr(message, field)
            if index is not None:
                try:
                    message = message[getattr(parent, names).index(index) if names else index]
                except (IndexError, ValueError):
                    raise NoEntry(f"its messages have no {self.path}") from None
        return np.ravel(message).astype(self.dtype, copy=False)  # rosbags reads a byte as signed.

    def write(self, fields: dict[str, Any], value: Any) -> None:
        """Into nested fields, as `codec.encode` takes them."""
        place: Any = fields
        for number, (field, index, _, length) in enumerate(self._steps, 1):
            key: int | str = field
            if isinstance(index, int):
                place, key = place.setdefault(field, []), index
                place += [None] * (max(length, index + 1) - len(place))
            if number == len(self._steps):
                place[key] = list(value) if isinstance(value, list) else value
            else:
                place[key] = (place[key] if isinstance(key, int) else place.get(key)) or {}
                place = place[key]

    def _inner(self, name: str) -> "Field":
        return Field(self._type_name, f"{self.path}.{name}")

    def _step(self, field: str, entry: str | None, members: dict[str, Any]) -> Any:
        kind = members[field]
        if entry is None:
            self._steps.append((field, None, None, 0))
            return kind
        if not is_list(kind):
            raise ValueError(f"in '{self.path}', {field} is not a list")
        length = kind[1][1] if kind[0].name == "ARRAY" else 0
        if entry.isdecimal():
            if int(entry) >= (most := kind[1][1] or _MOST_ENTRIES):
                raise ValueError(f"in '{self.path}', {field} has only the entries 0 to {most - 1}")
            self._steps.append((field, int(entry), None, length))
        elif names := next(
            (name for name in _NAME_LISTS if name in members and is_list(members[name])), None
        ):
            self._steps.append((field, entry, names, length))
        else:
            raise ValueError(f"in '{self.path}', the entries of {field} have no names; count them from 0")
        return element_of(kind)


def _members(type_name: str) -> dict[str, Any]:
    return dict(typestore().fielddefs[type_name][1])
