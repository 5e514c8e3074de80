"""The `locomotion` task as a learner steps it: many robots, each of which starts again when it falls."""

from collections.abc import Callable
from typing import Any

import numpy as np

from srb.contract.inputs import Array
from srb.sim.gait_reward import GaitReward
from srb.sim.locomotion_env import LocomotionEnv
from srb.tasks.locomotion import GAITS

_COMMAND_LASTS_S = 4.0
"""On average."""


class LocomotionBatch:
    """`ended` is told each episode's return and its outcome, where a success is one with no fall."""

    def __init__(self, env: LocomotionEnv, size: int, ended: Callable[[float, dict[str, Any]], None]) -> None:
        self._env, self._ended, self.robots = env, ended, env.robots(size)
        self._reward = GaitReward(self.robots, GAITS[env.settings.robot])
        self._length_s = env.settings.episode_length_s
        self.reset(0)

    def __len__(self) -> int:
        return len(self.robots)

    def reset(self, seed: int) -> None:
        self._rng, size = np.random.default_rng(seed), len(self)
        self._sums, self._ends_s = np.zeros((size, 3)), np.zeros(size)
        self._begin(np.arange(size))
        self._ends_s *= self._rng.random(size)  # So that they do not all end in one rollout.
        self._look()

    def reference_actions(self) -> Array:
        return self._reward.reference_action()

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        robots, period_s = self.robots, self.robots.contract.period_s
        reference, before = self.reference_actions(), robots.last_action
        robots.step(actions)
        rewards, miss = self._reward.of(reference, before), robots.velocity - robots.commands
        self._sums += np.column_stack([rewards, np.hypot(miss[:, 0], miss[:, 1]), np.abs(miss[:, 2])])
        fallen, out_of_time = robots.fallen | self._reward.has_sunk(), robots.time_s >= self._ends_s - 1e-9
        if len(rows := np.flatnonzero(fallen | out_of_time)):
            for row, length_s in zip(rows, robots.time_s[rows], strict=True):
                linear, turn = self._sums[row, 1:] * period_s / length_s
                metrics = {"length_s": length_s, "speed_miss_m_s": linear, "turn_miss_rad_s": turn}
                self._ended(self._sums[row, 0], {"success": not fallen[row], "episode_metrics": metrics})
            self._begin(rows)
        self._command(np.flatnonzero(self._rng.random(len(self)) < period_s / _COMMAND_LASTS_S))
        self._look()
        return rewards, fallen, out_of_time

    def _begin(self, rows: Array) -> None:
        self.robots.reset(rows, self._rng.integers(2**31, size=len(rows)))
        self._reward.reset(rows)
        self._sums[rows], self._ends_s[rows] = 0.0, self._length_s
        self._command(rows)

    def _command(self, rows: Array) -> None:
        self.robots.commands[rows] = self._env.draw_commands(self._rng, len(rows))

    def _look(self) -> None:
        self.seen, self.privileged = self.robots.observe(), self._reward.privileged()
