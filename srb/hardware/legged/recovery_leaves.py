"""The `recovery` task's measurements, from a robot's latest low-level states."""

import math
from collections.abc import Sequence
from operator import mul, truediv

from srb.contract import Leaf
from srb.hardware.adapter import LeafReader
from srb.hardware.legged.limits import tilt_deg
from srb.hardware.legged.stance import LEGS
from srb.hardware.legged.states import TICK_S, ticks_between
from srb.tasks.legged_robots import LeggedRobot
from srb.tasks.recovery import STRAIN, SUPPORT
from srb.tasks.velocity import FALLEN_RAD
from srb.transport.unitree import LowState


def measurement_of(
    leaf: Leaf, robot: LeggedRobot, states: Sequence[LowState], period_s: float
) -> LeafReader | None:
    """`states` is kept up to date by the caller."""
    if leaf.name == SUPPORT.name:
        return lambda: tuple(LEGS[robot.name].support(states[-1]))
    return (lambda: _strain(robot, states, period_s)) if leaf.name == STRAIN.name else None


def has_fallen(robot: LeggedRobot, state: LowState, sunk_m: float) -> bool:
    return tilt_deg(state) > math.degrees(FALLEN_RAD) or LEGS[robot.name].height_m(state) < sunk_m


def _strain(robot: LeggedRobot, states: Sequence[LowState], period_s: float) -> tuple[float, ...]:
    last = [one for one in states if 0 <= ticks_between(one.tick, states[-1].tick) < round(period_s / TICK_S)]
    powers = [sum(map(abs, map(mul, one.torques, one.velocities))) for one in last]
    torque = max(max(map(abs, one.torques)) for one in last)
    speed_share = max(max(map(abs, map(truediv, one.velocities, robot.speeds))) for one in last)
    return sum(powers) / len(powers), torque, math.nan, speed_share
