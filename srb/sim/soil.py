"""Soil as a height field, which keeps its volume and slumps to its angle of repose."""

import math

import numpy as np
from scipy.ndimage import map_coordinates

from srb.contract.inputs import Array

REPOSE_RAD = math.radians(35.0)
_AT_REST_M = 1e-5
_ALL, _LOW, _HIGH = slice(None), slice(None, -1), slice(1, None)
_NEIGHBOURS = (
    ((_LOW, _ALL), (_HIGH, _ALL), 1.0),
    ((_ALL, _LOW), (_ALL, _HIGH), 1.0),
    ((_LOW, _LOW), (_HIGH, _HIGH), math.sqrt(2)),
    ((_LOW, _HIGH), (_HIGH, _LOW), math.sqrt(2)),
)


class Soil:
    """`heights` is indexed by x and y, from the corner `origin`. What lies below `firm` holds any slope."""

    def __init__(self, heights: Array, firm: Array, origin: tuple[float, float], cell_m: float) -> None:
        self.heights, self._firm = heights.astype(float), np.minimum(firm, heights)
        self._origin, self._cell_m = np.array(origin), cell_m
        self._restless: Array | None = np.array([(0, 0), heights.shape])
        """The corners of the cells that may still move."""

    @property
    def volume_m3(self) -> float:
        return float(self.heights.sum()) * self._cell_m**2

    def height_at(self, x: Array, y: Array) -> Array:
        places = [
            (values - start) / self._cell_m - 0.5 for values, start in zip((x, y), self._origin, strict=True)
        ]
        return np.asarray(map_coordinates(self.heights, places, order=1, mode="nearest"))

    def settle(self) -> None:
        while self._restless is not None:
            self.slump()

    def slump(self) -> None:
        """Let loose soil run down by one cell."""
        if self._restless is None:
            return
        start, window = self._window(self._restless + np.array([[-1], [1]]))
        heights, firm = self.heights[window], self._firm[window]
        before = heights.copy()
        for one, other, cells_apart in _NEIGHBOURS:
            steepest_m = math.tan(REPOSE_RAD) * cells_apart * self._cell_m
            for upper, lower in ((one, other), (other, one)):
                flow = np.minimum(
                    (heights[upper] - heights[lower] - steepest_m) / 2, heights[upper] - firm[upper]
                )
                heights[upper] -= (flow := flow.clip(0))
                heights[lower] += flow
        moved = np.argwhere(abs(heights - before) > _AT_REST_M)
        self._restless = start + np.array([moved.min(axis=0), moved.max(axis=0) + 1]) if len(moved) else None

    def cut(self, edge: Array, heading: float, width_m: float, room_m3: float = 0.0) -> float:
        """A blade faces `heading`, with the middle of its lower edge at x, y, z.

        Of the soil in its way it keeps up to `room_m3`, which is returned, and pushes the rest ahead.
        """
        thickness_m, ahead = 2 * self._cell_m, np.array([math.cos(heading), math.sin(heading)])
        centre, reach = (edge[:2] - self._origin) / self._cell_m, width_m / 2 / self._cell_m + 3
        start, window = self._window(np.array([centre - reach, centre + reach + 1]).astype(int))
        heights = self.heights[window]
        offsets = (np.moveaxis(np.indices(heights.shape), 0, -1) + start + 0.5 - centre) * self._cell_m
        along, across = offsets @ ahead, offsets @ (-ahead[1], ahead[0])
        struck = (along <= 0) & (along > -thickness_m) & (abs(across) <= width_m / 2) & (heights > edge[2])
        if not struck.any():
            return 0.0
        volumes_m3 = (heights[struck] - edge[2]) * self._cell_m**2
        heights[struck] = edge[2]
        np.minimum(self._firm[window], heights, out=self._firm[window])
        kept_m3 = min(room_m3, float(volumes_m3.sum()))
        places = edge[:2] + offsets[struck] + np.outer(self._cell_m - along[struck], ahead)
        self.drop(places, volumes_m3 * (1 - kept_m3 / volumes_m3.sum()), margin=3)
        return kept_m3

    def drop(self, places: Array, volumes_m3: Array, margin: int = 0) -> None:
        """Each volume is shared among the four cells around its place, or the nearest at the field's edge."""
        cells = ((places - self._origin) / self._cell_m - 0.5).clip(
            0, np.array(self.heights.shape) - 1.000001
        )
        corners, shares = cells.astype(int), cells % 1
        for step in ((0, 0), (0, 1), (1, 0), (1, 1)):
            weights = np.where(step, shares, 1 - shares).prod(axis=1)
            np.add.at(self.heights, tuple((corners + step).T), volumes_m3 * weights / self._cell_m**2)
        touched = np.vstack(
            [corners - margin, corners + 2 + margin, *([] if self._restless is None else [self._restless])]
        )
        self._restless = np.array([touched.min(axis=0), touched.max(axis=0)])

    def _window(self, corners: Array) -> tuple[Array, tuple[slice, ...]]:
        start, stop = corners.clip(0, self.heights.shape)
        return start, tuple(map(slice, start, stop))
