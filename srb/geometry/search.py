"""Fits one more shape at a time to a solid.

The cost has three mean squares: from the skin to the shapes, from the shapes' exposed surface to the skin,
and between where a flat floor meets each. The last keeps corners and false flat faces off a rounded shell.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from srb.contract.inputs import Array
from srb.geometry.primitives import BOXES, CAPSULES, Kind
from srb.geometry.solid import DIRECTIONS, MIRROR, Solid

_POINTS, _DRAWS, _TRIES, _SWAPS, _ROUGH_STEPS, _FINE_STEPS = 1200, 60, 4, 6, 8, 30
_BOX_PENALTY = 1.5
"""Each box raises the cost by this share, since its contacts are slower and its faces flat."""

# The directions in which a row may change.
_FREE_CAPSULE, _FREE_BOX = np.eye(7), np.eye(9)
_IN_THE_MIRROR, _CENTRED_BOX = _FREE_CAPSULE[[0, 2, 3, 5, 6]], _FREE_BOX[[0, 2, 3, 4, 5, 7]]
_ACROSS_THE_MIRROR = np.vstack([np.hstack([np.eye(3), np.diag(MIRROR), np.zeros((3, 1))]), _FREE_CAPSULE[6]])


@dataclass(frozen=True)
class Part:
    kind: Kind
    row: Array
    freedom: Array | None = None
    """None for a part that stays as it is."""
    is_pair: bool = False
    """It stands for its mirror image too."""


@dataclass(frozen=True)
class Fit:
    parts: tuple[Part, ...]
    cost: float


def unpaired(parts: Sequence[Part]) -> list[Part]:
    """The same parts in the same places, then the mirror images."""
    images = [Part(part.kind, part.kind.mirrored(part.row, MIRROR)) for part in parts if part.is_pair]
    return [*parts, *images]


def _freedom(part: Part) -> Array:
    """A box's turns are scaled, so that they move its corners about as far as its other numbers do."""
    freedom = np.zeros((0, len(part.row))) if part.freedom is None else part.freedom
    if part.kind is BOXES:
        freedom = freedom / np.repeat([1.0, float(np.linalg.norm(part.row[3:6]))], (6, 3))
    return freedom


def foot_at(solid: Solid, centre: Array, is_symmetric: bool) -> Part:
    """The ball at the end of a link, about `centre`: fitted to the side that faces away from the joint."""
    outward = centre / (np.linalg.norm(centre) or 1.0)
    offsets = solid.points - centre
    sole = solid.points[offsets @ outward >= min(0.0, (offsets @ outward).max() - 8 * solid.cell_m)][:_POINTS]
    ball = least_squares(
        lambda ball: np.linalg.norm(sole - ball[:3], axis=1) - ball[3],
        (*centre, np.median(np.linalg.norm(sole - centre, axis=1))),
        loss="soft_l1",
        f_scale=solid.cell_m / 4,
    ).x
    ball[1] *= not is_symmetric
    return Part(CAPSULES, np.concatenate([ball[:3], ball]))


class Search:
    """`best(count)` is the best fit found with so many shapes at most, beside the `given` ones."""

    def __init__(self, solid: Solid, is_symmetric: bool, given: Sequence[Part] = ()) -> None:
        self._solid, self._is_symmetric, self._points = solid, is_symmetric, solid.points[:_POINTS]
        self._rng = np.random.default_rng(0)
        self._fits = [self._refined(given, 0) if given else Fit((), np.inf)]

    def best(self, count: int) -> Fit:
        while len(self._fits) <= count:
            rough = [self._refined(parts, _ROUGH_STEPS) for parts in self._starts()]
            hopeful = sorted(rough, key=lambda fit: fit.cost)[:2]
            fine = [self._refined(fit.parts, _FINE_STEPS) for fit in hopeful]
            best = min(self._fits[-1], *fine, key=lambda fit: fit.cost)
            for _ in range(_SWAPS * (len(self._fits) - 1)):
                rough_fit = self._refined(self._swapped(best.parts), _ROUGH_STEPS)
                if rough_fit.cost < 1.1 * best.cost:
                    best = min(best, self._refined(rough_fit.parts, _FINE_STEPS), key=lambda fit: fit.cost)
            self._fits.append(best)
        return self._fits[count]

    def _starts(self) -> Iterator[tuple[Part, ...]]:
        """With one shape more than the last fit."""
        count, given, last = len(self._fits), self._fits[0].parts, self._fits[-1].parts
        for _ in range(_TRIES):
            yield self._grown(last, 1)
            if count > 1:
                yield self._grown(self._fits[-2].parts, 2)
            if count > 2:
                yield self._grown(given, count)
        yield (*last, self._box(last))
        if count > 1:
            yield self._grown((*given, self._box(given)), count - 1)

    def _swapped(self, parts: Sequence[Part]) -> tuple[Part, ...]:
        """With one or two parts drawn anew, to get out of a local minimum."""
        free = [index for index, part in enumerate(parts) if part.freedom is not None]
        dropped = self._rng.permutation(free)[: self._rng.integers(1, 3)]
        kept = tuple(part for index, part in enumerate(parts) if index not in dropped)
        return self._grown(kept, len(self._fits) + len(self._fits[0].parts) - len(unpaired(kept)))

    def _grown(self, parts: tuple[Part, ...], count: int) -> tuple[Part, ...]:
        while count:
            is_pair = self._is_symmetric and count > 1 and self._rng.random() < 0.8
            parts, count = (*parts, self._capsule(parts, is_pair)), count - 1 - is_pair
        return parts

    def _gaps(self, parts: Sequence[Part], points: Array) -> Array:
        rows = [part.kind.distance(part.row[None], points)[0] for part in unpaired(parts)]
        gaps: Array = np.min([np.full(len(points), self._solid.size_m), *rows], axis=0)
        return gaps

    def _capsule(self, parts: Sequence[Part], is_pair: bool) -> Part:
        """Of some capsules drawn inside the solid, the one that brings the skin closest."""
        solid, rng, freedom = self._solid, self._rng, _FREE_CAPSULE
        start, end = solid.core[rng.integers(len(solid.core), size=(2, _DRAWS))]
        end = start + (end - start) * rng.uniform(0.2, 1.0, (_DRAWS, 1)) ** 0.5
        if self._is_symmetric and not is_pair:
            if rng.random() < 0.3:
                end, freedom = start * MIRROR, _ACROSS_THE_MIRROR
            else:
                start[:, 1], end[:, 1], freedom = 0.0, 0.0, _IN_THE_MIRROR
        elif is_pair:
            start[:, 1], end[:, 1] = np.abs(start[:, 1]), np.abs(end[:, 1])
        along = start + np.linspace(0, 1, 5)[:, None, None] * (end - start)
        radii = np.maximum(-solid.distance(along).mean(axis=0), solid.cell_m)
        rows, points = np.column_stack([start, end, radii]), self._points[:400]
        if is_pair:
            points = np.column_stack([points[:, 0], np.abs(points[:, 1]), points[:, 2]])
        gaps = np.minimum(CAPSULES.distance(rows, points), self._gaps(parts, points))
        return Part(CAPSULES, rows[np.abs(gaps).mean(axis=1).argmin()], freedom, is_pair)

    def _box(self, parts: Sequence[Part]) -> Part:
        """With the moments of what the parts leave uncovered."""
        core = self._solid.core[:: len(self._solid.core) // 4000 + 1]
        left = core[self._gaps(parts, core) > 0]
        left = left if len(left) > 8 else core
        centre, turn = left.mean(axis=0), Rotation.identity()
        if self._is_symmetric:
            centre[1] = 0.0
        else:
            axes = np.linalg.eigh(np.cov(left.T))[1]
            turned = Rotation.from_matrix(axes * np.linalg.det(axes))
            turn = min(turn, turned, key=lambda turn: np.ptp(turn.inv().apply(left), axis=0).prod())
        halves = np.maximum(np.sqrt(3) * turn.inv().apply(left).std(axis=0), self._solid.cell_m)
        row = np.concatenate([centre, halves, turn.as_rotvec()])
        return Part(BOXES, row, _CENTRED_BOX if self._is_symmetric else _FREE_BOX)

    def _refined(self, parts: Sequence[Part], steps: int) -> Fit:
        """By turns, each residual goes to the part that decides it, and each takes a Gauss-Newton step."""
        best, damping = Fit(tuple(parts), np.inf), 0.01
        for _ in range(steps + 1):
            cost, moved = self._step(parts, damping)
            if cost < best.cost:
                has_settled = cost > 0.999 * best.cost
                best, parts, damping = Fit(tuple(parts), cost), moved, damping / 2
                if has_settled:
                    break
            elif damping > 10:
                break
            else:
                parts, damping = self._step(best.parts, damping * 8)[1], damping * 8
        return best

    def _step(self, parts: Sequence[Part], damping: float) -> tuple[float, list[Part]]:
        solid, every = self._solid, unpaired(parts)
        nudge = solid.cell_m / 20
        freedoms = [_freedom(part) for part in every]
        nudged = [
            np.vstack([part.row, part.row + nudge * free]) for part, free in zip(every, freedoms, strict=True)
        ]
        surfaces = [part.kind.surface(rows) for part, rows in zip(every, nudged, strict=True)]
        probes = np.concatenate([self._points, *(surface[0] for surface in surfaces)])
        distances = np.array([part.kind.distance(part.row[None], probes)[0] for part in every])
        nearest = distances[:, : len(self._points)].argmin(axis=0)
        farthest = np.argmax([part.kind.reach(part.row[None], DIRECTIONS)[0] for part in every], axis=0)
        ends = np.cumsum([len(self._points), *(surface.shape[1] for surface in surfaces)])
        is_exposed = np.split(distances.min(axis=0) > -1e-3 * solid.cell_m, ends)[1:]
        cost, moved = 0.0, []
        for index, part in enumerate(every):
            kind, facing, exposed = part.kind, farthest == index, is_exposed[index]
            freedom, rows = freedoms[index], nudged[index]
            shares = kind.areas(part.row)[exposed] / solid.area_m2
            residuals = np.hstack(
                [
                    kind.distance(rows, self._points[nearest == index]) / np.sqrt(len(self._points)),
                    solid.distance(surfaces[index][:, exposed]) * np.sqrt(shares),
                    (kind.reach(rows, DIRECTIONS[facing]) - solid.reach[facing]) / np.sqrt(len(DIRECTIONS)),
                ]
            )
            cost += residuals[0] @ residuals[0]
            if index >= len(parts):  # A mirror image follows its part.
                continue
            slopes = (residuals[1:] - residuals[0]) / nudge
            normal = slopes @ slopes.T
            normal += np.eye(len(normal)) * (damping * np.trace(normal) / 7 + 1e-6)
            change = -np.linalg.solve(normal, slopes @ residuals[0]) @ freedom
            moved.append(replace(part, row=kind.valid(part.row + change, solid.cell_m / 2)))
        boxes = sum(part.kind is BOXES for part in every)
        return cost * (1 + _BOX_PENALTY * boxes), moved
