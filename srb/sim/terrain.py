"""The ground of a legged robot: a floor, and on it tiles that are rougher row by row."""

from functools import cache

import mujoco
import numpy as np
from numpy.typing import NDArray

from srb.sim.legged_model import add_floor
from srb.sim.randomisation import Randomisation
from srb.sim.randomisation_draws import Floats, stream

TERRAIN = "terrain"
TILE_M, LEVELS, COLUMNS = 8.0, 9, 21
FLAT_COLUMNS = 10
"""Flat and rough tiles have equal shares. The floor is the flat ones, and the border around them all."""
CELL_M, HEIGHT_STEP_M, TILE_BORDER_M = 0.1, 0.005, 0.25
BUMPS_M = (0.02, 0.04, 0.05)
"""At the hardest level."""
_CELLS = round(TILE_M / CELL_M)


@cache
def heights() -> NDArray[np.float32]:
    """Of the rough tiles' grid, by y and x. The levels go along x."""
    y, x = np.ogrid[: (COLUMNS - FLAT_COLUMNS) * _CELLS + 1, : LEVELS * _CELLS + 1]
    bumps = stream(TERRAIN).choice(BUMPS_M, (y.size, x.size)) * (x // _CELLS) / (LEVELS - 1)
    inside_y, inside_x = (np.minimum(at % _CELLS, -at % _CELLS) * CELL_M > TILE_BORDER_M for at in (y, x))
    grid: Floats = np.round(bumps / HEIGHT_STEP_M) * HEIGHT_STEP_M * (inside_y & inside_x)
    return grid.astype(np.float32)


def add_ground(spec: mujoco.MjSpec, description: Randomisation) -> None:
    """The tiles can be moved, so that every robot starts near the origin, each on a tile of its own."""
    add_floor(spec)
    if description.terrain_difficulty is None:
        return
    grid = heights()
    half_y, half_x = (np.array(grid.shape) - 1) * CELL_M / 2
    field = spec.add_hfield(name=TERRAIN, size=(half_x, half_y, grid.max(), 0.1))
    field.nrow, field.ncol = grid.shape
    field.userdata = grid.ravel()
    spec.worldbody.add_body(name=TERRAIN, mocap=True).add_geom(
        type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname=TERRAIN, pos=(half_x, half_y, 0.0), contype=0
    )


def tile_centres(difficulty: Floats, columns: NDArray[np.int64]) -> Floats:
    """(n, 2), from the corner of the rough tiles. The levels share the difficulties from 0 to 1 evenly."""
    levels = np.minimum(np.floor(difficulty * LEVELS), LEVELS - 1)
    return np.asarray((np.column_stack([levels, columns - FLAT_COLUMNS]) + 0.5) * TILE_M)


def height_at(places: Floats) -> Floats:
    """At the grid's nearest point. `places` is (..., 2), from the corner of the rough tiles."""
    grid, cells = heights(), np.rint(places / CELL_M).astype(int)
    # The grid's rim is level with the floor beyond it.
    x, y = cells[..., 0].clip(0, grid.shape[1] - 1), cells[..., 1].clip(0, grid.shape[0] - 1)
    return np.asarray(grid[y, x], float)
