"""The loop's end of a legged robot's repeater."""

import math
from collections.abc import Sequence

from srb.hardware.legged.board import Board, fingerprint
from srb.hardware.legged.modes import (
    DAMPING,
    FALLEN,
    PASSIVE,
    POLICY,
    READY,
    RECOVERY,
    STAND,
    STANDING,
    WALK,
    Mode,
)
from srb.hardware.legged.repeater import LeggedRepeater
from srb.hardware.legged.states import TICK_S, TICKS, States

_STATUS = {FALLEN: "limp, not at rest on the ground", READY: "limp, at rest"}


class LeggedRelay:
    _READY, _DRIVEN = STANDING, POLICY

    def __init__(
        self, repeater: LeggedRepeater, motors: Sequence[int], states: States, period_s: float
    ) -> None:
        """`motors` has the motor of each channel."""
        self.repeater, self._motors, self._states = repeater, motors, states
        self._limits = repeater.plan.limits[self._DRIVEN]
        self.ranges = [(self._limits.joints[motor].low, self._limits.joints[motor].high) for motor in motors]
        own = (
            repeater.recovery.gains
            if repeater.recovery and self._DRIVEN is RECOVERY
            else repeater.plan.walking
        )
        self._targets = list(own.positions)
        self._period_ticks = round(period_s / TICK_S)
        self.board = Board()

    def attach(self, memory: memoryview) -> None:
        self.board = Board.from_buffer(memory)
        self.board.battery = -1

    def targets(self, command: Sequence[float]) -> list[float]:
        """For every motor."""
        targets = self._targets.copy()
        for motor, value in zip(self._motors, command, strict=True):
            targets[motor] = value
        return targets

    def send(self, command: Sequence[float]) -> None:
        board = self.board
        board.for_recovery = self._DRIVEN is RECOVERY
        board.targets[: len(self._targets)] = self.targets(command)
        board.due_tick = (self._states.latest.tick + self._period_ticks) % TICKS
        board.commands += 1
        board.wish = WALK

    def keep_lockstep(self, patience_s: float) -> None:
        self.board.patience_s = patience_s

    def next_command_due(self, simulated_s: float) -> None:
        self.board.due_tick = round(simulated_s / TICK_S) % TICKS

    def rest(self) -> None:
        self.board.wish = STAND

    def finish(self) -> float:
        self.board.finish = True
        return self.repeater.plan.longest_finish_s

    def stop(self) -> None:
        self.board.stop = True

    @property
    def has_stopped(self) -> bool:
        return bool(self.board.stop or self.board.mode == DAMPING)

    @property
    def is_ready(self) -> bool:
        """Whether the robot would follow the policy now."""
        board = self.board
        would = board.mode == self._READY or (board.mode == self._DRIVEN and board.wish == WALK)
        return bool(would and board.remote_wish == WALK)

    @property
    def may_be_handled(self) -> bool:
        return True

    def await_ready(self, now_s: float) -> None:
        """The guard keeps the time of a ramp."""

    @property
    def mode(self) -> Mode:
        return Mode(self.board.mode)

    @property
    def repeated_at(self) -> float:
        return float(self.board.repeated_at)

    def sent_recently(self, messages: Sequence[bytes]) -> bool:
        return set(map(fingerprint, messages)) <= set(self.board.sent[:])

    def status(self) -> str:
        cut = [name for motor, name in enumerate(self._limits.names) if self.board.cut >> motor & 1]
        mode, parts = self.mode, [_STATUS.get(self.mode, self.mode.words)]
        if mode is RECOVERY and (recovery := self.repeater.recovery):
            parts.append(f"attempt {self.board.attempts} of {recovery.attempts}")
        if self.board.falls:
            parts.append(f"falls: {self.board.falls}")
        return ", ".join([*parts, f"torque limit: {', '.join(cut)}"] if cut else parts)


class RecoveryRelay(LeggedRelay):
    """For the targets of a recovery policy."""

    _READY, _DRIVEN = READY, RECOVERY
    _restless_since_s = math.inf

    @property
    def is_down(self) -> bool:
        return self.board.mode in (FALLEN, READY, RECOVERY)

    @property
    def may_be_handled(self) -> bool:
        return self.board.mode in (PASSIVE, FALLEN, READY, DAMPING)

    def await_ready(self, now_s: float) -> None:
        """It must not start long after it was told to, when someone has taken hold of it."""
        recovery = self.repeater.recovery
        assert recovery
        is_restless = self.board.mode == FALLEN and self.board.remote_wish == WALK
        self._restless_since_s = min(self._restless_since_s, now_s) if is_restless else math.inf
        if now_s - self._restless_since_s > recovery.rest_within_s:
            raise recovery.no_rest()

    def send(self, command: Sequence[float]) -> None:
        self._restless_since_s = math.inf
        super().send(command)
