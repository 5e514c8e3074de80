"""Reads a sensor_msgs/Imu topic."""

import math
import struct

from srb.contract import Leaf
from srb.contract.geometry import rotation_matrix
from srb.hardware.adapter import Adapter, Finding, LeafReader, RosName, Signals
from srb.hardware.frames import checked_pose
from srb.hardware.freshness import DEFAULT_FAULT_AGE_S, Freshness
from srb.settings.model import Positive, Settings
from srb.transport.bus import Bus
from srb.transport.messages import IMU, Imu, decode_imu
from srb.transport.seam import Topic

MAX_GRAVITY_ANGLE_DEG = 20.0


class ImuSettings(Settings):
    topic_name: RosName = "/srb/imu/data"
    max_sample_age_s: Positive = DEFAULT_FAULT_AGE_S


class RosImu(Adapter):
    NAME = "ros_imu"
    SETTINGS = ImuSettings
    settings: ImuSettings
    _sample: Imu

    def supply(self, leaf: Leaf) -> LeafReader | None:
        readers: dict[str, LeafReader] = {
            "proprio/imu_lin_acc": lambda: self._sample.linear_acceleration,
            "proprio/imu_ang_vel": lambda: self._sample.angular_velocity,
        }
        return readers.get(leaf.name) if leaf.size == 3 else None

    def connect(self, bus: Bus, signals: Signals) -> None:
        name = self.settings.topic_name
        self.topics = [Topic(name, IMU, reliable=False)]
        self.inputs = [Freshness(name, name, self.settings.max_sample_age_s)]
        self.reader = bus.reader(self.topics[0])
        self._take = self.reader.take

    def poll(self, now: float) -> bool:
        for data in self._take():
            freshness = self.inputs[0]
            try:
                sample = decode_imu(data)
            except struct.error:
                freshness.complaint = "its messages are malformed"
                continue
            if not math.isfinite(sum(sample.angular_velocity) + sum(sample.linear_acceleration)):
                freshness.complaint = "its values are not finite"
            elif freshness.see(sample.stamp, now):
                self._sample = sample
                return True
        return False

    def findings(self) -> list[Finding]:
        if self.inputs[0].sampled_at == -math.inf or not self._sample.orientation:
            return []
        topic, force = self.settings.topic_name, self._sample.linear_acceleration
        strength = math.hypot(*force)
        pose = checked_pose((0.0, 0.0, 0.0, *self._sample.orientation))
        if pose is None:
            problem = "its orientation is not a unit quaternion"
        elif strength < 0.5:
            problem = "its acceleration shows no gravity, which REP 145 says it must"
        else:
            # At rest the accelerometer points up, and up in the body frame is the matrix's last row.
            cosine = (
                sum(up * part for up, part in zip(rotation_matrix(pose)[6:], force, strict=True)) / strength
            )
            angle = math.degrees(math.acos(max(-1.0, min(1.0, cosine))))
            if angle <= MAX_GRAVITY_ANGLE_DEG:
                return []
            problem = f"gravity is {angle:.0f}° from where the orientation puts it"
        remedy = "Keep the robot still, and check the IMU driver's axes and its quaternion order (x, y, z, w)"
        return [Finding("gravity", "error", topic, problem, remedy)]
