"""What the adapters for cameras share: the stream of images, and the units of depth."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from srb.contract.inputs import Array
from srb.hardware.stream import Stream, Unusable
from srb.transport.image_message import IMAGE, Image, decode_image
from srb.transport.seam import Topic

T = TypeVar("T")
_DEPTH = {"16UC1": ("u2", 1e-3), "mono16": ("u2", 1e-3), "32FC1": ("f4", 1.0)}  # As in REP 118.
_FARTHEST_M = 1000.0


class ImageStream(Stream[T]):
    def __init__(self, name: str, convert: Callable[[Image], T], max_age_s: float) -> None:
        def decode(data: bytes) -> tuple[float, T]:
            image = decode_image(data)
            return image.stamp, convert(image)

        super().__init__(Topic(name, IMAGE, reliable=False, large=True), decode, max_age_s)


def depth_m(image: Image, rows: Array, columns: Array) -> Array:
    """Of the chosen pixels, as float32. Zero where the camera has no reading."""
    if image.encoding not in _DEPTH:
        raise Unusable(f"its encoding is {image.encoding}, but depth is one of {', '.join(_DEPTH)}")
    dtype, unit_m = _DEPTH[image.encoding]
    depth = image.pixels(dtype)[rows, :, 0].take(columns, axis=1) * np.float32(unit_m)
    return np.where((depth > 0.0) & (depth < _FARTHEST_M), depth, np.float32(0.0))
