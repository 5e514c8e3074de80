"""The settings of the `unitree` adapter, and the plan that they make of a contract."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from srb.contract import ActionTerm
from srb.hardware.legged.limits import Command, JointLimits, Limits
from srb.hardware.legged.modes import Mode, Plan
from srb.settings.errors import UserError, unknown
from srb.settings.model import Count, NonNegative, Positive, Settings
from srb.tasks.legged import HeldJoint, LeggedFacts
from srb.tasks.legged_robots import LeggedRobot
from srb.transport.unitree import PERIOD_S

Seconds = Annotated[float, Field(strict=True, ge=0.2, le=10)]
"""Of a ramp: no jump, and no endless wait for the robot to lie down."""


class ModeLimits(Settings):
    """The temperatures and the tilt are those at which the maker has a G1 go passive."""

    beyond_end_stops_rad: NonNegative = 0.0
    """How far a target may lie past its joint's range."""
    torque_fraction: Annotated[float, Field(strict=True, gt=0, le=1)] = 1.0
    """Of each motor's greatest torque."""
    torque_rise_s: Positive = 0.01
    """The least time in which commands may change a torque by the motor's greatest."""
    max_temperature_c: Positive = 85.0
    """A hotter motor is a fault."""
    max_winding_temperature_c: Positive = 120.0
    """Likewise for a G1's windings."""
    min_battery_percent: Annotated[float, Field(strict=True, ge=0, le=100)] = 10.0
    """A lower charge is a fault."""
    max_tilt_deg: Annotated[float, Field(strict=True, gt=0, le=180)] = 57.0
    """A greater tilt is a fault, or in `policy` with `--recover` a fall."""


_GENTLE = {"torque_rise_s": 0.05}
_DEFAULTS: dict[str, dict[str, float]] = {
    "ramp": _GENTLE,
    # A warm motor or a low battery is no reason to drop a robot that is about to lie.
    "lie_down": _GENTLE | {"max_temperature_c": 90.0, "min_battery_percent": 0.0},
}


class LimitsByMode(Settings):
    ramp: ModeLimits = Field(default_factory=lambda: ModeLimits(**_DEFAULTS["ramp"]))
    """While it stands up or stands, and for arming."""
    policy: ModeLimits = Field(default_factory=ModeLimits)
    """While the policy runs, and for arming."""
    lie_down: ModeLimits = Field(default_factory=lambda: ModeLimits(**_DEFAULTS["lie_down"]))
    """While it lies down."""
    recovery: ModeLimits = Field(default_factory=ModeLimits)
    """For `--recover` and the `recovery` task."""

    @model_validator(mode="after")
    def _recovery_has_no_tilt(self) -> "LimitsByMode":
        if "max_tilt_deg" in self.recovery.model_fields_set:
            raise ValueError("recovery starts from any tilt, so leave out its max_tilt_deg")
        return self

    @field_validator(*_DEFAULTS, mode="before")
    @classmethod
    def _over_the_modes_defaults(cls, given: Any, info: Any) -> Any:
        return _DEFAULTS[info.field_name] | given if isinstance(given, dict) else given


class RecoverySettings(Settings):
    sunk_m: NonNegative = 0.14
    """A walker whose trunk is this low over its feet for `sunk_s` has fallen."""
    sunk_s: Positive = 0.5
    """For how long it must be that low."""
    rest_s: Seconds = 1.0
    """For how long a limp robot must have been at rest."""
    rest_within_s: Annotated[float, Field(strict=True, gt=0, le=60)] = 6.0
    """An attempt that has not begun this long after going limp is a fault."""
    attempt_s: Annotated[float, Field(strict=True, gt=0, le=60)] = 8.0
    """The time limit of an attempt."""
    attempts: Annotated[Count, Field(le=100)] = 3
    """Needing one more is a fault. Those that succeed count too."""
    quiet_s: Seconds = 0.5
    """Of quiet stance, after which the robot has recovered."""
    hand_back_s: Seconds = 0.5
    """From the recovered stance to the walker's starting pose."""
    steady_s: Annotated[float, Field(strict=True, ge=1)] = 30.0
    """A walker that stays up this long has all its attempts again."""

    @model_validator(mode="after")
    def _leaves_time(self) -> "RecoverySettings":
        if self.rest_within_s <= self.rest_s or self.attempt_s <= self.quiet_s:
            raise ValueError("give a rest_within_s above rest_s, and an attempt_s above quiet_s")
        return self


class UnitreeSettings(Settings):
    max_state_age_s: Positive = 0.1
    """An older state is a fault."""
    quaternion_order: Literal["wxyz", "xyzw"] = "wxyz"
    """How the policy's inputs read the IMU. The limits and the score keep to the maker's order."""
    hung_from_gantry: Annotated[bool, Field(strict=True)] = False
    """Answers the G1's question before arming, where there is no terminal."""
    feet_in_the_air: Annotated[bool, Field(strict=True)] | None = None
    """True answers the question of `identify --excite`. False has any arming ask it."""
    start_by_remote: Annotated[bool, Field(strict=True)] = False
    """Stay passive until the remote says to stand, and stand until it says to start."""
    stick_dead_zone: Annotated[float, Field(strict=True, ge=0, lt=1)] = 0.1
    """The share of a stick's travel that gives no command."""
    stand_up_s: Seconds = 2.0
    """Of the ramp to the starting pose."""
    settle_s: Seconds = 0.2
    """From the policy back to the starting pose. With its feet up for longer, a walker tips over."""
    lie_down_s: Seconds = 1.5
    """Of the ramp to the lying pose."""
    limits: LimitsByMode = Field(default_factory=LimitsByMode)
    """For each mode."""
    recovery: RecoverySettings = Field(default_factory=RecoverySettings)


def motors_of(robot: LeggedRobot, joints: tuple[str, ...]) -> list[int]:
    for name in joints:
        if name not in robot.joints:
            raise unknown(f"joint of the {robot.name} named", name, robot.joints)
    return [robot.joints.index(name) for name in joints]


def make_plan(robot: LeggedRobot, facts: LeggedFacts, term: ActionTerm, settings: UnitreeSettings) -> Plan:
    joints = _joints(robot, facts, term)
    pose = [joint.position for joint in joints]
    zeros, given = [0.0] * len(joints), settings.limits
    ramp = limits_of(robot, given.ramp, {})
    return Plan(
        robot=robot.name,
        standing=Command(pose, robot.stand_stiffness, robot.stand_damping),
        walking=Command(pose, [joint.stiffness for joint in joints], [joint.damping for joint in joints]),
        damping=Command(zeros, zeros, [robot.damping] * len(joints)),
        lying_pose=robot.lying_pose,
        limits={
            Mode.RAMP: ramp,
            Mode.STANDING: ramp,
            Mode.POLICY: limits_of(robot, given.policy, facts.torque_limits),
            Mode.LYING_DOWN: limits_of(robot, given.lie_down, {}),
        },
        stand_up_s=settings.stand_up_s,
        settle_s=settings.settle_s,
        lie_down_s=settings.lie_down_s,
    )


def _joints(robot: LeggedRobot, facts: LeggedFacts, term: ActionTerm) -> list[HeldJoint]:
    """The starting position and the policy's gains, for every motor."""
    remedy = "Put the module's contract right, or import the policy again."
    if term.kind != "position" or not (any(term.stiffness) and term.damping):
        raise UserError(f"{term.name} must be positions, with a stiffness and a damping for each. {remedy}")
    named = (*term.channels, *facts.held_joints)
    motors_of(robot, (*named, *facts.torque_limits))
    if odd := [name for name in robot.joints if named.count(name) != 1]:
        raise UserError(
            f"Each joint must be driven or held, once, and these are not: {', '.join(odd)}. {remedy}"
        )
    if missing := [name for name in term.channels if name not in facts.start_pose]:
        raise UserError(f"The starting pose lacks {', '.join(missing)}. {remedy}")
    joints = facts.held_joints | {
        name: HeldJoint(position=facts.start_pose[name], stiffness=stiffness, damping=damping)
        for name, stiffness, damping in zip(term.channels, term.stiffness, term.damping, strict=True)
    }
    for name, low, high in zip(robot.joints, robot.lower, robot.upper, strict=True):
        if not low <= (position := joints[name].position) <= high:
            raise UserError(
                f"The starting pose has {name} at {position:g} rad, outside {low:g} to {high:g}. "
                f"Are the joints in the right order? {remedy}"
            )
    return [joints[name] for name in robot.joints]


def limits_of(robot: LeggedRobot, given: ModeLimits, torques: dict[str, float]) -> Limits:
    joints = [
        JointLimits(
            low - given.beyond_end_stops_rad,
            high + given.beyond_end_stops_rad,
            given.torque_fraction * min(effort, torques.get(name, effort)),
            effort * PERIOD_S / given.torque_rise_s,
        )
        for name, low, high, effort in zip(robot.joints, robot.lower, robot.upper, robot.efforts, strict=True)
    ]
    return Limits(
        robot.joints,
        joints,
        given.max_temperature_c,
        given.max_winding_temperature_c,
        given.min_battery_percent,
        given.max_tilt_deg,
    )
