"""A 3Dconnexion SpaceMouse on this computer, through pyspacemouse."""

import logging
import os
from typing import Any

from srb.settings.errors import UserError, require
from srb.settings.model import Positive, Settings
from srb.teleop.device import Device, Gains, Reading
from srb.transport.bus import Bus

log = logging.getLogger(__name__)

LINEAR_GAIN, ANGULAR_GAIN = 2.0, -0.8
LEFT, RIGHT = 0, 1


class SpaceMouseSettings(Settings):
    timeout_s: Positive = 0.5
    """Silence for this long stops the robot."""


class SpaceMouse(Device):
    NAME = "spacemouse"

    def __init__(self, settings: SpaceMouseSettings, gains: Gains, period_s: float) -> None:
        require("pyspacemouse", "spacemouse", "The SpaceMouse")
        super().__init__(gains, settings.timeout_s, period_s)
        self._unplugged = False
        self._state: Any = None
        self._down: set[int] = set()
        self._pending = Reading()

    @property
    def controls(self) -> str:
        return "push and twist the cap to move; the left button resets"

    @property
    def toggle(self) -> str:
        return "the right one"

    def open(self, bus: Bus) -> None:
        import pyspacemouse

        try:
            found = pyspacemouse.get_connected_devices_by_path()
        except RuntimeError:
            raise UserError(
                "The SpaceMouse needs the library hidapi. On Debian and Ubuntu, install libhidapi-hidraw0."
            ) from None
        if not found:
            raise UserError("No SpaceMouse is connected. Plug it in, and see that `lsusb` lists it.")
        path, name = next(iter(found.items()))
        spec = pyspacemouse.get_device_specs()[name]
        try:
            os.close(os.open(path, os.O_RDWR))  # hidapi does not say why it cannot open a device.
            self._mouse = pyspacemouse.open_by_path(
                path, dof_callback=self._on_motion, button_callback=self._on_buttons, device_spec=spec
            )
        except PermissionError:
            raise UserError(
                f"The {name} is connected, but you may not open {path}. Put this line in "
                "/etc/udev/rules.d/70-spacemouse.rules, run `sudo udevadm control --reload`, and plug it in "
                f'again:\n  KERNEL=="hidraw*", ATTRS{{idVendor}}=="{spec.vendor_id:04x}", '
                f'ATTRS{{idProduct}}=="{spec.product_id:04x}", MODE="0660", GROUP="plugdev", TAG+="uaccess"'
            ) from None
        except (OSError, RuntimeError) as error:
            raise UserError(f"The {name} at {path} does not open: {error}. Plug it in again.") from None

    def check(self, timeout_s: float) -> None:
        self._take(0.0)
        if self._unplugged:
            raise UserError("The SpaceMouse cannot be read, and nothing was sent. Plug it in again.")

    def close(self) -> None:
        self._mouse.close()

    def _take(self, now: float) -> Reading:
        from easyhid import HIDException

        try:
            before = None
            # A read takes one report, and moves the state's time on if there was one.
            while not self._unplugged and (latest := self._mouse.read().t) != before:
                before = latest
        except HIDException:
            self._unplugged = True
            log.warning("Warning: The SpaceMouse is unplugged, and gives zero until the next run.")
        reading, self._pending = self._pending, Reading()
        return reading

    def _on_motion(self, state: Any) -> None:
        self._state = state
        move, turn = LINEAR_GAIN * self.gains.position, ANGULAR_GAIN * self.gains.rotation
        self._pending.motion = [
            *(move * value for value in (state.y, -state.x, state.z)),
            *(turn * value for value in (state.roll, state.pitch, state.yaw)),
        ]

    def _on_buttons(self, _: Any, buttons: list[int]) -> None:
        down = {index for index, value in enumerate(buttons) if value}
        pressed, self._down = down - self._down, down
        self._pending.reset |= LEFT in pressed
        self._pending.toggles += RIGHT in pressed

    def _forget(self) -> None:
        # Some models report a push and a twist apart, and the one must not bring the other's old value back.
        if state := self._state:
            state.x = state.y = state.z = state.roll = state.pitch = state.yaw = 0.0
