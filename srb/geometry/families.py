"""Finds the links that are alike, so that they get the same shapes and the robot stays symmetric."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from srb.contract.geometry import IDENTITY
from srb.contract.inputs import Array
from srb.geometry.solid import Solid
from srb.geometry.urdf import Point, Urdf

_ALIKE_CELLS = 0.6


@dataclass
class Family:
    """Links that are the same but for mirroring."""

    solid: Solid
    foot: Point | None
    signs: dict[str, Array]
    """What makes each member of the first."""


def families_of(urdf: Urdf, solids: Mapping[str, Solid], feet: Mapping[str, Point]) -> list[Family]:
    poses = urdf.poses(IDENTITY, {})
    families: list[Family] = []
    for link, solid in solids.items():
        foot = feet.get(link)
        for family in families:
            is_opposite = poses[link][1] * poses[next(iter(family.signs))][1] < 0
            matches = (
                signs
                for signs in _mirrorings(is_opposite)
                if _same_foot(family.foot, foot, signs) and is_image(family.solid, solid, signs)
            )
            if (signs := next(matches, None)) is not None:
                family.signs[link] = signs
                break
        else:
            families.append(Family(solid, foot, {link: np.ones(3)}))
    return families


def _mirrorings(is_opposite: bool) -> list[Array]:
    """First those that keep the robot's left and right alike, since a symmetric link matches several."""
    sides = (-1.0, 1.0) if is_opposite else (1.0, -1.0)
    return [np.array([x, y, z]) for y, z, x in product(sides, (1.0, -1.0), (1.0, -1.0))]


def _same_foot(one: Point | None, other: Point | None, signs: Array) -> bool:
    return one is other if one is None or other is None else np.allclose(one * signs, other, atol=1e-4)


def is_image(one: Solid, other: Solid, signs: Array) -> bool:
    if abs(one.size_m - other.size_m) > one.cell_m:
        return False
    gaps = (np.abs(to.distance(of.points[:1000] * signs)) for of, to in ((one, other), (other, one)))
    return all(gap.mean() < _ALIKE_CELLS * one.cell_m for gap in gaps)
