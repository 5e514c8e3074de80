"""CDR for sensor_msgs/Image. Its pixels are viewed where they lie, never copied."""

from struct import error
from typing import NamedTuple

import numpy as np

from srb.contract.inputs import Array
from srb.transport.messages import (
    aligned,
    both_orders,
    decode_stamp,
    is_little_endian,
    read_frame,
    read_string,
)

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
        """(height, width, channels). Raises ValueError if the rows are too short for that."""
        item = np.dtype(dtype).newbyteorder(">" if self.big_endian else "<")
        pixel = item.itemsize * channels
        if self.width * pixel > self.step:
            raise ValueError("the image's rows are too short for its encoding")
        shape = (self.height, self.width, channels)
        return np.ndarray(shape, item, self.data, strides=(self.step, pixel, item.itemsize))


def decode_image(data: bytes) -> Image:
    counts = _TWO_COUNTS[is_little_endian(data)].unpack_from
    frame, frame_end = read_frame(data, 12)
    size_at = aligned(frame_end, 4)
    encoding, encoding_end = read_string(data, size_at + 8)
    step_at = aligned(encoding_end + 1, 4)
    (height, width), (step, length), start = counts(data, size_at), counts(data, step_at), step_at + 8
    if not (0 < width <= step and 0 < height * step <= length <= len(data) - start):
        raise error("the image's size does not fit its data")
    pixels = memoryview(data)[start : start + length]
    return Image(decode_stamp(data), frame, encoding, height, width, bool(data[encoding_end]), step, pixels)
