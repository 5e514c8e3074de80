"""`srb/waypoint_navigation`: a Leo Rover follows a wandering target."""

import math
from collections import deque
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from srb.contract import Contract, spaces
from srb.contract.geometry import Pose, compose, planar, relative
from srb.contract.pipeline import Pipeline
from srb.settings.errors import require
from srb.settings.model import NonNegative, Positive
from srb.sim.base_response import BaseResponse
from srb.sim.env import BaseSettings, Period, SimEnv, Step
from srb.sim.randomisation_draws import stream
from srb.tasks.waypoint import WaypointScorer, waypoint_contract, waypoint_state

if TYPE_CHECKING:
    from srb.sim.scene import WaypointScene

Steps = Annotated[int, Field(strict=True, ge=0, le=1000)]
_EPISODE_NOISE = np.array([0.01, 0.01, math.radians(2.5)])
_STEP_NOISE = np.array([0.0025, 0.0025, math.radians(0.5)])


class WaypointSettings(BaseSettings):
    robot: Literal["leo_rover"] = "leo_rover"
    agent_rate: Period = 0.04
    episode_length_s: Positive = 60.0
    max_action_delay_steps: Steps = 3
    """By default 0 where the randomisation has a delay, which would otherwise be exceeded."""
    max_observation_delay_steps: Steps = 1
    noise_scale: NonNegative = 1.0
    action_history: Annotated[int, Field(strict=True, ge=0, le=100)] = 0
    """How many of its last actions the policy sees."""


class WaypointEnv(SimEnv):
    """The policy sees delayed, noisy observations; reward, success and metrics use the true state."""

    task = "waypoint_navigation"
    default_hardware = ("ros_cmd_vel", "ros_tf", "ros_mw")
    undisturbed: ClassVar[dict[str, Any]] = {
        "max_action_delay_steps": 0,
        "max_observation_delay_steps": 0,
        "noise_scale": 0,
        "randomisation": "none",
    }
    SETTINGS = WaypointSettings
    takes_tracks = True

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if self.settings.randomisation.delay_s is not None and "max_action_delay_steps" not in settings:
            self.settings = self.settings.model_copy(update={"max_action_delay_steps": 0})
        self._pipeline = Pipeline(self.contract)
        self._episode_seeds: np.random.Generator | None = None

    def make_contract(self, period_s: float) -> Contract:
        return waypoint_contract(period_s, self.settings.action_history)

    @cached_property
    def response(self) -> BaseResponse | None:
        described = self.settings.randomisation
        return BaseResponse(described, self.scene.rover.model.opt.timestep) if described.given else None

    @cached_property
    def scene(self) -> "WaypointScene":
        require("mujoco", "sim", "Simulation")
        from srb.sim.scene import WaypointScene

        return WaypointScene(self.contract.period_s)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[spaces.Observation, dict[str, Any]]:
        super().reset(seed=seed)
        rng, settings = self.np_random, self.settings
        if options and "track" in options:
            self.scene.restage(options["track"])
        else:
            self.scene.stage(rng)
        if self.response:
            self.response.reset(self._episode_seed(seed))
        self._steps = 0
        self._pipeline.reset()
        self._scorer = WaypointScorer(self.contract)
        self._shaper.reset((0.0, 0.0))
        self._bias = rng.standard_normal(3) * _EPISODE_NOISE
        action_delay = int(rng.integers(settings.max_action_delay_steps + 1))
        observation_delay = int(rng.integers(settings.max_observation_delay_steps + 1))
        self._commands: deque[Sequence[float]] = deque([(0.0, 0.0)] * action_delay)
        self._sightings = deque([self._target_in_robot()] * (observation_delay + 1), observation_delay + 1)
        return self._observe([0.0, 0.0]), {}

    def _episode_seed(self, seed: int | None) -> int:
        """Not from `np_random`, so that a randomisation leaves the scenes as they were."""
        if seed is not None or self._episode_seeds is None:
            self._episode_seeds = stream("episodes", abs(self.np_random_seed))
        return int(self._episode_seeds.integers(2**63)) if seed is None else seed

    def step(self, action: Any) -> Step:
        clipped = self._shape(action)
        self._commands.append(self.command)
        if self.response:
            self.response.send(self._commands.popleft())
        else:
            self.scene.rover.drive(*self._commands.popleft())
        self.scene.advance(self.response)
        self._sightings.append(target := self._target_in_robot())
        reward = self._scorer.step(self.time_s, waypoint_state(target), clipped)
        return self._result(self._observe(clipped), reward)

    def _target_in_robot(self) -> Pose:
        self.poses = {"robot": self.scene.rover.pose, "target": self.scene.goal.pose}
        return relative(self.poses["robot"], self.poses["target"])

    def _observe(self, last_action: list[float]) -> spaces.Observation:
        error = (self._bias + self.np_random.standard_normal(3) * _STEP_NOISE) * self.settings.noise_scale
        seen = compose(self._sightings[0], planar(*error.tolist()))
        readings = waypoint_state(seen) + (last_action if self.settings.action_history else [])
        return {"vector": np.array(self._pipeline.push(readings), np.float32)}
