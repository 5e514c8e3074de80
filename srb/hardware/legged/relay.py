"""The loop's end of a legged robot's repeater."""

from collections.abc import Sequence

from srb.hardware.legged.board import Board, fingerprint
from srb.hardware.legged.modes import DAMPING, POLICY, STAND, STANDING, WALK, Mode
from srb.hardware.legged.repeater import LeggedRepeater
from srb.hardware.legged.states import TICK_S, TICKS, States


class LeggedRelay:
    def __init__(self, repeater: LeggedRepeater, motors: Sequence[int], states: States) -> None:
        """`motors` has the motor of each channel."""
        self.repeater, self._motors, self._states = repeater, motors, states
        self._limits = repeater.plan.limits[POLICY]
        self.ranges = [(self._limits.joints[motor].low, self._limits.joints[motor].high) for motor in motors]
        self._targets = list(repeater.plan.walking.positions)
        self._period_ticks = round(repeater.policy_period_s / TICK_S)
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
        stands = board.mode == STANDING or (board.mode == POLICY and board.wish == WALK)
        return bool(stands and board.remote_wish == WALK)

    @property
    def repeated_at(self) -> float:
        return float(self.board.repeated_at)

    def sent_recently(self, messages: Sequence[bytes]) -> bool:
        return set(map(fingerprint, messages)) <= set(self.board.sent[:])

    def status(self) -> str:
        cut = [name for motor, name in enumerate(self._limits.names) if self.board.cut >> motor & 1]
        mode = Mode(self.board.mode).words
        return f"{mode}, torque limit: {', '.join(cut)}" if cut else mode
