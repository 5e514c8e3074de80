"""The stylus of a Touch haptic device, through its ROS driver. It gets no force feedback."""

from srb.hardware.adapter import RosName
from srb.settings.model import Positive, Settings
from srb.teleop.device import AT_REST, Gains, Reading
from srb.teleop.messages import FLOAT64
from srb.teleop.topic_device import DelayedDevice, button_topic, motion_topic
from srb.transport.messages import TWIST, decode_bool, decode_whole_twist
from srb.transport.seam import Topic

LINEAR_GAIN = 8.0


class HapticSettings(Settings):
    topic: RosName = "/touch/twist_stylus_current"
    """Of the stylus's `Twist`."""
    hold_topic: RosName = "/touch/button"
    """It moves while the last `Bool` is true."""
    toggle_topic: RosName = "/touch/event"
    """Each true `Bool` toggles."""
    latency_topic: RosName = "/gui/latency"
    """A `Float64` of seconds by which to delay the input."""
    sensitivity_topic: RosName = "/gui/motion_sensitivity"
    """Of a gain on the motion."""
    timeout_s: Positive = 0.25
    """Silence for this long stops the robot."""


class Haptic(DelayedDevice):
    NAME = "haptic"

    def __init__(self, settings: HapticSettings, gains: Gains, period_s: float) -> None:
        super().__init__(gains, settings.timeout_s, period_s)
        self.topics = {
            "topic": motion_topic(settings.topic, TWIST),
            "hold_topic": button_topic(settings.hold_topic),
            "toggle_topic": button_topic(settings.toggle_topic),
            "latency_topic": Topic(settings.latency_topic, FLOAT64),
            "sensitivity_topic": Topic(settings.sensitivity_topic, FLOAT64),
        }
        self._enabled, self._sensitivity = False, 1.0

    @property
    def controls(self) -> str:
        return f"hold the stylus's button ({self.topics['hold_topic'].name}) to move"

    @property
    def toggle(self) -> str:
        return f"true on {self.topics['toggle_topic'].name}"

    def _take(self, now: float) -> Reading:
        self._sensitivity = self._setting("sensitivity_topic", self._sensitivity)
        reading = Reading(toggles=sum(self._messages("toggle_topic", decode_bool)))
        for down in self._messages("hold_topic", decode_bool):
            if self._enabled and not down:  # Letting go waits for neither the latency nor the stylus.
                self._drop_motion()
                reading.motion = AT_REST
            self.held = self._enabled = down
        move = LINEAR_GAIN * self.gains.position * self._sensitivity
        turn = self.gains.rotation * self._sensitivity
        for x, y, z, rx, ry, rz in self._messages("topic", decode_whole_twist):
            motion = (-z * move, -x * move, y * move, rz * turn, rx * turn, ry * turn)
            reading.motion = motion if self._enabled else AT_REST
        return reading

    def _forget(self) -> None:
        # A driver that died with the button down never reports its release.
        self._enabled = False
        super()._forget()
