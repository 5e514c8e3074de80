"""A landscaping mission's manifest. It has the keys of SRB's, with a default for each."""

import hashlib
import json
import math
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, model_validator

from srb.contract.inputs import Array
from srb.settings.files import expanded, read_yaml_or_json
from srb.settings.model import Count, Fraction, NonNegative, Number, Positive, Settings, parse

CELL_M, CELLS, GUARD_CELLS = 0.05, 146, 33
LOWER_EDGE_M = -CELLS * CELL_M / 2
CENTRES_M = LOWER_EDGE_M + (np.arange(CELLS) + 0.5) * CELL_M
ROI = (slice(GUARD_CELLS, -GUARD_CELLS),) * 2

Metres = Annotated[float, Field(strict=True, ge=0, le=2)]
Place = tuple[
    Annotated[float, Field(strict=True, ge=-2, le=2)], Annotated[float, Field(strict=True, ge=-2, le=2)]
]


class Bed(Settings):
    """A flat bed of soil, described as SRB's lattice of particles."""

    dim_x: Annotated[int, Field(strict=True, ge=2, le=1000)] = 48
    dim_y: Annotated[int, Field(strict=True, ge=2, le=1000)] = 48
    dim_z: Count = 3
    particle_size_m: Annotated[float, Field(strict=True, ge=0.005, le=0.5)] = 0.05
    particle_spacing_m: NonNegative = 0.0
    ratio: Annotated[float, Field(strict=True, ge=0.2, le=1)] = 0.75
    translation_m: tuple[Number, Number, Number] = (0.0, 0.0, 0.025)
    orientation_wxyz: tuple[Literal[1], Literal[0], Literal[0], Literal[0]] = (1, 0, 0, 0)


class Layout(Bed):
    """What a simulator or a twin adds to the target at the start. Its own bed is taken to be the target's."""

    crater_center_xy_m: Place = (0.0, 0.0)
    crater_radius_m: Metres = 0.0
    crater_depth_m: Metres = 0.0
    pile_center_xy_m: Place = (0.0, 0.0)
    pile_radius_m: Metres = 0.0
    pile_height_m: Metres = 0.0
    version: Any = None
    spawner: Any = None
    velocity_m_s: Any = None
    reset_layout_sha256: Any = None


class Target(Settings):
    flat_bed: Bed = Field(default_factory=Bed)
    grading_cell_count: Count | None = None
    encoding: Literal["analytic_flat_particle_bed_v1"] | None = None
    target_map_sha256: Any = None


class Success(Settings):
    success_tolerance_m: Positive = 0.02
    fraction_within_tolerance: Fraction = 0.9
    sustained_frames: Count = 20


class Mission(Settings):
    schema_version: Literal[1] = 1
    manifest_id: str = ""
    target: Target = Field(default_factory=Target)
    reset_layout: Layout = Field(default_factory=Layout)
    success: Success = Field(default_factory=Success)
    grid_geometry: dict[str, Any] = Field(default_factory=dict)
    surface_rule: dict[str, Any] = Field(default_factory=dict)
    task_id: Any = None
    mission_frame: Any = None
    elevation_bounds_m: Any = None
    io_schema_fingerprint: Any = None

    @model_validator(mode="before")
    @classmethod
    def _has_its_hash(cls, data: Any) -> Any:
        if isinstance(data, dict) and "manifest_sha256" in data:
            rest = {key: value for key, value in data.items() if key != "manifest_sha256"}
            canonical = json.dumps(rest, sort_keys=True, separators=(",", ":"))
            if hashlib.sha256(canonical.encode()).hexdigest() != data["manifest_sha256"]:
                raise ValueError(
                    "it has changed since its manifest_sha256 was made; restore it, or remove that key"
                )
            return rest
        return data

    @model_validator(mode="after")
    def _fits_our_grid(self) -> "Mission":
        ours = {"cell_size_m": CELL_M, "source_shape": [CELLS] * 2, "guard_cells": GUARD_CELLS}
        for given, fixed in ((self.grid_geometry, ours), (self.surface_rule, self._surface_rule())):
            for key in given.keys() & fixed.keys():
                wanted, theirs = fixed[key], given[key]
                near = (
                    isinstance(theirs, float) and isinstance(wanted, float) and math.isclose(theirs, wanted)
                )
                if not (near or theirs == wanted):
                    raise ValueError(f"{key} is {given[key]}, and only {fixed[key]} is supported")
        count = int(self.target_map()[1].sum())
        if not count or count != (self.target.grading_cell_count or count):
            raise ValueError(
                f"its bed covers {count} cells of the work area, which is none or not grading_cell_count"
            )
        return self

    def _surface_rule(self) -> dict[str, float]:
        radius_m = self.target.flat_bed.particle_size_m / 2
        return {
            "percentile": 0.9,
            "support_radius_m": radius_m + CELL_M / math.sqrt(2),
            "radius_offset_m": radius_m,
            "base_plane_elevation_m": 0.0,
        }

    def target_map(self) -> tuple[Array, Array]:
        """The height of each cell, indexed by x and y, and the mask of those that are graded."""
        bed, rule = self.target.flat_bed, self._surface_rule()
        shrink = bed.ratio ** (1 / 3)
        pitch_m, support_m = bed.particle_spacing_m + bed.particle_size_m / shrink, rule["support_radius_m"]

        def gaps(dim: int, shift_m: float) -> Array:
            """From each cell to its nearest few columns of particles, along one axis."""
            count = int(shrink * dim)
            all_gaps = abs(CENTRES_M[:, None] - shift_m - (np.arange(count) - count / 2) * pitch_m)
            return np.sort(all_gaps, axis=1)[:, : 2 * math.ceil(support_m / pitch_m) + 1]

        x, y = gaps(bed.dim_x, bed.translation_m[0]), gaps(bed.dim_y, bed.translation_m[1])
        columns = (np.hypot(x[:, None, :, None], y[None, :, None, :]) <= support_m).sum(axis=(2, 3))
        layer = (np.ceil(rule["percentile"] * columns * bed.dim_z) - 1) // np.maximum(columns, 1)
        heights = np.where(columns, layer * pitch_m + bed.translation_m[2] + rule["radius_offset_m"], 0.0)
        graded = np.zeros_like(heights, bool)
        graded[ROI] = columns[ROI] > 0
        return heights, graded


def load_mission(path: str | Path) -> Mission:
    return parse(Mission, read_yaml_or_json(expanded(path)), str(path))


_PILE = {"pile_center_xy_m": (-0.25, -0.2), "pile_radius_m": 0.32}
_CRATER = {"crater_center_xy_m": (0.45, 0.2), "crater_radius_m": 0.36, "crater_depth_m": 0.11}
FIXED_MISSIONS: dict[str, dict[str, Any]] = {
    "terrain_landscaping_crater": {
        "manifest_id": "crater",
        "reset_layout": _PILE | _CRATER | {"pile_height_m": 0.28},
    },
    "terrain_landscaping_mound": {"manifest_id": "mound", "reset_layout": _PILE | {"pile_height_m": 0.24}},
}
