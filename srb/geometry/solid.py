"""A mesh as the world meets it: its outer skin, without inner parts, and with narrow gaps closed.

Meshes for display are seldom watertight, so inside and outside are told apart on a grid.
"""

from functools import cached_property

import numpy as np
import trimesh
from scipy import ndimage
from scipy.spatial import KDTree

from srb.contract.inputs import Array

MIRROR = np.array([1.0, -1.0, 1.0])
"""Between left and right."""
_CELLS = 96
_PROBE_CELLS = 4
"""The radius of the ball that feels the surface. What it cannot reach is inside."""
_SAMPLES_PER_CELL, _MOST_SAMPLES = 8, 600_000


def _directions(count: int) -> Array:
    """Evenly spread, and the same in the mirror of any axis."""
    corners = np.array(trimesh.creation.icosphere(count).vertices)
    return np.asarray(corners / np.linalg.norm(corners, axis=1, keepdims=True))


DIRECTIONS = _directions(3)


class Solid:
    def __init__(self, mesh: trimesh.Trimesh) -> None:
        self.size_m = float(mesh.extents.max())
        self.cell_m = cell = self.size_m / _CELLS
        count = int(min(_SAMPLES_PER_CELL * mesh.area / cell**2, _MOST_SAMPLES))
        # Plain arrays, since trimesh's own watch every operation for a change.
        samples = np.asarray(trimesh.sample.sample_surface(mesh, max(count, 1000), seed=0)[0])
        margin = (_PROBE_CELLS + 2) * cell
        self._corner = np.asarray(mesh.bounds[0]) - margin
        is_empty = np.ones(np.ceil((mesh.extents + 2 * margin) / cell).astype(int) + 1, bool)
        cells = tuple(np.rint((samples - self._corner) / cell).astype(int).T)
        is_empty[cells] = False
        rooms, _ = ndimage.label(ndimage.distance_transform_edt(is_empty) > _PROBE_CELLS)
        is_inside = ndimage.distance_transform_edt(rooms != rooms[0, 0, 0]) > _PROBE_CELLS
        depth = ndimage.distance_transform_edt(is_inside)
        self._field = cell * np.where(
            is_inside, 0.5 - depth, ndimage.distance_transform_edt(~is_inside) - 0.5
        )
        self.points: Array = samples[depth[cells] < 1.5]
        """On the skin, evenly spread and in random order."""
        self.area_m2 = float(mesh.area * len(self.points) / len(samples))
        # The cells that the skin passes through stick out of it.
        self._field -= np.median(self.distance(self.points[:5000]))
        self.core: Array = self._corner + cell * np.argwhere(is_inside)
        chunks = np.array_split(
            self.points[:30_000], min(150, len(self.points))
        )  # Each fits the CPU's cache.
        self.reach: Array = np.max([(chunk @ DIRECTIONS.T).max(axis=0) for chunk in chunks], axis=0)
        """How far it extends in each of `DIRECTIONS`: where a flat floor meets it."""

    def distance(self, points: Array) -> Array:
        """Negative inside, and good to about half a cell. `points`: (..., 3)."""
        cells = (points - self._corner) / self.cell_m
        within = np.minimum(np.maximum(cells, 0), np.subtract(self._field.shape, 1))
        inner = ndimage.map_coordinates(self._field, np.moveaxis(within, -1, 0), order=1, mode="nearest")
        distance: Array = inner + self.cell_m * np.linalg.norm(cells - within, axis=-1)
        return distance

    def gap(self, points: Array, most_m: float = np.inf) -> Array:
        """To the nearest point on the skin. A bound makes it faster."""
        gaps: Array = np.minimum(self._tree.query(points, distance_upper_bound=most_m)[0], most_m)
        return gaps

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points, balanced_tree=False, compact_nodes=False)
