"""Gets a Go2 up by keyframes. It takes the ground to be flat, and tries again for as long as it fails.

From its back, the legs of one side reach behind it and push it over the other side, onto its belly.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from srb.contract import Contract
from srb.contract.inputs import NO_ARRAYS, Array, Arrays
from srb.contract.pipeline import Pipeline
from srb.policies.scripted import Script
from srb.settings.errors import UserError
from srb.tasks import legged
from srb.tasks.legged_robots import GO2

Leg = tuple[float, float, float]
"""The hip's angle outwards, the thigh's and the calf's."""


class Keyframe(NamedTuple):
    lower: Leg
    """Of the side that the robot rolls over."""
    upper: Leg
    speed_rad_s: float
    """Of the joint that has the furthest to go."""


class Choreography(NamedTuple):
    """Found by a cross-entropy search for little work, torque and time. A roll of zero is upright."""

    lean: Keyframe = Keyframe((-0.53, 2.94, -2.39), (-0.18, 2.06, -2.46), 2.3)
    reach: Keyframe = Keyframe((-0.59, 1.5, -2.46), (-0.53, 2.73, -2.16), 3.6)
    push: Keyframe = Keyframe((0.44, 2.12, -2.01), (0.27, 3.28, -1.07), 4.0)
    tip: Keyframe = Keyframe((-0.76, 2.45, -2.66), (-0.1, 1.36, -2.61), 3.6)
    spread: Keyframe = Keyframe((0.68, 1.53, -2.53), (0.68, 1.53, -2.53), 3.6)
    unhook: Keyframe = Keyframe((-0.92, 2.74, -2.61), (0.19, 1.58, -2.58), 3.3)
    """For a robot that lies askew on its lower legs. Spreading those at once would lever it over."""
    back_rad: float = 1.66
    """The roll beyond which leaning is of no use."""
    pushed_rad: float = 1.28
    belly_rad: float = 0.44
    leant_rad: float = 1.12
    """From here, folding the legs rights it."""


_FOLD = Keyframe((0.0, 1.36, -2.65), (0.0, 1.36, -2.65), 2.5)
_STAND = Keyframe((0.0, 0.8, -1.5), (0.0, 0.8, -1.5), 1.3)
_SMOOTHING_S, _PATIENCE_S = 0.055, 0.5
_UPRIGHT_RAD, _ASKEW_RAD, _LEANING = 0.8, 0.3, 0.1
_NEARLY_STANDING_RAD, _TANGLED_RAD, _PARTING_RAD = 0.4, 0.8, 0.6
Moves = Iterator[None]


class GetUpRoutine:
    def __init__(self, period_s: float, choreography: Choreography | None = None) -> None:
        self._period_s, self._plan = period_s, choreography or Choreography()
        self._smoothing = 1.0 - math.exp(-period_s / _SMOOTHING_S)
        self._moves: Moves | None = None
        self._lower_side = 1.0
        """1 for the left, -1 for the right."""
        self._parting = _PARTING_RAD * np.array([-1.0, 1.0, 1.0, -1.0])

    def targets(self, down: Sequence[float], angles: Sequence[float]) -> Array:
        """Once a period. `down` is gravity's direction; angles are in the order of the motors."""
        self._down, self._angles = down, angles
        if not self._moves:
            self._aim = self._targets = np.clip(angles, GO2.lower, GO2.upper)
            self._moves = self._attempts()
        next(self._moves)
        self._targets = self._targets + self._smoothing * (self._aim - self._targets)
        return np.array(self._targets)

    def _attempts(self) -> Moves:
        stands = self._is_upright() and np.abs(self._aim - GO2.standing_pose).max() < _NEARLY_STANDING_RAD
        while True:
            if not stands:
                if self._is_upright():
                    yield from self._off_its_legs()
                yield from self._onto_the_belly()
                yield from self._move(_FOLD)
            if stands or not self._is_tangled():
                yield from self._move(_STAND, lambda: not self._is_upright())
            while self._is_upright() and not self._is_tangled():
                yield
            if self._is_tangled():
                yield from self._untangle()
            stands = False

    def _off_its_legs(self) -> Moves:
        self._choose_side()
        askew = self._roll() > _ASKEW_RAD
        yield from self._move(self._plan.unhook if askew else self._plan.spread)

    def _onto_the_belly(self) -> Moves:
        plan = self._plan
        if self._is_upright():
            return
        self._choose_side()
        yield from self._move(plan.lean, lambda: not plan.belly_rad < self._roll() < plan.back_rad)
        yield from self._move(
            plan.lean, lambda: not plan.leant_rad < self._roll() < plan.back_rad, _PATIENCE_S
        )
        if self._roll() <= plan.leant_rad:
            return
        yield from self._move(plan.reach)
        yield from self._move(plan.push, lambda: self._roll() < plan.pushed_rad, _PATIENCE_S)
        yield from self._move(plan.tip, lambda: self._roll() < plan.belly_rad, _PATIENCE_S)

    def _untangle(self) -> Moves:
        """A front and a rear leg can hook together. The hips then part them, one inwards and one outwards."""
        self._aim = np.clip(self._angles, GO2.lower, GO2.upper)
        goal = self._aim.copy()
        goal[::3] = self._parting = -self._parting
        yield from self._glide(goal, _FOLD.speed_rad_s)
        goal[1::3], goal[2::3] = _FOLD.lower[1:]
        yield from self._glide(goal, _FOLD.speed_rad_s)

    def _choose_side(self) -> None:
        """The one that it leans to; or flat on its back, the one that it did not try last."""
        leftward = self._down[1]
        self._lower_side = math.copysign(1.0, leftward) if abs(leftward) > _LEANING else -self._lower_side

    def _move(
        self, frame: Keyframe, until: Callable[[], bool] = lambda: False, patience_s: float = 0.0
    ) -> Moves:
        left, right = (frame.lower, frame.upper) if self._lower_side > 0 else (frame.upper, frame.lower)
        return self._glide(np.array((-right[0], *right[1:], *left) * 2), frame.speed_rad_s, until, patience_s)

    def _glide(
        self,
        goal: Array,
        speed_rad_s: float,
        until: Callable[[], bool] = lambda: False,
        patience_s: float = 0.0,
    ) -> Moves:
        """Along a line, and at its end it waits for `patience_s`."""
        start = self._aim
        duration_s = max(np.abs(goal - start).max() / speed_rad_s, self._period_s)
        time_s = 0.0
        while time_s < duration_s + patience_s and not until():
            time_s += self._period_s
            self._aim = start + min(time_s / duration_s, 1.0) * (goal - start)
            yield

    def _roll(self) -> float:
        """Towards the lower side, from -90° to 270°."""
        roll = math.atan2(self._lower_side * self._down[1], -self._down[2])
        return roll + math.tau * (roll < -math.pi / 2)

    def _is_tangled(self) -> bool:
        return bool(np.abs(self._targets - self._angles).max() > _TANGLED_RAD)

    def _is_upright(self) -> bool:
        return -self._down[2] > math.cos(_UPRIGHT_RAD)


class GetUp(Script):
    def __init__(self, contract: Contract) -> None:
        facts, (self._term,) = legged.legged_facts(contract), contract.actions
        if not facts or facts.robot != GO2.name:
            raise UserError("The scripted get-up has keyframes only for the go2. Train a policy instead.")
        self._period_s, self._pipeline = contract.period_s, Pipeline(contract)
        names = [leaf.name for leaf in contract.observations for _ in range(leaf.size)]
        self._down, self._angles = (
            np.equal(names, leaf) for leaf in (legged.GRAVITY, legged.JOINT_POSITIONS)
        )
        self.reset()

    def reset(self) -> None:
        self._routine = GetUpRoutine(self._period_s)

    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        readings = np.array(self._pipeline.newest_readings(observation))
        targets = self._routine.targets(readings[self._down].tolist(), readings[self._angles].tolist())
        action: list[float] = ((targets - self._term.offsets) / self._term.scale).tolist()
        return action
