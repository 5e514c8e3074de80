"""CDR for the messages that every step touches. `struct` is many times quicker than a general codec.

Decoders raise `struct.error` on a message that is too short.
"""

from collections.abc import Sequence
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
_PLANAR_TWIST = both_orders("2d24xd")
_TWIST = both_orders("d32xd")
_IMU = both_orders("5d64x3d72x3d72x")


def is_little_endian(data: bytes) -> int:
    if len(data) < 4:
        raise error("the message has no encapsulation header")
    return data[1] & 1


def aligned(offset: int, size: int) -> int:
    return offset + (4 - offset) % size


def string_span(data: bytes, offset: int) -> tuple[int, int]:
    """Where the bytes of the next string start and end, with their closing NUL."""
    offset = aligned(offset, 4)
    end = offset + 4 + _UINT32[is_little_endian(data)].unpack_from(data, offset)[0]
    if end > len(data):
        raise error("a string runs past the end of the message")
    return offset + 4, end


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
    return start + _TWIST[1].pack(*command)


def decode_twist(data: bytes, stamped: bool = False) -> tuple[float, ...]:
    return _TWIST[is_little_endian(data)].unpack_from(data, _after_header(data) if stamped else 4)


def decode_planar_twist(data: bytes, stamped: bool) -> tuple[float, ...]:
    """Forward, leftward and turning."""
    return _PLANAR_TWIST[is_little_endian(data)].unpack_from(data, _after_header(data) if stamped else 4)


def encode_bool(value: bool) -> bytes:
    return LITTLE_ENDIAN + bytes((value, 0, 0, 0))


def decode_bool(data: bytes) -> bool:
    return data[4:5] != b"\0"


def decode_float32(data: bytes) -> float:
    return float(_FLOAT32[is_little_endian(data)].unpack_from(data, 4)[0])


class Imu(NamedTuple):
    stamp: float
    orientation: Sequence[float] | None
    """x, y, z, w; None where the sensor gives none."""
    angular_velocity: Sequence[float]
    linear_acceleration: Sequence[float]


def encode_imu(imu: Imu, frame: str) -> bytes:
    orientation = (*imu.orientation, 0.0) if imu.orientation else (0.0, 0.0, 0.0, 0.0, -1.0)
    return header(imu.stamp, frame) + _IMU[1].pack(
        *orientation, *imu.angular_velocity, *imu.linear_acceleration
    )


def decode_imu(data: bytes) -> Imu:
    values = _IMU[is_little_endian(data)].unpack_from(data, _after_header(data))
    # By the message's definition, a covariance that starts with -1 means "no estimate".
    orientation = values[:4] if values[4] != -1.0 and any(values[:4]) else None
    return Imu(decode_stamp(data), orientation, values[5:8], values[8:11])
