"""Which links a simulator should not test against each other."""

import math
from collections.abc import Mapping
from itertools import combinations, permutations

import numpy as np

from srb.contract.geometry import IDENTITY, relative
from srb.geometry.meshes import matrix_of
from srb.geometry.solid import MIRROR, Solid
from srb.geometry.urdf import Link, Urdf

_POSES, _POINTS = 1000, 400
_MOST_JOINTS_APART = 3
"""Farther apart, random poses could miss the few in which two links meet."""
_NEARLY_ALWAYS = 0.9
_GRAZE = 0.03
"""Of the larger link's size. A link that only grazes its grandparent is meant to reach its joints' limits."""


def ignored_pairs(urdf: Urdf, solids: Mapping[str, Solid]) -> list[tuple[str, str]]:
    """Near links whose meshes never meet within the joints' ranges, or nearly always overlap.

    A link and its parent are left out, since simulators ignore those anyway.
    """
    chains: dict[str, set[str]] = {urdf.base: set()}
    for link in urdf.links:
        chains[link.name] = chains[link.parent] | {link.name}
    rng = np.random.default_rng(0)
    positions = [{link.joint: _drawn(link, rng) for link in urdf.links} for _ in range(_POSES)]
    poses = [urdf.poses(IDENTITY, one) for one in positions]
    pairs = []
    for pair in combinations(solids, 2):
        if 1 < len(chains[pair[0]] ^ chains[pair[1]]) <= _MOST_JOINTS_APART:
            large, small = sorted(pair, key=lambda name: -solids[name].area_m2)
            moves = np.array([matrix_of(relative(pose[large], pose[small])) for pose in poses])
            points = solids[small].points[:_POINTS] @ moves[:, :3, :3].swapaxes(1, 2) + moves[:, None, :3, 3]
            one, other = (chains[link] for link in pair)
            is_grandparent = one < other and len(other - one) == 2
            graze_m = _GRAZE * solids[large].size_m * is_grandparent
            meets = solids[large].distance(points).min(axis=1) < -graze_m
            if not meets.any() or meets.mean() > _NEARLY_ALWAYS:
                pairs.append(pair)
    images = _mirror_images(urdf, chains)
    found = {frozenset(pair) for pair in pairs}
    return [pair for pair in pairs if frozenset(images.get(link, link) for link in pair) in found]


def _mirror_images(urdf: Urdf, chains: Mapping[str, set[str]]) -> dict[str, str]:
    """Each link's fellow on the other side, so that chance does not treat left and right differently."""
    places = {link: np.array(pose[:3]) for link, pose in urdf.poses(IDENTITY, {}).items()}
    return {
        link: other
        for link, other in permutations(places, 2)
        if len(chains[link]) == len(chains[other])
        and np.allclose(places[link] * MIRROR, places[other], atol=1e-3)
    }


def _drawn(link: Link, rng: np.random.Generator) -> float:
    """Often at a limit, where links come closest."""
    low, high = link.limits.get("lower", 0.0), link.limits.get("upper", 0.0)
    if link.kind == "continuous" or (link.kind == "revolute" and low >= high):
        low, high = -math.pi, math.pi
    return low + (high - low) * min(max(rng.uniform(-0.1, 1.1), 0.0), 1.0)
