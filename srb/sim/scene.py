"""The rover and its target: the world that the simulated env and the twin share."""

import math

import numpy as np

from srb.contract.geometry import yaw_of
from srb.recording.tracks import Track
from srb.sim.base_response import BaseResponse
from srb.sim.leo import MAX_TIMESTEP_S, WHEEL_RADIUS_M, LeoRover
from srb.tasks.goal import Goal, RecordedGoal

START_RANGE_M = 0.5


class WaypointScene:
    def __init__(self, period_s: float, wheel_radius_m: float = WHEEL_RADIUS_M) -> None:
        self._period_s = period_s
        self._timesteps = math.ceil(period_s / MAX_TIMESTEP_S - 1e-9)
        self.rover = LeoRover(period_s / self._timesteps, wheel_radius_m)

    def stage(self, rng: np.random.Generator) -> None:
        """Generators in the same state give the same start and the same path of the target."""
        x, y = rng.uniform(-START_RANGE_M, START_RANGE_M, 2)
        self.rover.place(x, y, rng.uniform(-math.pi, math.pi))
        self.goal: Goal | RecordedGoal = Goal(np.random.default_rng(rng.integers(2**63)))

    def restage(self, track: Track) -> None:
        """Take the start and the target's path from a recorded episode."""
        start = track.columns["robot"][0]
        self.rover.place(start[0], start[1], yaw_of(start.tolist()))
        targets = track.columns["target"].copy()
        targets[:, 2] += self.rover.pose[2] - start[2]  # Our floor is at zero, wherever the robot's was.
        self.goal = RecordedGoal(track.t, targets)

    def advance(self, response: BaseResponse | None = None, *, move_goal: bool = True) -> None:
        """The rover keeps its command, or follows `response`."""
        if response:
            for _ in range(self._timesteps):
                linear, angular = response.step()
                self.rover.drive(linear, angular, response.slip)
                self.rover.step(1)
        else:
            self.rover.step(self._timesteps)
        if move_goal:
            self.goal.advance(self._period_s)
