import math
import time
from contextlib import closing

import pytest

from srb.contract import Leaf
from srb.hardware.adapter import Signals
from srb.hardware.registry import make_adapters
from srb.settings.errors import Fault
from srb.transport.bus import Bus
from tests.support import ros
from tests.support.run import until

PLACE = Leaf(name="state/tf_pos2d_robot_to_target", shape=(2,), unit="m", frame="robot")


@pytest.fixture
def connect():
    with closing(Bus("test")) as bus:

        def connected(name, *leaves, signals=None, **settings):
            (adapter,) = make_adapters([name], {name: settings})
            readers = [adapter.supply(leaf) for leaf in leaves]
            adapter.connect(bus, signals or Signals())
            return adapter, *readers

        yield connected


def polled(adapter, condition):
    return until(lambda: (adapter.poll(time.monotonic()), condition())[1])


def test_tf_follows_a_chain_over_several_publishers_and_static_links(connect, peers):
    mocap, odometry = peers(), peers()
    mocap.publish("/tf", ros.tf(("world", "odom", ros.flat(1, 0)), ("world", "target", ros.flat(2, 5))))
    mocap.publish("/tf_static", ros.tf(("base", "mount", ros.flat(0.5, 0))), rate_hz=0, latched=True)
    odometry.publish(
        "/tf", ros.tf(("odom", "/base", ros.flat(1, 1, math.pi / 2)), ("base", "lidar", ros.flat(0, 0)))
    )
    marker = {
        "frame_id": "mount",
        "child_frame_id": "marker",
        "translation": [0.5, 0, 0],
        "rotation": [0, 0, math.pi],
    }
    tf, place = connect("ros_tf", PLACE, frames={"robot": "marker"}, static_transforms=[marker])
    polled(tf, lambda: tf.inputs)
    assert place() == pytest.approx((-3.0, 0.0))
    assert {one.name for one in tf.inputs} == {"world→odom", "odom→base", "world→target"}
    assert tf.poses["robot"][:2] == pytest.approx((2.0, 2.0))


def test_tf_needs_only_the_links_below_the_common_frame(connect, peers):
    peers().publish("/tf", ros.tf(("map", "robot", ros.flat(9, 9, 1.0)), ("robot", "target", ros.flat(1, 2))))
    tf, place = connect("ros_tf", PLACE)
    polled(tf, lambda: tf.inputs)
    assert place() == pytest.approx((1.0, 2.0))
    assert [one.name for one in tf.inputs] == ["robot→target"]


@pytest.mark.parametrize("broken", [ros.flat(math.nan, 0), (5, 5, 0, 0, 0, 0, 0)])
def test_tf_keeps_an_invalid_pose_from_the_policy(connect, peers, broken):
    peer = peers()
    peer.publish("/tf", ros.tf(("robot", "target", ros.flat(1, 2))))
    tf, place = connect("ros_tf", PLACE)
    polled(tf, lambda: tf.inputs)
    peer.publish("/tf", ros.tf(("robot", "target", broken)))
    polled(tf, lambda: "not finite" in tf.inputs[0].complaint)
    assert place() == (1.0, 2.0)


def test_tf_links_keep_ageing_when_restated_as_static_or_given_a_new_parent(connect, rover):
    tf, place = connect("ros_tf", PLACE)
    polled(tf, lambda: tf.inputs)
    for link in tf.inputs:
        link.hold_age_s = 0.123
    restated = ("world", "robot", ros.flat(9, 9))
    rover.publish("/tf_static", ros.tf(restated, ("world", "odom", ros.flat(1, 0))), reliable=False)
    polled(tf, lambda: "odom" in tf._tree.links)
    rover.publish("/tf", ros.tf(("odom", "target", ros.flat(4, 2))))
    polled(tf, lambda: place() == (4.0, 0.0))
    assert {link.name: link.hold_age_s for link in tf.inputs} == {"world→robot": 0.123, "odom→target": 0.123}


def test_tf_faults_when_its_chain_turns_into_a_loop(connect, rover):
    tf, _ = connect("ros_tf", PLACE)
    polled(tf, lambda: tf.inputs)
    rover.publish("/tf", ros.tf(("robot", "world", ros.flat(0, 0))))
    with pytest.raises(Fault, match="come apart"):
        polled(tf, lambda: False)


def test_imu_gives_the_messages_values_from_srbs_topic(connect, peers):
    peers().publish("/srb/imu/data", ros.imu(rate=(1, 2, 3), force=(0.5, 0.25, 9.75)), reliable=False)
    leaves = [
        Leaf(name=f"proprio/imu_{name}", shape=(3,), unit="", frame="") for name in ("ang_vel", "lin_acc")
    ]
    imu, rate, force = connect("ros_imu", *leaves)
    until(lambda: imu.poll(time.monotonic()))
    assert (rate(), force(), imu.findings()) == ((1, 2, 3), (0.5, 0.25, 9.75), [])


def test_mw_serves_srbs_services_and_takes_its_reward(connect, peers):
    peer, signals = peers("rclpy"), Signals()
    mw, *_ = connect("ros_mw", signals=signals)
    for service, expected in (
        ("pause", (True, False)),
        ("resume", (False, False)),
        ("termination", (False, True)),
    ):
        assert peer.call(f"/srb/{service}")
        assert (signals.paused, signals.terminated) == expected
    peer.publish("/srb/reward", ros.make("std_msgs/Float32", 2.5))
    assert polled(mw, lambda: signals.reward) == 2.5
    peer.publish("/srb/reward", ros.make("std_msgs/Float32", math.inf))
    with pytest.raises(Fault, match="reward"):
        polled(mw, lambda: False)
