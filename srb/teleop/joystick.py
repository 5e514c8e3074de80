"""A joystick or a game controller, as the sensor_msgs/Joy of ROS's joy package."""

import math
from typing import Annotated, Literal, get_args

from pydantic import Field, model_validator

from srb.hardware.adapter import RosName
from srb.settings.model import Positive, Settings
from srb.teleop.device import AT_REST, Gains, Reading
from srb.teleop.messages import JOY, decode_joy
from srb.teleop.topic_device import PRESSES_KEPT, TopicDevice, motion_topic

Direction = Literal["x", "y", "z", "rx", "ry", "rz"]
Index = Annotated[int, Field(strict=True, ge=0)]


class JoystickSettings(Settings):
    topic: RosName = "/joy"
    """Of the `Joy` messages."""
    hold_button: Index = 4
    """Hold this button to move."""
    toggle_button: Index = 0
    """With that held, this button toggles."""
    # Only the left stick has the same numbers on every pad. Elsewhere may be a trigger, which rests at 1.
    axes: dict[Direction, Index] = Field(default={"x": 1, "rz": 0}, min_length=1)
    """By direction, the number of its axis."""
    reversed: tuple[Direction, ...] = ()
    """The directions whose axes are negated."""
    timeout_s: Positive = 0.25
    """Silence for this long stops the robot."""

    @model_validator(mode="after")
    def _has_two_buttons(self) -> "JoystickSettings":
        if self.hold_button == self.toggle_button:
            raise ValueError("give hold_button and toggle_button different numbers")
        return self


class Joystick(TopicDevice):
    NAME = "joystick"

    def __init__(self, settings: JoystickSettings, gains: Gains, period_s: float) -> None:
        super().__init__(gains, settings.timeout_s, period_s)
        self.topics = {"topic": motion_topic(settings.topic, JOY, PRESSES_KEPT)}
        self._settings = settings
        # With the default sensitivities, a stick's whole travel is the action's whole range.
        factors = (gains.position,) * 3 + (gains.rotation / math.pi,) * 3
        self._wiring = [
            (settings.axes.get(name), -factor if name in settings.reversed else factor)
            for name, factor in zip(get_args(Direction), factors, strict=True)
        ]
        self._needs = (max(settings.axes.values()) + 1, max(settings.hold_button, settings.toggle_button) + 1)
        self._toggle_down = True  # Until it is seen up, a button that is down is no press.

    @property
    def controls(self) -> str:
        given = self._settings
        axes = ", ".join(f"{name} on axis {index}" for name, index in given.axes.items())
        return f"hold button {given.hold_button} to move ({axes})"

    @property
    def toggle(self) -> str:
        return f"with it, button {self._settings.toggle_button}"

    def _problem(self) -> str | None:
        if problem := super()._problem():
            return problem
        self._readers["topic"].wait(self._settings.timeout_s)
        if not (messages := self._messages("topic", decode_joy)):
            return (
                f"{self._settings.topic} is silent. Plug the joystick in, "
                "and keep its node's autorepeat_rate at 20 Hz or more"
            )
        axes, buttons = messages[-1]
        if self._fits(axes, buttons):
            return None
        return (
            f"it has {len(axes)} axes and {len(buttons)} buttons, and the settings need {self._needs[0]} and "
            f"{self._needs[1]}. Set axes, hold_button and toggle_button under teleop.{self.NAME}"
        )

    def _fits(self, axes: tuple[float, ...], buttons: tuple[int, ...]) -> bool:
        return len(axes) >= self._needs[0] and len(buttons) >= self._needs[1]

    def _take(self, now: float) -> Reading:
        reading = Reading()
        for axes, buttons in self._messages("topic", decode_joy):
            if not self._fits(axes, buttons):
                continue
            self.held = bool(buttons[self._settings.hold_button])
            down = bool(buttons[self._settings.toggle_button])
            reading.toggles += self.held and down and not self._toggle_down
            self._toggle_down = down
            motion = [0.0 if index is None else axes[index] * factor for index, factor in self._wiring]
            reading.motion = motion if self.held else AT_REST
        return reading

    def _forget(self) -> None:
        self._toggle_down = True
