"""Convex pieces of each link's mesh: slower to simulate than capsules, and closer to the mesh."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import combinations
from pathlib import Path

import coacd
import numpy as np
import orjson
from scipy.spatial import ConvexHull, QhullError
from trimesh import Trimesh

from srb.contract.inputs import Array
from srb.geometry.families import families_of
from srb.geometry.shapes import Capsule, Hull
from srb.geometry.solid import DIRECTIONS, Solid
from srb.geometry.urdf import Urdf
from srb.settings.files import read_bytes, write_json

_COACD = {
    "threshold": 0.08,
    "merge": False,  # Its own merging takes minutes.
    "preprocess_resolution": 40,
    "resolution": 500,
    "mcts_nodes": 8,
    "mcts_iterations": 20,
    "mcts_max_depth": 2,
}
_MOST_PIECES, _SLACK = 12, 0.01
"""Pieces are merged while that adds no more than this share to the link's volume."""
_VERSION = 1


def cached_hulls(urdf: Urdf, meshes: Mapping[str, Trimesh], feet: Sequence[Capsule] = ()) -> list[Hull]:
    """They leave out the `feet`, so that those touch the ground first."""
    digest = hashlib.sha256(
        orjson.dumps([_VERSION, _COACD, _MOST_PIECES, _SLACK, list(meshes), sorted(map(repr, feet))])
    )
    for mesh in meshes.values():
        digest.update(mesh.vertices.tobytes() + mesh.faces.tobytes())
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "srb" / "hulls"
    if not (path := folder / f"{digest.hexdigest()[:24]}.json").exists():
        write_json(path, _hulls(urdf, meshes, {foot.link: foot for foot in feet}))
    cached = orjson.loads(read_bytes(path))  # A robot of many links may pass the bounds of users' files.
    return [Hull(one["link"], tuple(map(tuple, one["vertices"]))) for one in cached]


def _hulls(urdf: Urdf, meshes: Mapping[str, Trimesh], feet: Mapping[str, Capsule]) -> list[Hull]:
    solids = {link: Solid(mesh) for link, mesh in meshes.items()}
    hulls = []
    for family in families_of(urdf, solids, {link: foot.start for link, foot in feet.items()}):
        first = next(iter(family.signs))
        pieces = _pieces(meshes[first], family.solid, feet.get(first))
        for link, signs in family.signs.items():
            hulls += [Hull(link, tuple(map(tuple, (one * signs).round(5).tolist()))) for one in pieces]
    return hulls


def _pieces(mesh: Trimesh, solid: Solid, foot: Capsule | None) -> list[Array]:
    """CoACD says where to cut. Its own pieces are swollen and hollow, so ours are of the solid's points."""
    coacd.set_log_level("error")
    cuts = coacd.run_coacd(coacd.Mesh(mesh.vertices, mesh.faces), **_COACD)
    core = solid.core[:: len(solid.core) // 5000 + 1]
    points = np.concatenate([solid.points[:20_000], core[solid.distance(core) < -solid.cell_m]])
    if foot:
        points = points[np.linalg.norm(points - foot.start, axis=1) > foot.radius + solid.cell_m]
    hulls = [hull for vertices, _ in cuts if (hull := _hull(_outermost(vertices)))]
    beyond = [(points @ hull.equations[:, :3].T + hull.equations[:, 3]).max(axis=1) for hull in hulls]
    owners = np.argmin(beyond, axis=0) if hulls else np.zeros(len(points), int)
    pieces = (_outermost(points[owners == index]) for index in np.unique(owners))
    return _merged([piece for piece in pieces if _volume(piece) > solid.cell_m**3])


def _merged(pieces: list[Array]) -> list[Array]:
    left, volumes = dict(enumerate(pieces)), [_volume(piece) for piece in pieces]
    slack = _SLACK * sum(volumes)

    @cache
    def added(pair: tuple[int, int]) -> float:
        return _volume(np.vstack([left[index] for index in pair])) - sum(volumes[index] for index in pair)

    while len(left) > 1:
        pair = min(combinations(left, 2), key=added)
        if added(pair) > slack and len(left) <= _MOST_PIECES:
            break
        left[len(volumes)] = joined = _outermost(np.vstack([left.pop(index) for index in pair]))
        volumes.append(_volume(joined))
    return list(left.values())


def _volume(points: Array) -> float:
    return float(hull.volume) if (hull := _hull(points)) else 0.0


def _outermost(points: Array) -> Array:
    outermost: Array = points[np.unique((points @ DIRECTIONS.T).argmax(axis=0))]
    return outermost


def _hull(points: Array) -> ConvexHull | None:
    try:
        return ConvexHull(points)
    except QhullError:  # Flat, or too few.
        return None
