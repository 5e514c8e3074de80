"""The `locomotion` task: a walker's contract, and the gait that its training starts from."""

from collections.abc import Mapping
from dataclasses import dataclass

from srb.contract import ActionTerm, Contract, Leaf
from srb.tasks import legged, velocity
from srb.tasks.legged_robots import legged_robot

NAME = "locomotion"
REST_BELOW = 0.1
"""Under a command of this norm, the walker stands."""
_ACTION_SCALE_RAD, _LARGEST_ACTION = 0.25, 5.0
Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Leg:
    prefix: str
    """Of the names of its joints."""
    foot_link: str
    foot_at: tuple[float, float]
    """Forward and leftward of the base."""
    phase: float
    """The share of the cycle after which its swing begins."""


@dataclass(frozen=True)
class LegJoint:
    start: float
    stiffness: float
    damping: float
    per_metre: Vector
    """How far it turns, near the start, to move the foot forward, leftward and up."""


@dataclass(frozen=True)
class Gait:
    period_s: float
    lift_m: float
    press_m: float
    """How far below the ground a standing foot is aimed, since its leg gives under the weight."""
    legs: tuple[Leg, ...]
    joints: Mapping[str, LegJoint]
    """Of one leg. The policy drives these, and the robot's others are held."""
    command_ranges: tuple[tuple[float, float], ...]

    @property
    def driven(self) -> dict[str, LegJoint]:
        return {f"{leg.prefix}_{part}_joint": self.joints[part] for leg in self.legs for part in self.joints}


GAITS = {
    "go2": Gait(
        period_s=0.4,
        lift_m=0.08,
        press_m=0.015,
        legs=(
            Leg("FR", "FR_calf", (0.19, -0.14), 0.0),
            Leg("FL", "FL_calf", (0.19, 0.14), 0.5),
            Leg("RR", "RR_calf", (-0.19, -0.14), 0.5),
            Leg("RL", "RL_calf", (-0.19, 0.14), 0.0),
        ),
        joints={
            "hip": LegJoint(0.0, 50.0, 1.2, (0.0, 3.3, 0.0)),
            "thigh": LegJoint(0.96, 50.0, 1.2, (-3.3, 0.0, 3.2)),
            "calf": LegJoint(-1.6, 50.0, 1.2, (0.0, 0.0, -6.4)),
        },
        command_ranges=((-0.6, 0.8), (-0.4, 0.4), (-1.0, 1.0)),
    ),
    "g1": Gait(
        period_s=0.7,
        lift_m=0.06,
        press_m=0.01,
        legs=(
            Leg("left", "left_ankle_roll_link", (0.0, 0.12), 0.0),
            Leg("right", "right_ankle_roll_link", (0.0, -0.12), 0.5),
        ),
        joints={
            "hip_pitch": LegJoint(-0.25, 100.0, 2.5, (-1.6, 0.0, -3.8)),
            "hip_roll": LegJoint(0.0, 100.0, 2.5, (0.0, 1.6, 0.0)),
            "hip_yaw": LegJoint(0.0, 100.0, 2.5, (0.0, 0.0, 0.0)),
            "knee": LegJoint(0.5, 150.0, 4.0, (0.0, 0.0, 7.6)),
            "ankle_pitch": LegJoint(-0.25, 40.0, 2.0, (1.6, 0.0, -3.8)),
            "ankle_roll": LegJoint(0.0, 40.0, 2.0, (0.0, -1.6, 0.0)),
        },
        command_ranges=((-0.3, 0.6), (-0.2, 0.2), (-0.5, 0.5)),
    ),
}


def locomotion_contract(robot_name: str, period_s: float, action_history: int) -> Contract:
    """The policy sees its last `action_history` actions, the oldest first."""
    robot, gait = legged_robot(robot_name), GAITS[robot_name]
    names, joints = tuple(gait.driven), gait.driven.values()
    pose, count = tuple(joint.start for joint in joints), len(names)
    clock = {"period_s": gait.period_s, "rest_below": REST_BELOW}
    leaves = [
        Leaf(name=legged.ANGULAR_VELOCITY, shape=(3,), unit="rad/s", scale=(0.25,)),
        Leaf(name=legged.GRAVITY, shape=(3,), unit=""),
        Leaf(name=legged.COMMAND, shape=(3,), unit="m/s, m/s, rad/s"),
        Leaf(name=legged.GAIT_PHASE, shape=(2,), unit="", labels=("sin", "cos"), params=clock),
        Leaf(name=legged.JOINT_POSITIONS, shape=(count,), unit="rad", labels=names, offset=pose),
        Leaf(name=legged.JOINT_VELOCITIES, shape=(count,), unit="rad/s", labels=names, scale=(0.05,)),
    ]
    if action_history:
        ages = tuple(reversed(range(action_history)))
        leaves.append(Leaf(name=legged.PREVIOUS_ACTION, shape=(count,), unit="", history=ages))
    targets = ActionTerm(
        name=legged.JOINT_TARGETS,
        kind="position",
        channels=names,
        units=("rad",) * count,
        scale=(_ACTION_SCALE_RAD,) * count,
        offset=pose,
        clip=((-_LARGEST_ACTION, _LARGEST_ACTION),) * count,
        stiffness=tuple(joint.stiffness for joint in joints),
        damping=tuple(joint.damping for joint in joints),
    )
    standing = zip(robot.joints, robot.standing_pose, robot.stand_stiffness, robot.stand_damping, strict=True)
    facts = legged.LeggedFacts.model_validate(
        {
            "robot": robot.name,
            "start_pose": dict(zip(names, pose, strict=True)),
            "held_joints": {
                name: legged.HeldJoint(position=position, stiffness=stiffness, damping=damping)
                for name, position, stiffness, damping in standing
                if name not in names
            },
            "command_ranges": gait.command_ranges,
        }
    )
    return Contract(
        period_s=period_s,
        observations=tuple(leaves),
        actions=(targets,),
        scored_as=velocity.NAME,
        measurements=velocity.ON_A_ROBOT,
        facts=facts.model_dump(mode="json", exclude_defaults=True),
    )
