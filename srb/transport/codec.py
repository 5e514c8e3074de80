"""CDR for any standard message, through rosbags. The busiest messages have quicker codecs of their own."""

import struct
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from srb.transport.definitions import standard_names, typestore
from srb.transport.messages import is_little_endian

_MOST_BYTES, _PADDING = 8 * 2**20, 3
_ZEROS = {"string": "", "bool": False, "float32": 0.0, "float64": 0.0}


def decode(data: bytes, type_name: str) -> Any:
    """Raises ValueError on a malformed message."""
    from rosbags.serde import SerdeError

    if len(data) > _MOST_BYTES:
        raise ValueError(f"its messages are over {_MOST_BYTES >> 20} MiB")
    store = typestore()
    kind = store.get_msgdef(type_name)
    try:
        read = kind.deserialize_cdr_le if is_little_endian(data) else kind.deserialize_cdr_be
        message, size = read(memoryview(data)[4:], 0, kind.cls, store)
    except (SerdeError, ValueError, struct.error) as error:
        raise ValueError(f"not a {type_name}") from error
    # Fast DDS's serialiser leaves spare bytes after empty lists, which `deserialize_cdr` would refuse.
    # For any other type, more than padding means that our definition is not the sender's.
    if len(data) - 4 - size > _PADDING and type_name not in standard_names():
        raise ValueError(f"not a {type_name}")
    return message


def stamp_of(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec * 1e-9)


def encode(type_name: str, fields: Mapping[str, Any]) -> bytes:
    """`fields` nest as the message does, and those left out are zero. A time may be given in seconds."""
    store = typestore()
    return bytes(store.serialize_cdr(_message_maker(store, type_name)(fields), type_name, little_endian=True))


def dtype_of(kind: Any) -> str | None:
    """NumPy's name for a field's type, or `string`. None for a message or a list."""
    if kind[0].name != "BASE":
        return None
    return "uint8" if kind[1][0] in ("byte", "char") else str(kind[1][0])


@cache
def _message_maker(store: Any, type_name: str) -> Callable[[Any], Any]:
    """The type is walked once, and not for each message."""
    make, makers = (
        store.types[type_name],
        {name: _maker(store, kind) for name, kind in store.fielddefs[type_name][1]},
    )

    def message(fields: Mapping[str, Any] | float | None) -> Any:
        if fields is None:
            fields = {}
        elif not isinstance(fields, Mapping):
            fields = dict(zip(("sec", "nanosec"), divmod(round(fields * 1e9), 10**9), strict=True))
        if unknown := fields.keys() - makers.keys():
            raise KeyError(f"{type_name} has no field {unknown.pop()}")
        return make(*[maker(fields.get(name)) for name, maker in makers.items()])

    return message


def _maker(store: Any, kind: Any) -> Callable[[Any], Any]:
    """It takes what is given for a field, or None."""
    node, detail = kind
    if node.name == "NAME":
        return _message_maker(store, detail)
    if node.name == "BASE":
        if detail[0] == "byte":  # ROS's runs to 255, and rosbags' is signed.
            return lambda given: np.uint8(given or 0).view(np.int8)
        zero = _ZEROS.get(detail[0], 0)
        return lambda given: zero if given is None else given
    element, size = detail
    each, dtype, blank = (
        _maker(store, element),
        dtype_of(element),
        [None] * (size if node.name == "ARRAY" else 0),
    )

    def items(given: Any) -> Any:
        given = blank if given is None else given
        if dtype in (None, "string"):
            return [*map(each, given)]
        return np.asarray(given if isinstance(given, np.ndarray) else [item or 0 for item in given], dtype)

    return items
