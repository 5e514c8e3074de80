"""A copy of a URDF with other collision shapes, for other simulators."""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from srb.geometry.shapes import Box, Shape
from srb.geometry.urdf import Urdf
from srb.settings.files import write_text

_MARK = "<!-- A copy, with the collision shapes of `srb robot shapes`. -->\n"


def is_our_copy(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(_MARK.encode())


def write_urdf(path: Path, urdf: Urdf, shapes: Iterable[Shape]) -> None:
    root = ElementTree.parse(urdf.path).getroot()
    links = {link.get("name"): link for link in root.findall("link")}
    for link in links.values():
        link[:] = [part for part in link if part.tag != "collision"]
    for shape in shapes:
        links[shape.link].extend(_collisions(shape))
    for mesh in root.iter("mesh"):
        name = mesh.get("filename", "")
        if "://" not in name and path.resolve().parent != urdf.path.resolve().parent:
            mesh.set("filename", str((urdf.path.parent / name).resolve()))
    ElementTree.indent(root)
    write_text(path, _MARK + ElementTree.tostring(root, encoding="unicode") + "\n")


def _collisions(shape: Shape) -> Iterator[Element]:
    """URDF has no capsule, so one is a cylinder and two spheres."""
    if isinstance(shape, Box):
        turn = Rotation.from_quat(shape.orientation)
        yield _collision(shape.centre, turn, "box", size=2 * np.array(shape.half_sizes))
        return
    for end in dict.fromkeys((shape.start, shape.end)):
        yield _collision(end, Rotation.identity(), "sphere", radius=shape.radius)
    if length := np.linalg.norm(axis := np.subtract(shape.end, shape.start)):
        turn = Rotation.from_euler("yz", (np.arccos(axis[2] / length), np.arctan2(axis[1], axis[0])))
        yield _collision(shape.start + axis / 2, turn, "cylinder", radius=shape.radius, length=length)


def _collision(place: ArrayLike, turn: Rotation, kind: str, **sizes: ArrayLike) -> Element:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of gimbal lock, where the angles are still right.
        angles = turn.as_euler("xyz")
    collision = Element("collision")
    SubElement(collision, "origin", xyz=_text(place), rpy=_text(angles))
    SubElement(SubElement(collision, "geometry"), kind, {key: _text(size) for key, size in sizes.items()})
    return collision


def _text(values: ArrayLike) -> str:
    return " ".join(f"{value:g}" for value in np.ravel(values).round(6) + 0.0)
