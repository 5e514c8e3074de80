"""A recording of a physical TurtleBot3, played at its own times through the adapters and its profile."""

import math
from operator import attrgetter

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from scipy.spatial.transform import Rotation

from srb.contract import Leaf
from srb.hardware.profile import load_profile
from srb.safety.preflight import HOLD_PERIODS
from tests.support.bench import Bench, contract_of
from tests.support.peer import ROOT

SHARED = ROOT.parent / "shared"
WHEELS = ("wheel_right_joint", "wheel_left_joint")  # Not in the messages' order.
TOPICS = ("/odom", "/imu", "/joint_states", "/tf", "/tf_static")
XYZ, XYZW = attrgetter(*"xyz"), attrgetter(*"xyzw")

pytestmark = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared, which has the recording, is absent")


@pytest.fixture(scope="module")
def recording():
    """The time, topic, bytes and rosbags' decoding of each message."""
    with AnyReader([SHARED / "real" / "tb3-bag"]) as bag:
        return [
            (time_ns * 1e-9, source.topic, bytes(data), bag.deserialize(data, source.msgtype))
            for source, time_ns, data in bag.messages()
            if source.topic in TOPICS
        ]


@pytest.fixture
def bench():
    sizes = ("base_pose", "base_lin_vel", "base_ang_vel", "imu_ang_vel", "imu_lin_acc")
    leaves = {f"proprio/{name}": 3 for name in sizes} | {"state/tf_pos_world_to_imu_link": 3}
    for name in ("proprio/joint_pos", "proprio/joint_vel"):
        leaves[name] = Leaf(name=name, shape=(2,), unit="", labels=WHEELS)
    hardware = ["ros_odometry", "ros_imu", "ros_joint_state", "ros_tf", "ros_cmd_vel"]
    bench = Bench(contract := contract_of(leaves), hardware, **load_profile("turtlebot3").hardware)
    bench.leaf = lambda name: bench.rig.observation()[contract.observation_slices[name]]
    return bench


def play(recording, bench):
    """Yields each message once it has been read, from the time when every input has a sample."""
    for time_s, topic, data, message in recording:
        bench.now = time_s
        bench.send(topic, message, data)
        bench.rig.poll(time_s)
        if sum(one.sampled_at > -math.inf for one in bench.rig.inputs) == 4:
            yield topic, message


def is_outlier(topic, message):
    return topic == "/odom" and abs(message.twist.twist.angular.z) > 100


def expected(topic, message, mount):
    if topic == "/odom":
        pose, twist = message.pose.pose, message.twist.twist
        yaw = Rotation.from_quat(XYZW(pose.orientation)).as_euler("ZYX")[0]
        yield "proprio/base_pose", (pose.position.x, pose.position.y, yaw)
        yield "proprio/base_lin_vel", XYZ(twist.linear)
        yield "proprio/base_ang_vel", XYZ(twist.angular)
    elif topic == "/imu":
        yield "proprio/imu_ang_vel", XYZ(message.angular_velocity)
        yield "proprio/imu_lin_acc", XYZ(message.linear_acceleration)
    elif topic == "/joint_states":
        yield "proprio/joint_pos", message.position[::-1]
        yield "proprio/joint_vel", message.velocity[::-1]
    elif message.transforms[0].child_frame_id == "base_footprint":
        base = message.transforms[0].transform
        yield (
            "state/tf_pos_world_to_imu_link",
            Rotation.from_quat(XYZW(base.rotation)).apply(mount) + XYZ(base.translation),
        )


def test_every_leaf_is_what_rosbags_reads(recording, bench):
    (static,) = (message.transforms for _, topic, _, message in recording if topic == "/tf_static")
    mount = np.sum(
        [XYZ(one.transform.translation) for one in static if one.child_frame_id in ("base_link", "imu_link")],
        0,
    )
    errors = {}
    for topic, message in play(recording, bench):
        for name, values in () if is_outlier(topic, message) else expected(topic, message, mount):
            errors.setdefault(name, []).append(math.dist(bench.leaf(name), values))
    assert [(len(each) > 1200, max(each) < 1e-9) for each in errors.values()] == [(True, True)] * 8
    assert bench.findings() == []


def test_the_outlier_never_reaches_the_policy(recording, bench):
    rates, complaints = [], []
    for topic, message in play(recording, bench):
        rates.append(abs(bench.leaf("proprio/base_ang_vel")[2]))
        complaints += [bench.complaints()] * is_outlier(topic, message)
    assert max(rates) < 1.0
    assert ["144 rad/s" in complaint for complaint in complaints] == [True]


def test_the_clock_offset_is_measured_and_the_gap_is_too_short_for_a_hold(recording, bench):
    sampled, ages = {}, []
    for _ in play(recording, bench):
        ages += [bench.now - before for before in sampled.values()]
        sampled = {one: one.sampled_at for one in bench.rig.inputs}
    assert [one.lag for one in sampled] == pytest.approx([-0.77] * 4, abs=0.02)
    assert 0.16 < max(ages) < HOLD_PERIODS * 0.05
