"""Velocity tracking: a walker stays up, and follows its command."""

import math
from collections.abc import Sequence
from typing import ClassVar

from srb.contract import Contract, Leaf
from srb.contract.inputs import NO_ARRAYS, Arrays
from srb.tasks.scorer import Scorer, Sources

NAME = "velocity_tracking"
ASKED = Leaf(name="measured/velocity_command", shape=(3,), unit="m/s, m/s, rad/s", frame="robot")
VELOCITY = Leaf(name="measured/body_velocity", shape=(3,), unit="m/s, m/s, rad/s", frame="robot")
"""From an outside source, level with the ground. NaN where there is none."""
DOWN = Leaf(name="measured/gravity", shape=(3,), unit="", frame="robot")
MEASUREMENTS = (ASKED, VELOCITY, DOWN)
LYING = Leaf(name="measured/lying", shape=(1,), unit="")
"""One while the legs are folded. A robot has it too, since one that sinks onto its belly is not tilted."""
ON_A_ROBOT = (*MEASUREMENTS, LYING)

UNDER_WAY_S = 2.0
TOLERANCE = 0.35
LEAST_SPEED_M_S, LEAST_TURN_RAD_S = 0.3, 0.5
"""A smaller command gets the tolerance of this one."""
FALLEN_RAD = math.radians(45)
SUNK_S = 0.5
_STILL_M_S = 0.02


class VelocityScorer(Scorer):
    METRICS: ClassVar[Sources] = {
        "speed_m_s": "inputs",
        "velocity_error": "inputs",
        "turn_error": "inputs",
        "max_tilt_deg": "inputs",
    }
    SUCCESS_RULE = (
        f"no fall, and from {UNDER_WAY_S:g} s on a mean velocity within {TOLERANCE:.0%} of the command, "
        "where the speed is measured"
    )

    def __init__(self, contract: Contract, arrays: Arrays = NO_ARRAYS) -> None:
        super().__init__(contract, arrays)
        self._least_upright, self._under_way = 1.0, False
        self._up_at_s, self._sank = UNDER_WAY_S, False
        self._samples, self._asked, self._made = 0, [0.0] * 3, [0.0] * 3

    def reward(self, time_s: float, state: Sequence[float], arrays: Arrays, change: float) -> float:
        asked, made, upright = arrays[ASKED.name], arrays[VELOCITY.name], -arrays[DOWN.name][2]
        self._least_upright, self._under_way = min(self._least_upright, upright), time_s > UNDER_WAY_S
        if LYING.name in arrays and arrays[LYING.name][0]:
            self._sank |= time_s - self._up_at_s > SUNK_S
        else:
            self._up_at_s = max(time_s, UNDER_WAY_S)
        if math.isnan(made[0]):
            return 0.0
        if self._under_way:
            self._samples += 1
            for axis in range(3):
                self._asked[axis] += asked[axis]
                self._made[axis] += made[axis]
        linear, turn = (asked[0] - made[0]) ** 2 + (asked[1] - made[1]) ** 2, (asked[2] - made[2]) ** 2
        return math.exp(-4 * linear) + 0.5 * math.exp(-4 * turn) - 0.01 * change

    def succeeded(self) -> bool:
        metrics = self.own_metrics()
        followed = metrics.get("velocity_error", 0.0) <= TOLERANCE
        if self._asked[2]:  # Walkers that are told to go straight drift in heading, having no compass.
            followed &= metrics["turn_error"] <= TOLERANCE
        asked = math.hypot(*self._asked[:2])
        if asked > _STILL_M_S * self._samples:  # However slow the command, standing does not follow it.
            followed &= math.dist(self._asked[:2], self._made[:2]) < asked / 2
        stayed_up = self._least_upright > math.cos(FALLEN_RAD) and not self._sank
        return self._under_way and stayed_up and followed

    def own_metrics(self) -> dict[str, float]:
        metrics = {"max_tilt_deg": math.degrees(math.acos(max(-1.0, self._least_upright)))}
        if self._samples:
            asked, made = ([total / self._samples for total in sums] for sums in (self._asked, self._made))
            metrics["speed_m_s"] = math.hypot(*made[:2])
            metrics["velocity_error"] = math.dist(asked[:2], made[:2]) / max(
                math.hypot(*asked[:2]), LEAST_SPEED_M_S
            )
            metrics["turn_error"] = abs(asked[2] - made[2]) / max(abs(asked[2]), LEAST_TURN_RAD_S)
        return metrics
