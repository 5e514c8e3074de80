"""`srb/waypoint_navigation`: a Leo Rover follows a wandering target."""

import math
from collections import deque
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import gymnasium
import numpy as np
from pydantic import Field

from srb.contract import spaces
from srb.contract.geometry import Pose, compose, planar, relative
from srb.contract.shaping import ActionShaper
from srb.settings.errors import require
from srb.settings.model import NonNegative, Positive, Settings, parse
from srb.tasks.waypoint import WaypointScorer, waypoint_contract, waypoint_state

if TYPE_CHECKING:
    from srb.sim.scene import WaypointScene

Steps = Annotated[int, Field(strict=True, ge=0, le=1000)]
_EPISODE_NOISE = np.array([0.01, 0.01, math.radians(2.5)])
_STEP_NOISE = np.array([0.0025, 0.0025, math.radians(0.5)])


class WaypointSettings(Settings):
    robot: Literal["leo_rover"] = "leo_rover"
    agent_rate: Annotated[float, Field(strict=True, ge=0.0005, le=1)] = 0.04  # The period, in seconds.
    episode_length_s: Positive = 60.0
    max_action_delay_steps: Steps = 3
    max_observation_delay_steps: Steps = 1
    noise_scale: NonNegative = 1.0


class WaypointEnv(gymnasium.Env[spaces.Observation, Any]):
    """The policy sees delayed, noisy observations; reward, success and metrics use the true state."""

    task = "waypoint_navigation"
    default_hardware = ("ros_cmd_vel", "ros_tf", "ros_mw")
    undisturbed: ClassVar[dict[str, Any]] = {
        "max_action_delay_steps": 0,
        "max_observation_delay_steps": 0,
        "noise_scale": 0,
    }
    """The settings that turn all randomisation off."""

    def __init__(self, **settings: Any) -> None:
        self.settings = parse(WaypointSettings, settings, "srb/waypoint_navigation", "env")
        self.contract = waypoint_contract(self.settings.agent_rate)
        self.observation_space = spaces.observation_space(self.contract)
        self.action_space = spaces.action_space(self.contract)
        self.command: Sequence[float] = (0.0, 0.0)

    @cached_property
    def scene(self) -> "WaypointScene":
        # Built at the first reset, so that `gen` needs no physics.
        require("mujoco", "sim", "Simulation")
        from srb.sim.scene import WaypointScene

        return WaypointScene(self.contract.period_s)

    @property
    def time_s(self) -> float:
        return self._steps * self.contract.period_s

    @property
    def poses(self) -> dict[str, Pose]:
        return {"robot": self.scene.rover.pose, "target": self.scene.goal.pose}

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
        self._shaper = ActionShaper(self.contract)
        self._bias = rng.standard_normal(3) * _EPISODE_NOISE
        action_delay = int(rng.integers(settings.max_action_delay_steps + 1))
        observation_delay = int(rng.integers(settings.max_observation_delay_steps + 1))
        self._commands: deque[Sequence[float]] = deque([(0.0, 0.0)] * action_delay)
        self._sightings = deque([self._target_in_robot()] * (observation_delay + 1), observation_delay + 1)
        return self._observe(), {}

    def step(self, action: Any) -> tuple[spaces.Observation, float, bool, bool, dict[str, Any]]:
        values = spaces.flat_action(self.contract, action, 2)
        if not math.isfinite(sum(values)):
            raise ValueError(f"The action {values} is not finite.")
        values, self.command = self._shaper.shape(values)
        self._commands.append(self.command)
        self.scene.rover.drive(*self._commands.popleft())
        self.scene.advance()
        self._steps += 1
        time_s = self.time_s
        target = self._target_in_robot()
        self._sightings.append(target)
        reward = self._scorer.step(time_s, waypoint_state(target), values)
        # At every step, since a wrapper or the caller may end the episode at any of them.
        info = {"success": self._scorer.succeeded(), "episode_metrics": self._scorer.metrics()}
        return self._observe(), reward, False, time_s >= self.settings.episode_length_s - 1e-9, info

    def _target_in_robot(self) -> Pose:
        return relative(self.scene.rover.pose, self.scene.goal.pose)

    def _observe(self) -> spaces.Observation:
        error = (self._bias + self.np_random.standard_normal(3) * _STEP_NOISE) * self.settings.noise_scale
        seen = compose(self._sightings[0], planar(*error.tolist()))
        return {"vector": np.array(waypoint_state(seen), np.float32)}
