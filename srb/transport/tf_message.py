"""CDR for tf2_msgs/TFMessage.

A publisher sends the same frames every time, so a message's layout is worked out once. After that, one
`struct` call tells which frames a message holds and another reads all its numbers.
"""

from collections.abc import Iterable, Sequence
from struct import Struct, error

from srb.transport.messages import (
    LITTLE_ENDIAN,
    aligned,
    append_string,
    both_orders,
    encode_stamp,
    is_little_endian,
    pad,
    read_frame,
)

TF_MESSAGE = "tf2_msgs/msg/TFMessage"
VALUES_PER_TRANSFORM = 9
_MOST_BYTES = 2**20  # About 10,000 transforms.
_KEPT_BYTES, _LEAST_BYTES = 2 * _MOST_BYTES, 2048
"""Of all the messages whose layouts are kept; and what a small one counts as."""
_COUNT = both_orders("I")
_POSE = Struct("<7d")


def encode_tf(stamp: float, transforms: Iterable[tuple[str, str, Sequence[float]]]) -> bytes:
    """`transforms` are parent, child and the child's pose in the parent."""
    listed = list(transforms)
    message = LITTLE_ENDIAN + _COUNT[1].pack(len(listed))
    for parent, child, pose in listed:
        message = append_string(append_string(message + encode_stamp(stamp), parent), child)
        message = pad(message, 8) + _POSE.pack(*pose)
    return message


class Layout:
    def __init__(self, data: bytes) -> None:
        if len(data) > _MOST_BYTES:
            raise error("the message is too large")
        little = is_little_endian(data)
        self.frames: list[tuple[str, str]] = []
        """Parent and child of each transform."""
        names, numbers, offset = "HxxI", "8x", 8
        for _ in range(_COUNT[little].unpack_from(data, 4)[0]):
            parent, parent_end = read_frame(data, offset + 8)
            child, child_end = read_frame(data, parent_end)
            child_at, pose = aligned(parent_end, 4), aligned(child_end, 8)
            self.frames.append((parent, child))
            # Padding is skipped: publishers leave old bytes in it.
            names += f"8x{parent_end - offset - 8}s{child_at - parent_end}x{child_end - child_at}s"
            names += f"{pose - child_end + _POSE.size}x"
            numbers += f"iI{pose - offset - 8}x7d"
            offset = pose + _POSE.size
        self.read_names = both_orders(names)[little].unpack_from
        self.names = self.read_names(data)
        self.read_numbers = both_orders(numbers)[little].unpack_from
        """For each transform in turn: seconds, nanoseconds and the pose."""


class Layouts:
    def __init__(self) -> None:
        self._by_size: dict[int, list[Layout]] = {}
        self._kept_bytes = 0

    def of(self, data: bytes) -> Layout:
        """Raises `struct.error` on a malformed message."""
        for layout in self._by_size.get(len(data), ()):
            if layout.read_names(data) == layout.names:
                return layout
        layout = Layout(data)
        if (
            self._kept_bytes > _KEPT_BYTES
        ):  # A tracker that names each detection anew must not fill the memory.
            self._by_size, self._kept_bytes = {}, 0
        self._kept_bytes += max(len(data), _LEAST_BYTES)
        self._by_size.setdefault(len(data), []).append(layout)
        return layout
