"""The twin: the simulated rover as a robot on the wire."""

import math
import time
from collections import deque
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from srb.contract.geometry import compose, planar
from srb.hardware.profile import Profile
from srb.hardware.registry import adapter_settings
from srb.safety.preflight import TWIN_TOPIC
from srb.settings.errors import require
from srb.settings.model import NonNegative, Positive, Settings
from srb.transport.bus import Bus
from srb.transport.messages import IMU, Imu, decode_twist, encode_bool, encode_imu
from srb.transport.seam import Topic
from srb.transport.tf_message import TF_MESSAGE, encode_tf

TICK_S = 0.01
TARGET_WAITS_AFTER_S = 0.5
"""The target moves only while commands come in, so that it is still near when someone starts to drive."""
_REST = (0.0, 0.0)


class TwinSettings(Settings):
    seed: Annotated[int, Field(strict=True, ge=0)] = 0
    delay_s: Annotated[float, Field(strict=True, ge=0, le=10)] = 0.0
    slip: Annotated[float, Field(strict=True, ge=0, le=1)] = 0.0
    noise_m: NonNegative = 0.0
    noise_rad: NonNegative = 0.0
    dropout_rate_hz: NonNegative = 0.0
    dropout_s: Positive = 0.2
    command_timeout_s: NonNegative = 0.5  # As the Leo's firmware has it, where 0 turns it off too.


class Twin:
    """Uses the topics and frames that `profile` gives the adapters. Each `tick` is 10 ms of its time."""

    def __init__(self, bus: Bus, settings: TwinSettings, profile: Profile) -> None:
        require("mujoco", "sim", "The twin")
        from srb.sim.scene import WaypointScene

        drive, tf, imu = (
            adapter_settings(name, profile.hardware) for name in ("ros_cmd_vel", "ros_tf", "ros_imu")
        )
        self._settings, self._stamped = settings, drive.stamped
        self._frames = [tf.frame(name) for name in ("world", "robot", "target")]
        self.scene = WaypointScene(TICK_S)
        self._marker = bus.writer(TWIN_TOPIC)  # First, so that whoever finds the rover has found this too.
        self._marker.write(encode_bool(True))
        self._commands = bus.reader(Topic(drive.topic, drive.command_topic().type, depth=10))
        self._tf = bus.writer(Topic(tf.topic, TF_MESSAGE, depth=100))
        self._imu = bus.writer(Topic(imu.topic_name, IMU, depth=10))
        self.topics = (drive.topic, tf.topic, imu.topic_name)
        self.time_s = self._silent_until_s = 0.0
        self.stage(settings.seed)

    def stage(self, seed: int) -> None:
        """Put the rover and the target where the simulated env's `reset(seed=seed)` puts them."""
        self._rng = np.random.default_rng(seed)
        self.scene.stage(self._rng)
        self._on_the_way: deque[tuple[float, Sequence[float]]] = deque()
        self._command: Sequence[float] = _REST
        self._commanded_at_s = self._heard_at_s = -math.inf

    def tick(self) -> None:
        settings, now_s = self._settings, self.time_s
        for data in self._commands.take():
            command = decode_twist(data, self._stamped)
            if math.isfinite(sum(command)):
                self._on_the_way.append((now_s + settings.delay_s, command))
                self._heard_at_s = now_s
        while self._on_the_way and self._on_the_way[0][0] <= now_s + 1e-9:
            self._command, self._commanded_at_s = self._on_the_way.popleft()[1], now_s
        if 0.0 < settings.command_timeout_s < now_s - self._commanded_at_s:
            self._command = _REST
        linear, angular = self._command
        self.scene.rover.drive(linear, angular, settings.slip)
        self.scene.advance(move_goal=now_s - self._heard_at_s < TARGET_WAITS_AFTER_S)
        self.time_s += TICK_S
        if now_s >= self._silent_until_s and self._rng.random() < settings.dropout_rate_hz * TICK_S:
            self._silent_until_s = now_s + settings.dropout_s

    def publish(self) -> None:
        if self.time_s <= self._silent_until_s:
            return
        settings, rover, stamp = self._settings, self.scene.rover, time.time()
        error = self._rng.normal(0.0, (settings.noise_m, settings.noise_m, settings.noise_rad))
        world, robot, target = self._frames
        seen = compose(rover.pose, planar(*error.tolist()))
        self._tf.write(encode_tf(stamp, [(world, robot, seen), (world, target, self.scene.goal.pose)]))
        self._imu.write(encode_imu(Imu(stamp, seen[3:], rover.imu[:3], rover.imu[3:]), robot))
