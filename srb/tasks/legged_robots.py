"""The legged robots, by their maker's figures. Every tuple is in the order of the motors, in SI units."""

from dataclasses import dataclass

from srb.settings.errors import UserError, suggestion
from srb.settings.files import expanded
from srb.settings.shipped import named_yaml


@dataclass(frozen=True)
class LeggedRobot:
    name: str
    joints: tuple[str, ...]
    lower: tuple[float, ...]
    upper: tuple[float, ...]
    efforts: tuple[float, ...]
    speeds: tuple[float, ...]
    standing_pose: tuple[float, ...]
    stand_stiffness: tuple[float, ...]
    stand_damping: tuple[float, ...]
    """With `stand_stiffness`, the gains of a ramp from pose to pose."""
    isaac_joints: tuple[str, ...]
    """As Isaac Sim numbers them: breadth first."""
    model_joints: tuple[str, ...]
    """As the maker's URDF and MJCF list them, and so as Isaac Gym and MuJoCo number them."""
    lying_pose: tuple[float, ...] | None
    """None for a robot that cannot lie down by a ramp."""
    damping: float
    """The gain of every joint in the damping mode."""
    needs_gantry: bool


def _leg_joint(leg: str, part: str) -> str:
    return f"{leg}_{part}_joint"


_MOTOR_LEGS, _MODEL_LEGS = ("FR", "FL", "RR", "RL"), ("FL", "FR", "RL", "RR")
_LEG_PARTS = ("hip", "thigh", "calf")

GO2 = LeggedRobot(
    name="go2",
    joints=tuple(_leg_joint(leg, part) for leg in _MOTOR_LEGS for part in _LEG_PARTS),
    lower=(-1.0472, -1.5708, -2.7227) * 2 + (-1.0472, -0.5236, -2.7227) * 2,
    upper=(1.0472, 3.4907, -0.83776) * 2 + (1.0472, 4.5379, -0.83776) * 2,
    # The calf's is the MJCF's. The URDF has 35.55.
    efforts=(23.7, 23.7, 45.43) * 4,
    speeds=(30.1, 30.1, 20.07) * 4,
    standing_pose=(0.0, 0.8, -1.5) * 4,
    stand_stiffness=(60.0, 80.0, 80.0) * 4,
    stand_damping=(5.0, 4.0, 4.0) * 4,
    isaac_joints=tuple(_leg_joint(leg, part) for part in _LEG_PARTS for leg in _MODEL_LEGS),
    model_joints=tuple(_leg_joint(leg, part) for leg in _MODEL_LEGS for part in _LEG_PARTS),
    lying_pose=(0.0, 1.36, -2.65) * 4,
    damping=3.0,
    needs_gantry=False,
)

# Name, lower, upper, effort, speed, standing position, stiffness, damping.
_Row = tuple[str, float, float, float, float, float, float, float]
_G1_LEFT_LEG: tuple[_Row, ...] = (
    ("hip_pitch", -2.5307, 2.8798, 88.0, 32.0, -0.1, 100.0, 2.0),
    ("hip_roll", -0.5236, 2.9671, 139.0, 20.0, 0.0, 100.0, 2.0),
    ("hip_yaw", -2.7576, 2.7576, 88.0, 32.0, 0.0, 100.0, 2.0),
    ("knee", -0.087267, 2.8798, 139.0, 20.0, 0.3, 150.0, 4.0),
    ("ankle_pitch", -0.87267, 0.5236, 35.0, 30.0, -0.2, 40.0, 2.0),
    ("ankle_roll", -0.2618, 0.2618, 35.0, 30.0, 0.0, 40.0, 2.0),
)
_G1_WAIST: tuple[_Row, ...] = (
    ("waist_yaw", -2.618, 2.618, 88.0, 32.0, 0.0, 200.0, 5.0),
    ("waist_roll", -0.52, 0.52, 35.0, 30.0, 0.0, 200.0, 5.0),
    ("waist_pitch", -0.52, 0.52, 35.0, 30.0, 0.0, 200.0, 5.0),
)
_G1_LEFT_ARM: tuple[_Row, ...] = (
    ("shoulder_pitch", -3.0892, 2.6704, 25.0, 37.0, 0.0, 40.0, 10.0),
    ("shoulder_roll", -1.5882, 2.2515, 25.0, 37.0, 0.25, 40.0, 10.0),
    ("shoulder_yaw", -2.618, 2.618, 25.0, 37.0, 0.0, 40.0, 10.0),
    ("elbow", -1.0472, 2.0944, 25.0, 37.0, 0.97, 40.0, 10.0),
    ("wrist_roll", -1.97222, 1.97222, 25.0, 37.0, 0.15, 40.0, 10.0),
    ("wrist_pitch", -1.61443, 1.61443, 5.0, 22.0, 0.0, 40.0, 10.0),
    ("wrist_yaw", -1.61443, 1.61443, 5.0, 22.0, 0.0, 40.0, 10.0),
)


def _both_sides(left: tuple[_Row, ...]) -> list[_Row]:
    rows: list[_Row] = [(f"left_{row[0]}", *row[1:]) for row in left]
    for name, lower, upper, effort, speed, position, stiffness, damping in left:
        if name.endswith(("roll", "yaw")):
            lower, upper, position = -upper, -lower, 0.0 - position
        rows.append((f"right_{name}", lower, upper, effort, speed, position, stiffness, damping))
    return rows


def _g1() -> LeggedRobot:
    """The one with 29 joints, revision 1.0."""
    rows = (*_both_sides(_G1_LEFT_LEG), *_G1_WAIST, *_both_sides(_G1_LEFT_ARM))
    names, lower, upper, efforts, speeds, pose, stiffness, damping = zip(*rows, strict=True)
    joints = tuple(f"{name}_joint" for name in names)
    # How many joints lie between each and the pelvis. The arms hang from the waist's three.
    depths = (*range(6), *range(6), *range(3), *range(3, 10), *range(3, 10))
    return LeggedRobot(
        *("g1", joints, lower, upper, efforts, speeds, pose, stiffness, damping),
        isaac_joints=tuple(sorted(joints, key=lambda joint: depths[joints.index(joint)])),
        model_joints=joints,
        lying_pose=None,
        damping=8.0,
        needs_gantry=True,
    )


G1 = _g1()
LEGGED_ROBOTS = {robot.name: robot for robot in (GO2, G1)}
"""Those that have a driver and a twin. A quadruped with a profile is only simulated."""
_PROFILES = "quadruped"


def legged_robot(name: str) -> LeggedRobot:
    """By its name, or the path of its profile."""
    if name in LEGGED_ROBOTS:
        return LEGGED_ROBOTS[name]
    if not (found := _profile_name(name)):
        known = suggestion(name, [*LEGGED_ROBOTS, *named_yaml(_PROFILES)])
        raise UserError(f"No legged robot '{name}'. {known} Or give the path of a quadruped's profile.")
    if found in LEGGED_ROBOTS:
        raise UserError(f"{name} has the name of the built-in {found}. Give the file another.")
    return _from_profile(found)


def is_legged_robot(name: str) -> bool:
    return name in LEGGED_ROBOTS or _profile_name(name) is not None


def driven_robot(name: str) -> LeggedRobot:
    """One that speaks Unitree's low-level messages, as the adapter and the twin need."""
    if name not in LEGGED_ROBOTS and (is_legged_robot(name) or name.endswith((".yaml", ".yml"))):
        raise UserError(
            f"The robot {name} has only a profile, which is for simulation, as by `srb agent train`. "
            f"The unitree adapter and the twin speak the messages of the {' and the '.join(LEGGED_ROBOTS)}."
        )
    return legged_robot(name)


def _profile_name(name: str) -> str | None:
    """The name by which the profile is found again: a short one where it has one, else its whole path."""
    named = named_yaml(_PROFILES)
    if name in named:
        return name
    path = expanded(name).resolve()
    if not path.is_file():
        return None
    return path.stem if path.stem in named and named[path.stem].resolve() == path else str(path)


def _from_profile(name: str) -> LeggedRobot:
    from srb.tasks.quadrupeds import load_quadruped  # Late: driving a robot does without it.

    one = load_quadruped(name)
    joints, in_urdf = tuple(link.joint for link in one.motors), tuple(link.joint for link in one.urdf.links)

    def limits(key: str) -> tuple[float, ...]:
        return tuple(link.limits.get(key, 0.0) for link in one.motors)

    return LeggedRobot(
        *(name, joints, limits("lower"), limits("upper"), limits("effort"), limits("velocity")),
        standing_pose=one.profile.standing_pose,
        stand_stiffness=one.profile.stand_stiffness,
        stand_damping=one.profile.stand_damping,
        isaac_joints=tuple(sorted(in_urdf, key=lambda joint: joints.index(joint) % len(_LEG_PARTS))),
        model_joints=in_urdf,
        lying_pose=one.profile.lying_pose,
        damping=one.profile.damping,
        needs_gantry=False,
    )
