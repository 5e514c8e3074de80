"""CDR for sensor_msgs/Image. Its pixels are viewed where they lie, never copied."""

from struct import error
from typing import NamedTuple

import numpy as np

from srb.contract.inputs import Array
from srb.transport.messages import aligned, both_orders, decode_stamp, is_little_endian, string_span

IMAGE = "sensor_msgs/msg/Image"
_TWO_COUNTS = both_orders("II")


class Image(NamedTuple):
    stamp: float
    frame: str
    encoding: str
    height: int
    width: int
    big_endian: bool
    step: int
    data: memoryview

    def pixels(self, dtype: str, channels: int = 1) -> Array:
        """(height, width, channels). Raises ValueError if the data is too short for that."""
        item = np.dtype(dtype).newbyteorder(">" if self.big_endian else "<")
        pixel = item.itemsize * channels
        if not (self.height and 0 < self.width * pixel <= self.step <= len(self.data) // self.height):
            raise ValueError("the image's size does not fit its data")
        shape = (self.height, self.width, channels)
        return np.ndarray(shape, item, self.data, strides=(self.step, pixel, item.itemsize))


def decode_image(data: bytes) -> Image:
    counts = _TWO_COUNTS[is_little_endian(data)].unpack_from
    frame, frame_end = string_span(data, 12)
    size_at = aligned(frame_end, 4)
    encoding, encoding_end = string_span(data, size_at + 8)
    step_at = aligned(encoding_end + 1, 4)
    (height, width), (step, length), start = counts(data, size_at), counts(data, step_at), step_at + 8
    if start + length > len(data):
        raise error("the pixels run past the end of the message")
    return Image(
        decode_stamp(data),
        data[frame : frame_end - 1].decode().removeprefix("/"),
        data[encoding : encoding_end - 1].decode(),
        height,
        width,
        bool(data[encoding_end]),
        step,
        memoryview(data)[start : start + length],
    )
