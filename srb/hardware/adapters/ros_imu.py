"""Reads a sensor_msgs/Imu topic."""

from srb.contract import Leaf
from srb.hardware.adapter import Finding, LeafReader, RosName
from srb.hardware.freshness import DEFAULT_FAULT_AGE_S
from srb.hardware.gravity import gravity_problem
from srb.hardware.stream import Stream, StreamAdapter, require_finite
from srb.settings.model import Positive, Settings
from srb.transport.messages import IMU, Imu, decode_imu
from srb.transport.seam import Topic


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
        if not (problem := gravity_problem(orientation, self._imu.latest.linear_acceleration)):
            return []
        remedy = "Keep the robot still, and check the IMU driver's axes and its quaternion order (x, y, z, w)"
        return [Finding("gravity", "error", self.settings.topic_name, problem, remedy)]
