"""The writer of a legged robot's commands, 500 times a second. It runs in the guard."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from srb.hardware.legged.board import SENT_KEPT, Board, fingerprint
from srb.hardware.legged.modes import (
    DAMPING,
    FINISH,
    POLICY,
    READY,
    RECOVERY,
    STAND,
    STANDING,
    WALK,
    Modes,
    Plan,
    Wish,
)
from srb.hardware.legged.remote import Buttons, asks_to_stop
from srb.hardware.legged.states import ARMED_DRIFT, TICK_S, States, ticks_between
from srb.settings.errors import Fault
from srb.transport.bus import Bus
from srb.transport.seam import Writer
from srb.transport.stop import StopMessage
from srb.transport.unitree import PERIOD_S, Wire, wire
from srb.transport.unitree_remote import decode_remote

if TYPE_CHECKING:
    from srb.hardware.legged.recovering import RecoveryPlan

_WISHES = tuple(Wish)
_LOOK_S = 0.02
_HOLD_BACK_S = 0.0002


def damping_message(link: Wire, plan: Plan, mode_machine: int) -> StopMessage:
    return StopMessage(link.command_topic, link.encode_command(*plan.damping, mode_machine))


@dataclass
class LeggedRepeater:
    plan: Plan
    max_state_age_s: float
    policy_period_s: float
    start_by_remote: bool
    recovery: "RecoveryPlan | None" = None

    def connect(self, bus: Bus, memory: memoryview) -> None:
        self._board, self._wire = Board.from_buffer(memory), wire(self.plan.robot)
        self._states = States(self._wire, self.max_state_age_s)
        self._states.freshness.drift = ARMED_DRIFT
        self._recovering = self.recovery and self.recovery.modes(self.plan)
        self._modes = self._recovering or Modes(self.plan)
        self._states.connect(bus)
        self._buttons = Buttons(must_start=self.start_by_remote, can_lie=bool(self.plan.lying_pose))
        self._board.remote_wish = self._buttons.wish
        self._remote, self._writing = b"", threading.Lock()
        self._sent = self._void_commands = 0
        self._closed = False

    def stop_message(self) -> StopMessage:
        message = damping_message(self._wire, self.plan, self._board.mode_machine)
        self._damping = message.data
        return message

    def start(self, writer: Writer, trip: Callable[[Fault], None]) -> None:
        self._writer, self._trip = writer, trip

    def run(self, writer: Writer, trip: Callable[[Fault], None]) -> None:
        board, states = self._board, self._states
        self.start(writer, trip)
        if lockstep := bool(board.patience_s):
            states.freshness.drift = math.inf
        states.freshness.sampled_at = due = time.monotonic()
        while not self._closed:
            if lockstep:
                self._answer()
                continue
            self.repeat(now := time.monotonic())
            # Missed periods are skipped, never made up for.
            due = due + PERIOD_S if due + PERIOD_S > now else now + PERIOD_S
            if (early_s := due - time.monotonic()) > 0.0:
                time.sleep(early_s)

    def repeat(self, now: float) -> None:
        """One period on the wall clock."""
        states = self._states
        self._board.repeated_at = now
        states.poll(now)
        if now - states.freshness.sampled_at > self.max_state_age_s:
            self._fail(states.freshness.fault(now))
        self._write(now)

    def stop(self) -> None:
        with self._writing:
            self._board.stop = True

    def close(self) -> None:
        self.stop()
        self._closed = True

    def _answer(self) -> None:
        """In lockstep, the twin waits for one command after each state."""
        board, states = self._board, self._states
        states.reader.wait(_LOOK_S)
        behind_s = -self._overdue_s() - self.policy_period_s
        now = board.repeated_at = time.monotonic()
        useless = states.useless
        new = states.poll(now) or states.useless > useless
        age_s = max(states.useless * PERIOD_S, 0.0 if new else behind_s)
        if age_s > self.max_state_age_s:
            self._fail(states.freshness.fault(states.freshness.sampled_at + age_s))
        elif now - states.freshness.sampled_at > max(board.patience_s, self.max_state_age_s):
            self._fail(states.freshness.fault(now))
        if new:
            self._wait_for_targets()
            self._write(states.robot_s)

    def _wait_for_targets(self) -> None:
        states, since_s = self._states, self._states.robot_s
        while self._overdue_s() > 0.0:
            time.sleep(_HOLD_BACK_S)
            self._board.repeated_at = now = time.monotonic()
            if states.poll(now) and states.robot_s - since_s > self.max_state_age_s:
                self._fail(
                    Fault("hardware_event", "The loop was silent for longer than the twin would wait.")
                )

    def _overdue_s(self) -> float:
        """By the newest state, how late the loop's next targets are. Zero where none are expected."""
        board = self._board
        if self._modes.mode not in (POLICY, RECOVERY) or board.wish != WALK or board.stop or board.finish:
            return 0.0
        return (ticks_between(board.due_tick, self._states.latest.tick) + 1) * TICK_S

    def _write(self, now: float) -> None:
        board, data = self._board, self._damping
        if self._states.has_sample and not board.stop:
            try:
                data = self._command(now)
            except Fault as fault:
                self._fail(fault)
        with self._writing:
            stopped = board.stop
            data = self._damping if stopped else data
            board.sent[self._sent] = fingerprint(data)
            self._writer.write(data)
        self._sent = (self._sent + 1) % SENT_KEPT
        board.mode = DAMPING if stopped else self._modes.mode

    def _command(self, now: float) -> bytes:
        board, modes, state = self._board, self._modes, self._states.latest
        if state.remote != self._remote:
            self._remote, buttons = state.remote, decode_remote(state.remote).buttons
            if asks_to_stop(buttons):
                raise Fault("operator_abort", "Emergency stop from the remote.")
            self._buttons.see(buttons, modes.mode)
            board.remote_wish = self._buttons.wish
        wish = FINISH if board.finish else min(_WISHES[board.wish], self._buttons.wish)
        commands = board.commands  # Before it is read whose they are.
        ready, driven = (READY, RECOVERY) if board.for_recovery else (STANDING, POLICY)
        if modes.mode is not driven:
            # Targets from before the robot was ready for their policy answer a state that is long gone.
            if modes.mode is not ready or self._buttons.wish is not WALK:
                self._void_commands = commands
            if wish is WALK and commands == self._void_commands:
                wish = STAND
        battery = state.battery if board.battery < 0 else board.battery
        try:
            command = modes.step(now, wish, board.targets[: self._wire.motors], state, battery)
        finally:
            if counts := self._recovering:
                board.fall, board.falls, board.attempts = counts.fall, counts.falls, counts.attempts
        board.cut = modes.cut
        return self._wire.encode_command(*command, board.mode_machine)

    def _fail(self, fault: Fault) -> None:
        """Once the robot is in damping, nothing more can go wrong with the run."""
        if not self._board.stop and self._board.mode != DAMPING:
            self._trip(fault)
            self.stop()
