"""The `locomotion` task's env: a Go2 or a G1 that is given a velocity to follow."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, model_validator

from srb.contract import Contract, spaces
from srb.contract.inputs import Array
from srb.settings.model import Number, Positive
from srb.sim.env import Ended, Period, SimSettings, Step
from srb.sim.one_robot_env import OneRobotEnv
from srb.sim.randomisation import Randomisation, starting_from
from srb.tasks import locomotion, velocity

if TYPE_CHECKING:
    from srb.sim.legged_batch import LeggedBatch
    from srb.sim.locomotion_batch import LocomotionBatch

_SHARE_AT_REST = 0.08
_SHARE_ALONG_AN_AXIS = 0.7
"""Of the commands, how many ask for each of forward, leftward and turning."""


class LocomotionSettings(SimSettings):
    robot: Literal["go2", "g1"] = "go2"
    agent_rate: Period = 0.02
    episode_length_s: Positive = 10.0
    action_history: Annotated[int, Field(strict=True, ge=0, le=50)] = 4
    """How many of its last actions the policy sees."""
    velocity: tuple[Number, Number, Number] | None = None
    """The one command, in place of drawn ones."""
    randomisation: Annotated[Randomisation, starting_from("walker")] = Field("walker", validate_default=True)
    threads: Annotated[int, Field(strict=True, ge=0, le=1024)] = 0
    """Of the batch's physics. 0 is one for each core."""

    @model_validator(mode="after")
    def _asks_what_is_trained(self) -> "LocomotionSettings":
        ranges = locomotion.GAITS[self.robot].command_ranges
        if any(
            not low <= value <= high for value, (low, high) in zip(self.velocity or (), ranges, strict=False)
        ):
            raise ValueError(f"keep env.velocity within the {self.robot}'s ranges, {list(map(list, ranges))}")
        return self


class LocomotionEnv(OneRobotEnv["LeggedBatch"]):
    """One robot, with the task's own score. Training takes a `LocomotionBatch` of them."""

    task = locomotion.NAME
    SETTINGS = LocomotionSettings
    default_hardware = ("body_velocity", "unitree", "velocity_command")
    undisturbed: ClassVar[dict[str, Any]] = {"randomisation": "none"}
    default_algo = "rsl_rl_ppo"
    settings: LocomotionSettings

    def make_contract(self, period_s: float) -> Contract:
        self.settings.randomisation.for_robot(self.settings.robot, "env.randomisation")
        return locomotion.locomotion_contract(self.settings.robot, period_s, self.settings.action_history)

    def robots(self, count: int) -> "LeggedBatch":
        from srb.sim.legged_batch import LeggedBatch

        return LeggedBatch(self.contract, count, self.settings.randomisation, threads=self.settings.threads)

    def batch(self, size: int, ended: Ended) -> "LocomotionBatch":
        from srb.sim.locomotion_batch import LocomotionBatch

        return LocomotionBatch(self, size, ended)

    def draw_commands(self, rng: np.random.Generator, count: int) -> Array:
        if self.settings.velocity:
            return np.tile(self.settings.velocity, (count, 1))
        low, high = np.transpose(locomotion.GAITS[self.settings.robot].command_ranges)
        commands: Array = rng.uniform(low, high, (count, 3)) * (rng.random((count, 3)) < _SHARE_ALONG_AN_AXIS)
        too_small = np.linalg.norm(commands, axis=1) < locomotion.REST_BELOW
        commands[too_small | (rng.random(count) < _SHARE_AT_REST)] = 0.0
        return commands

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[spaces.Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._robot.reset([0], self.np_random.integers(2**31, size=1))
        self._robot.commands[:] = self.draw_commands(self.np_random, 1)
        self._steps, self._scorer = 0, velocity.VelocityScorer(self.contract)
        return self._observation(), {}

    def step(self, action: Any) -> Step:
        robot, clipped = self._robot, self._shape(action)
        robot.step(np.array([clipped]))
        measured = (robot.commands[0], robot.velocity[0], robot.down[0])
        arrays = {
            leaf.name: values.tolist() for leaf, values in zip(velocity.MEASUREMENTS, measured, strict=True)
        }
        return self._result(self._observation(), self._scorer.step(self.time_s, (), clipped, arrays))
