"""A person at the devices, as a source of actions for `teleop` and `collect`."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass

from srb.contract.inputs import NO_ARRAYS, Arrays
from srb.hardware.registry import make_adapters
from srb.hardware.rig import Rig
from srb.runtime.cycle import Cycle
from srb.runtime.modules import Module
from srb.runtime.robot import Robot
from srb.runtime.setup import Setup
from srb.settings.errors import UserError, require_positive
from srb.teleop.device import AT_REST, Device, Gains
from srb.teleop.registry import make_devices
from srb.teleop.steering import Steering

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TeleopOptions:
    devices: Sequence[str] = ("ros",)
    pos_sensitivity: float = 1.0
    rot_sensitivity: float = math.pi
    invert_controls: bool = True


class Human:
    """A source, once `operated(..., human=...)` has opened it. Call `act` every step, used or not."""

    def __init__(self, devices: Sequence[Device], steering: Steering) -> None:
        self._devices, self._steering = devices, steering
        self._opened = ExitStack()
        self._moving: list[Device] = []
        self._holds = 0
        """A change shows that the robot has been stopped since the last `act`."""
        self._deflected: dict[Device, bool] = {}
        """When each was last heard. It outlasts a silence and a reset, since neither is letting go."""
        self.has_control = False
        """Whether a device was deflected, held or toggled at the last `act`."""
        self.on_button: Callable[[str], None] | None = None
        """Called from `act`, with "reset" for the SpaceMouse's left button."""
        self.controls = "Controls:"
        for device in devices:
            toggle = f"; {device.toggle} toggles {', '.join(steering.toggled)}" if steering.toggled else ""
            self.controls += f"\n  {device.NAME}: {device.controls}{toggle}."

    def open(self, robot: Robot) -> None:
        self._robot = robot
        for device in self._devices:
            device.open(robot.bus)
            self._opened.callback(device.close)
        log.info(self.controls)

    def check(self) -> None:
        for device in self._devices:
            device.check(self._robot.setup.profile.safety.connect_timeout_s)

    def start(self, cycle: Cycle) -> None:
        self._cycle = cycle

    def close(self) -> None:
        self._opened.close()

    def end_episode(self) -> None:
        self._robot.rig.signals.terminated = True

    def reset(self) -> None:
        self._steering.reset(self._robot.rig.rest())
        self._moving = []
        for device in self._devices:
            device.reset(time.monotonic())

    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        now = time.monotonic()
        readings = {device: device.read(now) for device in self._devices}
        lost = [device.NAME for device in self._moving if readings[device].motion is None]
        self._moving = [device for device, reading in readings.items() if any(reading.motion or ())]
        if lost and not self._moving and self._holds == self._cycle.holds:
            # A zero would go through the action filter, and the robot would roll on with nobody in control.
            self._cycle.halt(f"the {lost[0]} device fell silent")
        self._holds = self._cycle.holds
        if self.on_button and any(reading.reset for reading in readings.values()):
            self.on_button("reset")
        motions = (reading.motion or AT_REST for reading in readings.values())
        motion = [sum(values) for values in zip(*motions, strict=True)]
        toggle = any(reading.toggles % 2 for reading in readings.values())
        self._deflected |= {device: any(one.motion) for device, one in readings.items() if one.motion}
        self.has_control = toggle or any(self._deflected.values()) or any(one.held for one in self._devices)
        return self._steering.action(motion, toggle, self._robot.rig.rest())


def make_human(options: TeleopOptions, module: Module, setup: Setup) -> Human:
    """Opens nothing, so each refusal comes before any hardware or input is touched."""
    require_positive("--pos_sensitivity", options.pos_sensitivity)
    require_positive("--rot_sensitivity", options.rot_sensitivity)
    contract, profile = module.contract, setup.profile
    gains = Gains(options.pos_sensitivity, options.rot_sensitivity)
    devices = make_devices(options.devices, profile.teleop, gains, contract.period_s)
    if not contract.command_mapping:
        raise UserError(
            f"The module {module.task} has no COMMAND_MAPPING, so nothing says what a device should move. "
            f"Declare one and run `srb real_agent gen --env {module.task}`, or use `srb real_agent ros`."
        )
    # Copies, since an adapter can be wired into only one rig.
    rig = Rig(contract, make_adapters(deepcopy(setup.hardware), profile.hardware, profile.adapters))
    commands = {stop.topic.name for stop in rig.stops}
    for device in devices:
        for key, topic in device.topics.items():
            if topic.name in commands:
                raise UserError(
                    f"{topic.name} is both the {device.NAME} device's input and the robot's command topic, "
                    "so the device would drive the robot past every limit. Move the device's, with "
                    f"teleop.{device.NAME}.{key}=/teleop{topic.name}, and publish there."
                )
    return Human(devices, Steering(contract, contract.command_mapping, options.invert_controls))
