"""The `recovery` task's env: a quadruped that has fallen on one of the terrains."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from srb.contract import Contract, spaces
from srb.settings.errors import UserError
from srb.settings.model import Positive
from srb.settings.shipped import SHIPPED
from srb.sim.env import Ended, Period, SimSettings, Step
from srb.sim.one_robot_env import OneRobotEnv
from srb.sim.randomisation import Randomisation, starting_from
from srb.tasks import recovery
from srb.tasks.legged_robots import legged_robot

if TYPE_CHECKING:
    from srb.sim.recovery_batch import RecoveryBatch
    from srb.sim.recovery_robots import RecoveryRobots

_TILES, _UNSEEN_GROUND = 8, 1
_ON_ITS_BACK = math.cos(math.radians(135))


class RecoverySettings(SimSettings):
    robot: str = "go2"
    agent_rate: Period = 0.02
    episode_length_s: Positive = recovery.WITHIN_S + recovery.HOLD_S
    terrain: recovery.Terrain | None = None
    """By default an evaluation is on flat ground, and training is on every terrain."""
    start: Literal["any", "back"] = "any"
    shapes: Literal["fitted", "plain", "hulls"] = "fitted"
    randomisation: Annotated[Randomisation, starting_from("fallen")] = Field("fallen", validate_default=True)
    threads: Annotated[int, Field(strict=True, ge=0, le=1024)] = 0
    """Of the batch's physics. 0 is one for each core."""


class RecoveryEnv(OneRobotEnv["RecoveryRobots"]):
    task = recovery.NAME
    SETTINGS = RecoverySettings
    default_hardware = ("unitree",)
    undisturbed: ClassVar[dict[str, Any]] = {"randomisation": "none"}
    default_algo = "rsl_rl_amp"
    settings: RecoverySettings

    def make_contract(self, period_s: float) -> Contract:
        robot, terms = legged_robot(self.settings.robot), self.settings.randomisation
        if not robot.lying_pose:
            raise UserError(f"env.robot: recovery is for quadrupeds, and the {robot.name} is none.")
        terms.for_robot(self.settings.robot, "env.randomisation")
        if placing := [name for name in terms.given if name.startswith(("start_", "terrain_", "foot_"))]:
            raise UserError(
                f"env.randomisation.{placing[0]} does not apply to a fallen robot. "
                "Use env.start, env.terrain and env.randomisation.ground_friction."
            )
        return recovery.recovery_contract(self.settings.robot, period_s)

    @property
    def shipped_model(self) -> Path | None:
        robot = self.settings.robot
        path = SHIPPED / "models" / (self.task if robot == "go2" else f"{self.task}_{robot}")
        return path if path.is_dir() else None

    def robots(self, count: int, contract: Contract | None = None) -> "RecoveryRobots":
        """On tiles that training never has. They may be driven under another policy's `contract`."""
        from srb.sim.obstacles import Ground, across_the_range
        from srb.sim.recovery_robots import RecoveryRobots

        given = self.settings
        ground = Ground(across_the_range(given.terrain or "flat", _TILES), _UNSEEN_GROUND)
        return RecoveryRobots(
            contract or self.contract,
            count,
            given.randomisation,
            ground,
            shapes=given.shapes,
            threads=given.threads,
        )

    def drop(self, robots: "RecoveryRobots", seeds: Sequence[int]) -> None:
        """Each robot starts the episode of its seed."""
        from srb.sim.recovery_starts import Falls

        tiles = np.remainder(seeds, len(robots.ground.tiles))
        starts = robots.dropper.fallen(
            tiles, seeds, Falls(_ON_ITS_BACK if self.settings.start == "back" else 1.0)
        )
        robots.begin(np.arange(len(robots)), seeds, tiles, starts)

    def batch(self, size: int, ended: Ended) -> "RecoveryBatch":
        from srb.sim.recovery_batch import RecoveryBatch

        return RecoveryBatch(self, size, ended)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[spaces.Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.drop(self._robot, [self._episode_seed(seed)])
        self._steps, self._scorer = 0, recovery.RecoveryScorer(self.contract)
        return self._observation(), {}

    def step(self, action: Any) -> Step:
        robot, clipped = self._robot, self._shape(action)
        robot.step(np.array([clipped]))
        reward = self._scorer.step(self.time_s, (), clipped, robot.measurements(0))
        return self._result(self._observation(), reward)
