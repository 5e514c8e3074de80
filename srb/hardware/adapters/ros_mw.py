"""Lets other nodes reward, end, pause and resume an episode."""

import math
import struct
from functools import partial

from srb.hardware.adapter import Adapter, Finding, RosName, Signals
from srb.settings.errors import Fault
from srb.settings.model import Settings
from srb.transport.bus import Bus
from srb.transport.messages import FLOAT32, decode_float32
from srb.transport.seam import Topic

LOOK_EVERY_S = 0.25


class MiddlewareSettings(Settings):
    reward_topic: RosName = "/srb/reward"
    """Of `Float32`. From its first message on, it replaces the task's reward."""
    termination_service: RosName = "/srb/termination"
    """A `Trigger` that ends the episode, even a paused one."""
    pause_service: RosName = "/srb/pause"
    """A `Trigger` that holds the robot and the episode's clock."""
    resume_service: RosName = "/srb/resume"
    """A `Trigger` that ends the pause."""


class RosMiddleware(Adapter):
    """Lets other nodes reward, end, pause and resume an episode."""

    NAME = "ros_mw"
    SETTINGS = MiddlewareSettings
    settings: MiddlewareSettings

    def connect(self, bus: Bus, signals: Signals) -> None:
        settings, self._signals = self.settings, signals
        self.topics = [Topic(settings.reward_topic, FLOAT32, reliable=False)]  # Matches every publisher.
        self._rewards = bus.reader(self.topics[0])
        self._look_at: float | None = 0.0
        services = (
            (settings.termination_service, "terminated", True),
            (settings.pause_service, "paused", True),
            (settings.resume_service, "paused", False),
        )
        self._serving = all(
            bus.serve(name, partial(setattr, signals, signal, value)) for name, signal, value in services
        )

    def poll(self, now: float) -> bool:
        # Most robots send no reward, and even an empty take would be a twentieth of a step's cost.
        if self._look_at is not None:
            if now < self._look_at:
                return False
            self._look_at = None if self._rewards.matched() else now + LOOK_EVERY_S
        for data in self._rewards.take():
            try:
                reward = decode_float32(data)
            except struct.error:
                continue
            if not math.isfinite(reward):
                raise Fault("hardware_event", f"The reward on {self.settings.reward_topic} is {reward}.")
            self._signals.reward = reward
        return False

    def findings(self) -> list[Finding]:
        if self._serving:
            return []
        problem = "pause, resume and termination are not served, as only rclpy can serve them"
        remedy = "Source ROS 2 or install the 'ros' extra, and leave out --transport cyclone"
        return [Finding("no_services", "warning", self.settings.pause_service, problem, remedy)]
