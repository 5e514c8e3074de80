"""An arm behind Kinova's twist controller, with a scoop, over a tray of soil under a depth camera."""

import math

import numpy as np

from srb.contract.geometry import IDENTITY, compose, planar, rotation_matrix
from srb.contract.inputs import Array
from srb.hardware.adapters.ros_depth_heightmap import CAMERA_INFO
from srb.sim.arm import Arm
from srb.sim.soil import Soil
from srb.sim.wire import Wire, World
from srb.tasks import gen3
from srb.tasks.excavation import BASE, SCOOP_LENGTH_M
from srb.transport.codec import encode
from srb.transport.image_message import IMAGE
from srb.transport.messages import IMU, TWIST, Imu, decode_whole_twist, encode_imu
from srb.transport.seam import Topic

SCOOP_WIDTH_M, SCOOP_M3, SPILLS_BEYOND_RAD = 0.16, 1e-3, math.radians(50)
_CELL_M, _CELLS, _CORNER_M, _SURFACE_M, _FLOOR_M = 0.0125, 64, (0.15, -0.4), 0.0, -0.12
_CAMERA = (0.55, 0.0, 0.9, 1.0, 0.0, 0.0, 0.0)  # Its z looks down.
_WIDTH, _HEIGHT, _FOCAL_PX, _FRAME_PERIOD_S = 96, 72, 100.0, 0.03
_MOUNT = planar(0.0, 0.0, 0.0)


class ExcavationWorld(World):
    def __init__(self, wire: Wire, task: str) -> None:
        super().__init__(wire, task)
        self._arm, camera = Arm(wire), wire.settings_of("ros_depth_heightmap")
        self._kortex, self._scoop_target = (
            wire.settings_of("ros_kortex_cartesian"),
            wire.settings_of("ros_scoop_target"),
        )
        self._tracked, self._camera_frame = wire.settings_of("ros_optitrack"), camera.camera_frame
        # As on the robot, the last twist stays in force.
        self._twist = wire.commands(Topic(self._kortex.topic, TWIST), decode_whole_twist)
        self._depth = wire.writer(Topic(camera.depth_topic, IMAGE))
        self._lens = wire.writer(Topic(camera.camera_info_topic, CAMERA_INFO))
        self._imu = wire.writer(Topic(wire.settings_of("ros_imu").topic_name, IMU, depth=10))
        self._targets = wire.writer(self._scoop_target.target_topic)
        across, down = np.meshgrid(
            np.arange(_WIDTH) - (_WIDTH - 1) / 2, np.arange(_HEIGHT) - (_HEIGHT - 1) / 2
        )
        self._rays = across / _FOCAL_PX, -down / _FOCAL_PX
        self._drawn_heights: Array = np.empty(0)

    def stage(self, seed: int) -> None:
        rng, centres_m = self.wire.rng, (np.arange(_CELLS) + 0.5) * _CELL_M
        waves = [0.005 * np.sin(rng.uniform(8, 20) * centres_m + rng.uniform(0, math.tau)) for _ in "xy"]
        heights = _SURFACE_M + np.add.outer(*waves)
        self.soil = Soil(heights, np.full_like(heights, _FLOOR_M), _CORNER_M, _CELL_M)
        self.carried_m3, self._heading = 0.0, 0.0
        self._target = {"x": rng.uniform(0.48, 0.6), "y": rng.uniform(-0.12, 0.12), "theta": 0.0}
        self._arm.place(gen3.TOOL_DOWN)
        self._lip = self._lip_place()

    def _lip_place(self) -> Array:
        return np.array(compose(self._arm.tool, (0.0, 0.0, SCOOP_LENGTH_M, *IDENTITY[3:]))[:3])

    def tick(self) -> None:
        arm, twist = self._arm, self._twist.value or (0.0,) * 6
        turn = np.reshape(rotation_matrix(arm.tool), (3, 3))
        if any(twist):
            motion = np.concatenate([turn @ twist[:3], turn @ np.radians(twist[3:])]) * self.wire.tick_s
            arm.move_towards((arm.setpoint + gen3.joint_motion(arm.setpoint, motion.tolist())).tolist())
        else:
            arm.move_towards(arm.setpoint)
        (x, y, _), self._lip = (lip := self._lip_place()) - self._lip, lip
        self._heading = math.atan2(y, x) if math.hypot(x, y) > 1e-4 else self._heading
        edge = np.array([*lip[:2], max(lip[2], _FLOOR_M)])
        self.carried_m3 += self.soil.cut(edge, self._heading, SCOOP_WIDTH_M, SCOOP_M3 - self.carried_m3)
        if self.carried_m3 and -turn[2, 2] < math.cos(SPILLS_BEYOND_RAD):
            self.soil.drop(lip[None, :2], np.array([self.carried_m3]))
            self.carried_m3 = 0.0
        self.soil.slump()

    def publish(self, stamp: float) -> None:
        wire, base = self.wire, self._kortex.base_frame
        if wire.is_due("camera", _FRAME_PERIOD_S):
            self._publish_target()  # Ahead of the inputs that an episode waits for.
            self._publish_depth(stamp)
        self._arm.publish(stamp)
        links = [
            (self._tracked.world_frame, self._tracked.base_frame, wire.noisy(IDENTITY)),
            (self._tracked.base_frame, base, _MOUNT),
            (base, self._kortex.tool_frame, self._arm.tool),
            (BASE, self._camera_frame, _CAMERA),
        ]
        wire.publish_frames(stamp, links)
        self._imu.write(encode_imu(Imu(stamp, IDENTITY[3:], (0.0, 0.0, 0.0), (0.0, 0.0, 9.81)), base))

    def _publish_target(self) -> None:
        topic, as_list = self._scoop_target.target_topic, {"data": list(self._target.values())}
        self._targets.write(
            encode(topic.type, self._target if self._scoop_target.message_type == "pose2d" else as_list)
        )

    def _draw_depth(self) -> Array:
        depth_m = np.full((_HEIGHT, _WIDTH), _CAMERA[2] - _SURFACE_M)
        for _ in range(3):  # The rays are steep and the slopes gentle, so this closes in quickly.
            x, y = (start + ray * depth_m for start, ray in zip(_CAMERA, self._rays, strict=False))
            depth_m = _CAMERA[2] - self.soil.height_at(x, y)
        return depth_m.astype("<f4").view(np.uint8).ravel()

    def _publish_depth(self, stamp: float) -> None:
        if not np.array_equal(self._drawn_heights, self.soil.heights):
            self._drawn_heights, self._pixels = self.soil.heights.copy(), self._draw_depth()
        common = {
            "header": {"stamp": stamp, "frame_id": self._camera_frame},
            "height": _HEIGHT,
            "width": _WIDTH,
        }
        k = [_FOCAL_PX, 0, (_WIDTH - 1) / 2, 0, _FOCAL_PX, (_HEIGHT - 1) / 2, 0, 0, 1]
        self._lens.write(encode(CAMERA_INFO, common | {"k": k}))
        self._depth.write(
            encode(IMAGE, common | {"encoding": "32FC1", "step": 4 * _WIDTH, "data": self._pixels})
        )
