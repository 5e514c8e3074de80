"""From a URDF to its shapes. The libraries of the 'shapes' extra are imported only when they are needed."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from srb.geometry.shapes import Shapes
from srb.geometry.urdf import Urdf
from srb.settings.errors import UserError, require, unknown
from srb.settings.files import sha256_of

if TYPE_CHECKING:
    from srb.geometry.meshes import Source
    from srb.geometry.solid import Solid

_LEAST_SHARE = 0.005
"""Of the largest body's size. URDFs give a speck to links that have no body."""


def load_solids(
    urdf: Urdf, packages: Sequence[Path] = (), sources: Sequence["Source"] = ("visual", "collision")
) -> dict[str, "Solid"]:
    """Of the bodies that have geometry."""
    for module in ("trimesh", "collada"):
        require(module, "shapes", "Reading meshes")
    from srb.geometry.meshes import body_mesh
    from srb.geometry.solid import Solid

    meshes = {body: mesh for body in urdf.bodies if (mesh := body_mesh(urdf, body, sources, packages))}
    least_m = _LEAST_SHARE * max((mesh.extents.max() for mesh in meshes.values()), default=0.0)
    return {body: Solid(mesh) for body, mesh in meshes.items() if mesh.extents.max() >= least_m}


def fit_shapes(
    urdf: Urdf, solids: Mapping[str, "Solid"], most: int | None = None, feet: Sequence[str] = ()
) -> Shapes:
    """By default, at most two shapes for each body and four more."""
    from srb.geometry.decomposition import decompose
    from srb.geometry.touching import ignored_pairs

    if not solids:
        raise UserError(
            f"No link of {urdf.path} has a <visual> or a <collision>, so there is nothing to fit."
        )
    for foot in feet:
        if foot not in urdf.mounts:
            raise unknown("link", foot, urdf.mounts)
    owners = [urdf.mounts[foot][0] for foot in feet]
    for foot, owner in zip(feet, owners, strict=True):
        if owner not in solids or owners.count(owner) > 1:
            raise UserError(f"The foot '{foot}' must be the only one of a link that has geometry.")
    shapes = decompose(urdf, solids, 2 * len(solids) + 4 if most is None else most, feet)
    return Shapes(tuple(shapes), tuple(ignored_pairs(urdf, solids)), sha256_of(urdf.path))
