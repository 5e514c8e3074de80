"""The links and shapes of the legged robots, and where they are for given joint angles. Needs no MuJoCo.

The links are those of the vendor's URDFs, which the example-robot-data package carries. The shapes are
boxes and capsules fitted to the extents of its meshes.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from xml.etree import ElementTree

from srb.contract.geometry import IDENTITY, Pose, compose, from_roll_pitch_yaw
from srb.settings.errors import UserError, unknown

Point = tuple[float, ...]
_PACKAGE, _FOLDER = "example-robot-data", "cmeel.prefix/share/example-robot-data/robots"


@dataclass(frozen=True)
class Box:
    link: str
    centre: Point
    half_sizes: Point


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
class Link:
    name: str
    parent: str
    joint: str
    origin: Pose
    """In the parent's frame, with the joint at zero."""
    axis: Point


@dataclass(frozen=True)
class Body:
    urdf: Path
    base: str
    links: tuple[Link, ...]
    """All that a motor moves, each after its parent."""
    shapes: tuple[Shape, ...]

    def poses(self, base: Pose, angles: Mapping[str, float]) -> dict[str, Pose]:
        """Of the base and of each link, in the frame that `base` is in. `angles` are by joint name."""
        poses = {self.base: base}
        for link in self.links:
            half = angles[link.joint] / 2
            turn = (0.0, 0.0, 0.0, *(math.sin(half) * part for part in link.axis), math.cos(half))
            poses[link.name] = compose(compose(poses[link.parent], link.origin), turn)
        return poses

    def clearance(self, base: Pose, angles: Mapping[str, float]) -> float:
        """The height of the robot's lowest point."""
        poses = self.poses(base, angles)
        return min(
            compose(poses[shape.link], (*point, *IDENTITY[3:]))[2] - radius
            for shape in self.shapes
            for point, radius in _extremes(shape)
        )


def _extremes(shape: Shape) -> list[tuple[Point, float]]:
    if isinstance(shape, Capsule):
        return [(shape.start, shape.radius), (shape.end, shape.radius)]
    (x, y, z), (dx, dy, dz) = shape.centre, shape.half_sizes
    return [((x + a, y + b, z + c), 0.0) for a in (-dx, dx) for b in (-dy, dy) for c in (-dz, dz)]


def _go2_shapes() -> Iterator[Shape]:
    yield Box("base", (0.0, 0.0, 0.0), (0.188, 0.047, 0.057))
    yield Capsule("base", (0.29, 0.0, 0.01), (0.293, 0.0, -0.06), 0.047)
    for leg, left in (("FR", -1), ("FL", 1), ("RR", -1), ("RL", 1)):
        yield Capsule(f"{leg}_hip", (0.0, 0.02 * left, 0.0), (0.0, 0.066 * left, 0.0), 0.046)
        yield Capsule(f"{leg}_thigh", (0.0, 0.0, 0.0), (0.0, 0.0, -0.207), 0.017)
        yield Capsule(f"{leg}_calf", (0.0, 0.0, 0.0), (0.02, 0.0, -0.165), 0.012)
        yield Capsule(f"{leg}_calf", (-0.002, 0.0, -0.213), (-0.002, 0.0, -0.213), 0.022, is_foot=True)


def _g1_shapes() -> Iterator[Shape]:
    yield Capsule("pelvis", (0.0, 0.0, -0.06), (0.0, 0.0, -0.088), 0.064)
    yield Box("torso_link", (0.008, 0.0, 0.17), (0.072, 0.095, 0.135))
    yield Capsule("torso_link", (0.008, 0.0, 0.36), (0.008, 0.0, 0.415), 0.072)
    for side, left in (("left", 1), ("right", -1)):
        yield Capsule(f"{side}_hip_roll_link", (0.025, 0.0, -0.005), (0.025, 0.0, -0.1), 0.048)
        yield Capsule(f"{side}_hip_yaw_link", (0.0, 0.0, -0.02), (-0.07, 0.0, -0.165), 0.044)
        yield Capsule(f"{side}_knee_link", (0.01, 0.0, -0.01), (0.0, 0.0, -0.265), 0.036)
        yield Box(f"{side}_ankle_roll_link", (0.035, 0.0, -0.014), (0.095, 0.032, 0.011))
        for sole in ((x, y, -0.03) for x, width in ((-0.05, 0.025), (0.12, 0.03)) for y in (width, -width)):
            yield Capsule(f"{side}_ankle_roll_link", sole, sole, 0.005, is_foot=True)
        yield Capsule(
            f"{side}_shoulder_roll_link", (0.0, 0.006 * left, 0.0), (0.0, 0.006 * left, -0.08), 0.03
        )
        yield Capsule(f"{side}_shoulder_yaw_link", (0.0, 0.0, 0.0), (0.014, 0.0, -0.08), 0.032)
        yield Capsule(f"{side}_elbow_link", (0.0, 0.0, -0.008), (0.12, 0.0, -0.01), 0.03)
        yield Capsule(f"{side}_wrist_yaw_link", (0.025, 0.0, 0.0), (0.145, -0.01 * left, 0.005), 0.028)


_BODIES = {
    "go2": ("go2_description/urdf/go2.urdf", "base", _go2_shapes),
    "g1": ("g1_description/urdf/g1_29dof_rev_1_0.urdf", "pelvis", _g1_shapes),
}


@cache
def legged_body(robot: str) -> Body:
    """A UserError where the package with the URDFs is not installed."""
    if robot not in _BODIES:
        raise unknown("model of the robot", robot, _BODIES)
    name, base, shapes = _BODIES[robot]
    try:
        urdf = Path(str(distribution(_PACKAGE).locate_file(f"{_FOLDER}/{name}")))
    except PackageNotFoundError:
        raise UserError(
            f"The model of the {robot} needs {_PACKAGE}, which the 'sim' extra installs: "
            f"run `pip install {_PACKAGE}`."
        ) from None
    joints = ElementTree.parse(urdf).findall("joint[@type='revolute']")
    return Body(urdf, base, tuple(_descendants(base, [_link(joint) for joint in joints])), tuple(shapes()))


def _link(joint: ElementTree.Element) -> Link:
    def text(tag: str, key: str) -> str:
        return joint.findall(tag)[0].attrib[key]

    def numbers(tag: str, key: str) -> Point:
        return tuple(map(float, text(tag, key).split()))

    origin = (*numbers("origin", "xyz"), *from_roll_pitch_yaw(*numbers("origin", "rpy"))[3:])
    return Link(
        text("child", "link"), text("parent", "link"), joint.attrib["name"], origin, numbers("axis", "xyz")
    )


def _descendants(parent: str, links: list[Link]) -> Iterator[Link]:
    for link in links:
        if link.parent == parent:
            yield link
            yield from _descendants(link.name, links)
