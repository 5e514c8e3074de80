"""A URDF as rigid bodies: each link that moves, together with the links that are fixed to it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from srb.contract.geometry import IDENTITY, Pose, compose, from_roll_pitch_yaw
from srb.settings.errors import UserError
from srb.settings.xml_file import read_xml

Point = tuple[float, ...]


@dataclass(frozen=True)
class Link:
    """One that a joint moves."""

    name: str
    parent: str
    joint: str
    origin: Pose
    """In the parent's frame, with the joint at zero."""
    axis: Point
    kind: str
    limits: Mapping[str, float]
    """Those of `lower`, `upper`, `effort` and `velocity` that the URDF gives."""

    def pose(self, position: float) -> Pose:
        """In the parent's frame. An array of positions gives an array for each of the pose's numbers."""
        if self.kind == "prismatic":
            return compose(self.origin, (*(position * part for part in self.axis), *IDENTITY[3:]))
        maths = math if isinstance(position, float | int) else np  # For one number, math is quicker.
        sine, cosine = maths.sin(position / 2), maths.cos(position / 2)
        return compose(self.origin, (0.0, 0.0, 0.0, *(sine * part for part in self.axis), cosine))


@dataclass(frozen=True)
class Urdf:
    path: Path
    base: str
    links: tuple[Link, ...]
    """Each after its parent."""
    elements: Mapping[str, Element]
    """Of every link, fixed or not."""
    mounts: Mapping[str, tuple[str, Pose]]
    """For every link, the rigid body that it is part of, and its pose in that."""

    @property
    def bodies(self) -> tuple[str, ...]:
        return (self.base, *(link.name for link in self.links))

    def poses(self, base: Pose, positions: Mapping[str, float]) -> dict[str, Pose]:
        """Of each body, in the frame that `base` is in. `positions` are by joint name, and else zero."""
        poses = {self.base: base}
        for link in self.links:
            poses[link.name] = compose(poses[link.parent], link.pose(positions.get(link.joint, 0.0)))
        return poses


def read_urdf(path: Path) -> Urdf:
    try:
        return _walk(path, _root(path))
    except ValueError as error:
        raise UserError(f"{path} is not a valid URDF: {error}.") from None


def numbers(element: Element | None, key: str, default: Point | int) -> Point:
    """An attribute's. `default` is a count where the attribute must be there. Raises ValueError."""
    count = default if isinstance(default, int) else len(default)
    if (element is None or key not in element.attrib) and not isinstance(default, int):
        return default
    tag, text = ("", "") if element is None else (element.tag, element.get(key, ""))
    try:
        values = tuple(map(float, text.split()))
    except ValueError:
        values = ()
    if len(values) != count or not all(map(math.isfinite, values)):
        raise ValueError(f'<{tag} {key}="{text}"> should hold {count} number{"s" * (count > 1)}')
    return values


def origin_of(element: Element) -> Pose:
    origin, zero = element.find("origin"), (0.0, 0.0, 0.0)
    return (*numbers(origin, "xyz", zero), *from_roll_pitch_yaw(*numbers(origin, "rpy", zero))[3:])


def _root(path: Path) -> Element:
    root = read_xml(path)
    if any("xacro" in element.tag for element in root.iter()):
        raise UserError(f"{path} holds xacro macros. Expand them first: `xacro {path} > robot.urdf`.")
    if root.tag != "robot":
        raise ValueError(f"it starts with <{root.tag}>, not <robot>")
    return root


def _walk(path: Path, root: Element) -> Urdf:
    elements = {link.get("name", ""): link for link in root.findall("link")}
    joints: dict[str, tuple[str, Element]] = {}
    for joint in root.findall("joint"):
        parent, child = (_end(joint, end, elements) for end in ("parent", "child"))
        if child in joints:
            raise ValueError(f"the link '{child}' is the child of two joints")
        joints[child] = parent, joint
    roots = [name for name in elements if name not in joints]
    if len(roots) != 1:
        raise ValueError(f"one link should have no parent, and {len(roots)} have none {roots}")
    links: list[Link] = []
    mounts = {roots[0]: (roots[0], IDENTITY)}

    below: dict[str, list[str]] = {}
    for child, (parent, _) in joints.items():
        below.setdefault(parent, []).append(child)
    waiting = below.get(roots[0], [])[::-1]
    while waiting:  # Depth first, in the file's order.
        parent, joint = joints[child := waiting.pop()]
        body, pose = mounts[parent]
        origin = compose(pose, origin_of(joint))
        if joint.get("type") == "fixed":
            mounts[child] = body, origin
        else:
            mounts[child] = child, IDENTITY
            links.append(_link(child, body, joint, origin))
        waiting += below.get(child, [])[::-1]
    if looped := sorted(elements.keys() - mounts.keys()):
        raise ValueError(f"the links {looped} form a loop")
    return Urdf(path, roots[0], tuple(links), elements, mounts)


def _end(joint: Element, end: str, links: Mapping[str, Element]) -> str:
    name = next((element.get("link", "") for element in joint.findall(end)), "")
    if name not in links:
        raise ValueError(f"the {end} '{name}' of the joint '{joint.get('name')}' is not one of its links")
    return name


def _link(name: str, parent: str, joint: Element, origin: Pose) -> Link:
    axis, limit = numbers(joint.find("axis"), "xyz", (1.0, 0.0, 0.0)), joint.find("limit")
    keys = () if limit is None else ("lower", "upper", "effort", "velocity")
    limits = {key: numbers(limit, key, 1)[0] for key in keys if limit is not None and key in limit.attrib}
    unit = tuple(part / (math.hypot(*axis) or 1.0) for part in axis)
    return Link(name, parent, joint.get("name", ""), origin, unit, joint.get("type", ""), limits)
