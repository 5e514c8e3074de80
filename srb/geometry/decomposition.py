"""Shapes for a whole robot: like links share a fit, and each shape goes where it removes most error."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from srb.contract.inputs import Array
from srb.geometry.families import Family, families_of, is_image
from srb.geometry.primitives import BOXES
from srb.geometry.search import Part, Search, foot_at, unpaired
from srb.geometry.shapes import Box, Capsule, Shape
from srb.geometry.solid import MIRROR, Solid
from srb.geometry.urdf import Point, Urdf
from srb.settings.errors import UserError

_FINEST_CELLS = 0.5
_SHORTEST_CAPSULE = 0.2
"""In radii. A shorter one becomes a sphere."""


def decompose(urdf: Urdf, solids: Mapping[str, Solid], most: int, feet: Sequence[str] = ()) -> list[Shape]:
    """At most `most` shapes. Each of the links `feet` is one sphere."""
    if most < (least := len(solids) + len(feet)):
        raise UserError(
            f"Each link with geometry and each foot needs a shape. Allow at least {least} shapes."
        )
    centres = {urdf.mounts[foot][0]: tuple(urdf.mounts[foot][1][:3]) for foot in feet}
    families = families_of(urdf, solids, centres)
    searches = [_search(family) for family in families]
    spare, counts = most - least, [1] * len(families)
    while offers := [
        (gain, index, more)
        for index, (family, search) in enumerate(zip(families, searches, strict=True))
        for more in (1, 2)
        if more * len(family.signs) <= spare and (gain := _gain(family, search, counts[index], more)) > 0
    ]:
        _, index, more = max(offers)
        counts[index] += more
        spare -= more * len(families[index].signs)
    return [
        _shape(link, part, signs, is_foot=family.foot is not None and index == 0)
        for family, search, count in zip(families, searches, counts, strict=True)
        for link, signs in family.signs.items()
        for index, part in enumerate(unpaired(search.best(count).parts))
    ]


def _gain(family: Family, search: Search, count: int, more: int) -> float:
    """The squared error, summed over the skin, that each of `more` shapes would take away."""
    cost = search.best(count).cost
    if cost < (_FINEST_CELLS * family.solid.cell_m) ** 2:
        return 0.0
    return family.solid.area_m2 * (cost - search.best(count + more).cost) / more


def _search(family: Family) -> Search:
    is_symmetric = is_image(family.solid, family.solid, MIRROR)
    feet = [] if family.foot is None else [foot_at(family.solid, np.array(family.foot), is_symmetric)]
    return Search(family.solid, is_symmetric, feet)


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
