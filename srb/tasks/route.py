"""A target that travels through given points, as gently as the one that a waypoint policy is trained on."""

import math
from collections import deque
from collections.abc import Sequence

from srb.contract.geometry import Pose, planar

Point = Sequence[float]
"""x and y, then the yaw if it matters."""
TURN_RAD_S = 0.5


class Route:
    """It turns on the spot, then goes straight. Each point is taken off `points` once it is reached."""

    def __init__(self, start: Point, points: deque[Point], speed_m_s: float) -> None:
        self._x, self._y, self._yaw = start
        self._points, self._speed_m_s = points, speed_m_s

    @property
    def pose(self) -> Pose:
        return planar(self._x, self._y, self._yaw)

    def advance(self, seconds: float) -> None:
        if not self._points:
            return
        x, y, *yaw = self._points[0]
        if (x, y) == (self._x, self._y):
            if not yaw or self._turn(yaw[0], seconds):
                self._points.popleft()
        elif (distance := math.hypot(x - self._x, y - self._y)) <= self._speed_m_s * seconds:
            self._x, self._y = x, y
        elif self._turn(math.atan2(y - self._y, x - self._x), seconds):
            share = self._speed_m_s * seconds / distance
            self._x, self._y = self._x + share * (x - self._x), self._y + share * (y - self._y)

    def _turn(self, yaw: float, seconds: float) -> bool:
        """Whether it now has that yaw."""
        left, most = math.remainder(yaw - self._yaw, math.tau), TURN_RAD_S * seconds
        self._yaw += min(max(left, -most), most)
        return abs(left) <= most
