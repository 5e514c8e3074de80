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
from srb.settings.errors import require
from srb.settings.model import NonNegative, Positive
from srb.sim.env import Period, SimEnv, SimSettings, Step
from srb.tasks.waypoint import WaypointScorer, waypoint_contract, waypoint_state

if TYPE_CHECKING:
    from srb.sim.scene import WaypointScene

Steps = Annotated[int, Field(strict=True, ge=0, le=1000)]
_EPISODE_NOISE = np.array([0.01, 0.01, math.radians(2.5)])
_STEP_NOISE = np.array([0.0025, 0.0025, math.radians(0.5)])


class WaypointSettings(SimSettings):
    robot: Literal["leo_rover"] = "leo_rover"
    agent_rate: Period = 0.04
    episode_length_s: Positive = 60.0
    max_action_delay_steps: Steps = 3
    max_observation_delay_steps: Steps = 1
    noise_scale: NonNegative = 1.0


class WaypointEnv(SimEnv):
    """The policy sees delayed, noisy observations; reward, success and metrics use the true state."""

    task = "waypoint_navigation"
    default_hardware = ("ros_cmd_vel", "ros_tf", "ros_mw")
    undisturbed: ClassVar[dict[str, Any]] = {
        "max_action_delay_steps": 0,
        "max_observation_delay_steps": 0,
        "noise_scale": 0,
    }
    SETTINGS = WaypointSettings
    takes_tracks = True

    def _make_contract(self, period_s: float) -> Contract:
        return waypoint_contract(period_s)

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
        self._steps = 0
        self._scorer = WaypointScorer(self.contract)
        self._shaper.reset((0.0, 0.0))
        self._bias = rng.standard_normal(3) * _EPISODE_NOISE
        action_delay = int(rng.integers(settings.max_action_delay_steps + 1))
        observation_delay = int(rng.integers(settings.max_observation_delay_steps + 1))
        self._commands: deque[Sequence[float]] = deque([(0.0, 0.0)] * action_delay)
        self._sightings = deque([self._target_in_robot()] * (observation_delay + 1), observation_delay + 1)
        return self._observe(), {}

    def step(self, action: Any) -> Step:
        clipped = self._shape(action)
        self._commands.append(self.command)
        self.scene.rover.drive(*self._commands.popleft())
        self.scene.advance()
        self._sightings.append(target := self._target_in_robot())
        return self._result(self._observe(), self._scorer.step(self.time_s, waypoint_state(target), clipped))

    def _target_in_robot(self) -> Pose:
        self.poses = {"robot": self.scene.rover.pose, "target": self.scene.goal.pose}
        return relative(self.poses["robot"], self.poses["target"])

    def _observe(self) -> spaces.Observation:
        error = (self._bias + self.np_random.standard_normal(3) * _STEP_NOISE) * self.settings.noise_scale
        seen = compose(self._sightings[0], planar(*error.tolist()))
        return {"vector": np.array(waypoint_state(seen), np.float32)}
