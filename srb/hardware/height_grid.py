"""A grid of heights in front of a robot."""

import numpy as np

from srb.contract import Contract
from srb.contract.inputs import Array
from srb.settings.model import Count, Number, Positive, Settings, parse

_CELL_SPACING = 1e4  # More than twice any height.


class HeightGrid(Settings):
    """`ny` rows run along x from the forward offset; `nx` columns along y, centred on the lateral offset."""

    nx: Count = 16
    """How many columns, along y."""
    ny: Count = 16
    """How many rows, along x."""
    cell_size_m: Positive = 0.05
    """A cell's side."""
    forward_offset_m: Number = 0.3
    """The x of the near edge."""
    lateral_offset_m: Number = 0.0
    """The y of the middle."""
    dead_zone_m: Number = 0.3
    """Points with a smaller x are the robot's own."""
    frame: str = "base_link"
    """The frame that the grid lies in."""
    max_range_m: Positive = 2.0
    """What an empty cell holds."""

    @classmethod
    def of(cls, contract: Contract, changes: dict[str, object]) -> "HeightGrid":
        stated = parse(cls, contract.facts.get("heightmap", {}), "The contract", "facts.heightmap")
        return stated.model_copy(update=changes)

    @property
    def shape(self) -> tuple[int, int]:
        return self.ny, self.nx

    def centres(self) -> tuple[Array, Array]:
        """The x and y of each cell."""
        rows, columns = (np.indices(self.shape) + 0.5) * self.cell_size_m
        return self.forward_offset_m + rows, self._right_edge_m + columns

    def medians(self, x: Array, y: Array, z: Array) -> Array:
        """Of the points in each cell; NaN where there is none."""
        rows = (x - self.forward_offset_m) / self.cell_size_m
        columns = (y - self._right_edge_m) / self.cell_size_m
        inside = (
            (x >= self.dead_zone_m) & (rows >= 0) & (rows < self.ny) & (columns >= 0) & (columns < self.nx)
        )
        cells = rows[inside].astype(np.intp) * self.nx + columns[inside].astype(np.intp)
        # One sort of plain numbers orders the points by cell and then by height.
        ordered = np.sort(cells * _CELL_SPACING + z[inside])
        counts = np.bincount(cells, minlength=self.nx * self.ny)
        seen = np.flatnonzero(counts)
        ends, counts = np.cumsum(counts)[seen], counts[seen]
        heights = np.full(self.nx * self.ny, np.nan, np.float32)
        middles = ordered[ends - 1 - counts // 2] + ordered[ends - (counts + 1) // 2]
        heights[seen] = middles / 2 - seen * _CELL_SPACING
        return heights.reshape(self.shape)

    @property
    def _right_edge_m(self) -> float:
        return self.lateral_offset_m - self.nx * self.cell_size_m / 2
