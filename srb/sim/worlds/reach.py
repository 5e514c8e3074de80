"""An arm behind a forward position controller, and a point for it to reach."""

import math

import numpy as np

from srb.contract.geometry import IDENTITY
from srb.hardware.adapters.ros2_control import FLOAT64_ARRAY
from srb.sim.arm import Arm
from srb.sim.wire import Wire, World
from srb.tasks import gen3
from srb.tasks.reach import RANGE_RAD
from srb.transport.seam import Topic

_NEAREST_M, _LOWEST_M = 0.2, 0.1


class ReachWorld(World):
    def __init__(self, wire: Wire, task: str) -> None:
        super().__init__(wire, task)
        self._arm, control = Arm(wire), wire.settings_of("ros2_control")
        names = self._arm.joint_names
        # Backwards, so that nothing works by luck which does not ask for the order.
        order = list(control.joints) if sorted(control.joints) == sorted(names) else names[::-1]
        self._places = [order.index(name) for name in names]
        self._commands = wire.arrays(
            Topic(f"{control.position_controller}/commands", FLOAT64_ARRAY), len(names)
        )
        wire.bus.offer_names(control.position_controller, "joints", order)

    def stage(self, seed: int) -> None:
        self._arm.place(gen3.TOOL_DOWN)
        self._target = start = self._arm.tool[:3]
        while math.dist(self._target, start) < _NEAREST_M or self._target[2] < _LOWEST_M:
            angles = gen3.TOOL_DOWN + self.wire.rng.uniform(
                -0.6 * RANGE_RAD, 0.6 * RANGE_RAD, len(gen3.JOINTS)
            )
            self._target = gen3.frames(angles.tolist())[-1][:3]

    def tick(self) -> None:
        command = self._commands.value
        self._arm.move_towards(np.take(command, self._places).tolist() if command else self._arm.setpoint)

    def publish(self, stamp: float) -> None:
        self._arm.publish(stamp)
        tool, target = self.wire.noisy(self._arm.tool), (*self._target, *IDENTITY[3:])
        self.wire.publish_frames(
            stamp, [("base_link", "end_effector", tool), ("base_link", "target", target)]
        )
