"""From a URDF to its shapes. The libraries of the 'shapes' extra are imported only when they are needed."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from srb.geometry.shapes import Hull, Shape, Shapes, feet_among
from srb.geometry.urdf import Urdf
from srb.settings.errors import UserError, require, unknown
from srb.settings.files import sha256_of

if TYPE_CHECKING:
    from trimesh import Trimesh

    from srb.geometry.meshes import Source
    from srb.geometry.solid import Solid

_LEAST_SHARE = 0.005
"""Of the largest body's size. URDFs give a speck to links that have no body."""


def load_meshes(
    urdf: Urdf, packages: Sequence[Path] = (), sources: Sequence["Source"] = ("visual", "collision")
) -> dict[str, "Trimesh"]:
    """Of the bodies that have geometry."""
    for module in ("trimesh", "collada"):
        require(module, "shapes", "Reading meshes")
    from srb.geometry.meshes import body_mesh

    meshes = {body: mesh for body in urdf.bodies if (mesh := body_mesh(urdf, body, sources, packages))}
    if not meshes:
        raise UserError(f"No link of {urdf.path} has geometry. Give its links a <visual> or a <collision>.")
    least_m = _LEAST_SHARE * max(mesh.extents.max() for mesh in meshes.values())
    return {body: mesh for body, mesh in meshes.items() if mesh.extents.max() >= least_m}


def solids_of(meshes: Mapping[str, "Trimesh"]) -> dict[str, "Solid"]:
    from srb.geometry.solid import Solid

    return {body: Solid(mesh) for body, mesh in meshes.items()}


def fit_shapes(
    urdf: Urdf, solids: Mapping[str, "Solid"], most: int | None = None, feet: Sequence[str] = ()
) -> Shapes:
    """By default, at most two shapes for each body and four more."""
    from srb.geometry.decomposition import decompose
    from srb.geometry.touching import ignored_pairs

    for foot in feet:
        if foot not in urdf.mounts:
            raise unknown("link", foot, urdf.mounts)
    owners = [urdf.mounts[foot][0] for foot in feet]
    for foot, owner in zip(feet, owners, strict=True):
        if owner not in solids or owners.count(owner) > 1:
            raise UserError(f"The foot '{foot}' must be the only one of a link that has geometry.")
    shapes = decompose(urdf, solids, 2 * len(solids) + 4 if most is None else most, feet)
    return Shapes(tuple(shapes), tuple(ignored_pairs(urdf, solids)), sha256_of(urdf.path))


def fit_hulls(urdf: Urdf, meshes: Mapping[str, "Trimesh"], fitted: Sequence[Shape]) -> list[Shape | Hull]:
    """Convex pieces in the place of all the fitted shapes but the feet."""
    require("coacd", "shapes", "A convex decomposition")
    from srb.geometry.hulls import cached_hulls

    feet = feet_among(fitted)
    return [*cached_hulls(urdf, meshes, feet), *feet]
