"""Collision shapes, each in the frame of its link, and the file that holds a robot's."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from srb.contract.geometry import IDENTITY, compose
from srb.geometry.urdf import Point
from srb.settings.files import dump_yaml, read_yaml, write_text
from srb.settings.model import Number, Positive, Settings, parse


@dataclass(frozen=True)
class Box:
    link: str
    centre: Point
    half_sizes: Point
    orientation: Point = tuple(IDENTITY[3:])
    """x, y, z, w."""


@dataclass(frozen=True)
class Capsule:
    """A sphere, where its ends are the same."""

    link: str
    start: Point
    end: Point
    radius: float
    is_foot: bool = False


Shape = Box | Capsule


@dataclass(frozen=True)
class Hull:
    """Convex."""

    link: str
    vertices: tuple[Point, ...]


def feet_among(shapes: Iterable[Shape]) -> list[Capsule]:
    return [shape for shape in shapes if isinstance(shape, Capsule) and shape.is_foot]


def extremes(shape: Shape) -> list[tuple[Point, float]]:
    """The balls, as centre and radius, whose convex hull is the shape."""
    if isinstance(shape, Capsule):
        return [(shape.start, shape.radius), (shape.end, shape.radius)]
    pose, (dx, dy, dz) = (*shape.centre, *shape.orientation), shape.half_sizes
    corners = ((x, y, z, *IDENTITY[3:]) for x in (-dx, dx) for y in (-dy, dy) for z in (-dz, dz))
    return [(tuple(compose(pose, corner)[:3]), 0.0) for corner in corners]


@dataclass(frozen=True)
class Shapes:
    shapes: tuple[Shape, ...]
    ignored_pairs: tuple[tuple[str, str], ...] = ()
    """Of links whose contacts would be the shapes' and not the robot's."""
    urdf_sha256: str = ""
    """Of the file that they were fitted to."""

    @property
    def links(self) -> set[str]:
        return {shape.link for shape in self.shapes}.union(*self.ignored_pairs)


_Vector = tuple[Number, Number, Number]


class _Sphere(Settings):
    link: str
    centre: _Vector
    radius: Positive
    foot: bool = False


class _Capsule(Settings):
    link: str
    start: _Vector
    end: _Vector
    radius: Positive


class _Box(Settings):
    link: str
    centre: _Vector
    half_sizes: tuple[Positive, Positive, Positive]
    orientation: tuple[Number, Number, Number, Number] = (0.0, 0.0, 0.0, 1.0)


class _File(Settings):
    format_version: Literal[1]
    urdf_sha256: str = ""
    capsules: tuple[_Capsule, ...] = ()
    boxes: tuple[_Box, ...] = ()
    spheres: tuple[_Sphere, ...] = ()
    ignored_pairs: tuple[tuple[str, str], ...] = ()


def read_shapes(path: Path) -> Shapes:
    file = parse(_File, read_yaml(path, blanks=False), str(path))
    shapes: tuple[Shape, ...] = (
        *(Capsule(one.link, one.start, one.end, one.radius) for one in file.capsules),
        *(Box(one.link, one.centre, one.half_sizes, _unit(one.orientation)) for one in file.boxes),
        *(Capsule(one.link, one.centre, one.centre, one.radius, one.foot) for one in file.spheres),
    )
    return Shapes(shapes, file.ignored_pairs, file.urdf_sha256)


def _unit(quaternion: Point) -> Point:
    length = math.hypot(*quaternion)
    return tuple(part / length for part in quaternion) if length else tuple(IDENTITY[3:])


def write_shapes(path: Path, shapes: Shapes, origin: str) -> None:
    """A line for each shape. `origin` says what they were fitted to."""
    sections: dict[str, list[Any]] = {"capsules": [], "boxes": [], "spheres": []}
    for shape in shapes.shapes:
        fields = {
            key: list(value) if isinstance(value, tuple) else value for key, value in vars(shape).items()
        }
        if isinstance(shape, Box):
            sections["boxes"].append(fields)
        elif shape.start != shape.end:
            sections["capsules"].append({key: fields[key] for key in _Capsule.model_fields})
        else:
            sphere = {"link": shape.link, "centre": fields["start"], "radius": shape.radius}
            sections["spheres"].append(sphere | ({"foot": True} if shape.is_foot else {}))
    sections["ignored_pairs"] = [list(pair) for pair in shapes.ignored_pairs]
    lines = [
        f"# Fitted to {origin} by `srb robot shapes`. Metres, in each link's frame.",
        "format_version: 1",
        f"urdf_sha256: '{shapes.urdf_sha256}'",
    ]
    for name, entries in sections.items():
        rows = [f"  - {dump_yaml(one, one_line=True).strip()}" for one in entries]
        lines += [f"{name}:", *rows] if rows else []
    write_text(path, "\n".join(lines) + "\n")
