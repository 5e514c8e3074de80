"""A legged task's env, which is its batch of robots with one in it."""

from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeVar

from srb.contract import spaces
from srb.sim.env import SimEnv

if TYPE_CHECKING:
    from srb.sim.legged_batch import LeggedBatch

Robots = TypeVar("Robots", bound="LeggedBatch")


class OneRobotEnv(SimEnv, Generic[Robots]):
    def robots(self, count: int) -> Robots:
        raise NotImplementedError

    @cached_property
    def _robot(self) -> Robots:
        return self.robots(1)

    def _observation(self) -> spaces.Observation:
        robot = self._robot
        self.poses, self.joints = {"robot": tuple(robot.poses[0].tolist())}, robot.angles[0].tolist()
        return self.inputs.of(robot.observe()[0].tolist(), {})
