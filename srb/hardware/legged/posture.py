"""How long a quadruped has been at rest, in a quiet stance, or in the air. Time is an argument."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from srb.hardware.legged.limits import down_of
from srb.hardware.legged.stance import GRAVITY_M_S2, Legs
from srb.transport.unitree import LowState

_SMOOTHING_S = 0.05
_LAPSE_S = 0.05
"""A condition that fails for less, as one on noisy torques does, has not ended."""
_CREEP_RAD_S, _CREEP_JOINT_RAD = 0.3, 0.5
"""Damped legs give way for many seconds, and the trunk rolls with them. That counts as rest."""
_SWAY_RAD_S, _SWAY_M_S2 = 0.1, 2.0
"""A greater change in its rate of turn, or in gravity, does not."""


class Stance(NamedTuple):
    """The `recovery` task's bounds, as plain numbers for the guard."""

    least_upright: float
    least_height_m: float
    least_feet: int
    most_turn_rad_s: float


class Spell:
    """For how long a condition has held."""

    def __init__(self) -> None:
        self._began_at = self._held_at = -math.inf

    def see(self, now: float, holds: bool) -> float:
        if not holds:
            if now - self._held_at > _LAPSE_S:
                self._began_at = -math.inf
            return 0.0
        self._began_at, self._held_at = now if self._began_at == -math.inf else self._began_at, now
        return now - self._began_at


class Posture:
    """Since it was made."""

    def __init__(self, legs: Legs, stance: Stance) -> None:
        self._legs, self._stance = legs, stance
        self._quiet, self._in_the_air = Spell(), Spell()
        self._smoothed: Sequence[float] = ()
        self._seen_at = self._rests_since = -math.inf
        self._rest: tuple[Sequence[float], Sequence[float]] | None = None
        self.quiet_s = self.in_the_air_s = self.at_rest_s = 0.0
        self.stands = False
        """On its feet, though it may still sway."""

    def see_limp(self, now: float, state: LowState) -> None:
        """Keeps `at_rest_s`. Limp legs give way under a robot, so one that stays high is being held up."""
        readings = (*state.gyroscope, *state.accelerometer)
        share, self._seen_at = 1.0 - math.exp((self._seen_at - now) / _SMOOTHING_S), now
        pairs = zip(self._smoothed or readings, readings, strict=True)
        smoothed = self._smoothed = [old + share * (new - old) for old, new in pairs]
        turn, force = smoothed[:3], math.hypot(*smoothed[3:])
        if not (
            self._rest
            and math.hypot(*turn) < _CREEP_RAD_S
            and abs(force - GRAVITY_M_S2) < _SWAY_M_S2
            and math.dist(turn, self._rest[0]) < _SWAY_RAD_S
            and all(
                abs(a - b) < _CREEP_JOINT_RAD for a, b in zip(state.positions, self._rest[1], strict=True)
            )
            and self._legs.height_m(state) < self._stance.least_height_m
        ):
            self._rest, self._rests_since = (turn, state.positions), now
        self.at_rest_s = now - self._rests_since

    def see_driven(self, now: float, state: LowState) -> None:
        """Keeps the others."""
        stance, (height_m, feet, touches, turn_rad_s) = self._stance, self._legs.support(state)
        is_high = height_m >= stance.least_height_m
        self.stands = is_high and not touches and -down_of(*state.quaternion)[2] >= stance.least_upright
        is_quiet = self.stands and feet >= stance.least_feet and turn_rad_s < stance.most_turn_rad_s
        self.quiet_s = self._quiet.see(now, is_quiet)
        self.in_the_air_s = self._in_the_air.see(now, is_high and bool(touches))
