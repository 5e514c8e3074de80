"""CDR for the messages that every step touches. `struct` is many times quicker than a general codec.

Decoders raise `struct.error` on a malformed message. Like ROS's own, they ignore bytes past its end.
"""

from collections.abc import Iterable, Sequence
from struct import Struct, error
from typing import NamedTuple

TWIST = "geometry_msgs/msg/Twist"
TWIST_STAMPED = "geometry_msgs/msg/TwistStamped"
IMU = "sensor_msgs/msg/Imu"
BOOL = "std_msgs/msg/Bool"
FLOAT32 = "std_msgs/msg/Float32"

LITTLE_ENDIAN = b"\0\1\0\0"
"""Every message starts with these four bytes, and aligns its fields counting from their end."""


def both_orders(layout: str) -> tuple[Struct, Struct]:
    """To be indexed with `is_little_endian`."""
    return Struct(f">{layout}"), Struct(f"<{layout}")


_UINT32, _FLOAT32, _STAMP = both_orders("I"), both_orders("f"), both_orders("iI")
_INT8, _WHOLE_TWIST = both_orders("b"), both_orders("6d")
_TWIST = Struct("<d32xd")
_IMU = both_orders("5d64x4d64x4d64x")
"""Each of its three values, with the first entry of that value's covariance."""
_NO_ESTIMATE = -1.0


def is_little_endian(data: bytes) -> int:
    # XCDR2 and parameter lists place fields elsewhere. ROS 2 sends neither.
    if len(data) < 4 or data[0] or data[1] > 1:
        raise error("the message is not plain CDR")
    return data[1]


def aligned(offset: int, size: int) -> int:
    return offset + (4 - offset) % size


def string_span(data: bytes, offset: int) -> tuple[int, int]:
    """Where the bytes of the next string start and end, with their closing NUL."""
    offset = aligned(offset, 4)
    end = offset + 4 + _UINT32[is_little_endian(data)].unpack_from(data, offset)[0]
    if end > len(data) or data[end - 1]:  # micro-ROS gives an unset string no bytes, not even the NUL.
        raise error("a string does not end where it says")
    return offset + 4, end


def read_string(data: bytes, offset: int) -> tuple[str, int]:
    """The next string, and where it ends."""
    start, end = string_span(data, offset)
    return data[start : end - 1].decode(errors="backslashreplace"), end


def read_frame(data: bytes, offset: int) -> tuple[str, int]:
    name, end = read_string(data, offset)
    return name.removeprefix("/"), end  # As tf2 does.


def append_string(message: bytes, text: str) -> bytes:
    encoded = text.encode() + b"\0"
    return pad(message, 4) + _UINT32[1].pack(len(encoded)) + encoded


def pad(message: bytes, size: int) -> bytes:
    return message.ljust(aligned(len(message), size), b"\0")


def encode_stamp(seconds: float) -> bytes:
    return _STAMP[1].pack(*divmod(round(seconds * 1e9), 1_000_000_000))


def decode_stamp(data: bytes) -> float:
    """The stamp of a message that starts with a header."""
    seconds, nanoseconds = _STAMP[is_little_endian(data)].unpack_from(data, 4)
    return float(seconds + nanoseconds * 1e-9)


def restamp(data: bytes, seconds: float) -> bytes:
    return LITTLE_ENDIAN + encode_stamp(seconds) + data[12:]


def header(stamp: float, frame: str) -> bytes:
    """The start of a stamped message, padded for the float64 that follows."""
    return pad(append_string(LITTLE_ENDIAN + encode_stamp(stamp), frame), 8)


def _after_header(data: bytes) -> int:
    return aligned(string_span(data, 12)[1], 8)


def encode_twist(command: Sequence[float], start: bytes = LITTLE_ENDIAN) -> bytes:
    """`command` is linear.x and angular.z. With a `header` as `start`, this is a TwistStamped."""
    return start + _TWIST.pack(*command)


def encode_whole_twist(values: Iterable[float], start: bytes = LITTLE_ENDIAN) -> bytes:
    return start + _WHOLE_TWIST[1].pack(*values)


def decode_whole_twist(data: bytes, stamped: bool = False) -> tuple[float, ...]:
    return _WHOLE_TWIST[is_little_endian(data)].unpack_from(data, _after_header(data) if stamped else 4)


def decode_twist(data: bytes, stamped: bool = False) -> tuple[float, ...]:
    """The inverse of `encode_twist`."""
    return decode_whole_twist(data, stamped)[::5]


def encode_bool(value: bool) -> bytes:
    return LITTLE_ENDIAN + bytes((value, 0, 0, 0))


def decode_int8(data: bytes) -> int:
    return int(_INT8[is_little_endian(data)].unpack_from(data, 4)[0])


def decode_bool(data: bytes) -> bool:
    if (value := decode_int8(data)) not in (0, 1):
        raise error("a bool is neither 0 nor 1")
    return bool(value)


def decode_float32(data: bytes) -> float:
    return float(_FLOAT32[is_little_endian(data)].unpack_from(data, 4)[0])


class Imu(NamedTuple):
    """A value is empty where the sensor gives none."""

    stamp: float
    orientation: Sequence[float]
    """x, y, z, w."""
    angular_velocity: Sequence[float]
    linear_acceleration: Sequence[float]


def encode_imu(imu: Imu, frame: str) -> bytes:
    values = (*imu.orientation, 0.0, *imu.angular_velocity, 0.0, *imu.linear_acceleration, 0.0)
    return header(imu.stamp, frame) + _IMU[1].pack(*values)


def decode_imu(data: bytes) -> Imu:
    values = _IMU[is_little_endian(data)].unpack_from(data, _after_header(data))
    return Imu(
        decode_stamp(data),
        values[:4] if values[4] != _NO_ESTIMATE and any(values[:4]) else (),
        values[5:8] if values[8] != _NO_ESTIMATE else (),
        values[9:12] if values[12] != _NO_ESTIMATE else (),
    )
