"""Gives the waypoint task its target, for a robot that knows only where it is itself."""

import logging
import math
from collections import deque
from collections.abc import Mapping
from operator import attrgetter
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, model_validator

from srb.contract import Contract
from srb.contract.geometry import IDENTITY, Pose, compose, planar, relative, yaw_of
from srb.hardware.adapter import Finding, RosName, Signals
from srb.hardware.frames import INVALID_POSE, checked_pose
from srb.hardware.stream import Stream, StreamAdapter, Unusable
from srb.settings.errors import UserError
from srb.settings.model import Number, Positive, Settings
from srb.tasks.goal import Goal
from srb.tasks.route import Point, Route
from srb.transport.bus import Bus
from srb.transport.codec import decode
from srb.transport.seam import Topic

log = logging.getLogger(__name__)

RVIZ_GOALS = "/goal_pose"
_OUR_FRAME = "srb_target"  # Not `target`, which another node may publish.
_LONGEST_MOVE_S = 0.25
_SMALLEST_AREA_M = 0.1
_POSE = attrgetter(*(f"position.{axis}" for axis in "xyz"), *(f"orientation.{axis}" for axis in "xyzw"))


class Area(Settings):
    x: tuple[Number, Number]
    """[lowest, highest], in metres."""
    y: tuple[Number, Number]
    """Likewise."""

    @model_validator(mode="after")
    def _has_room(self) -> "Area":
        if min(self.x[1] - self.x[0], self.y[1] - self.y[0]) < _SMALLEST_AREA_M:
            raise ValueError(f"give x and y as [lowest, highest], at least {_SMALLEST_AREA_M} m apart")
        return self

    def nearest(self, x: float, y: float) -> tuple[float, float]:
        return min(max(x, self.x[0]), self.x[1]), min(max(y, self.y[0]), self.y[1])


class TargetSettings(Settings):
    area: Area | None = None
    """In which the target wanders."""
    points: tuple[Annotated[tuple[Number, ...], Field(min_length=2, max_length=3)], ...] | None = None
    """To which it goes in turn: x, y and, if it matters, the yaw."""
    topic: RosName | None = None
    """Of `PoseStamped` goals. With no area and no points, it is `/goal_pose`."""
    origin: Literal["start", "world"] = "start"
    """Of the area and the points. Odometry's own origin is just where the robot was switched on."""
    speed_m_s: Positive = 0.15
    """Towards a point or a goal. Keep it below the rover's, after `--speed-scale`."""
    seed: Annotated[int, Field(strict=True, ge=0)] = 0
    """Sets the path in an area."""

    @model_validator(mode="after")
    def _one_source(self) -> "TargetSettings":
        if sum(source is not None for source in (self.area, self.points, self.topic)) > 1:
            raise ValueError("give only one of area, points and topic")
        if self.points == ():
            raise ValueError("give at least one point, as [x, y] or [x, y, yaw]")
        if self.area and self.origin == "start" and self.area.nearest(0.0, 0.0) != (0.0, 0.0):
            raise ValueError("the area is measured from where the robot starts, so it must contain [0, 0]")
        return self


def _flat(pose: Pose) -> tuple[float, float, float]:
    return pose[0], pose[1], yaw_of(pose)


class RosTarget(StreamAdapter):
    """Gives the waypoint task its target, for a rover that knows only its own pose.

    The target always sets out from the robot. With no goal to go to, the run is paused.
    """

    NAME = "ros_target"
    SETTINGS = TargetSettings
    NEEDS = ("ros_tf",)
    settings: TargetSettings

    @classmethod
    def is_implied_by(cls, settings: Mapping[str, Any]) -> bool:
        return True

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        if not any(leaf.name.endswith("_robot_to_target") for leaf in contract.observations):
            raise UserError(
                "This task has no target for a rover to follow. Leave out ros_target and its settings."
            )
        settings, tf = self.settings, others["ros_tf"]
        tf.settings = tf.settings.model_copy(update={"frames": tf.settings.frames | {"target": _OUR_FRAME}})
        self._tf, self._robot = tf, tf.follow("world", "robot")
        self._goals: Stream[Point] | None = None
        if not (settings.area or settings.points):
            topic = Topic(settings.topic or RVIZ_GOALS, "geometry_msgs/msg/PoseStamped")
            self._goals = Stream(topic, self._decode, None)
        self.streams = [self._goals] if self._goals else []
        self._origin = IDENTITY if self._goals or settings.origin == "world" else None
        self._rng = np.random.default_rng(settings.seed)
        self._points: deque[Point] = deque()
        self._target: Goal | Route | None = None
        self._polled_at, self._complaint = math.inf, ""
        self._wants_goal = bool(self._goals)

    def connect(self, bus: Bus, signals: Signals) -> None:
        super().connect(bus, signals)
        self._signals = signals

    def poll(self, now: float) -> bool:
        if self._goals:
            self._take_goal(self._goals, now)
        if self._target and not self._signals.paused:
            self._target.advance(min(max(now - self._polled_at, 0.0), _LONGEST_MOVE_S))
        self._polled_at = now
        self._place()
        return False

    def findings(self) -> list[Finding]:
        area, (x, y, _) = self.settings.area, _flat(self._robot())
        if self._goals and self._wants_goal:
            problem = "the robot will stand still until a goal comes, in each episode"
            remedy = f"Send one with RViz's 2D Goal Pose, in the frame {self._tf.settings.frame('world')}"
            return [Finding("no_goal", "warning", self._goals.topic.name, problem, remedy)]
        if area and self.settings.origin == "world" and self._tf.poses and area.nearest(x, y) != (x, y):
            problem = f"the robot is at [{x:.2f}, {y:.2f}], outside the target's area"
            remedy = "Move it in, or change hardware.ros_target.area"
            return [Finding("outside_area", "error", self._tf.settings.topic, problem, remedy)]
        return []

    def begin_episode(self) -> None:
        settings, area = self.settings, self.settings.area
        self._origin = self._origin or planar(*_flat(self._robot()))
        x, y, yaw = _flat(relative(self._origin, self._robot()))
        if area:
            self._target = Goal(self._rng, (*area.nearest(x, y), yaw), (area.x, area.y))
        else:
            self._points.extend(() if self._points else settings.points or ())
            self._target = Route((x, y, yaw), self._points, settings.speed_m_s)
        self._polled_at = math.inf
        self._place()

    def end_episode(self) -> None:
        self._target = None
        if self._goals:
            # An episode that began on its goal would be a success that nobody earned.
            self._points.clear()
            self._wants_goal = True

    def _take_goal(self, goals: Stream[Point], now: float) -> None:
        if goals.poll(now):
            self._points.clear()
            self._points.append(goals.latest)
            if self._wants_goal:
                self._wants_goal = self._signals.waiting = False
        elif self._wants_goal:
            self._signals.waiting = True
        if goals.freshness.complaint not in ("", self._complaint):
            log.warning(
                "Warning: the goal on %s is ignored: %s.", goals.topic.name, goals.freshness.complaint
            )
        self._complaint = goals.freshness.complaint

    def _place(self) -> None:
        pose = robot = self._robot()
        if self._target and self._origin:
            x, y, _, *turn = compose(self._origin, self._target.pose)
            pose = (x, y, robot[2], *turn)
        self._tf.place("world", "target", pose)

    def _decode(self, data: bytes) -> tuple[float, Point]:
        goal, world = decode(data, "geometry_msgs/msg/PoseStamped"), self._tf.settings.frame("world")
        if goal.header.frame_id.removeprefix("/") != world:
            raise Unusable(f"it is in the frame '{goal.header.frame_id}', and goals must be in {world}")
        if not (pose := checked_pose(_POSE(goal.pose))):
            raise Unusable(INVALID_POSE)
        return 0.0, _flat(pose)
