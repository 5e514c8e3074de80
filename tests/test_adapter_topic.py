import signal

import numpy as np
import pytest
from rosbags.typesys import get_types_from_msg

from srb.settings.errors import UserError
from srb.settings.files import dump_yaml
from tests.support import ros
from tests.support.adapter_cases import GRIP, joint_term
from tests.support.bench import Bench, contract_of
from tests.support.run import PATIENT, SRB, until

IMU, JOINTS, TWIST = "sensor_msgs/Imu", "sensor_msgs/JointState", "geometry_msgs/Twist"
OWN = {
    "acme/msg/Drive": "std_msgs/Header header\nbool enabled\nWheel[2] wheels",
    "acme/msg/Wheel": "uint8 mode\nfloat32 speed",
}
for name, text in OWN.items():
    ros.STORE.register(get_types_from_msg(text, name))


def reading(shape, type_name, fields, **more):
    tie = {"topic": "/in", "type": type_name, "fields": fields, **more}
    return Bench(contract_of({"state/x": shape}), ["ros_cmd_vel"], ros_topic={"inputs": {"state/x": tie}})


def writing(type_name, fields, term=None, **more):
    contract = contract_of({}, term)
    tie = {"topic": "/out", "type": type_name, "fields": fields, "stop": "zero", **more}
    return Bench(contract, [], ros_topic={"outputs": {contract.actions[0].name: tie}})


@pytest.mark.parametrize(
    ("message", "fields", "more", "values"),
    [
        (
            ros.imu((0, 0.6, 0, 0.8), (1, 2, 3)),
            ["angular_velocity.z", "orientation"],
            {},
            [3, 0, 0.6, 0, 0.8],
        ),
        (
            ros.joints(**{"a.1": 1.0, "b": 2.0}),
            ["position[b]", "position[a.1]", "position[1]"],
            {},
            [2, 1, 2],
        ),
        (ros.joints(a=1.0, b=2.0), "position", {"scale": [2, -1], "offset": 1}, [3, -1]),
        (ros.tf(("a", "b", ros.flat(4, 5))), "transforms[0].transform.translation", {}, [4, 5, 0]),
        (ros.make("std_msgs/Bool", True), "data", {}, [1]),
    ],
)
def test_fields_become_a_leaf(message, fields, more, values):
    bench = reading(len(values), message.__msgtype__, fields, **more)
    bench.tick({"/in": message})
    assert bench.rig.observation() == values


def test_a_stamped_input_ages_on_the_benchs_clock():
    bench = reading(1, JOINTS, "position")
    bench.tick({"/in": ros.joints(a=1.0)})
    assert not bench.rig.stale_input(bench.now)
    bench.tick(seconds=1.0)
    assert bench.rig.stale_input(bench.now)


def test_a_list_becomes_a_map():
    bench = reading((2, 3), "std_msgs/Float32MultiArray", "data")
    bench.tick({"/in": ros.build("std_msgs/Float32MultiArray", data=range(6))})
    assert bench.rig.arrays()["state/x"].tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize(
    ("fields", "words"), [("position", "hold 2 numbers, not 1"), ("position[c]", "no position[c]")]
)
def test_a_message_that_lacks_the_values_gives_no_sample(fields, words):
    bench = reading(1, JOINTS, fields)
    bench.tick({"/in": ros.joints(a=1.0, b=2.0)})
    assert words in bench.complaints()
    assert bench.rig.stale_input(bench.now)


def test_a_type_is_found_in_the_sourced_workspace(tmp_path, monkeypatch):
    (folder := tmp_path / "share/found/msg").mkdir(parents=True)
    (folder / "Level.msg").write_text("# How full it is.\nfloat64 level\n")
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"/nowhere:{tmp_path}")
    (topic,) = reading(1, "found/Level", "level").rig.adapters[-1].topics
    assert [name for name, _ in topic.definitions] == ["found/msg/Level"]


def test_a_position_holds_where_it_is_measured():
    measured = {"topic": "/in", "type": JOINTS, "fields": ["position[a]", "position[b]"]}
    term, names = joint_term("position", ("a", "b"), "rad"), {"name": ["b", "a"]}
    bench = writing(
        JOINTS, ["position[1]", "position[0]"], term, stop="hold", measured=measured, constants=names
    )
    bench.tick({"/in": ros.joints(b=0.5, a=0.25)})
    bench.rig.rest_where_it_is()
    held = ros.deserialize(bench.rig.outputs[0].stop_now().data, "sensor_msgs/msg/JointState")
    assert (held.name, held.position.tolist()) == (["b", "a"], [0.5, 0.25])


def test_a_switch_is_true_above_zero():
    bench = writing("std_msgs/Bool", "data", GRIP)
    assert [bench.command(action).data for action in (0.1, 0.0, -1.0)] == [True, False, False]


def test_whole_numbers_are_rounded_and_never_wrap():
    bench = writing("std_msgs/Int8MultiArray", "data", scale=100)
    assert bench.command(0.126, -2.0).data.tolist() == [13, -128]


PAIR, HOLD = ["linear.x", "angular.z"], {"stop": "hold"}


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: reading(1, "sensor_msgs/IMU", "x"), "Did you mean 'sensor_msgs/msg/Imu'"),
        (lambda: reading(1, "Imu", "x"), "not the name of a message type"),
        (lambda: reading(1, IMU, "angular_velocty.z"), "Did you mean 'angular_velocity'"),
        (lambda: reading(1, IMU, "orientation.x.y"), "has no field"),
        (lambda: reading(1, IMU, "header.frame_id"), "not a number"),
        (lambda: reading(1, IMU, "orientation[0]"), "not a list"),
        (lambda: reading(1, IMU, "orientation_covariance[9]"), "0 to 8"),
        (lambda: reading(1, IMU, "orientation_covariance[-1]"), "count them from 0"),
        (lambda: reading(3, IMU, "orientation"), "hold 4 numbers, but it needs 3"),
        (lambda: reading(4, IMU, "orientation", scale=[1, 2]), "one number or as 4"),
        (lambda: reading(4, JOINTS, ["position", "velocity"]), "only one of its fields"),
        (lambda: writing(TWIST, PAIR, stop=None), "give zero, hold"),
        (lambda: writing(TWIST, PAIR, **HOLD), "give stop: zero"),
        (lambda: writing(TWIST, PAIR, joint_term("position", ("a", "b"), "rad")), "give stop: hold"),
        (lambda: writing(TWIST, PAIR, joint_term("position", ("a", "b"), "rad"), **HOLD), "measured"),
        (lambda: writing(TWIST, ["linear.x"] * 2), "written twice"),
        (lambda: writing(TWIST, PAIR, constants={"linear.x": 1}), "written twice"),
        (lambda: writing(TWIST, PAIR, constants={"linear.y": "fast"}), "'fast' is not"),
        (lambda: writing(TWIST, PAIR, stop={"linear": 0}), "path to a value"),
        (lambda: writing(TWIST, PAIR, scale=0), "scale of zero"),
        (lambda: writing("std_msgs/UInt8MultiArray", "data", scale=100), "cannot hold -40"),
        (lambda: writing("std_msgs/Int8MultiArray", "data"), "too coarse"),
        (lambda: writing("std_msgs/Int8MultiArray", "data", scale=99, stop={"data": [0]}), "has 2 entries"),
        (lambda: writing(JOINTS, ["velocity[a]", "velocity[b]"]), "count the entry from 0"),
        (
            lambda: Bench(
                contract_of({}), [], ros_topic={"inputs": {"y": {"topic": "/a", "type": IMU, "fields": "x"}}}
            ),
            "No leaf",
        ),
    ],
)
def test_a_bad_tie_is_refused_with_no_robot(make, words):
    with pytest.raises(UserError, match=words):
        make()


def test_the_guard_sends_the_stated_stop_in_a_type_that_only_the_profile_knows(tmp_path, rover, start):
    tie = {
        "topic": "/drive",
        "type": "acme/Drive",
        "fields": ["wheels[0].speed", "wheels[1].speed"],
        "constants": {"enabled": True, "wheels[1].mode": 3},
        "stop": {"enabled": False},
    }
    profile = {"hardware": {"ros_topic": {"definitions": OWN, "outputs": {"robot/cmd_vel": tie}}}}
    (tmp_path / "acme.yaml").write_text(dump_yaml(profile))
    rover.subscribe("/drive", "acme/msg/Drive", definitions=tuple(OWN.items()))
    words = ("--env", "waypoint_navigation", "--profile", "acme.yaml", "--hardware", "ros_tf", "--yes")
    run = start(SRB, "real_agent", "rand", *words, *PATIENT)
    moving = until(lambda: [one for one in rover.received("/drive") if one.enabled])[0]
    assert (np.all([wheel.speed for wheel in moving.wheels]), moving.wheels[1].mode) == (True, 3)
    run.send_signal(signal.SIGKILL)
    until(lambda: not rover.received("/drive")[-1].enabled)
    stop = rover.received("/drive")[-1]
    assert [wheel.speed for wheel in stop.wheels] == [0, 0]
    assert stop.header.stamp.sec >= moving.header.stamp.sec > 0
