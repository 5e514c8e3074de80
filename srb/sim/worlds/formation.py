"""Three Leo Rovers, which cannot touch, and the centre of their formation."""

import math

import numpy as np

from srb.contract.geometry import compose, planar
from srb.sim.leo import LeoRover
from srb.sim.scene import START_RANGE_M
from srb.sim.wire import Wire, World
from srb.tasks.formation import CENTRE, SLOTS
from srb.tasks.goal import Goal

_TURNING_S = 2.0
"""The centre turns to its first heading so fast that no rover could follow, and so does that beforehand."""


class FormationWorld(World):
    def __init__(self, wire: Wire, task: str) -> None:
        super().__init__(wire, task)
        drive = wire.settings_of("ros_cmd_vel")
        self._rovers = {
            name: (
                LeoRover(wire.tick_s, wire.settings.wheel_radius_m),
                wire.drive(drive.command_topic(name)),
            )
            for name in SLOTS
        }

    def stage(self, seed: int) -> None:
        rng = self.wire.rng
        self._centre = Goal(np.random.default_rng(rng.integers(2**63)))
        self._centre.advance(_TURNING_S)
        for name, (rover, _) in self._rovers.items():
            slot = compose(self._centre.pose, planar(*SLOTS[name], 0.0))
            x, y = slot[:2] + rng.uniform(-START_RANGE_M, START_RANGE_M, 2)
            rover.place(x, y, rng.uniform(-math.pi, math.pi))

    def tick(self) -> None:
        for rover, drive in self._rovers.values():
            rover.drive(*drive.step())
            rover.step(1)
        if self.wire.is_driven:
            self._centre.advance(self.wire.tick_s)

    def publish(self, stamp: float) -> None:
        rovers = [("world", name, self.wire.noisy(rover.pose)) for name, (rover, _) in self._rovers.items()]
        self.wire.publish_frames(stamp, [*rovers, ("world", CENTRE, self._centre.pose)])
