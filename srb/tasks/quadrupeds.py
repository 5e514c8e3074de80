"""A quadruped's profile: the one file that a robot needs to be simulated."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import field_validator

from srb.contract.geometry import IDENTITY, compose
from srb.contract.mirror import swapped_legs
from srb.geometry.packages import locate
from srb.geometry.urdf import Link, Urdf, read_urdf
from srb.settings.errors import UserError, suggestion
from srb.settings.files import expanded, read_yaml
from srb.settings.model import NonNegative, Number, Positive, Settings, parse
from srb.settings.shipped import named_yaml

LEGS = ("FR", "FL", "RR", "RL")
_JOINTS = 3 * len(LEGS)
_ALIGNED, _ALIKE_RAD = 0.9, 0.01


class Leg(Settings):
    joints: tuple[str, str, str]
    """From the trunk outward."""
    foot: str
    """A link that is fixed to the calf, with its origin in the foot."""


class Legs(Settings):
    FR: Leg
    FL: Leg
    RR: Leg
    RL: Leg


class QuadrupedProfile(Settings):
    format_version: Literal[1] = 1
    """Of this format."""
    urdf: str
    """A path from the profile, or a `package://` address. It gives limits, efforts, speeds and inertias."""
    package_paths: tuple[str, ...] = ()
    """As `--package-path`, from the profile."""
    legs: Legs
    standing_pose: tuple[Number, ...]
    """In radians: 3 for every leg alike, or 12 in the order FR, FL, RR, RL. Left must mirror right."""
    lying_pose: tuple[Number, ...]
    """Likewise; it need not be mirrored."""
    stand_stiffness: tuple[Positive, ...]
    """Likewise, the gains of a ramp between poses. A recovery policy's follow from the efforts."""
    stand_damping: tuple[Positive, ...]
    """Likewise."""
    damping: Positive
    """Every joint's gain in the damping mode."""
    joint_damping_n_m_s: NonNegative = 0.1
    """Viscous friction. Armature, dry friction and the feet's rubber are the Go2's."""
    imu: str | None = None
    """A link that is fixed to the trunk and gives its place. By default, the trunk's origin."""

    @field_validator("standing_pose", "lying_pose", "stand_stiffness", "stand_damping")
    @classmethod
    def _for_each_joint(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        if len(values) not in (3, _JOINTS):
            raise ValueError(
                f"give 3 numbers for every leg alike, or {_JOINTS} in the order {', '.join(LEGS)}"
            )
        return values * (_JOINTS // len(values))


@dataclass(frozen=True)
class Quadruped:
    path: Path
    profile: QuadrupedProfile
    urdf: Urdf
    packages: tuple[Path, ...]
    motors: tuple[Link, ...]
    feet: tuple[str, ...]


def shapes_beside(profile: Path) -> Path:
    return profile.parent / "shapes" / profile.name


def load_quadruped(name: str) -> Quadruped:
    """`name` is that of its `LeggedRobot`."""
    return _load(named_yaml("quadruped").get(name, Path(name)))


@cache
def _load(path: Path) -> Quadruped:
    profile = parse(QuadrupedProfile, read_yaml(path, blanks=False), str(path))
    packages = tuple(path.parent / expanded(folder) for folder in profile.package_paths)
    legs: dict[str, Leg] = {name: getattr(profile.legs, name) for name in LEGS}
    try:
        urdf = read_urdf(locate(profile.urdf, path.parent, packages))
        motors = tuple(link for name, leg in legs.items() for link in _links(urdf, name, leg))
        _check(profile, urdf, motors)
    except ValueError as error:
        raise UserError(f"{path}: {str(error).rstrip('.')}.") from None
    return Quadruped(path, profile, urdf, packages, motors, tuple(leg.foot for leg in legs.values()))


def _links(urdf: Urdf, name: str, leg: Leg) -> list[Link]:
    by_joint, parent, links = {link.joint: link for link in urdf.links}, urdf.base, []
    for joint in leg.joints:
        if joint not in by_joint:
            raise ValueError(
                f"legs.{name}: the URDF has no joint '{joint}' that moves. {suggestion(joint, by_joint)}"
            )
        link = by_joint[joint]
        if link.parent != parent:
            raise ValueError(
                f"legs.{name}: '{joint}' is not on '{parent}'. List the joints from the trunk outward"
            )
        limits = {"lower": 0.0, "upper": 0.0, "effort": 0.0, "velocity": 0.0, **link.limits}
        if (
            link.kind != "revolute"
            or min(limits["upper"] - limits["lower"], limits["effort"], limits["velocity"]) <= 0
        ):
            raise ValueError(f"in the URDF, make '{joint}' revolute, with a range, an effort and a velocity")
        links.append(link)
        parent = link.name
    feet = [link for link, (owner, pose) in urdf.mounts.items() if owner == parent and any(pose[:3])]
    if leg.foot not in feet:
        raise ValueError(
            f"legs.{name}.foot must be a link that is fixed to '{parent}'. {suggestion(leg.foot, feet)}"
        )
    return links


def _check(profile: QuadrupedProfile, urdf: Urdf, motors: tuple[Link, ...]) -> None:
    if others := [link.joint for link in urdf.links if link not in motors]:
        raise ValueError(
            f"the joint '{others[0]}' is in no leg. Name it in one, or make it fixed in the URDF"
        )
    if urdf.base == "world":
        raise ValueError("the URDF fixes the robot to the link 'world'. Remove that link and its joint")
    _check_layout(urdf, motors)
    for key in ("standing_pose", "lying_pose"):
        for link, angle in zip(motors, getattr(profile, key), strict=True):
            if not (low := link.limits.get("lower", 0.0)) <= angle <= (high := link.limits.get("upper", 0.0)):
                raise ValueError(
                    f"{key} has {angle:g} for '{link.joint}', whose range is {low:g} to {high:g}"
                )
    _check_symmetry(profile.standing_pose, motors)
    on_trunk = [link for link, (owner, _) in urdf.mounts.items() if owner == urdf.base]
    if profile.imu not in (None, *on_trunk):
        raise ValueError(
            f"imu must be a link that is fixed to the trunk. {suggestion(profile.imu or '', on_trunk)}"
        )


def _check_symmetry(pose: tuple[float, ...], motors: tuple[Link, ...]) -> None:
    """Training mirrors each joint's angle about the standing pose."""
    for link, angle, other, sign in zip(motors, pose, *swapped_legs(), strict=True):
        if abs(angle - sign * pose[other]) > _ALIKE_RAD:
            raise ValueError(
                f"standing_pose has {angle:g} for '{link.joint}' and {pose[other]:g} for "
                f"'{motors[other].joint}'. Give {_JOINTS} numbers in which left mirrors right: "
                "opposite at the hips, and equal at the other joints"
            )


def _check_layout(urdf: Urdf, motors: tuple[Link, ...]) -> None:
    """Training mirrors left and right, and imitates a Go2, so places and signs must be as the Go2's."""
    poses = urdf.poses(IDENTITY, {})
    hips = [poses[link.name] for link in motors[::3]]
    middle = [sum(hip[axis] for hip in hips) / len(hips) for axis in (0, 1)]
    for name, hip in zip(LEGS, hips, strict=True):
        if name != (place := "RF"[hip[0] > middle[0]] + "RL"[hip[1] > middle[1]]):
            raise ValueError(f"legs.{name} names the leg at {place}, with x forward and y to the left")
    for link, axis in zip(motors, (0, 1, 1) * len(LEGS), strict=True):
        turn = (0.0, 0.0, 0.0, *poses[link.name][3:])
        if compose(turn, (*link.axis, *IDENTITY[3:]))[axis] < _ALIGNED:
            raise ValueError(
                f"'{link.joint}' must turn about the trunk's +{'xy'[axis]}. "
                "If it turns the other way, negate its axis and its limits in the URDF"
            )
