"""Reads a sensor_msgs/Imu topic."""

import math

from srb.contract import Leaf
from srb.contract.geometry import rotation_matrix
from srb.hardware.adapter import Finding, LeafReader, RosName
from srb.hardware.frames import checked_pose
from srb.hardware.freshness import DEFAULT_FAULT_AGE_S
from srb.hardware.stream import Stream, StreamAdapter, require_finite
from srb.settings.model import Positive, Settings
from srb.transport.messages import IMU, Imu, decode_imu
from srb.transport.seam import Topic

MAX_GRAVITY_ANGLE_DEG = 20.0


class ImuSettings(Settings):
    topic_name: RosName = "/srb/imu/data"
    max_sample_age_s: Positive = DEFAULT_FAULT_AGE_S


def _decode(data: bytes) -> tuple[float, Imu]:
    sample = decode_imu(data)
    require_finite(*sample.angular_velocity, *sample.linear_acceleration)
    return sample.stamp, sample


class RosImu(StreamAdapter):
    NAME = "ros_imu"
    SETTINGS = ImuSettings
    settings: ImuSettings

    def __init__(self, settings: ImuSettings | None = None) -> None:
        super().__init__(settings)
        topic = Topic(self.settings.topic_name, IMU, reliable=False)
        self.streams.append(imu := Stream(topic, _decode, self.settings.max_sample_age_s))
        self._imu = imu

    def supply(self, leaf: Leaf) -> LeafReader | None:
        readers: dict[str, LeafReader] = {
            "proprio/imu_lin_acc": lambda: self._imu.latest.linear_acceleration,
            "proprio/imu_ang_vel": lambda: self._imu.latest.angular_velocity,
        }
        return readers.get(leaf.name) if leaf.shape == (3,) else None

    def findings(self) -> list[Finding]:
        if not (self._imu.has_sample and (orientation := self._imu.latest.orientation)):
            return []
        topic, force = self.settings.topic_name, self._imu.latest.linear_acceleration
        strength = math.hypot(*force)
        pose = checked_pose((0.0, 0.0, 0.0, *orientation))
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
