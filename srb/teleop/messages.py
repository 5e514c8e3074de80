"""CDR of the devices' messages. Decoders raise `struct.error` on one that is malformed."""

import struct

from srb.transport.messages import aligned, both_orders, is_little_endian, string_span

FLOAT64 = "std_msgs/msg/Float64"
JOY = "sensor_msgs/msg/Joy"

_FLOAT64 = both_orders("d")


def decode_float64(data: bytes) -> float:
    return float(_FLOAT64[is_little_endian(data)].unpack_from(data, 4)[0])


def decode_joy(data: bytes) -> tuple[tuple[float, ...], tuple[int, ...]]:
    """Its axes and its buttons."""
    order, offset, lists = "><"[is_little_endian(data)], aligned(string_span(data, 12)[1], 4), []
    for code in "fi":
        (count,) = struct.unpack_from(f"{order}I", data, offset)
        lists.append(struct.unpack_from(f"{order}{count}{code}", data, offset + 4))
        offset += 4 + 4 * count
    return lists[0], lists[1]
