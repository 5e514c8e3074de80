"""Capsules and boxes as rows of numbers, for the search. Each function takes several rows at once."""

from typing import Protocol

import numpy as np
from scipy.spatial.transform import Rotation

from srb.contract.inputs import Array


class Kind(Protocol):
    """`rows`: (shapes, numbers). Results have a row for each shape."""

    def distance(self, rows: Array, points: Array) -> Array:
        """Negative inside."""

    def reach(self, rows: Array, directions: Array) -> Array: ...

    def surface(self, rows: Array) -> Array:
        """Points that move smoothly with the numbers."""

    def areas(self, row: Array) -> Array:
        """That each point of `surface` stands for."""

    def mirrored(self, row: Array, signs: Array) -> Array:
        """With each axis multiplied by its sign."""

    def valid(self, row: Array, least_m: float) -> Array:
        """No thinner than twice `least_m`."""


def _spiral(count: int) -> tuple[Array, Array]:
    """Heights in (0, 1), and unit vectors about that axis, that spread evenly over a tube or a dome."""
    steps = np.arange(count) + 0.5
    angles = steps * np.pi * (3 - np.sqrt(5))
    return steps / count, np.column_stack([np.cos(angles), np.sin(angles), np.zeros(count)])


class Capsules:
    """Start, end and radius."""

    _TUBE, _DOME = 96, 40

    def __init__(self) -> None:
        (along, around), (up, level) = _spiral(self._TUBE), _spiral(self._DOME)
        dome = level * np.sqrt(1 - up**2)[:, None] + np.outer(up, (0, 0, 1))
        self._along = np.concatenate([along, np.zeros(self._DOME), np.ones(self._DOME)])[:, None]
        self._normals = np.concatenate([around, -dome, dome])

    def distance(self, rows: Array, points: Array) -> Array:
        start, axis = rows[:, :3], rows[:, 3:6] - rows[:, :3]
        squared = (axis**2).sum(axis=1, keepdims=True) + 1e-18
        along = axis @ points.T - (axis * start).sum(axis=1, keepdims=True)
        share = np.minimum(np.maximum(along / squared, 0), 1)
        x, y, z = points.T  # A sum along so short an axis is slow.
        to_start = x * x + y * y + z * z - 2 * start @ points.T + (start**2).sum(axis=1, keepdims=True)
        distance: Array = np.sqrt(np.abs(to_start - share * (2 * along - share * squared))) - rows[:, 6:]
        return distance

    def reach(self, rows: Array, directions: Array) -> Array:
        reach: Array = np.maximum(rows[:, :3] @ directions.T, rows[:, 3:6] @ directions.T) + rows[:, 6:]
        return reach

    def surface(self, rows: Array) -> Array:
        axis = rows[:, 3:6] - rows[:, :3]
        length = np.linalg.norm(axis, axis=1, keepdims=True)
        z = np.where(length > 1e-9, axis / (length + 1e-18), (0.0, 0.0, 1.0))
        x = np.eye(3)[np.abs(z[0]).argmin()]
        x = x - z * (z @ x)[:, None]
        x /= np.linalg.norm(x, axis=1, keepdims=True)
        y = z[:, [1, 2, 0]] * x[:, [2, 0, 1]] - z[:, [2, 0, 1]] * x[:, [1, 2, 0]]
        normals = self._normals @ np.stack([x, y, z], axis=1)
        points: Array = rows[:, None, :3] + self._along * axis[:, None] + rows[:, None, 6:] * normals
        return points

    def areas(self, row: Array) -> Array:
        length, girth = np.linalg.norm(row[3:6] - row[:3]), 2 * np.pi * row[6]
        each = (girth * length / self._TUBE, girth * row[6] / self._DOME)
        return np.repeat(each, (self._TUBE, 2 * self._DOME))

    def mirrored(self, row: Array, signs: Array) -> Array:
        return np.asarray(row * np.concatenate([signs, signs, [1]]))

    def valid(self, row: Array, least_m: float) -> Array:
        return np.append(row[:6], max(row[6], least_m))


class Boxes:
    """Centre, half sizes and rotation vector."""

    _SIDE = 6

    def __init__(self) -> None:
        ticks = (np.arange(self._SIDE) + 0.5) * 2 / self._SIDE - 1
        faces = np.array([(side, a, b) for side in (-1, 1) for a in ticks for b in ticks])
        self._unit = np.concatenate([np.roll(faces, axis, axis=1) for axis in range(3)])

    def distance(self, rows: Array, points: Array) -> Array:
        beyond = np.abs((points - rows[:, None, :3]) @ _turns(rows)) - rows[:, None, 3:6]
        x, y, z = np.moveaxis(beyond, 2, 0)
        outside = np.sqrt(np.maximum(x, 0) ** 2 + np.maximum(y, 0) ** 2 + np.maximum(z, 0) ** 2)
        distance: Array = outside + np.minimum(np.maximum(np.maximum(x, y), z), 0)
        return distance

    def reach(self, rows: Array, directions: Array) -> Array:
        own = np.abs(directions @ _turns(rows)) @ rows[:, 3:6, None]
        reach: Array = rows[:, :3] @ directions.T + own[..., 0]
        return reach

    def surface(self, rows: Array) -> Array:
        points: Array = rows[:, None, :3] + (self._unit * rows[:, None, 3:6]) @ _turns(rows).swapaxes(1, 2)
        return points

    def areas(self, row: Array) -> Array:
        return np.repeat(4 * row[3:6].prod() / row[3:6] / self._SIDE**2, 2 * self._SIDE**2)

    def mirrored(self, row: Array, signs: Array) -> Array:
        return np.asarray(row * np.concatenate([signs, np.ones(3), signs * signs.prod()]))

    def valid(self, row: Array, least_m: float) -> Array:
        return np.concatenate([row[:3], np.maximum(row[3:6], least_m), row[6:]])


def _turns(rows: Array) -> Array:
    turns: Array = Rotation.from_rotvec(rows[:, 6:]).as_matrix()
    return turns


CAPSULES, BOXES = Capsules(), Boxes()
