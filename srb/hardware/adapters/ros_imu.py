"""Reads a sensor_msgs/Imu topic."""

from srb.contract import Leaf
from srb.hardware.adapter import Finding, LeafReader, RosName
from srb.hardware.freshness import DEFAULT_FAULT_AGE_S
from srb.hardware.gravity import gravity_problem
from srb.hardware.stream import Stream, StreamAdapter, Unusable, require_finite
from srb.settings.model import Positive, Settings
from srb.transport.messages import IMU, Imu, decode_imu
from srb.transport.seam import Topic

_FIELDS = {"proprio/imu_lin_acc": "linear_acceleration", "proprio/imu_ang_vel": "angular_velocity"}


class ImuSettings(Settings):
    topic_name: RosName = "/srb/imu/data"
    """Of `sensor_msgs/Imu`."""
    max_sample_age_s: Positive = DEFAULT_FAULT_AGE_S
    """An input with no usable message for this long is a fault."""


class RosImu(StreamAdapter):
    """Gives `proprio/imu_lin_acc` and `imu_ang_vel` from an `Imu`, along the sensor's own axes."""

    NAME = "ros_imu"
    SETTINGS = ImuSettings
    settings: ImuSettings

    def __init__(self, settings: ImuSettings | None = None) -> None:
        super().__init__(settings)
        topic = Topic(self.settings.topic_name, IMU, reliable=False)
        self._imu = Stream(topic, self._decode, self.settings.max_sample_age_s)
        self.streams, self._needed = [self._imu], set[str]()

    def supply(self, leaf: Leaf) -> LeafReader | None:
        if leaf.shape != (3,) or not (field := _FIELDS.get(leaf.name)):
            return None
        self._needed.add(field)
        return lambda: getattr(self._imu.latest, field)

    def _decode(self, data: bytes) -> tuple[float, Imu]:
        sample = decode_imu(data)
        for field in self._needed:
            if not getattr(sample, field):
                raise Unusable(f"it has no {field}, going by the -1 in that covariance")
        require_finite(*sample.angular_velocity, *sample.linear_acceleration)
        return sample.stamp, sample

    def findings(self) -> list[Finding]:
        sample = self._imu.latest if self._imu.has_sample else None
        if not (sample and sample.orientation and sample.linear_acceleration):
            return []
        if not (problem := gravity_problem(sample.orientation, sample.linear_acceleration)):
            return []
        remedy = "Keep the robot still, and check the IMU driver's axes and its quaternion order (x, y, z, w)"
        return [Finding("gravity", "error", self.settings.topic_name, problem, remedy)]
