"""The modes of a quadruped that may get up after a fall. Time is an argument."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from srb.hardware.legged.limits import Command, tilt_deg
from srb.hardware.legged.modes import (
    DAMPING,
    FALLEN,
    FINISH,
    LYING_DOWN,
    PASSIVE,
    POLICY,
    RAMP,
    READY,
    RECOVERY,
    STOP,
    WALK,
    Mode,
    Modes,
    Plan,
    Wish,
)
from srb.hardware.legged.posture import Posture, Spell, Stance
from srb.hardware.legged.stance import Legs
from srb.settings.errors import Fault
from srb.transport.unitree import LowState

IN_THE_AIR_S = 1.0
_BY_HAND = "Set it on level ground by hand, and start again."


class Fall(IntEnum):
    TILTED = 0
    SUNK = 1

    @property
    def words(self) -> str:
        return ("it tilted past max_tilt_deg", "it sank onto its belly")[self]


@dataclass(frozen=True)
class RecoveryPlan:
    """See `RecoverySettings` for the times."""

    gains: Command
    legs: Legs
    stance: Stance
    is_the_task: bool
    """Whether there is no walker: the robot starts fallen, and lies down once it is no longer driven."""
    sunk_m: float
    sunk_s: float
    rest_s: float
    rest_within_s: float
    attempt_s: float
    attempts: int
    quiet_s: float
    hand_back_s: float
    steady_s: float

    def modes(self, plan: Plan) -> "RecoveringModes":
        return RecoveringModes(plan, self)

    def no_rest(self) -> Fault:
        return Fault(
            "hardware_event",
            f"The fallen robot did not come to rest on the ground within {self.rest_within_s:g} s, so it "
            f"stays limp. It may be held up, carried or sliding. {_BY_HAND}",
        )


class RecoveringModes(Modes):
    """In `READY` and `RECOVERY`, the wish `WALK` stands for the recovery policy's targets."""

    def __init__(self, plan: Plan, recovery: RecoveryPlan) -> None:
        super().__init__(plan)
        self._recovery, self._sunk = recovery, Spell()
        self._posture = Posture(recovery.legs, recovery.stance)
        self._began_at, self._up_since = 0.0, -math.inf
        self._hands_back = False
        self.falls, self.fall = 0, Fall.TILTED
        self.attempts = 0
        """Since the robot last stayed up."""

    def _next(self, now: float, was: Mode, wish: Wish, state: LowState) -> Mode:
        if wish is STOP or was is DAMPING:
            return DAMPING
        if was is FALLEN or was is READY:
            return DAMPING if wish is FINISH else self._from_limp(now, was, wish, state)
        if was is RECOVERY:
            return self._from_recovery(now, wish, state)
        mode = super()._next(now, was, wish, state)
        if self._recovery.is_the_task:
            return self._go_limp(now) if mode is PASSIVE or mode is RAMP else mode
        self._hands_back &= mode is RAMP
        # At rest, a robot tilts because someone handles it. That stays a fault.
        if (mode is POLICY or self._hands_back) and (fall := self._fall_of(now, mode, state)) is not None:
            if mode is POLICY and now - self._up_since >= self._recovery.steady_s:
                self.attempts = 0
            if not self._hands_back:  # Or else it is the attempt that has failed.
                self.falls, self.fall = self.falls + 1, fall
            self._hands_back = False
            self._require_an_attempt("The robot has fallen again")
            return self._go_limp(now)
        return mode

    def _fall_of(self, now: float, mode: Mode, state: LowState) -> Fall | None:
        recovery = self._recovery
        if tilt_deg(state) > self._plan.limits[mode].max_tilt_deg:
            return Fall.TILTED
        sunk_s = self._sunk.see(now, recovery.legs.height_m(state) < recovery.sunk_m)
        return Fall.SUNK if sunk_s >= recovery.sunk_s else None

    def _from_limp(self, now: float, was: Mode, wish: Wish, state: LowState) -> Mode:
        recovery = self._recovery
        self._posture.see_limp(now, state)
        is_at_rest = self._posture.at_rest_s >= recovery.rest_s
        if not recovery.is_the_task and now - self._began_at > recovery.rest_within_s:
            if not is_at_rest:
                raise recovery.no_rest()
            waited = f"The fallen robot's recovery was not started within {recovery.rest_within_s:g} s"
            raise Fault("hardware_event", f"{waited}, as in a pause, so it stays limp. {_BY_HAND}")
        if not (is_at_rest and was is READY and wish is WALK):
            return READY if is_at_rest else FALLEN
        self._require_an_attempt("The robot is still down")
        self.attempts += 1
        self._begin(now)
        return RECOVERY

    def _from_recovery(self, now: float, wish: Wish, state: LowState) -> Mode:
        recovery, posture = self._recovery, self._posture
        posture.see_driven(now, state)
        if wish is not WALK:
            if posture.stands:
                return LYING_DOWN if wish is FINISH or recovery.is_the_task else self._hand_back(now)
            return DAMPING if wish is FINISH else self._go_limp(now)
        if posture.quiet_s >= recovery.quiet_s:
            if not recovery.is_the_task:
                return self._hand_back(now)
            self.attempts, self._began_at = 0, now
        if posture.in_the_air_s >= IN_THE_AIR_S:
            lifted = "The robot's feet have found no ground during its recovery, as if it had been lifted."
            raise Fault("hardware_event", f"{lifted} {_BY_HAND}")
        if now - self._began_at < recovery.attempt_s:
            return RECOVERY
        self._require_an_attempt(f"The robot did not get up within {recovery.attempt_s:g} s")
        return self._go_limp(now)

    def _require_an_attempt(self, problem: str) -> None:
        if self.attempts >= self._recovery.attempts:
            raise Fault(
                "hardware_event",
                f"{problem}, and recovery has used its last attempt "
                f"(hardware.unitree.recovery.attempts is {self.attempts}). {_BY_HAND}",
            )

    def _hand_back(self, now: float) -> Mode:
        self._hands_back, self._up_since, self._sunk = True, now, Spell()
        return RAMP

    def _go_limp(self, now: float) -> Mode:
        self._begin(now)
        return FALLEN

    def _begin(self, now: float) -> None:
        self._began_at, self._posture = now, Posture(self._recovery.legs, self._recovery.stance)

    def _wanted(
        self, now: float, was: Mode, mode: Mode, targets: Sequence[float], state: LowState
    ) -> Command | None:
        if mode is RECOVERY:
            return self._recovery.gains._replace(positions=targets)
        return None if mode is FALLEN or mode is READY else super()._wanted(now, was, mode, targets, state)

    def _route(self, was: Mode, mode: Mode, state: LowState) -> list[tuple[float, Sequence[float]]]:
        if was is RECOVERY and mode is RAMP:
            return [(self._recovery.hand_back_s, self._plan.standing.positions)]
        return super()._route(POLICY if was is RECOVERY else was, mode, state)
