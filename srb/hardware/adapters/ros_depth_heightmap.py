"""Makes a height map from a depth camera, and fills its holes from a second one on the wrist."""

import math
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from pydantic import model_validator

from srb.contract import Contract, Leaf
from srb.contract.geometry import Pose, rotation_matrix
from srb.contract.inputs import Array
from srb.hardware.adapter import LeafReader, RosName
from srb.hardware.adapters.ros_tf import RosTf
from srb.hardware.camera import ImageStream, depth_m
from srb.hardware.freshness import DEFAULT_FAULT_AGE_S
from srb.hardware.height_grid import HeightGrid
from srb.hardware.stream import Stream, StreamAdapter, Unusable, require_finite
from srb.settings.errors import UserError
from srb.settings.model import Count, Fraction, Positive, Settings
from srb.transport.codec import decode
from srb.transport.image_message import Image
from srb.transport.seam import Topic

CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
HEIGHTS, MASK = "proprio_dyn/heightmap", "proprio_dyn/heightmap_valid_mask"
_POSES_KEPT = 64


class HeightmapSettings(Settings):
    depth_topic: RosName = "/camera/depth/image_rect_raw"
    """Of rectified depth images."""
    camera_info_topic: RosName = "/camera/camera_info"
    """Their `CameraInfo`."""
    camera_frame: str = "camera_depth_optical_frame"
    """Their optical frame. Left out, images that name another are refused."""
    wrist_depth_topic: RosName | None = None
    """Of a second camera, which fills only empty cells."""
    wrist_camera_info_topic: RosName | None = None
    """The second camera's `CameraInfo`."""
    wrist_camera_frame: str = "wrist_camera_depth_optical_frame"
    """The second camera's optical frame."""
    attach_frame: str | None = None
    """In place of the grid's frame."""
    max_depth_age_s: Positive = DEFAULT_FAULT_AGE_S
    """An input with no usable message for this long is a fault."""
    min_valid_pixel_fraction: Fraction = 0.0
    """An image in which a smaller share of the pixels has a depth is passed over."""
    max_pixels: Count = 160 * 120
    """A larger image is thinned out evenly."""
    spec: HeightGrid | None = None
    """Keys of the grid, in place of the contract's."""

    @model_validator(mode="after")
    def _wrist_is_whole(self) -> "HeightmapSettings":
        if (self.wrist_depth_topic is None) != (self.wrist_camera_info_topic is None):
            raise ValueError("give wrist_depth_topic and wrist_camera_info_topic together")
        return self


class _Lens(NamedTuple):
    height: int
    width: int
    fx: float
    fy: float
    cx: float
    cy: float


def _decode_lens(data: bytes) -> tuple[float, _Lens]:
    info = decode(data, CAMERA_INFO)
    # P describes the rectified image. Some simulators fill in only K.
    fx, fy, cx, cy = (info.p[[0, 5, 2, 6]] if info.p[0] else info.k[[0, 4, 2, 5]]).tolist()
    require_finite(fx, fy, cx, cy)
    if fx < 1.0 or fy < 1.0:  # In pixels.
        raise Unusable("the camera is not calibrated")
    roi, across, down = info.roi, max(info.binning_x, 1), max(info.binning_y, 1)
    height, width = (roi.height or info.height) // down, (roi.width or info.width) // across
    return 0.0, _Lens(
        height, width, fx / across, fy / down, (cx - roi.x_offset) / across, (cy - roi.y_offset) / down
    )


class _Camera:
    """`key` is the start of its settings' names."""

    def __init__(self, settings: HeightmapSettings, key: str, grid: HeightGrid, tf: RosTf) -> None:
        self._settings, self._key, self._grid, self._tf = settings, key, grid, tf
        depth, info, frame = (
            getattr(settings, key + name) for name in ("depth_topic", "camera_info_topic", "camera_frame")
        )
        self._pair = (settings.attach_frame or grid.frame, frame)
        self._pose = tf.follow(*self._pair, moves=False)
        self._poses: deque[tuple[float, Pose]] = deque(maxlen=_POSES_KEPT)
        self.lens = Stream(Topic(info, CAMERA_INFO, reliable=False), _decode_lens, None)
        self.heights = ImageStream(depth, self._project, settings.max_depth_age_s)

    def note_pose(self) -> None:
        stamp = self._tf.stamp(*self._pair)
        if stamp > (self._poses[-1][0] if self._poses else -math.inf):
            self._poses.append((stamp, self._pose()))

    def _pose_at(self, stamp: float) -> Pose:
        """The newest, where the stamp is on another clock than the transforms."""
        if not self._poses or stamp < self._poses[-1][0] - self._settings.max_depth_age_s:
            return self._pose()
        return min(self._poses, key=lambda noted: abs(noted[0] - stamp))[1]

    def _project(self, image: Image) -> Array:
        lens = self._fitting_lens(image)
        stride = math.ceil(math.sqrt(image.height * image.width / self._settings.max_pixels))
        rows, columns = (np.arange(0, size, stride) for size in (image.height, image.width))
        depth = depth_m(image, rows, columns)
        valid = depth > 0.0
        if (share := np.count_nonzero(valid) / valid.size) < self._settings.min_valid_pixel_fraction:
            raise Unusable(f"only {share:.0%} of its pixels have a depth")
        right = ((columns - lens.cx) / lens.fx).astype(np.float32)
        down = ((rows[:, None] - lens.cy) / lens.fy).astype(np.float32)
        pose = self._pose_at(image.stamp)
        turn = rotation_matrix(pose)
        # Axis by axis: a matrix product would wake BLAS's threads.
        x, y, z = (
            (depth * (a * right + (b * down + c)) + origin)[valid]
            for a, b, c, origin in zip(turn[0::3], turn[1::3], turn[2::3], pose[:3], strict=True)
        )
        return self._grid.medians(x, y, z)

    def _fitting_lens(self, image: Image) -> _Lens:
        setting, frame = f"{self._key}camera_frame", self._tf.settings.frame(self._pair[1])
        if image.frame not in ("", frame) and setting not in self._settings.model_fields_set:
            raise Unusable(f"it is in the frame {image.frame}, not {frame}; give {setting}")
        if not self._tf.poses:
            raise Unusable("the camera's pose is not known")
        if not self.lens.has_sample:
            raise Unusable(f"its calibration on {self.lens.freshness.explain(0.0)}")
        lens = self.lens.latest
        if (lens.height, lens.width) != (image.height, image.width):
            raise Unusable(
                f"it is {image.width}×{image.height}, but {self.lens.topic.name} "
                f"describes a camera of {lens.width}×{lens.height}"
            )
        return lens


class RosDepthHeightmap(StreamAdapter):
    """Gives `proprio_dyn/heightmap` and `heightmap_valid_mask`, from one or two depth cameras."""

    NAME = "ros_depth_heightmap"
    SETTINGS = HeightmapSettings
    NEEDS = ("ros_tf",)
    settings: HeightmapSettings

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        spec = self.settings.spec
        self._grid = HeightGrid.of(contract, spec.model_dump(exclude_unset=True) if spec else {})
        keys = ("", "wrist_") if self.settings.wrist_depth_topic else ("",)
        self._cameras = [_Camera(self.settings, key, self._grid, others["ros_tf"]) for key in keys]
        self.streams = [stream for camera in self._cameras for stream in (camera.lens, camera.heights)]
        self._maps: dict[str, Array] = {}

    def supply(self, leaf: Leaf) -> LeafReader | None:
        if leaf.name not in (HEIGHTS, MASK):
            return None
        if leaf.shape != self._grid.shape:
            raise UserError(
                f"{leaf.name} has the shape {leaf.shape}, but the grid has {self._grid.shape}. "
                "Give its rows and columns as hardware.ros_depth_heightmap.spec.ny and nx."
            )
        return lambda: self._maps[leaf.name]

    def poll(self, now: float) -> bool:
        changed = False
        for camera in self._cameras:
            camera.note_pose()
            camera.lens.poll(now)
            changed |= camera.heights.poll(now)
        if changed:
            heights, *fillers = (one.heights.latest for one in self._cameras if one.heights.has_sample)
            for filler in fillers:
                heights = np.where(np.isnan(heights), filler, heights)
            seen = ~np.isnan(heights)
            fill = np.float32(self._grid.max_range_m)
            self._maps = {HEIGHTS: np.where(seen, heights, fill), MASK: seen.astype(np.float32)}
        return changed
