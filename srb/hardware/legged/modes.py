"""A legged robot's modes, and the command that each gives. Time is an argument."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from srb.hardware.legged.limits import Command, Limits
from srb.settings.errors import Fault
from srb.transport.unitree import LowState

POSE_TOLERANCE_RAD = 0.5
POSE_GRACE_S = 2.0
"""How long after its ramp a joint may still be that far from the starting pose."""


class Mode(IntEnum):
    PASSIVE = 0
    """Damping too, but the robot may still rise."""
    RAMP = 1
    STANDING = 2
    POLICY = 3
    LYING_DOWN = 4
    DAMPING = 5
    FALLEN = 6
    """Limp, and not yet at rest. This and the next two are only reached by `RecoveringModes`."""
    READY = 7
    """Limp and at rest, so that the recovery policy may begin."""
    RECOVERY = 8

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


class Wish(IntEnum):
    """Of the first three, the loop and the remote each have one, and the lesser counts."""

    LIE = 0
    STAND = 1
    WALK = 2
    FINISH = 3
    STOP = 4


# Looking a member up in its class is slow, and this runs 500 times a second.
PASSIVE, RAMP, STANDING, POLICY, LYING_DOWN, DAMPING, FALLEN, READY, RECOVERY = Mode
LIE, STAND, WALK, FINISH, STOP = Wish


def next_mode(mode: Mode, wish: Wish, arrived: bool) -> Mode:
    """`arrived` is whether the mode's ramp, if it has one, is over."""
    if wish is STOP or mode is DAMPING:
        return DAMPING
    if mode is PASSIVE or mode is LYING_DOWN:
        if mode is LYING_DOWN and not arrived:
            return mode
        return DAMPING if wish is FINISH else PASSIVE if wish is LIE else RAMP
    if wish is LIE or wish is FINISH:
        return LYING_DOWN
    if mode is RAMP:
        return STANDING if arrived else mode
    if wish is WALK:
        return POLICY
    return RAMP if mode is POLICY else mode


def is_lying(positions: Sequence[float], lying: Sequence[float], standing: Sequence[float]) -> bool:
    return math.dist(positions, lying) < math.dist(positions, standing)


@dataclass(frozen=True)
class Plan:
    """All that the modes need to know, in the order of the motors."""

    robot: str
    standing: Command
    """The starting pose, with the gains of every ramp."""
    walking: Command
    """The same pose, with the policy's gains."""
    damping: Command
    lying_pose: Sequence[float] | None
    limits: dict[Mode, Limits]
    """For each mode in which the motors have a target, or may soon get one unasked."""
    stand_up_s: float
    settle_s: float
    lie_down_s: float

    @property
    def longest_finish_s(self) -> float:
        return self.settle_s + self.lie_down_s if self.lying_pose else max(self.settle_s, self.stand_up_s)


class _Ramp:
    """Straight from pose to pose, each with the seconds that it takes to get there."""

    def __init__(
        self, now: float, start: Sequence[float], poses: Sequence[tuple[float, Sequence[float]]]
    ) -> None:
        self._stages = []
        for seconds, pose in poses:
            self._stages.append((now, seconds, start, pose))
            now, start = now + seconds, pose
        self.ends_at, self._end = now, start

    def at(self, now: float) -> Sequence[float]:
        for starts_at, seconds, start, end in self._stages:
            if (share := (now - starts_at) / seconds) < 1.0:
                return [old + share * (new - old) for old, new in zip(start, end, strict=True)]
        return self._end


class Modes:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._ramp = plan, _Ramp(0.0, (), ())
        self.mode, self.command = PASSIVE, plan.damping
        self.cut = 0
        """A bit for each joint whose torque the latest command had to limit."""

    def step(
        self, now: float, wish: Wish, targets: Sequence[float], state: LowState, battery: float | None
    ) -> Command:
        """Raises a `Fault` where a limit is breached, and is in damping from then on."""
        plan, was = self._plan, self.mode
        self.mode = DAMPING  # Unless all goes well.
        mode = self._next(now, was, wish, state)
        limits = plan.limits.get(mode)
        if limits and (breach := limits.breach(state, battery)):
            raise Fault("hardware_event", f"In the {mode.words} mode, {breach}.")
        if limits and (wanted := self._wanted(now, was, mode, targets, state)):
            self.command, self.cut = limits.restrain(wanted, self.command, state)
        else:
            self.command, self.cut = plan.damping, 0
        self.mode = mode
        return self.command

    def _next(self, now: float, was: Mode, wish: Wish, state: LowState) -> Mode:
        arrived = now >= self._ramp.ends_at and (was is not RAMP or wish is STOP or self._stands(now, state))
        return next_mode(was, wish, arrived)

    def _wanted(
        self, now: float, was: Mode, mode: Mode, targets: Sequence[float], state: LowState
    ) -> Command | None:
        """None for damping."""
        plan = self._plan
        if mode is POLICY:
            return Command(targets, plan.walking.stiffness, plan.walking.damping)
        if mode is not was and mode is not STANDING:
            self._ramp = _Ramp(now, self._takeover(state), self._route(was, mode, state))
        return Command(self._ramp.at(now), plan.standing.stiffness, plan.standing.damping)

    def _takeover(self, state: LowState) -> list[float]:
        """The targets with which a ramp's gains carry the load that the motors carry now."""
        targets, stiffness, _ = self.command
        return [
            angle + (target - angle) * old / new
            for angle, target, old, new in zip(
                state.positions, targets, stiffness, self._plan.standing.stiffness, strict=True
            )
        ]

    def _route(self, was: Mode, mode: Mode, state: LowState) -> list[tuple[float, Sequence[float]]]:
        plan = self._plan
        start, lying = plan.standing.positions, plan.lying_pose
        settle = [(plan.settle_s, start)]
        if mode is LYING_DOWN and lying:
            return [*(settle if was is POLICY else ()), (plan.lie_down_s, lying)]
        if was is POLICY or was is STANDING:
            return settle
        if lying and is_lying(state.positions, lying, start):  # The feet must first come under the body.
            return [(plan.stand_up_s / 2, lying), (plan.stand_up_s / 2, start)]
        return [(plan.stand_up_s, start)]

    def _stands(self, now: float, state: LowState) -> bool:
        names, pose = self._plan.limits[RAMP].names, self._plan.standing.positions
        error, name = max(
            (abs(angle - target), name)
            for angle, target, name in zip(state.positions, pose, names, strict=True)
        )
        if error > POSE_TOLERANCE_RAD and now > self._ramp.ends_at + POSE_GRACE_S:
            raise Fault(
                "hardware_event",
                f"The robot did not reach its starting pose: {name} is {error:.2f} rad from it. "
                "Check that nothing blocks the joint, and that the motors take low-level commands.",
            )
        return error <= POSE_TOLERANCE_RAD
