"""The geometry of a URDF's rigid bodies, as triangles in each body's frame."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import Element

import numpy as np
import trimesh
from trimesh import Trimesh

from srb.contract.geometry import Pose, compose, rotation_matrix
from srb.contract.inputs import Array
from srb.geometry.packages import locate
from srb.geometry.urdf import Point, Urdf, numbers, origin_of
from srb.settings.errors import UserError

Source = Literal["visual", "collision"]


def body_mesh(urdf: Urdf, body: str, sources: Sequence[Source], packages: Sequence[Path]) -> Trimesh | None:
    """Each of the body's links gives the first of `sources` that it has. None where none has any."""
    parts = []
    for link, (owner, mount) in urdf.mounts.items():
        if owner != body:
            continue
        found = (urdf.elements[link].findall(source) for source in sources)
        for element in next(filter(None, found), []):
            try:
                mesh = _geometry(element, urdf.path, packages)
                parts.append(mesh.apply_transform(matrix_of(compose(mount, origin_of(element)))))
            except ValueError as error:
                raise UserError(f"In {urdf.path}, the link '{link}': {error}.") from None
    whole: Trimesh | None = trimesh.util.concatenate(parts) if parts else None
    return whole if whole is not None and whole.area > 0 else None


def matrix_of(pose: Pose) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = np.reshape(rotation_matrix(pose), (3, 3)), pose[:3]
    return matrix


def _geometry(element: Element, urdf: Path, packages: Sequence[Path]) -> Trimesh:
    shape = element.find("geometry/*")
    if shape is None:
        raise ValueError(f"a <{element.tag}> has no <geometry>")
    if shape.tag == "mesh":
        vertices, faces = _load(locate(shape.get("filename", ""), urdf.parent, packages))
        return Trimesh(vertices * numbers(shape, "scale", (1.0, 1.0, 1.0)), faces, process=False)
    if shape.tag == "box":
        return trimesh.creation.box(_sizes(shape, "size", 3))
    if shape.tag == "sphere":
        return trimesh.creation.icosphere(radius=_sizes(shape, "radius")[0])
    if shape.tag not in ("cylinder", "capsule"):
        raise ValueError(f"<{shape.tag}> is none of mesh, box, sphere, cylinder and capsule")
    make = trimesh.creation.cylinder if shape.tag == "cylinder" else trimesh.creation.capsule
    return make(radius=_sizes(shape, "radius")[0], height=_sizes(shape, "length")[0])


def _sizes(shape: Element, key: str, count: int = 1) -> Point:
    if min(sizes := numbers(shape, key, count)) < 0:
        raise ValueError(f"the {key} of a <{shape.tag}> is negative. Give sizes above zero")
    return sizes


def _load(path: Path) -> tuple[Array, Array]:
    return _read(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=16)
def _read(path: Path, _version: int) -> tuple[Array, Array]:
    try:
        scene = trimesh.load_scene(path, process=False, skip_materials=True)
        vertices, faces, count = [], [], 0
        for node in scene.graph.nodes_geometry:
            transform, name = scene.graph[node]
            if isinstance(part := scene.geometry[name], Trimesh) and len(part.faces):
                # Only COLLADA states a unit, which ROS heeds. It ignores the axis that is up, as we do.
                metres = trimesh.units.unit_conversion(part.units, "meters") if part.units else 1.0
                vertices.append(trimesh.transform_points(part.vertices, transform) * metres)
                faces.append(part.faces + count)
                count += len(part.vertices)
    except Exception as error:  # Each format's parser has errors of its own.
        raise ValueError(f"cannot read the mesh {path} ({error}). Export it as STL, OBJ or DAE") from None
    if not faces or not all(np.isfinite(part).all() for part in vertices):
        raise ValueError(f"the mesh {path} holds no valid triangles. Export it again as STL, OBJ or DAE")
    return np.concatenate(vertices), np.concatenate(faces)
