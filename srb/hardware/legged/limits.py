"""What a legged robot may do in one mode. It needs no robot and no clock."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from srb.transport.unitree import LowState


class Command(NamedTuple):
    """Each motor gives stiffness × (position − its angle) − damping × its speed."""

    positions: Sequence[float]
    stiffness: Sequence[float]
    damping: Sequence[float]


def down_of(w: float, x: float, y: float, z: float) -> tuple[float, float, float]:
    return 2.0 * (w * y - x * z), -2.0 * (y * z + w * x), 2.0 * (x * x + y * y) - 1.0


def tilt_deg(state: LowState) -> float:
    _, x, y, _ = state.quaternion
    upright = 1.0 - 2.0 * (x * x + y * y)
    return math.degrees(math.acos(upright if upright > -1.0 else -1.0))


class JointLimits(NamedTuple):
    low: float
    high: float
    """These two are of the target, in radians."""
    torque: float
    torque_step: float
    """How much one command may change the torque that the command before would give now."""


@dataclass(frozen=True)
class Limits:
    names: Sequence[str]
    joints: Sequence[JointLimits]
    max_temperature_c: float
    max_winding_temperature_c: float
    min_battery_percent: float
    max_tilt_deg: float
    """At 180, any attitude will do."""

    def breach(self, state: LowState, battery: float | None) -> str | None:
        """The first measurement that is out of bounds, in words."""
        if (tilt := tilt_deg(state)) > self.max_tilt_deg:
            return f"the robot is tilted by {tilt:.3g}°, past max_tilt_deg of {self.max_tilt_deg:g}"
        if max(state.temperatures) > self.max_temperature_c:
            return self._too_hot(state.temperatures, "max_temperature_c")
        if state.winding_temperatures and max(state.winding_temperatures) > self.max_winding_temperature_c:
            return self._too_hot(state.winding_temperatures, "max_winding_temperature_c")
        if battery is not None and battery < self.min_battery_percent:
            return f"the battery is at {battery:g}%, and min_battery_percent is {self.min_battery_percent:g}"
        return None

    def _too_hot(self, temperatures: Sequence[int], limit: str) -> str:
        temperature, name = max(zip(temperatures, self.names, strict=True))
        return f"the motor of {name} is at {temperature} °C, and {limit} is {getattr(self, limit):g}"

    def restrain(self, wanted: Command, before: Command, state: LowState) -> tuple[Command, int]:
        """The nearest command within the limits, and a bit for each joint whose torque had to be cut.

        The motors close their own loop, so a torque is limited by moving the target. Its rate counts only
        what a new command changes: holding back their answer to an impact would take their damping away.
        """
        targets: list[float] = []
        cut = 0
        for target, kp, kd, old_target, old_kp, old_kd, angle, speed, (low, high, most, step) in zip(
            *wanted, *before, state.positions, state.velocities, self.joints, strict=True
        ):
            target = low if target < low else high if target > high else target
            torque = kp * (target - angle) - kd * speed
            old = old_kp * (old_target - angle) - old_kd * speed
            if kp and not (-most <= torque <= most and -step <= torque - old <= step):
                allowed = min(max(min(max(torque, old - step), old + step), -most), most)
                # To brake less, a target moves ahead of its joint, but never on past an end stop.
                target = min(max(target + (allowed - torque) / kp, min(low, angle)), max(high, angle))
                cut |= 1 << len(targets)
            targets.append(target)
        return Command(targets, wanted.stiffness, wanted.damping), cut
