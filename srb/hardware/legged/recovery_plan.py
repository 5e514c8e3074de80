"""What the guard needs in order to get a fallen robot up, from a recovery policy's contract."""

import math
from dataclasses import replace

from srb.contract import Contract
from srb.hardware.legged.modes import FALLEN, READY, RECOVERY, Plan
from srb.hardware.legged.posture import Stance
from srb.hardware.legged.recovering import RecoveryPlan
from srb.hardware.legged.settings import UnitreeSettings, limits_of, make_plan
from srb.hardware.legged.stance import LEGS, Legs
from srb.settings.errors import UserError
from srb.tasks import recovery
from srb.tasks.legged import JOINT_TARGETS, legged_facts
from srb.tasks.legged_robots import legged_robot

STANCE = Stance(
    math.cos(recovery.MOST_TILT_RAD), recovery.LEAST_HEIGHT_M, recovery.LEAST_FEET, recovery.MOST_TURN_RAD_S
)


def legs_of(robot: str) -> Legs:
    if robot not in LEGS:
        raise UserError(f"Only a {' or '.join(LEGS)} can get up after a fall, and this robot is a {robot}.")
    return LEGS[robot]


def with_recovery(
    plan: Plan, contract: Contract, settings: UnitreeSettings, *, is_the_task: bool
) -> tuple[Plan, RecoveryPlan]:
    """`contract` is the recovery policy's."""
    legs, facts = legs_of(plan.robot), legged_facts(contract)
    if not facts or facts.robot != plan.robot or list(contract.action_slices) != [JOINT_TARGETS]:
        other = (
            f"it is for a {facts.robot}" if facts and facts.robot != plan.robot else "it drives other things"
        )
        raise UserError(
            f"The recovery policy does not fit this {plan.robot}: {other}. Give one for its joints."
        )
    robot, given = legged_robot(plan.robot), settings.limits
    own = given.recovery.model_dump(exclude_unset=True) | {"max_tilt_deg": 180.0}
    limits = limits_of(robot, given.policy.model_copy(update=own), facts.torque_limits)
    gains = make_plan(robot, facts, contract.actions[0], settings).walking
    return (
        replace(plan, limits=plan.limits | dict.fromkeys((FALLEN, READY, RECOVERY), limits)),
        RecoveryPlan(gains, legs, STANCE, is_the_task, **settings.recovery.model_dump()),
    )
