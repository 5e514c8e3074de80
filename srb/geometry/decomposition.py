"""Shapes for a whole robot: like links share a fit, and each shape goes where it removes most error."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from srb.contract.geometry import IDENTITY
from srb.contract.inputs import Array
from srb.geometry.primitives import BOXES
from srb.geometry.search import Part, Search, foot_at, unpaired
from srb.geometry.shapes import Box, Capsule, Shape
from srb.geometry.solid import MIRROR, Solid
from srb.geometry.urdf import Point, Urdf
from srb.settings.errors import UserError

_ALIKE_CELLS, _FINEST_CELLS = 0.6, 0.5
_SHORTEST_CAPSULE = 0.2
"""In radii. A shorter one becomes a sphere."""


@dataclass
class _Family:
    """Links that are the same but for mirroring."""

    solid: Solid
    foot: Point | None
    signs: dict[str, Array] = field(default_factory=dict)
    """What makes each member of the first."""
    count: int = 1


def decompose(urdf: Urdf, solids: Mapping[str, Solid], most: int, feet: Sequence[str] = ()) -> list[Shape]:
    """At most `most` shapes. Each of the links `feet` is one sphere, and these come last, in that order."""
    if most < (least := len(solids) + len(feet)):
        raise UserError(
            f"Each link with geometry and each foot needs a shape. Allow at least {least} shapes."
        )
    centres = {urdf.mounts[foot][0]: tuple(urdf.mounts[foot][1][:3]) for foot in feet}
    families = _families(urdf, solids, centres)
    searches = [_search(family) for family in families]
    spare = most - least
    while offers := [
        (gain, index, more)
        for index, (family, search) in enumerate(zip(families, searches, strict=True))
        for more in (1, 2)
        if more * len(family.signs) <= spare and (gain := _gain(family, search, more)) > 0
    ]:
        _, index, more = max(offers)
        families[index].count += more
        spare -= more * len(families[index].signs)
    shapes = [
        _shape(link, part, signs, is_foot=family.foot is not None and index == 0)
        for family, search in zip(families, searches, strict=True)
        for link, signs in family.signs.items()
        for index, part in enumerate(unpaired(search.best(family.count).parts))
    ]
    return sorted(shapes, key=lambda one: (1, [*centres].index(one.link)) if _is_foot(one) else (0, 0))


def _is_foot(shape: Shape) -> bool:
    return isinstance(shape, Capsule) and shape.is_foot


def _gain(family: _Family, search: Search, more: int) -> float:
    """The squared error, summed over the skin, that each of `more` shapes would take away."""
    cost = search.best(family.count).cost
    if cost < (_FINEST_CELLS * family.solid.cell_m) ** 2:
        return 0.0
    return family.solid.area_m2 * (cost - search.best(family.count + more).cost) / more


def _search(family: _Family) -> Search:
    is_symmetric = _is_image(family.solid, family.solid, MIRROR)
    feet = [] if family.foot is None else [foot_at(family.solid, np.array(family.foot), is_symmetric)]
    return Search(family.solid, is_symmetric, feet)


def _families(urdf: Urdf, solids: Mapping[str, Solid], feet: Mapping[str, Point]) -> list[_Family]:
    poses = urdf.poses(IDENTITY, {})
    families: list[_Family] = []
    for link, solid in solids.items():
        foot = feet.get(link)
        for family in families:
            is_opposite = poses[link][1] * poses[next(iter(family.signs))][1] < 0
            matches = (
                signs
                for signs in _mirrorings(is_opposite)
                if _same_foot(family.foot, foot, signs) and _is_image(family.solid, solid, signs)
            )
            if (signs := next(matches, None)) is not None:
                family.signs[link] = signs
                break
        else:
            families.append(_Family(solid, foot, {link: np.ones(3)}))
    return families


def _mirrorings(is_opposite: bool) -> list[Array]:
    """First those that keep the robot's left and right alike, since a symmetric link matches several."""
    sides = (-1.0, 1.0) if is_opposite else (1.0, -1.0)
    return [np.array([x, y, z]) for y, z, x in product(sides, (1.0, -1.0), (1.0, -1.0))]


def _same_foot(one: Point | None, other: Point | None, signs: Array) -> bool:
    return one is other if one is None or other is None else np.allclose(one * signs, other, atol=1e-4)


def _is_image(one: Solid, other: Solid, signs: Array) -> bool:
    if abs(one.size_m - other.size_m) > one.cell_m:
        return False
    gaps = (np.abs(to.distance(of.points[:1000] * signs)) for of, to in ((one, other), (other, one)))
    return all(gap.mean() < _ALIKE_CELLS * one.cell_m for gap in gaps)


def _shape(link: str, part: Part, signs: Array, is_foot: bool) -> Shape:
    row = part.kind.mirrored(part.row, signs)
    if part.kind is BOXES:
        turn = Rotation.from_rotvec(row[6:]).as_quat()
        return Box(link, _rounded(row[:3]), _rounded(row[3:6]), _rounded(turn))
    start, end = row[:3], row[3:6]
    if np.linalg.norm(end - start) < _SHORTEST_CAPSULE * row[6]:
        start = end = (start + end) / 2
    return Capsule(link, _rounded(start), _rounded(end), _rounded(row[6:])[0], is_foot)


def _rounded(values: Array) -> Point:
    return tuple((values.round(5) + 0.0).tolist())
