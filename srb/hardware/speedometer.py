"""A frame's planar pose and velocity, from the stamps of its transforms."""

import math

from srb.contract.geometry import yaw_of
from srb.hardware.adapters.ros_tf import RosTf


class Speedometer:
    def __init__(
        self, tf: RosTf, base: str, frame: str, longest_gap_s: float, smoothing: float = 0.0
    ) -> None:
        """Across a longer gap the velocity is kept. `smoothing` is the weight of the value before."""
        self._tf, self._pair, self._pose = tf, (base, frame), tf.follow(base, frame)
        self._longest_gap_s, self._smoothing = longest_gap_s, smoothing
        self.reset()

    def reset(self) -> None:
        """The frame is at rest, and may have been carried to where it is."""
        self._stamp, self._before = -math.inf, self.place()
        self.velocity = [0.0, 0.0, 0.0]
        """Of x, y and yaw, in the base."""

    def place(self) -> tuple[float, float, float]:
        pose = self._pose()
        return pose[0], pose[1], yaw_of(pose)

    def update(self) -> None:
        stamp = self._tf.stamp(*self._pair)
        if stamp <= self._stamp:
            return
        (x, y, yaw), before, gap_s = self.place(), self._before, stamp - self._stamp
        if gap_s <= self._longest_gap_s:
            moved = (x - before[0], y - before[1], math.remainder(yaw - before[2], math.tau))
            keep = self._smoothing
            self.velocity = [
                keep * old + (1 - keep) * new / gap_s for old, new in zip(self.velocity, moved, strict=True)
            ]
        self._stamp, self._before = stamp, (x, y, yaw)

    def body_velocity(self) -> tuple[float, float, float]:
        (x, y, turn), yaw = self.velocity, self._before[2]
        return math.cos(yaw) * x + math.sin(yaw) * y, math.cos(yaw) * y - math.sin(yaw) * x, turn
