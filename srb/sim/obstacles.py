"""The terrains that a robot falls on: square tiles in a row on one floor, made of plain shapes."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import mujoco
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from srb.sim.randomisation_draws import Floats, stream
from srb.tasks.recovery import Terrain

BUMPS_M, SLOPE_DEG, RISE_M = (0.02, 0.05), (10.0, 20.0), (0.08, 0.15)
PIPE_ACROSS_M, PLATE_TILT_DEG, PLATE_RAISED_M = (0.10, 0.20), (5.0, 15.0), (0.0, 0.10)
TREAD_M, PLATE_M, BUMP_CELL_M = 0.3, 0.45, 0.15
SLOPE_FRICTION, SLOPE_SOFTNESS_S = (0.5, 0.8), 0.05
SWAY_M, SWAY_HZ = 0.1, 0.5
HALF_M = 1.5
"""Every terrain reaches at least this far from its tile's centre."""
_PITCH_M, _MAP_CELL_M, _SLOPE_HALF_M, _STEPS = 8.0, 0.025, 3.0, 15
_MAP_AXIS = np.arange(-_PITCH_M / 4, _PITCH_M / 4 + 1e-9, _MAP_CELL_M)
_GROUND_PRIORITY = 2  # Over the feet's, so that the ground's friction and softness decide a contact.


@dataclass(frozen=True)
class Tile:
    terrain: Terrain
    severity: float = 0.5
    """Where it lies in the terrain's range, from 0 to 1. Pipes and plates mix all of theirs."""
    relief: float = 1.0
    """Under 1, it is that much flatter than the range, for a curriculum."""

    def within(self, span: tuple[float, float]) -> float:
        return self.relief * (span[0] + self.severity * (span[1] - span[0]))


@dataclass(frozen=True)
class _Block:
    centre: Sequence[float]
    half_sizes: Sequence[float]
    turn: Rotation = field(default_factory=Rotation.identity)

    def add(self, spec: mujoco.MjSpec, origin: Floats) -> mujoco.MjsGeom:
        quat = self.turn.as_quat(scalar_first=True)
        return spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX, pos=origin + self.centre, size=self.half_sizes, quat=quat
        )

    def top(self, x: Floats, y: Floats) -> Floats:
        axes, dx, dy = self.turn.as_matrix().T, x - self.centre[0], y - self.centre[1]
        dz = (self.half_sizes[2] - axes[2, 0] * dx - axes[2, 1] * dy) / axes[2, 2]
        along, across = (np.abs(axis[0] * dx + axis[1] * dy + axis[2] * dz) for axis in axes[:2])
        return np.where(
            (along <= self.half_sizes[0]) & (across <= self.half_sizes[1]), self.centre[2] + dz, 0
        )


@dataclass(frozen=True)
class _Pipe:
    x: float
    z: float
    radius: float

    def add(self, spec: mujoco.MjSpec, origin: Floats) -> mujoco.MjsGeom:
        ends = origin + np.array([(self.x, y, self.z) for y in (-HALF_M, HALF_M)])
        return spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_CAPSULE, fromto=ends.ravel(), size=(self.radius, 0, 0)
        )

    def top(self, x: Floats, y: Floats) -> Floats:
        rise = np.sqrt(np.maximum(self.radius**2 - (x - self.x) ** 2, 0))
        return np.where((rise > 0) & (np.abs(y) <= HALF_M), self.z + rise, 0)


@dataclass(frozen=True)
class _Bumps:
    heights: Floats
    """By y and x."""

    def add(self, spec: mujoco.MjSpec, origin: Floats) -> mujoco.MjsGeom:
        name = f"bumps_{len(spec.hfields)}"
        bumps = spec.add_hfield(name=name, size=(HALF_M, HALF_M, np.ptp(self.heights), 0.1))
        (bumps.nrow, bumps.ncol), bumps.userdata = self.heights.shape, self.heights.ravel()
        place = origin + np.array([0, 0, self.heights.min()])
        return spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname=name, pos=place)

    def top(self, x: Floats, y: Floats) -> Floats:
        from scipy.interpolate import interpn

        axis = np.linspace(-HALF_M, HALF_M, len(self.heights))
        return np.asarray(interpn((axis, axis), self.heights, (y, x), bounds_error=False, fill_value=0.0))


_Piece = _Block | _Pipe | _Bumps


def _rough(tile: Tile, rng: np.random.Generator) -> Iterator[_Piece]:
    points = round(2 * HALF_M / BUMP_CELL_M) + 1
    yield _Bumps(0.01 + rng.uniform(0, tile.within(BUMPS_M), (points, points)))


def _slope(tile: Tile, rng: np.random.Generator) -> Iterator[_Piece]:
    angle = math.radians(tile.within(SLOPE_DEG))
    centre, half_sizes = (0, 0, _SLOPE_HALF_M * math.sin(angle) - 0.2), (_SLOPE_HALF_M, _SLOPE_HALF_M, 0.2)
    yield _Block(centre, half_sizes, Rotation.from_euler("y", -angle))


def _stairs(tile: Tile, rng: np.random.Generator) -> Iterator[_Piece]:
    rise, half_depth = tile.within(RISE_M), 0.15
    for step in range(_STEPS):
        # Each reaches under the next, so that nothing slips into a seam.
        front = (step - _STEPS / 2) * TREAD_M
        yield _Block((front + 0.2, 0, (step + 1) * rise - half_depth), (0.2, HALF_M, half_depth))


def _pipes(tile: Tile, rng: np.random.Generator) -> Iterator[_Piece]:
    edge = -HALF_M
    while edge < HALF_M:
        radius = rng.uniform(*PIPE_ACROSS_M) / 2
        yield _Pipe(edge + radius, (2 * tile.relief**2 - 1) * radius, radius)
        edge += 2 * radius


def _plates(tile: Tile, rng: np.random.Generator) -> Iterator[_Piece]:
    count, half = math.ceil(2 * HALF_M / PLATE_M), 0.53 * PLATE_M
    for x, y in (np.mgrid[:count, :count].reshape(2, -1).T - (count - 1) / 2) * PLATE_M:
        tilt, towards = tile.relief * math.radians(rng.uniform(*PLATE_TILT_DEG)), rng.uniform(0, math.tau)
        turn = Rotation.from_rotvec(tilt * np.array([math.cos(towards), math.sin(towards), 0]))
        yield _Block((x, y, tile.relief * rng.uniform(*PLATE_RAISED_M) - 0.03), (half, half, 0.12), turn)


_PIECES: dict[Terrain, Callable[[Tile, np.random.Generator], Iterator[_Piece]]] = {
    "rough": _rough,
    "slope": _slope,
    "stairs": _stairs,
    "pipes": _pipes,
    "plates": _plates,
}


def across_the_range(terrain: Terrain, count: int) -> list[Tile]:
    """From the mildest to the worst. One is enough where there is only the floor."""
    severities = np.linspace(0, 1, count) if terrain in _PIECES else [0.5]
    return [Tile(terrain, float(severity)) for severity in severities]


class Ground:
    """The first tile is at the origin, and the others follow along y."""

    def __init__(self, tiles: Sequence[Tile], seed: int = 0) -> None:
        self.tiles = tiles
        self.centres: Floats = np.outer(np.arange(len(tiles)), (0, _PITCH_M, 0))
        self._pieces = [
            list(_PIECES[tile.terrain](tile, stream("tile", seed, index))) if tile.terrain in _PIECES else []
            for index, tile in enumerate(tiles)
        ]
        x, y = np.meshgrid(_MAP_AXIS, _MAP_AXIS, indexing="ij")
        self._maps = np.zeros((len(tiles), *x.shape), np.float32)
        for heights, pieces in zip(self._maps, self._pieces, strict=True):
            for piece in pieces:
                np.maximum(heights, piece.top(x, y), out=heights)

    def add_to(self, spec: mujoco.MjSpec) -> None:
        floor = spec.worldbody.add_geom(name="floor", type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
        floor.priority = _GROUND_PRIORITY
        for tile, centre, pieces in zip(self.tiles, self.centres, self._pieces, strict=True):
            for piece in pieces:
                geom = piece.add(spec, centre)
                geom.priority = _GROUND_PRIORITY
                if tile.terrain == "slope":
                    geom.friction[0], geom.solref[0] = np.mean(SLOPE_FRICTION), SLOPE_SOFTNESS_S

    def heights(self, tiles: NDArray[np.intp], places: Floats) -> Floats:
        """`places` is (robots, points, 2), and each robot is on one of `tiles`."""
        cells = np.rint((places - self.centres[tiles, None, :2] - _MAP_AXIS[0]) / _MAP_CELL_M).astype(np.intp)
        cells = cells.clip(0, len(_MAP_AXIS) - 1)
        return np.asarray(self._maps[tiles[:, None], cells[..., 0], cells[..., 1]], float)


def draw_sway(seed: int) -> tuple[Floats, float]:
    """The direction of a `moving` support, and the time into its cycle."""
    rng = stream("moving", seed)
    direction = rng.standard_normal(3)
    return direction / np.linalg.norm(direction), rng.uniform(0, 1 / SWAY_HZ)


def sway_acceleration(time_s: Floats) -> Floats:
    """Of a `moving` support. Taken from gravity, it gives the same motion, as seen from the support."""
    rate = math.tau * SWAY_HZ
    return -SWAY_M * rate**2 * np.sin(rate * time_s)
