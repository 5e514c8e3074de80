"""Soil as a height field, which keeps its volume and slumps to its angle of repose."""

import math

import numpy as np
from scipy.ndimage import map_coordinates

from srb.contract.inputs import Array

REPOSE_RAD = math.radians(35.0)
_AT_REST_M = 1e-5
_NEIGHBOURS = ((1, 0), (0, 1), (1, 1), (1, -1))
_CORNERS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])[:, None]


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
        before = self.heights[window]
        # As one row, which is quicker. No soil crosses the NaN that ends each of the window's rows.
        width = before.shape[1] + 1
        padded = np.full((2, len(before), width), np.nan)
        padded[:, :, :-1] = before, self._firm[window]
        heights, firm = padded.reshape(2, -1)
        for rows, columns in _NEIGHBOURS:
            steepest_m = math.tan(REPOSE_RAD) * math.hypot(rows, columns) * self._cell_m
            one, other = slice(None, -(rows * width + columns)), slice(rows * width + columns, None)
            for upper, lower in ((one, other), (other, one)):
                high, low = heights[upper], heights[lower]
                flow = np.fmax(np.minimum((high - low - steepest_m) / 2, high - firm[upper]), 0.0)
                high -= flow
                low += flow
        x, y = np.nonzero(abs(padded[0, :, :-1] - before) > _AT_REST_M)
        self.heights[window] = padded[0, :, :-1]
        self._restless = start + np.array([(x[0], y.min()), (x[-1] + 1, y.max() + 1)]) if len(x) else None

    def cut(self, edge: Array, heading: float, width_m: float, room_m3: float = 0.0) -> float:
        """A blade faces `heading`, with the middle of its lower edge at x, y, z.

        Of the soil in its way it keeps up to `room_m3`, which is returned, and pushes the rest ahead.
        """
        thickness_m, ahead = 2 * self._cell_m, np.array([math.cos(heading), math.sin(heading)])
        centre, reach = (edge[:2] - self._origin) / self._cell_m, width_m / 2 / self._cell_m + 3
        start, window = self._window(np.array([centre - reach, centre + reach + 1]).astype(int))
        heights = self.heights[window]
        if not len(cells := np.argwhere(heights > edge[2])):
            return 0.0
        offsets = (cells + start + 0.5 - centre) * self._cell_m
        along, across = offsets @ ahead, offsets @ (-ahead[1], ahead[0])
        struck = (along <= 0) & (along > -thickness_m) & (abs(across) <= width_m / 2)
        if not struck.any():
            return 0.0
        x, y = cells[struck].T
        volumes_m3 = (heights[x, y] - edge[2]) * self._cell_m**2
        heights[x, y] = edge[2]
        np.minimum(self._firm[window], heights, out=self._firm[window])
        whole_m3 = float(volumes_m3.sum())
        kept_m3 = min(room_m3, whole_m3)
        places = edge[:2] + offsets[struck] + (self._cell_m - along[struck])[:, None] * ahead
        self.drop(places, volumes_m3 * (1 - kept_m3 / whole_m3), margin=3)
        return kept_m3

    def drop(self, places: Array, volumes_m3: Array, margin: int = 0) -> None:
        """Each volume is shared among the four cells around its place, or the nearest at the field's edge."""
        cells = ((places - self._origin) / self._cell_m - 0.5).clip(
            0, np.array(self.heights.shape) - 1.000001
        )
        corners, shares = cells.astype(int), cells % 1
        weights, around = np.where(_CORNERS, shares, 1 - shares).prod(axis=2), corners + _CORNERS
        np.add.at(self.heights, (around[..., 0], around[..., 1]), volumes_m3 * weights / self._cell_m**2)
        low, high = corners.min(axis=0) - margin, corners.max(axis=0) + 2 + margin
        if self._restless is not None:
            low, high = np.minimum(low, self._restless[0]), np.maximum(high, self._restless[1])
        self._restless = np.array([low, high])

    def _window(self, corners: Array) -> tuple[Array, tuple[slice, ...]]:
        start, stop = np.maximum(corners, 0)
        return start, tuple(map(slice, start.tolist(), stop.tolist()))
