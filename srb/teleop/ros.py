"""Any node that publishes a Twist, such as teleop_twist_keyboard."""

from functools import partial

from srb.hardware.adapter import RosName
from srb.settings.model import Positive, Settings
from srb.teleop.device import Gains, Reading
from srb.teleop.messages import FLOAT64
from srb.teleop.topic_device import DelayedDevice, button_topic, motion_topic
from srb.transport.messages import TWIST, TWIST_STAMPED, decode_bool, decode_whole_twist
from srb.transport.seam import Topic

LINEAR_GAIN, ANGULAR_GAIN = 10.0, 8.0


class RosSettings(Settings):
    topic: RosName = "/cmd_vel"
    """Of the `Twist` to follow."""
    stamped: bool = False
    """Whether that is a `TwistStamped`."""
    toggle_topic: RosName = "/gripper"
    """Each true `Bool` toggles."""
    latency_topic: RosName = "/gui/latency"
    """A `Float64` of seconds by which to delay the input."""
    timeout_s: Positive = 0.25
    """Silence for this long stops the robot."""


class RosDevice(DelayedDevice):
    NAME = "ros"

    def __init__(self, settings: RosSettings, gains: Gains, period_s: float) -> None:
        super().__init__(gains, settings.timeout_s, period_s)
        self.topics = {
            "topic": motion_topic(settings.topic, TWIST_STAMPED if settings.stamped else TWIST),
            "toggle_topic": button_topic(settings.toggle_topic),
            "latency_topic": Topic(settings.latency_topic, FLOAT64),
        }
        self._decode = partial(decode_whole_twist, stamped=settings.stamped)
        self._factors = (LINEAR_GAIN * gains.position,) * 3 + (ANGULAR_GAIN * gains.rotation,) * 3

    @property
    def controls(self) -> str:
        motion, (linear, angular) = self.topics["topic"], self._factors[::3]
        return (
            f"keep publishing a {motion.type.rpartition('/')[2]} on {motion.name} to move; "
            f"full speed is a linear.x of {1 / linear:.3g} and an angular.z of {1 / angular:.3g}"
        )

    @property
    def toggle(self) -> str:
        return f"true on {self.topics['toggle_topic'].name}"

    def _take(self, now: float) -> Reading:
        reading = Reading(toggles=sum(self._messages("toggle_topic", decode_bool)))
        for twist in self._messages("topic", self._decode):
            reading.motion = [value * factor for value, factor in zip(twist, self._factors, strict=True)]
        return reading
