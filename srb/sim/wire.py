"""A world's side of the wire, with the faults that a twin can be given."""

import math
import struct
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, field_validator

from srb.contract.geometry import Pose, compose, planar
from srb.hardware.profile import Profile
from srb.hardware.registry import adapter_settings
from srb.settings.errors import suggestion
from srb.settings.model import NonNegative, Positive, Settings
from srb.sim.base_response import BaseResponse
from srb.sim.randomisation import Randomisation
from srb.tasks.recovery import Terrain
from srb.transport.bus import Bus
from srb.transport.codec import decode
from srb.transport.messages import TWIST_STAMPED, decode_twist
from srb.transport.seam import Reader, Topic, Writer
from srb.transport.tf_message import TF_MESSAGE, encode_tf
from srb.transport.unitree_remote import BUTTONS

GROUND_TRUTH_TOPIC = "/srb/ground_truth"
WHEELED_SETTINGS = {"slip", "wheel_radius_m", "command_timeout_s", "missions"}
FALL_SETTINGS = {"fallen", "demonstrates", "knock_over_s", "terrain"}
LEGGED_SETTINGS = {
    "sticks",
    "hot_motor_c",
    "battery_percent",
    "frozen_tick",
    "buttons",
    "faults_after_s",
    "hung",
    *FALL_SETTINGS,
}
_Stick = Annotated[float, Field(strict=True, ge=-1, le=1)]
_WAITS_AFTER_S = 0.5


class TwinSettings(Settings):
    seed: Annotated[int, Field(strict=True, ge=0)] = 0
    delay_s: Annotated[float, Field(strict=True, ge=0, le=10)] = 0.0
    slip: Annotated[float, Field(strict=True, ge=0, le=1)] = 0.0
    wheel_radius_m: Annotated[float, Field(strict=True, ge=0.02, le=0.14)] = 0.0625
    """A Leo Rover's true one. Its firmware goes on assuming the default."""
    noise_m: NonNegative = 0.0
    noise_rad: NonNegative = 0.0
    dropout_rate_hz: NonNegative = 0.0
    dropout_s: Positive = 0.2
    command_timeout_s: NonNegative = 0.5  # As the Leo's firmware has it, where 0 turns it off too.
    missions: tuple[str, ...] = ()
    """Manifests for terrain_landscaping. A seed takes the one at its remainder."""
    clock: Literal["auto", "wall", "simulated"] = "auto"
    sticks: tuple[_Stick, _Stick, _Stick] = (0.0, 0.0, 0.0)
    """The remote's: forward, leftward and turning left."""
    hot_motor_c: Annotated[int, Field(strict=True, ge=0, le=127)] | None = None
    battery_percent: Annotated[int, Field(strict=True, ge=0, le=100)] | None = None
    frozen_tick: Annotated[bool, Field(strict=True)] = False
    buttons: tuple[str, ...] = ()
    faults_after_s: NonNegative | None = None
    """The four above set in this long after a policy first drives; by default, from the start."""
    hung: Annotated[bool, Field(strict=True)] = False
    """The base is clamped upright with the feet in the air, whoever drives."""
    fallen: Annotated[bool, Field(strict=True)] = False
    """Each scene begins with a fall that has settled."""
    demonstrates: Annotated[bool, Field(strict=True)] = False
    """The factory controller gets the robot up from one fall after another."""
    knock_over_s: tuple[NonNegative, ...] = ()
    """After a policy first drives in each scene."""
    terrain: Terrain = "flat"
    randomisation: Randomisation = Field(default_factory=Randomisation)

    @property
    def about_falls(self) -> list[str]:
        """The settings that bring falls into play."""
        return sorted(self.model_dump(include=FALL_SETTINGS, exclude_defaults=True))

    @field_validator("knock_over_s", mode="before")
    @classmethod
    def _may_be_one_time(cls, given: Any) -> Any:
        return (given,) if isinstance(given, int | float) else given

    @field_validator("buttons")
    @classmethod
    def _are_on_the_remote(cls, buttons: tuple[str, ...]) -> tuple[str, ...]:
        for name in set(buttons) - BUTTONS.keys():
            raise ValueError(f"the remote has no '{name}'. {suggestion(name, BUTTONS)}".removesuffix("."))
        return buttons


class Commands:
    """One command topic, as the robot's controller has it: late, and for some only until a timeout."""

    def __init__(
        self, take: Callable[[], list[bytes]], read: Callable[[bytes], Sequence[float]], timeout_s: float
    ) -> None:
        self._take, self._read, self._timeout_s = take, read, timeout_s or math.inf
        self.clear()

    def clear(self) -> None:
        self._take()
        self._on_the_way: deque[tuple[float, Sequence[float]]] = deque()
        self.value: Sequence[float] | None = None
        self._since_s = self.heard_at_s = -math.inf

    def tick(self, now_s: float, delay_s: float) -> None:
        for data in self._take():
            with suppress(struct.error, ValueError):
                if math.isfinite(sum(command := self._read(data))):
                    self._on_the_way.append((now_s + delay_s, command))
                    self.heard_at_s = now_s
        while self._on_the_way and self._on_the_way[0][0] <= now_s + 1e-9:
            self.value, self._since_s = self._on_the_way.popleft()[1], now_s
        if now_s - self._since_s > self._timeout_s:
            self.value = None


class Drive:
    """A base's commands, as its wheels get them."""

    def __init__(self, commands: Commands, settings: TwinSettings, tick_s: float) -> None:
        self._commands, self._slip = commands, settings.slip
        self.response = BaseResponse(settings.randomisation, tick_s) if settings.randomisation.given else None
        self._passed_on: Sequence[float] | None = None

    def reset(self, seed: int) -> None:
        self._passed_on = None
        if self.response:
            self.response.reset(seed)

    def step(self) -> tuple[float, float, float]:
        """Once a tick: the linear and the angular speed, and the share of them that slips."""
        command, response = self._commands.value, self.response
        if not response:
            linear, angular = command or (0.0, 0.0)
            return linear, angular, self._slip
        if command is not self._passed_on:
            self._passed_on = command
            response.send(command or (0.0, 0.0))
        linear, angular = response.step()
        return linear, angular, 1.0 - (1.0 - self._slip) * (1.0 - response.slip)


class Wire:
    """Uses the topics and frames that `profile` gives the adapters."""

    def __init__(self, bus: Bus, settings: TwinSettings, profile: Profile, tick_s: float) -> None:
        self.bus, self.settings, self.tick_s, self._profile = bus, settings, tick_s, profile
        self.time_s = 0.0
        self.topics: list[str] = []
        self._commands: list[Commands] = []
        self.drives: list[Drive] = []

    def open_frames(self) -> None:
        self._tf_settings = self.settings_of("ros_tf")
        self._tf = self.writer(Topic(self._tf_settings.topic, TF_MESSAGE, depth=100))

    def settings_of(self, adapter: str) -> Any:
        return adapter_settings(adapter, self._profile.hardware)

    def watched(self, type_name: str) -> list[str]:
        """The topics of this type in the profile's `safety.watch`."""
        return [watch.topic for watch in self._profile.safety.watch if watch.type == type_name]

    def stage(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        for index, drive in enumerate(self.drives):
            drive.reset(seed + (index << 64))  # No two rovers are alike.
        self._sent_at_s: dict[str, float] = {}
        for commands in self._commands:
            commands.clear()

    def tick(self) -> None:
        for commands in self._commands:
            commands.tick(self.time_s, self.settings.delay_s)

    @property
    def is_driven(self) -> bool:
        """A target moves only while this holds, so that it is still near when someone starts to drive."""
        return any(self.time_s - commands.heard_at_s < _WAITS_AFTER_S for commands in self._commands)

    def commands(
        self, topic: Topic, read: Callable[[bytes], Sequence[float]], timeout_s: float = 0.0
    ) -> Commands:
        self.topics.insert(len(self._commands), topic.name)
        self._commands.append(
            Commands(self.bus.reader(Topic(topic.name, topic.type, depth=10)).take, read, timeout_s)
        )
        return self._commands[-1]

    def drive(self, topic: Topic) -> Drive:
        read = partial(decode_twist, stamped=topic.type == TWIST_STAMPED)
        commands = self.commands(topic, read, self.settings.command_timeout_s)
        self.drives.append(Drive(commands, self.settings, self.tick_s))
        return self.drives[-1]

    def arrays(self, topic: Topic, size: int, timeout_s: float = 0.0) -> Commands:
        return self.commands(
            topic, lambda data: decode(data, topic.type).data.reshape(size).tolist(), timeout_s
        )

    def reader(self, topic: Topic) -> Reader:
        self.topics.append(topic.name)
        return self.bus.reader(topic)

    def writer(self, topic: Topic) -> Writer:
        self.topics.append(topic.name)
        return self.bus.writer(topic)

    def is_due(self, sensor: str, period_s: float) -> bool:
        due = self.time_s - self._sent_at_s.get(sensor, -math.inf) > period_s - 1e-6
        if due:
            self._sent_at_s[sensor] = self.time_s
        return due

    def frame(self, name: str) -> str:
        return str(self._tf_settings.frame(name))

    def noisy(self, pose: Pose) -> Pose:
        error = self.rng.normal(0.0, (self.settings.noise_m, self.settings.noise_m, self.settings.noise_rad))
        return compose(pose, planar(*error.tolist()))

    def publish_frames(self, stamp: float, links: Iterable[tuple[str, str, Pose]]) -> None:
        self._tf.write(
            encode_tf(stamp, [(self.frame(base), self.frame(name), pose) for base, name, pose in links])
        )


class World:
    """Opens its topics when it is made."""

    REQUIRED: ClassVar[tuple[str, ...]] = ("stage", "tick", "publish")
    HAS_FRAMES: ClassVar[bool] = True
    ROBOT: ClassVar[str] = "robot"
    """Of a user's world: which terms of `twin.randomisation` it takes, such as those of `leo_rover`."""

    def __init__(self, wire: Wire, task: str) -> None:
        self.wire = wire
        if self.HAS_FRAMES:
            wire.open_frames()

    def stage(self, seed: int) -> None:
        """Set the scene, drawing from `wire.rng`."""
        raise NotImplementedError

    def tick(self) -> None:
        raise NotImplementedError

    def publish(self, stamp: float) -> None:
        raise NotImplementedError

    def open_clock(self) -> Writer:
        """This and the next are for a world that can run in simulated time."""
        raise NotImplementedError

    def await_answer(self) -> None:
        """Give the robot's controller the time that it needs for what was published."""
        raise NotImplementedError
