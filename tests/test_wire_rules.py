"""The conventions of tf2, sensor_msgs and the .msg format."""

import math
import subprocess
import sys
from dataclasses import replace

import pytest

from srb.contract import Leaf
from srb.contract.geometry import from_roll_pitch_yaw
from srb.safety.estop import listen_for_estop
from srb.settings.errors import UserError
from srb.teleop.device import Gains
from srb.teleop.haptic import Haptic, HapticSettings
from srb.transport import codec
from srb.transport.definitions import find_definitions
from srb.transport.memory import MemoryBus
from srb.transport.messages import Imu, decode_imu, encode_bool, encode_imu
from srb.transport.unitree import wire
from tests.support import ros
from tests.support.adapter_cases import CASES
from tests.support.bench import Bench, contract_of
from tests.support.legged import legged_contract, state_of

PLACE = {"state/tf_pos2d_robot_to_target": 2}
SCENE = (("world", "robot", ros.flat(1, 0)), ("world", "target", ros.flat(3, 0)))
UNREADABLE_BOOLS = [b"", b"\0\1\0\0", b"\0\1\0\0\2\0\0\0", b"\0\x09\0\0\1\0\0\0\0\0\0\0"]


def scene(*more):
    bench = Bench(contract_of(PLACE), ["ros_tf", "ros_cmd_vel"])
    bench.rig._clock = lambda: bench.now
    bench.tick({"/tf": ros.tf(*SCENE, *more)})
    return bench


@pytest.mark.parametrize("topic", ["/tf", "/tf_static"])
@pytest.mark.parametrize(
    "link",
    [
        ("robot", "/robot", ros.flat(5, 5)),
        ("world", "world", ros.flat(5, 5)),
        ("", "robot", ros.flat(5, 5)),
        ("elsewhere", "robot", ros.flat(math.nan, 5)),
        ("robot", "world", (0, 0, 0, 0, 0, 0, 0)),
    ],
)
def test_what_tf2_ignores_changes_nothing(topic, link):
    bench = scene()
    bench.tick({topic: ros.tf(link)})
    assert (bench.rig.observation(), bench.rig.stale_input(bench.now)) == ([2, 0], None)


def test_an_old_transform_gives_a_frame_no_other_parent():
    bench = scene(("world", "table", ros.flat(0, 9)))
    bench.tick({"/tf": ros.tf(("table", "target", ros.flat(0, 0)), stamp=(5, 0))})
    assert bench.rig.observation() == [2, 0]
    bench.tick({"/tf": ros.tf(("table", "target", ros.flat(0, 0)))})
    assert bench.rig.observation() == [-1, 9]


def test_two_dead_publishers_that_disagree_on_a_parent_do_not_pass_for_a_live_one():
    alive = (("world", "target", ros.flat(3, 0)), ("world", "odom", ros.flat(0, 0)))
    bench = scene(alive[1])
    died_at = bench.stamp
    for parent in ("odom", "world") * 20:
        bench.send("/tf", ros.tf((parent, "robot", ros.flat(1, 0)), stamp=died_at))
        bench.tick({"/tf": ros.tf(*alive)})
    assert bench.rig.stale_input(bench.now).name == "world→robot"


def test_a_flood_of_frames_is_forgotten_and_the_chain_is_kept():
    bench = scene()
    for batch in range(3):
        bench.tick({"/tf": ros.tf(*SCENE, *(("a", f"{batch}_{n}", ros.flat(0, 0)) for n in range(4000)))})
    assert len(bench.rig.adapters[0]._tree.links) < 10_000
    assert (bench.rig.observation(), bench.rig.stale_input(bench.now)) == ([2, 0], None)


def test_our_own_target_does_not_count_as_a_transform_that_arrived():
    bench = Bench(contract_of(PLACE), ["ros_target", "ros_cmd_vel"], ros_target={"points": [[1, 0]]})
    bench.tick()
    assert [one.problem for one in bench.findings()] == ["no transform has arrived"]


@pytest.mark.parametrize("lacking", ["angular_velocity", "linear_acceleration"])
def test_an_imu_value_whose_covariance_is_minus_one_is_no_sample(lacking):
    message = ros.imu(rate=(1, 2, 3), force=(0, 0, 0))
    message = replace(message, **{f"{lacking}_covariance": message.orientation_covariance - 1})
    bench = Bench(CASES["ros_imu"].contract, ["ros_imu", "ros_cmd_vel"])
    bench.tick({"/srb/imu/data": message})
    assert bool(bench.rig.stale_input(bench.now)) == (lacking in bench.complaints()) == ("angular" in lacking)
    assert not bench.findings()


def test_the_newest_joint_state_counts_where_there_are_no_stamps():
    leaf = Leaf(name="proprio/joint_pos", shape=(2,), unit="", labels=("arm", "finger"))
    bench = Bench(contract_of({leaf.name: leaf}), ["ros_joint_state", "ros_cmd_vel"])
    for positions in ({"finger": 0.5}, {"arm": 1.0}, {"arm": 2.0}):
        bench.send("/joint_states", ros.joints((0, 0), **positions))
    bench.tick()
    assert bench.rig.observation() == [2.0, 0.5]


@pytest.mark.parametrize(
    ("name", "topic", "message", "words"),
    [
        ("moveit_gripper", "/joint_states", ros.joints(finger=1.7e308), "not finite"),
        ("ros_imu", "/srb/imu/data", ros.imu(rate=(1e200, -1e200, 0)), "not finite"),
        ("ros_tf", "/tf", ros.tf(("robot", "target", ros.flat(1e200, -1e200))), "not finite"),
        ("ros_depth_heightmap", "/camera/camera_info", ros.camera_info(24, 32, 5e-324), "not calibrated"),
    ],
)
def test_a_value_that_would_overflow_is_no_sample(name, topic, message, words):
    case = CASES[name]
    bench = Bench(case.contract, case.hardware(name), **{name: case.settings})
    bench.tick(case.sends | {topic: message})
    assert words in bench.complaints() + str(bench.findings())


def test_planar_odometry_is_tilted_as_the_robot_is():
    bench = Bench(legged_contract(), ["unitree", "body_velocity"], body_velocity={"topic": "/odom"})
    *_, x, y, z, w = from_roll_pitch_yaw(2.0, 0.25, -1.0)
    go2 = wire("go2")
    bench.bus.writer(go2.state_topic).write(go2.encode_state(state_of("go2", quaternion=(w, x, y, z))))
    bench.tick({"/odom": ros.odometry(ros.flat(1, 2, 0.5))})
    expected = (1, 2, 0, *from_roll_pitch_yaw(2.0, 0.25, 0.5)[3:])
    assert bench.rig.adapters[1].poses["robot"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("data", UNREADABLE_BOOLS)
def test_an_unreadable_bool_is_an_emergency_stop_but_holds_no_button(data):
    bus, faults = MemoryBus(), []
    stop = bus.writer(listen_for_estop(bus, "/stop", faults.append))
    stop.write(encode_bool(False))
    assert not faults
    stop.write(data)
    assert faults
    (stylus := Haptic(HapticSettings(), Gains(1.0, 1.0), 0.02)).open(bus)
    stylus.reset(0.0)
    for key in ("hold_topic", "toggle_topic"):
        bus.writer(stylus.topics[key]).write(data)
    bus.writer(stylus.topics["topic"]).write(ros.serialize(ros.twist(1.0, 1.0)))
    reading = stylus.read(0.02)
    assert (any(reading.motion or ()), reading.toggles) == (False, 0)


def test_a_deeply_nested_mission_is_passed_over():
    bench = Bench(contract_of({"proprio/mission_pose": 3}), ["ros_grading_map", "ros_cmd_vel"])
    bench.tick({"/srb/mission": ros.make("std_msgs/String", "[" * 100_000)})
    assert "its messages are malformed" in [one.problem for one in bench.findings()]


def test_a_byte_runs_to_255():
    tie = {"topic": "/in", "type": "std_msgs/Byte", "fields": "data"}
    bench = Bench(contract_of({"state/x": 1}), ["ros_cmd_vel"], ros_topic={"inputs": {"state/x": tie}})
    data = codec.encode("std_msgs/msg/Byte", {"data": 200})
    bench.send("/in", ros.make("std_msgs/Byte", 0), data)
    bench.tick()
    assert (data[4], bench.rig.observation()) == (200, [200])


def test_a_message_longer_than_its_given_definition_is_refused():
    find_definitions("rules/msg/Short", {"rules/msg/Short": "float32 level"})
    with pytest.raises(ValueError, match="not a rules/msg/Short"):
        codec.decode(ros.serialize(ros.make("std_msgs/Float64", 1.5)), "rules/msg/Short")


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("Bounded", "float32[<=1] speeds\nstring mode", "'speeds' holds at most 1, and not 2"),
        ("Brief", "float32[2] speeds\nstring<=3 mode", "'mode' holds at most 3, and not 5"),
        ("Wide", "float32[2] speeds\nwstring mode", "has a wstring"),
        ("Ping", "Pong[] inner", "cannot contain itself"),
        ("Vast", "geometry_msgs/Twist[1000000000] speeds", "over 100000 values"),
        ("Header", "std_msgs/Bool flag", "differs from the one known"),
    ],
)
def test_a_definition_that_cannot_carry_the_command_is_refused(name, text, words):
    tie = {"topic": "/out", "type": f"rules/{name}", "fields": "speeds", "stop": "zero"}
    given = {f"rules/{name}": text, "rules/Pong": "Ping[] inner", "std_msgs/Bool": "float32 data"}
    outputs = {"robot/cmd_vel": tie | {"constants": {"mode": "drive"}}}
    with pytest.raises(UserError, match=words):
        Bench(contract_of({}), [], ros_topic={"outputs": outputs, "definitions": given})


def test_humble_has_its_own_range(monkeypatch):
    monkeypatch.setenv("ROS_DISTRO", "humble")
    script = "from srb.transport.codec import encode; print(len(encode('sensor_msgs/msg/Range', {})))"
    humbles = int(subprocess.check_output([sys.executable, "-c", script]))
    assert humbles == len(ros.serialize(ros.make("sensor_msgs/Range", ros.header(), 0, *[0.0] * 5))) - 4


def test_a_frame_that_micro_ros_left_unset_has_no_bytes_at_all():
    sample = Imu(5.0, (0.0, 0.0, 0.0, 1.0), (0.1, 0.2, 0.3), (0.0, 0.0, 9.8))
    data = encode_imu(sample, "")
    assert decode_imu(data[:12] + bytes(8) + data[20:]) == sample
