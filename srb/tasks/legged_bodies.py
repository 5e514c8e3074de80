"""The links and shapes of the legged robots, and where they are for given joint angles. Needs no MuJoCo.

The links are those of the vendor's URDFs, which the example-robot-data package carries. The plain shapes are
a few boxes and capsules with the extents of its meshes. The fitted ones are those of `srb robot shapes`.
"""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from srb.contract.geometry import IDENTITY, Pose, compose
from srb.geometry.fitting import fit_shapes, load_meshes, solids_of
from srb.geometry.packages import EXAMPLES, locate
from srb.geometry.shapes import Box, Capsule, Shape, Shapes, extremes, feet_among, read_shapes, write_shapes
from srb.geometry.urdf import Link, Urdf, read_urdf
from srb.settings.errors import UserError, unknown
from srb.settings.files import sha256_of
from srb.settings.shipped import SHIPPED
from srb.tasks.legged_robots import LEGGED_ROBOTS, legged_robot
from srb.tasks.quadrupeds import LEGS, load_quadruped, shapes_beside

__all__ = ["Body", "Box", "Capsule", "Shape", "Sources", "legged_body", "sources_of"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Body:
    urdf: Urdf
    shapes: tuple[Shape, ...]
    ignored_pairs: tuple[tuple[str, str], ...] = ()

    @property
    def base(self) -> str:
        return self.urdf.base

    @property
    def links(self) -> tuple[Link, ...]:
        """All that a motor moves, each after its parent."""
        return self.urdf.links

    def poses(self, base: Pose, angles: Mapping[str, float]) -> dict[str, Pose]:
        """Of the base and of each link, in the frame that `base` is in. `angles` are by joint name."""
        return self.urdf.poses(base, angles)

    def clearance(self, base: Pose, angles: Mapping[str, float]) -> float:
        """The height of the robot's lowest point."""
        return min(self.heights(base, angles))

    def heights(self, base: Pose, angles: Mapping[str, float]) -> Iterator[float]:
        """Of the points that can be lowest. The pose's numbers and the angles may be arrays."""
        poses = self.poses(base, angles)
        return (
            compose(poses[shape.link], (*point, *IDENTITY[3:]))[2] - radius
            for shape in self.shapes
            for point, radius in extremes(shape)
        )


@dataclass(frozen=True)
class Sources:
    """What a robot's shapes are fitted from, and where they are kept."""

    urdf: Urdf
    packages: tuple[Path, ...]
    feet: tuple[str, ...]
    fitted: Path | None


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


_PLAIN = {"go2": _go2_shapes, "g1": _g1_shapes}
_URDFS = {"go2": "go2_description/urdf/go2.urdf", "g1": "g1_description/urdf/g1_29dof_rev_1_0.urdf"}


def sources_of(robot: str) -> Sources:
    if robot not in LEGGED_ROBOTS:
        one = load_quadruped(legged_robot(robot).name)
        return Sources(one.urdf, one.packages, one.feet, shapes_beside(one.path))
    try:
        urdf = read_urdf(locate(f"package://{EXAMPLES}/robots/{_URDFS[robot]}", SHIPPED))
    except ValueError:
        raise UserError(
            f"The model of the {robot} needs {EXAMPLES}, which the 'sim' extra installs: "
            f"run `pip install {EXAMPLES}`."
        ) from None
    if not LEGGED_ROBOTS[robot].lying_pose:
        return Sources(urdf, (), (), None)
    feet = tuple(f"{leg}_foot" for leg in LEGS)
    return Sources(urdf, (), feet, shapes_beside(SHIPPED / "quadrupeds" / f"{robot}.yaml"))


def legged_body(robot: str, shapes: str | None = None) -> Body:
    """`shapes` is `plain` or `fitted`: by default plain, where the robot has such.

    A UserError where the package with the URDFs is not installed.
    """
    if shapes not in (None, "plain", "fitted"):
        raise unknown("kind of shapes", shapes, ("plain", "fitted"))
    return _body(legged_robot(robot).name, shapes or ("plain" if robot in _PLAIN else "fitted"))


@cache
def _body(robot: str, kind: str) -> Body:
    sources = sources_of(robot)
    if kind == "plain" and robot in _PLAIN:
        return Body(sources.urdf, tuple(_PLAIN[robot]()))
    if kind == "plain" or not sources.fitted:
        raise UserError(
            f"The {robot} has no {kind} shapes. Use the {'fitted' if sources.fitted else 'plain'} ones."
        )
    if not sources.fitted.exists():
        _fit(sources, sources.fitted)
    fitted = read_shapes(sources.fitted)
    _check(fitted, sources, f"Fit them again: `srb robot shapes {robot} --out {sources.fitted}`.")
    return Body(sources.urdf, fitted.shapes, fitted.ignored_pairs)


def _fit(sources: Sources, path: Path) -> None:
    log.info("Fitting collision shapes to the meshes of %s, once. They go to %s.", sources.urdf.path, path)
    solids = solids_of(load_meshes(sources.urdf, sources.packages))
    write_shapes(path, fit_shapes(sources.urdf, solids, feet=sources.feet), sources.urdf.path.name)


def _check(fitted: Shapes, sources: Sources, way_out: str) -> None:
    urdf = sources.urdf
    if strangers := sorted(fitted.links - {*urdf.bodies}):
        raise UserError(
            f"{sources.fitted} names '{strangers[0]}', which no joint of the robot moves. {way_out}"
        )
    soles = [foot.link for foot in feet_among(fitted.shapes)]
    if sorted(soles) != sorted(urdf.mounts[foot][0] for foot in sources.feet):
        raise UserError(f"{sources.fitted} must have one sphere with `foot: true` for each leg. {way_out}")
    if fitted.urdf_sha256 not in ("", sha256_of(urdf.path)):
        log.warning("Warning: %s has changed since %s was fitted. %s", urdf.path, sources.fitted, way_out)
