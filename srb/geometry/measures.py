"""How far shapes are from a mesh. They are measured as meshes themselves, by none of the search's sums."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import trimesh
from trimesh import Trimesh

from srb.contract.geometry import Pose
from srb.contract.inputs import Array
from srb.geometry.meshes import matrix_of
from srb.geometry.shapes import Box, Hull, Shape
from srb.geometry.solid import Solid

_POINTS = 4000
Errors = dict[str, dict[str, float]]


class Comparison:
    """Sets of shapes beside a robot's meshes: link by link, and the whole robot with its links at `poses`."""

    def __init__(
        self, meshes: Mapping[str, Trimesh], solids: Mapping[str, Solid], poses: Mapping[str, Pose]
    ) -> None:
        self._solids, self._poses, self.mesh = solids, poses, _assembled(meshes, poses)
        self.solid = Solid(self.mesh)
        self.rivals: dict[str, Trimesh] = {}
        self.whole: dict[str, dict[str, Any]] = {}
        self.links: dict[str, dict[str, dict[str, Any] | None]] = {link: {} for link in solids}
        """None where a set has no shape on the link."""

    def add_shapes(self, name: str, shapes: Sequence[Shape | Hull]) -> None:
        self.add(name, meshes_of(shapes), Counter(shape.link for shape in shapes))

    def add(self, name: str, meshes: Mapping[str, Trimesh], counts: Counter[str]) -> None:
        self.rivals[name] = _assembled(meshes, self._poses)
        self.whole[name] = {"shapes": counts.total(), **errors_mm(self.solid, self.rivals[name])}
        for link, solid in self._solids.items():
            self.links[link][name] = (
                {"shapes": counts[link], **errors_mm(solid, meshes[link])} if link in meshes else None
            )


def errors_mm(truth: Solid, shapes: Trimesh) -> Errors:
    """The mean and p95 of each."""
    theirs = Solid(shapes)
    gaps = {
        "mesh_to_shapes": theirs.gap(truth.points[:_POINTS]),
        "shapes_to_mesh": truth.gap(theirs.points[:_POINTS]),
        "floor": np.abs(truth.reach - theirs.reach),
    }
    return {name: _summary(1000 * gap) for name, gap in gaps.items()}


def _summary(gaps: Array) -> dict[str, float]:
    return {"mean": round(float(gaps.mean()), 2), "p95": round(float(np.percentile(gaps, 95)), 2)}


def meshes_of(shapes: Iterable[Shape | Hull]) -> dict[str, Trimesh]:
    """By link."""
    parts: dict[str, list[Trimesh]] = {}
    for shape in shapes:
        parts.setdefault(shape.link, []).append(_mesh(shape))
    return {link: trimesh.util.concatenate(meshes) for link, meshes in parts.items()}


def _assembled(meshes: Mapping[str, Trimesh], poses: Mapping[str, Pose]) -> Trimesh:
    placed = [mesh.copy().apply_transform(matrix_of(poses[link])) for link, mesh in meshes.items()]
    whole: Trimesh = trimesh.util.concatenate(placed)
    return whole


def _mesh(shape: Shape | Hull) -> Trimesh:
    if isinstance(shape, Hull):
        return trimesh.convex.convex_hull(np.array(shape.vertices))
    if isinstance(shape, Box):
        pose = matrix_of((*shape.centre, *shape.orientation))
        return trimesh.creation.box(2 * np.array(shape.half_sizes), pose)
    ball = trimesh.creation.icosphere(3, shape.radius).vertices
    return trimesh.convex.convex_hull(np.vstack([ball + shape.start, ball + shape.end]))
