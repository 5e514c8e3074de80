"""A Leo Rover and its target."""

from srb.sim.scene import WaypointScene
from srb.sim.wire import Wire, World
from srb.transport.messages import IMU, Imu, encode_imu
from srb.transport.seam import Topic


class WaypointWorld(World):
    def __init__(self, wire: Wire, task: str) -> None:
        super().__init__(wire, task)
        self.scene = WaypointScene(wire.tick_s, wire.settings.wheel_radius_m)
        self._drive = wire.drive(wire.settings_of("ros_cmd_vel").command_topic())
        names = dict.fromkeys([wire.settings_of("ros_imu").topic_name, *wire.watched(IMU)])
        self._imus = [wire.writer(Topic(name, IMU, depth=10)) for name in names]

    def stage(self, seed: int) -> None:
        self.scene.stage(self.wire.rng)

    def tick(self) -> None:
        self.scene.rover.drive(*self._drive.step())
        self.scene.advance(move_goal=self.wire.is_driven)

    def publish(self, stamp: float) -> None:
        wire, rover = self.wire, self.scene.rover
        seen = wire.noisy(rover.pose)
        wire.publish_frames(stamp, [("world", "robot", seen), ("world", "target", self.scene.goal.pose)])
        sample = encode_imu(Imu(stamp, seen[3:], rover.imu[:3], rover.imu[3:]), wire.frame("robot"))
        for imu in self._imus:
            imu.write(sample)
