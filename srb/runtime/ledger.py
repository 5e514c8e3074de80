"""The score of a run's episodes, and what the log says of them."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from srb.contract.inputs import Arrays
from srb.recording.run_log import Record, RunLog
from srb.runtime.robot import Robot
from srb.settings.errors import Fault
from srb.tasks.scorer import WALL_SECONDS


class Ledger:
    def __init__(self, robot: Robot, run_log: RunLog | None) -> None:
        self._robot, self._signals, self._log = robot, robot.rig.signals, run_log
        self.episode = -1
        self.is_open = False
        self.started_at = 0.0
        """When the episode's first command was sent, on the clock that the run follows."""
        self.has_fallen = False
        """In this episode, which is then a failure, though the supervisor got the robot up."""
        self.last: Record = {}
        """The record of the latest step that was scored."""
        self.sent: Record | None = None
        """A step that waits for `score`."""
        self.seen: tuple[Sequence[float], float, list[float], Arrays, Record] | None = None
        """Its clipped action, and then the time, the observation, the arrays and the scene."""

    def open(self, observation: list[float], arrays: Arrays) -> None:
        self.scorer = self._robot.scorer_class(self._robot.setup.contract, arrays)
        self.episode, self.is_open, self.has_fallen = self.episode + 1, True, False
        self.event("episode_start", obs=observation, **self._robot.rig.scene())

    def score(self) -> None:
        """Score and log the latest step, if that is not done yet."""
        if self.sent is None:
            return
        record, seen = self.sent, self.seen
        self.last, self.sent, self.seen = record, None, None
        try:
            if seen:
                clipped, time_s, observation, arrays, scene = seen
                reward, signals = self.scorer.step(time_s, observation, clipped, arrays), self._signals
                if signals.reward is not None:
                    reward, signals.reward = signals.reward, 0.0
                record["t"], record["obs"], record["rew"] = time_s, observation, reward
                record |= scene
        finally:  # The command went out, whatever a user's scorer makes of it.
            if self._log:
                self._log.step(record, time.monotonic())

    def elapsed_s(self) -> float:
        return self._robot.time.at(time.monotonic()) - self.started_at

    def close(self, reason: str, time_s: float, *, scored: bool, judged: bool = True) -> Record:
        """The result of the episode, if one is open. Unless `judged`, its success is left for `judge`."""
        if not self.is_open:
            return {}
        self.score()
        self._note_fall(time_s)
        metrics = self.scorer.metrics() if scored else {}
        success = (scored and bool(self.scorer.succeeded())) if judged else None
        result = {
            "success": False if self.has_fallen else success,
            "term_reason": reason,
            "ep_metrics": metrics and metrics | {WALL_SECONDS: self.elapsed_s()},
        }
        self.is_open = False
        self._robot.rig.end_episode()
        self.event("episode_end", **result)
        self._sync()
        return result

    def fail(self, fault: Fault, time_s: float) -> None:
        with suppress(Exception):  # The first fault is the one to tell.
            self.score()
        self._note_fall(time_s)
        self.event("fault", reason=fault.reason, message=str(fault), t=time_s)
        self.close(fault.reason, time_s, scored=False)

    def judge(self, success: bool, by: str) -> None:
        self.event("judgement", success=success, by=by)
        self._sync()

    def event(self, name: str, **fields: Any) -> None:
        if self._log:
            self._log.event(name, ep=self.episode, **fields)

    def fall_event(self, time_s: float, name: str, **fields: Any) -> None:
        self.has_fallen = True
        if self._log:  # As a step, since these come as often.
            self._log.step({"event": name, "ep": self.episode, "t": time_s, **fields}, time.monotonic())

    def _note_fall(self, time_s: float) -> None:
        if self._robot.supervisor:
            self._robot.supervisor.note_fall(partial(self.fall_event, time_s))

    def _sync(self) -> None:
        if self._log:
            self._log.sync()
