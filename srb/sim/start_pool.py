"""Settled falls for training to start from. Settling one costs half an episode, so each is reused."""

import numpy as np
from numpy.typing import NDArray

from srb.contract.inputs import Array
from srb.sim.obstacles import Ground, Tile, across_the_range
from srb.sim.recovery_starts import Dropper, Falls
from srb.tasks.recovery import TERRAINS, Terrain

_SHARES: dict[Terrain, float] = {
    **{"flat": 1.0, "rough": 0.7, "slope": 1.0, "moving": 0.4},
    **{"stairs": 3.0, "pipes": 2.0, "plates": 1.5},
}
_EASIER, _FULL_TILES = (0.4, 0.7), {"stairs": 4, "plates": 2}
_WALKERS = 0.2
_STARTS_PER_ROBOT, _USES, _RENEWED_AT_ONCE = 3, 6, 32


def training_ground(only: Terrain | None) -> Ground:
    tiles = []
    for terrain in [only] if only else TERRAINS:
        full = across_the_range(terrain, _FULL_TILES.get(terrain, 3))
        tiles += full + [Tile(terrain, 0.0, relief) for relief in _EASIER if full[1:]]
    return Ground(tiles)


class StartPool:
    def __init__(self, dropper: Dropper, ground: Ground, robots: int, rng: np.random.Generator) -> None:
        self._dropper, self._ground, self._rng = dropper, ground, rng
        self._size, self._taken, self._oldest = _STARTS_PER_ROBOT * robots, 0, 0
        self._terrain_level = self._pose_level = 0.0

    def take(self, count: int, terrain_level: float, pose_level: float) -> tuple[NDArray[np.intp], Array]:
        """Tiles and starts."""
        if (terrain_level, pose_level) != (self._terrain_level, self._pose_level):
            self._terrain_level, self._pose_level = terrain_level, pose_level
            self._tiles, self._starts = self._settle(self._size)
        self._taken += count
        if self._taken >= _USES * (renewed := min(_RENEWED_AT_ONCE, self._size)):
            at = (self._oldest + np.arange(renewed)) % self._size
            self._tiles[at], self._starts[at] = self._settle(renewed)
            self._taken, self._oldest = 0, at[-1] + 1
        chosen = self._rng.integers(self._size, size=count)
        return self._tiles[chosen], self._starts[chosen]

    def _settle(self, count: int) -> tuple[NDArray[np.intp], Array]:
        """Each terrain has its share, on the most rugged of its tiles that the level allows."""
        tiles, weights = self._ground.tiles, np.zeros(len(self._ground.tiles))
        for terrain in {tile.terrain for tile in tiles}:
            reliefs = np.array([tile.relief if tile.terrain == terrain else np.nan for tile in tiles])
            allowed = reliefs[reliefs <= max(self._terrain_level, np.nanmin(reliefs))]
            weights[reliefs == allowed.max()] = _SHARES[terrain] / np.sum(reliefs == allowed.max())
        chosen = self._rng.choice(len(tiles), count, p=weights / weights.sum())
        seeds = self._rng.integers(2**31, 2**32, count).tolist()  # Evaluations draw theirs from below.
        return chosen, self._dropper.fallen(chosen, seeds, Falls(scatter=self._pose_level, walkers=_WALKERS))
