"""Reads colour and depth cameras, at the size that the policy takes."""

import math
from functools import lru_cache, partial

import numpy as np
from pydantic import Field

from srb.contract import Leaf
from srb.contract.inputs import Array
from srb.hardware.adapter import LeafReader, RosName
from srb.hardware.camera import ImageStream, depth_m
from srb.hardware.freshness import DEFAULT_FAULT_AGE_S
from srb.hardware.stream import StreamAdapter, Unusable
from srb.settings.errors import UserError
from srb.settings.model import Positive, Settings
from srb.transport.image_message import Image

# How many channels each encoding has, and where its red, green and blue are.
_COLOURS = {
    "rgb8": (3, [0, 1, 2]),
    "bgr8": (3, [2, 1, 0]),
    "rgba8": (4, [0, 1, 2]),
    "bgra8": (4, [2, 1, 0]),
    "mono8": (1, [0, 0, 0]),
}
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


class ImageSettings(Settings):
    topics: dict[str, RosName] = Field(default_factory=dict)
    """By camera, else `/<camera>/image_raw`. One with `depth` in its name is a depth camera."""
    observation_name: str = "pixels"
    """The leaf in which all the cameras are stacked, in the order of their names."""
    max_frame_age_s: Positive = DEFAULT_FAULT_AGE_S
    """An input with no usable message for this long is a fault."""


@lru_cache
def _overlaps(source: int, size: int) -> list[tuple[Array, Array]]:
    """For each new pixel: the old ones that it covers, in turn, and their shares of it."""
    ratio = source / size
    start = np.arange(size) * ratio
    pixels = np.floor(start).astype(np.intp) + np.arange(math.ceil(ratio) + 1)[:, None]
    shares = (np.minimum(pixels + 1, start + ratio) - np.maximum(pixels, start)).clip(0.0) / ratio
    return [
        (row.clip(0, source - 1), share.astype(np.float32)[:, None, None])
        for row, share in zip(pixels, shares, strict=True)
        if share.any()
    ]


def _resized_by_area(pixels: Array, height: int, width: int) -> Array:
    for size in (height, width):
        total = np.zeros((size, *pixels.shape[1:]), np.float32)
        for rows, shares in _overlaps(len(pixels), size):
            total += pixels[rows] * shares
        pixels = total.swapaxes(0, 1)
    return pixels


def _colour(leaf: Leaf, grey: bool, image: Image) -> Array:
    if image.encoding not in _COLOURS:
        raise Unusable(f"its encoding is {image.encoding}, but colour is one of {', '.join(_COLOURS)}")
    channels, order = _COLOURS[image.encoding]
    pixels = image.pixels("u1", channels)
    if pixels.shape[:2] == leaf.shape[:2] and leaf.dtype == "uint8" and not grey:
        # At full size, the way through floats would take a whole period.
        return pixels if image.encoding == "rgb8" else np.dstack([pixels[..., at] for at in order])
    pixels = _resized_by_area(pixels, *leaf.shape[:2])[..., order]
    if grey:
        pixels = (pixels * _LUMA).sum(axis=2, keepdims=True)
    return np.rint(pixels) / (255 if leaf.high == 1.0 and leaf.dtype != "uint8" else 1)


def _depth(leaf: Leaf, image: Image) -> Array:
    """The nearest pixel, since a mean across an edge is a distance at which nothing lies."""
    height, width = leaf.shape[:2]
    rows, columns = np.arange(height) * image.height // height, np.arange(width) * image.width // width
    return depth_m(image, rows, columns)[..., None]


class RosImage(StreamAdapter):
    """Gives `image_<camera>` from colour and depth cameras, at the leaf's height, width and channels."""

    NAME = "ros_image"
    SETTINGS = ImageSettings
    settings: ImageSettings

    def supply(self, leaf: Leaf) -> LeafReader | None:
        settings, name = self.settings, leaf.name.rpartition("/")[2]
        if len(leaf.shape) not in (2, 3):
            return None
        if settings.observation_name in (name, leaf.name):
            cameras = sorted(settings.topics) or ["camera"]
        elif name.startswith("image_") and name.isascii() and name.removeprefix("image_").isidentifier():
            cameras = [name.removeprefix("image_")]
        else:
            return None
        channels, depths = math.prod(leaf.shape[2:]), sum("depth" in camera for camera in cameras)
        grey = channels == len(cameras)
        if not grey and channels != (given := 3 * len(cameras) - 2 * depths):
            raise UserError(
                f"{leaf.name} has the shape {leaf.shape}, as height, width and channels, but the cameras "
                f"({', '.join(cameras)}) give {given} channels. List them in hardware.ros_image.topics."
            )
        if depths and leaf.dtype == "uint8":
            raise UserError(
                f"{leaf.name} is of whole numbers, but depth is in metres. Name colour cameras only."
            )
        streams = [
            ImageStream(
                settings.topics.get(camera, f"/{camera}/image_raw"),
                partial(_depth, leaf) if "depth" in camera else partial(_colour, leaf, grey),
                settings.max_frame_age_s,
            )
            for camera in cameras
        ]
        self.streams += streams
        return lambda: np.dstack([one.latest for one in streams]).astype(leaf.dtype).reshape(leaf.shape)
