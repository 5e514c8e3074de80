"""CDR for any standard message, through rosbags. The busiest messages have quicker codecs of their own."""

import struct
from collections.abc import Mapping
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
    return bytes(typestore().serialize_cdr(_message(type_name, fields), type_name, little_endian=True))


def dtype_of(kind: Any) -> str | None:
    """NumPy's name for a field's type, or `string`. None for a message or a list."""
    if kind[0].name != "BASE":
        return None
    return "uint8" if kind[1][0] in ("byte", "char") else str(kind[1][0])


def _message(type_name: str, fields: Mapping[str, Any] | float) -> Any:
    if not isinstance(fields, Mapping):
        fields = dict(zip(("sec", "nanosec"), divmod(round(fields * 1e9), 10**9), strict=True))
    kinds = dict(typestore().fielddefs[type_name][1])
    if unknown := fields.keys() - kinds.keys():
        raise KeyError(f"{type_name} has no field {unknown.pop()}")
    return typestore().types[type_name](
        **{name: _value(kind, fields.get(name)) for name, kind in kinds.items()}
    )


def _value(kind: Any, given: Any) -> Any:
    node, detail = kind
    if node.name == "NAME":
        return _message(detail, {} if given is None else given)
    if node.name == "BASE":
        if detail[0] == "byte" and given:  # ROS's runs to 255, and rosbags' is signed.
            return np.uint8(given).view(np.int8)
        return _ZEROS.get(detail[0], 0) if given is None else given
    element, size = detail
    if given is None:
        given = [_value(element, None) if element[0].name == "BASE" else {}] * (
            size if node.name == "ARRAY" else 0
        )
    if (dtype := dtype_of(element)) not in (None, "string"):
        return np.asarray(given if isinstance(given, np.ndarray) else [item or 0 for item in given], dtype)
    return [_value(element, item) for item in given]
