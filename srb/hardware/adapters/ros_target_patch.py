"""Gives the wanted terrain in front of the robot, from a map on disk."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from srb.contract import Contract, Leaf
from srb.contract.geometry import rotation_matrix, yaw_of
from srb.contract.inputs import Array
from srb.hardware.adapter import Adapter, LeafReader, Signals
from srb.hardware.height_grid import HeightGrid
from srb.settings.errors import UserError
from srb.settings.files import expanded, opened
from srb.settings.model import Number, Positive, Settings
from srb.transport.bus import Bus

_KEY = "hardware.ros_target_patch.target_map_path"


class TargetPatchSettings(Settings):
    target_map_path: str | None = None
    """A square .npy of heights in metres, indexed [x, y].

    Else `$SRB_TARGET_PATCH_MAP_PATH` or `$SRB_TARGET_MAP_PATH`.
    """
    target_map_extent_m: Positive = 4.0
    """The map's side."""
    target_map_center_world_xy: tuple[Number, Number] = (0.0, 0.0)
    """Where its centre lies, in metres."""
    world_frame: str = "world"
    """The map's frame."""
    base_frame: str = "base_link"
    """The patch's frame."""
    patch_cell_size_m: Positive = 0.05
    """A cell's side."""
    patch_forward_offset_m: Number = 0.4
    """The x of the patch's near edge."""
    patch_lateral_offset_m: Number = 0.0
    """The y of its middle."""


def _load_map(path: Path) -> Array:
    try:
        with opened(path) as file:
            heights = np.lib.format.read_array(file).astype(float)
    except (ValueError, TypeError, MemoryError):  # A header may claim any size.
        raise UserError(f"{path} is not an array of numbers. Write it with numpy.save.") from None
    if heights.ndim != 2 or not 1 < len(heights) == heights.shape[1] or not np.isfinite(heights).all():
        raise UserError(f"{path} has the shape {heights.shape}. Give a square map, with every height finite.")
    return heights


class RosTargetPatch(Adapter):
    """Gives `proprio_dyn/target_patch_local`: a map's heights ahead of the robot, in its frame.

    Beyond the map's edge they are the edge's.
    """

    NAME = "ros_target_patch"
    SETTINGS = TargetPatchSettings
    NEEDS = ("ros_tf",)
    settings: TargetPatchSettings

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        self._pose = others["ros_tf"].follow(self.settings.world_frame, self.settings.base_frame)

    def supply(self, leaf: Leaf) -> LeafReader | None:
        if leaf.name != "proprio_dyn/target_patch_local" or len(leaf.shape) != 2:
            return None
        self._ahead, self._left = HeightGrid(
            ny=leaf.shape[0],
            nx=leaf.shape[1],
            cell_size_m=self.settings.patch_cell_size_m,
            forward_offset_m=self.settings.patch_forward_offset_m,
            lateral_offset_m=self.settings.patch_lateral_offset_m,
        ).centres()
        return self._patch

    def connect(self, bus: Bus, signals: Signals) -> None:
        from scipy.ndimage import map_coordinates

        variables = map(os.environ.get, ("SRB_TARGET_PATCH_MAP_PATH", "SRB_TARGET_MAP_PATH"))
        path = self.settings.target_map_path or next(filter(None, variables), None)
        if not path:
            raise UserError(f"ros_target_patch has no map. Name its .npy file with {_KEY}=FILE.")
        self._map, self._sample = _load_map(expanded(path)), map_coordinates

    def _patch(self) -> Array:
        pose, settings, cells = self._pose(), self.settings, len(self._map)
        turned = (self._ahead + 1j * self._left) * np.exp(1j * yaw_of(pose))
        offsets = (turned.real, turned.imag)
        places = [
            (offset + at - centre) * cells / settings.target_map_extent_m + (cells - 1) / 2
            for offset, at, centre in zip(offsets, pose[:2], settings.target_map_center_world_xy, strict=True)
        ]
        above = self._sample(self._map, places, order=1, mode="nearest") - pose[2]
        up_x, up_y, up_z = rotation_matrix(pose)[2::3]
        return np.asarray(offsets[0] * up_x + offsets[1] * up_y + above * up_z, np.float32)
