"""How a profile ties a topic to a leaf or to an action term."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, JsonValue, field_validator
from pydantic import Field as Setting

from srb.contract.inputs import Array
from srb.hardware.adapter import RosName
from srb.hardware.freshness import DEFAULT_FAULT_AGE_S
from srb.hardware.stream import Stream, Unusable, require_finite
from srb.settings.model import Number, Positive, Settings
from srb.transport.codec import decode, encode
from srb.transport.definitions import find_definitions, full_name, is_stamped
from srb.transport.fields import Field, NoEntry
from srb.transport.messages import decode_stamp, pad
from srb.transport.seam import Topic

TypeName = Annotated[str, AfterValidator(full_name)]
_FEWEST_LEVELS = 4
_listed = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])


class Tie(Settings):
    topic: RosName
    """The topic's name."""
    type: TypeName
    """Its message type, such as `sensor_msgs/msg/Imu`."""
    fields: Annotated[tuple[str, ...], _listed, Setting(min_length=1)]
    """Paths to numbers, in the order of the leaf's values or the term's channels."""
    scale: Annotated[tuple[Number, ...], _listed] = (1.0,)
    """A value becomes offset + scale × value. One number, or one for each value."""
    offset: Annotated[tuple[Number, ...], _listed] = (0.0,)
    """One number, or one for each value."""


class InputTie(Tie):
    max_age_s: Positive = DEFAULT_FAULT_AGE_S
    """With no usable message for this long, it is a fault. Age goes by a header's stamp, else by arrival."""


class OutputTie(Tie):
    stop: Literal["zero", "hold"] | dict[str, JsonValue]
    """`zero`; `hold`, for the last command; or fields to write over a command of zero."""
    constants: dict[str, JsonValue] = Setting(default_factory=dict)
    """Other fields, by their paths. The rest are zero."""
    measured: InputTie | None = None
    """With `hold`: an input that says where the actuator is, so that the run starts from there."""

    @field_validator("stop", mode="before")
    @classmethod
    def _is_a_stop(cls, stop: Any) -> Any:
        if stop not in ("zero", "hold") and not (stop and isinstance(stop, dict)):
            raise ValueError("give zero, hold, or the fields of the message that stops it, such as {data: 0}")
        return stop


class _Numbers:
    """The fields of a tie, checked against its type. Raises ValueError."""

    def __init__(self, tie: Tie, definitions: Mapping[str, str], *, reliable: bool) -> None:
        self.topic = Topic(tie.topic, tie.type, reliable, definitions=find_definitions(tie.type, definitions))
        self._fields = [one for path in tie.fields for one in Field(tie.type, path).numbers()]
        self._scale, self._offset = np.array(tie.scale), np.array(tie.offset)
        self.stamped = is_stamped(tie.type)

    def fit(self, size: int) -> None:
        self._size, sizes = size, [field.size for field in self._fields]
        fixed = sum(filter(None, sizes))
        if sizes.count(None) > 1:
            raise ValueError("only one of its fields may be a whole list of any length; name the entries")
        if fixed >= size if None in sizes else fixed != size:
            raise ValueError(
                f"its fields hold {'over ' * (None in sizes)}{fixed} numbers, but it needs {size}"
            )
        if {len(self._scale), len(self._offset)} - {1, size}:
            raise ValueError(f"give scale and offset as one number or as {size}")
        self._sizes = [one or size - fixed for one in sizes]
        for field, count in zip(self._fields, self._sizes, strict=True):
            field.check_bounds(range(count))


class Reading(_Numbers):
    def __init__(self, tie: InputTie, definitions: Mapping[str, str]) -> None:
        super().__init__(tie, definitions, reliable=False)
        self.stream = Stream(self.topic, self._decode, tie.max_age_s)

    def _decode(self, data: bytes) -> tuple[float, Array]:
        message = decode(data, self.topic.type)
        try:
            parts = [field.read(message) for field in self._fields]
        except NoEntry as error:
            raise Unusable(str(error)) from None
        if (count := sum(map(len, parts))) != self._size:
            raise Unusable(f"its fields hold {count} numbers, not {self._size}")
        values = self._offset + self._scale * np.concatenate(parts)
        require_finite(np.abs(values).max())
        return decode_stamp(data) if self.stamped else 0.0, values


class Writing(_Numbers):
    def __init__(self, tie: OutputTie, definitions: Mapping[str, str]) -> None:
        super().__init__(tie, definitions, reliable=True)
        self._constants = self._given(tie.constants)
        self._stop_fields = self._given(tie.stop) if isinstance(tie.stop, dict) else []
        paths = [field.path for field in (*self._fields, *(field for field, _ in self._constants))]
        for index, path in enumerate(paths):
            for other in paths[:index] + paths[index + 1 :]:
                if other == path or other.startswith((f"{path}[", f"{path}.")):
                    raise ValueError(f"'{path}' is written twice")
        if named := [field.path for field in self._fields if field.by_name]:
            raise ValueError(f"in '{named[0]}', count the entry from 0, and give the names under constants")
        if not self._scale.all():
            raise ValueError("a scale of zero would send nothing of the command")

    def check_range(self, lowest: Sequence[float], highest: Sequence[float], *, is_switch: bool) -> None:
        """Whether the fields can carry every command between these two."""
        for (field, one_end), (_, other) in zip(self._split(lowest), self._split(highest), strict=True):
            if field.dtype == "bool" and not is_switch:
                raise ValueError(f"'{field.path}' is true or false, which suits only a switch")
            low, high = _range(field)
            if outside := [value for value in (*one_end, *other) if not low <= value <= high]:
                raise ValueError(f"'{field.path}' is a {field.dtype}, which cannot hold {outside[0]:g}")
            if "int" in str(field.dtype) and not is_switch and min(abs(other - one_end)) < _FEWEST_LEVELS:
                raise ValueError(f"'{field.path}' holds whole numbers, which are too coarse; give a scale")

    def encode_stop(self) -> bytes:
        counts = {field.path: size for field, size in zip(self._fields, self._sizes, strict=True)}
        for field, value in self._stop_fields:
            if field.is_list and counts.get(field.path, len(value)) != len(value):
                raise ValueError(
                    f"'{field.path}' has {counts[field.path]} entries in a command, so give its stop as many"
                )
        return self.encode([0.0] * self._size, self._stop_fields)

    def encode(self, command: Sequence[float], changes: Sequence[tuple[Field, Any]] = ()) -> bytes:
        fields: dict[str, Any] = {}
        for field, values in self._split(command):
            if "int" in str(field.dtype):
                values = np.rint(values).clip(*_range(field))
            numbers = values.astype(field.dtype).tolist()
            field.write(fields, numbers if field.is_list else numbers[0])
        for field, value in (*self._constants, *changes):
            field.write(fields, value)
        return pad(encode(self.topic.type, fields), 4)

    def _split(self, command: Sequence[float]) -> list[tuple[Field, Array]]:
        values = self._offset + self._scale * command
        return list(zip(self._fields, np.split(values, np.cumsum(self._sizes[:-1], dtype=int)), strict=True))

    def _given(self, values: Mapping[str, Any]) -> list[tuple[Field, Any]]:
        given = [(Field(self.topic.type, path), value) for path, value in values.items()]
        for field, value in given:
            if field.dtype is None or field.by_name:
                raise ValueError(f"give '{field.path}' as the path to a value or a list, with no names in it")
            entries = value if isinstance(value, list) else [value]
            whole = isinstance(value, list) == field.is_list and field.size in (None, len(entries))
            if not (whole and all(_holds(field, entry) for entry in entries)):
                count = f"a list of {field.size or 'any number of'}" if field.is_list else "a"
                raise ValueError(f"'{field.path}' is {count} {field.dtype}, which {value!r} is not")
            field.check_bounds(entries)
        return given


def _range(field: Field) -> tuple[float, float]:
    with suppress(ValueError):
        limits = np.iinfo(str(field.dtype))
        return limits.min, limits.max
    most = float(np.finfo(np.float32).max)
    return -most, most


def _holds(field: Field, value: Any) -> bool:
    if field.dtype in ("string", "bool"):
        return isinstance(value, str if field.dtype == "string" else bool)
    low, high = _range(field)
    return type(value) in ((int,) if "int" in str(field.dtype) else (int, float)) and low <= value <= high
