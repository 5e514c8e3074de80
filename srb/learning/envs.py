"""The simulator and the robot as learners see them: one vector in, and every step counted."""

import gc
import logging
import time
from typing import Any

import gymnasium

from srb.checkpoints.feed import Feed
from srb.contract.inputs import Array, Inputs
from srb.learning.learner import Batch, Job
from srb.learning.monitor import Enough, Monitor
from srb.runtime.cycle import Cycle
from srb.runtime.episodes import end_reason
from srb.sim.env import SimEnv

log = logging.getLogger(__name__)

Step = tuple[Array, float, bool, bool, dict[str, Any]]
VOID = "void"
"""In a step's info: the robot stood still for some of it, so the action did not lead to the observation."""


class _CountedEnv(gymnasium.Env[Array, Array]):
    def __init__(self, job: Job, monitor: Monitor) -> None:
        self.observation_space, self.action_space = job.observation_space, job.action_space
        self._monitor, self._feed, self._return = monitor, Feed(job.contract), 0.0

    def _count(self, reward: float, ended: bool, info: dict[str, Any]) -> None:
        self._monitor.steps += 1
        self._return += reward
        if ended:
            self._monitor.episode_ended(self._return, info)


class SimulatedEnv(_CountedEnv):
    def __init__(self, job: Job, monitor: Monitor, env: SimEnv) -> None:
        super().__init__(job, monitor)
        self._env = env

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        self._return = 0.0
        return self._feed.joined(self._env.reset(seed=seed)[0]), {}

    def step(self, action: Array) -> Step:
        observation, reward, terminated, truncated, info = self._env.step(action)
        self._count(float(reward), terminated or truncated, info)
        return self._feed.joined(observation), float(reward), terminated, truncated, {}


class SimulatedBatch:
    """A task's batch, whose steps are counted."""

    def __init__(self, monitor: Monitor, batch: Batch) -> None:
        self._monitor, self._batch = monitor, batch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __len__(self) -> int:
        return len(self._batch)

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        outcome = self._batch.step(actions)
        self._monitor.steps += len(self)
        return outcome


class RobotEnv(_CountedEnv):
    """The robot stops whenever an episode ends, and one ends after every `rollout_steps`."""

    cycle: Cycle
    rollout_steps: int | None = None

    def __init__(self, job: Job, monitor: Monitor, length_s: float) -> None:
        super().__init__(job, monitor)
        self._inputs, self._period_s, self._length_s = Inputs(job.contract), job.contract.period_s, length_s
        self._steps, self._over, self._rewarded = 0, False, False

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        # Frameworks reset before they update, so the end waits for the next step.
        self._return, self._over = 0.0, bool(self._steps) and self._monitor.finished
        if not self._over:
            _tidy_memory()
            self.cycle.begin()
            self.cycle.activity, self._begun_at = "learning", time.monotonic()
        return self._observation(), {}

    def step(self, action: Array) -> Step:
        cycle, late = self.cycle, False
        if self._over:
            raise Enough
        if not cycle.steps:
            cycle.activity, late = "running", time.monotonic() - self._begun_at > self._period_s
        holds = cycle.holds
        if late:  # An update or a compilation came between the observation and this action.
            _tidy_memory()
            cycle.stand_still()
        else:
            cycle.step(action.ravel().tolist())
        cycle.ledger.score()
        self._steps += 1
        reward, held = cycle.ledger.last["rew"], cycle.holds != holds
        updates_next = self.rollout_steps and self._steps % self.rollout_steps == 0
        reason = end_reason(cycle, self._length_s)
        if not reason and (held or updates_next or self._monitor.out_of_time):
            reason = "time_limit_truncation"
        result = cycle.end(reason) if reason else {}
        self._count(reward, bool(reason), result and result | {"episode_metrics": result["ep_metrics"]})
        self._rewarded |= bool(reward)
        if reason:
            self._monitor.report(now=True)
            if not self._rewarded:
                log.warning(
                    "Warning: every reward so far is zero. Publish one on the reward topic of ros_mw."
                )
        ended_by_task = reason == "task_terminated"
        return (
            self._observation(),
            reward,
            ended_by_task,
            bool(reason) and not ended_by_task,
            {VOID: late or held},
        )

    def _observation(self) -> Array:
        return self._feed.joined(self._inputs.of(self.cycle.observation, self.cycle.arrays))


def _tidy_memory() -> None:
    """At rest. A full collection over what a framework has loaded could outlast the guard's patience."""
    gc.collect()
    gc.freeze()
