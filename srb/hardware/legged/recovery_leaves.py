"""The `recovery` task's measurements, from a robot's latest low-level states."""

import math
from collections.abc import Sequence
from operator import mul, truediv

from srb.contract import Leaf
from srb.hardware.adapter import LeafReader
from srb.hardware.legged.limits import tilt_deg
from srb.hardware.legged.modes import RECOVERY
from srb.hardware.legged.stance import LEGS
from srb.hardware.legged.start import RECENT_STATES, UprightStart
from srb.hardware.legged.states import TICK_S, ticks_between
from srb.tasks.legged_robots import LeggedRobot
from srb.tasks.recovery import STRAIN, SUPPORT
from srb.tasks.velocity import FALLEN_RAD
from srb.transport.unitree import LowState


class FallenStart(UprightStart):
    MODES = (RECOVERY,)
    STATES_PER_STEP = (
        RECENT_STATES  # The strain needs them all, since a torque peaks just after a new target.
    )

    def __init__(self, robot: LeggedRobot, period_s: float, sunk_m: float) -> None:
        super().__init__(robot)
        self._period_s, self._sunk_m = period_s, sunk_m

    def measurement(self, leaf: Leaf, states: Sequence[LowState]) -> LeafReader | None:
        if leaf.name == SUPPORT.name:
            return lambda: tuple(LEGS[self._robot.name].support(states[-1]))
        return (lambda: _strain(self._robot, states, self._period_s)) if leaf.name == STRAIN.name else None

    def is_down(self, state: LowState) -> bool:
        """The factory controller cannot lie a fallen robot down, and need not."""
        has_sunk = LEGS[self._robot.name].height_m(state) < self._sunk_m
        return has_sunk or tilt_deg(state) > math.degrees(FALLEN_RAD) or super().is_down(state)


def _strain(robot: LeggedRobot, states: Sequence[LowState], period_s: float) -> tuple[float, ...]:
    last = [one for one in states if 0 <= ticks_between(one.tick, states[-1].tick) < round(period_s / TICK_S)]
    powers = [sum(map(abs, map(mul, one.torques, one.velocities))) for one in last]
    torque = max(max(map(abs, one.torques)) for one in last)
    speed_share = max(max(map(abs, map(truediv, one.velocities, robot.speeds))) for one in last)
    return sum(powers) / len(powers), torque, math.nan, speed_share
