"""A task file with only a twin: a rover that takes its wheels' speeds."""

from srb.contract.geometry import planar
from srb.sim.leo import SKID_FACTOR, TRACK_M, WHEEL_RADIUS_M, LeoRover
from srb.sim.wire import World
from srb.transport.seam import Topic


class Cart(World):
    def __init__(self, wire, task):
        super().__init__(wire, task)
        self.rover = LeoRover(wire.tick_s)
        self.wheels = wire.arrays(Topic("/wheel_controller/commands", "std_msgs/msg/Float64MultiArray"), 2)

    def stage(self, seed):
        self.rover.place(0.0, 0.0, 0.0)

    def tick(self):
        left, right = (speed * WHEEL_RADIUS_M for speed in self.wheels.value or (0.0, 0.0))
        self.rover.drive((left + right) / 2, (right - left) / (SKID_FACTOR * TRACK_M))
        self.rover.step(1)

    def publish(self, stamp):
        target = planar(0.5, 0.2, 0.0)
        self.wire.publish_frames(stamp, [("world", "robot", self.rover.pose), ("world", "target", target)])
