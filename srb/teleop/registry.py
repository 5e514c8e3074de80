"""The devices by name, and their settings under a profile's `teleop`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pydantic import Field

from srb.settings.errors import UserError, unknown
from srb.settings.model import Settings, parse
from srb.teleop.device import Device, Gains
from srb.teleop.haptic import Haptic, HapticSettings
from srb.teleop.joystick import Joystick, JoystickSettings
from srb.teleop.ros import RosDevice, RosSettings
from srb.teleop.spacemouse import SpaceMouse, SpaceMouseSettings

DEVICES: dict[str, Callable[[Any, Gains, float], Device]] = {
    device.NAME: device for device in (RosDevice, SpaceMouse, Haptic, Joystick)
}
_SIMULATOR_ONLY = {
    "keyboard": "Run teleop_twist_keyboard, with --teleop_device ros",
    "gamepad": "Run ROS's joy_node, with --teleop_device joystick",
}


class TeleopSettings(Settings):
    ros: RosSettings = Field(default_factory=RosSettings)
    spacemouse: SpaceMouseSettings = Field(default_factory=SpaceMouseSettings)
    haptic: HapticSettings = Field(default_factory=HapticSettings)
    joystick: JoystickSettings = Field(default_factory=JoystickSettings)


def make_devices(
    names: Sequence[str], given: Mapping[str, Any], gains: Gains, period_s: float
) -> list[Device]:
    if not names:
        raise UserError(f"No device is chosen. Give --teleop_device one or more of {', '.join(DEVICES)}.")
    for name in names:
        if name in _SIMULATOR_ONLY:
            raise UserError(f"The {name} device needs a simulator's window. {_SIMULATOR_ONLY[name]}.")
        if name not in DEVICES:
            raise unknown("teleop device", name, DEVICES)
    settings = parse(TeleopSettings, given, "The profile or an override", "teleop")
    return [DEVICES[name](getattr(settings, name), gains, period_s) for name in dict.fromkeys(names)]
