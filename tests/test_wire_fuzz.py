"""Seeded fuzzing of every decoder and adapter. SRB_FUZZ_ROUNDS=20000 makes a long run of it."""

import os
import random
import struct
import tracemalloc
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from importlib import import_module

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message

from srb.hardware.adapters.ros_odometry import ODOMETRY, RosOdometry
from srb.hardware.legged.remote import sticks_of
from srb.settings.errors import Fault
from srb.teleop.messages import FLOAT64, JOY, decode_float64, decode_joy
from srb.teleop.policy_link import ACTION_TOPIC, VECTOR, PolicyLink
from srb.transport import codec, messages, unitree_api
from srb.transport.definitions import define, standard_names
from srb.transport.image_message import IMAGE, decode_image
from srb.transport.memory import MemoryBus
from srb.transport.tf_message import Layouts, encode_tf
from srb.transport.unitree import decode_battery, wire
from srb.transport.unitree_definitions import MESSAGES
from srb.transport.unitree_remote import decode_remote
from tests.support import ros
from tests.support.adapter_cases import CASES
from tests.support.bench import Bench, contract_of
from tests.support.fuzz_messages import damaged, random_fields, random_message
from tests.support.legged import legged_contract, state_of

ROUNDS = int(os.environ.get("SRB_FUZZ_ROUNDS", "100"))
LAYOUTS = Layouts()
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def numbers(*parts):
    return tuple(value for part in parts for name, value in vars(part).items() if name != "__msgtype__")


def frame(name):
    return name.removeprefix("/")


def read_tf(data):
    layout = LAYOUTS.of(data)
    return layout.frames, layout.read_numbers(data)


def their_tf(message):
    links = message.transforms
    parts = [(one.header.stamp, one.transform.translation, one.transform.rotation) for one in links]
    return [(frame(one.header.frame_id), frame(one.child_frame_id)) for one in links], numbers(
        *sum(parts, ())
    )


def their_imu(message):
    turn, rate, force = (
        numbers(getattr(message, name)) if getattr(message, f"{name}_covariance")[0] != -1 else ()
        for name in messages.Imu._fields[1:]
    )
    return messages.Imu(codec.stamp_of(message), turn if any(turn) else (), rate, force)


def read_image(data):
    *start, pixels = decode_image(data)
    return (*start, bytes(pixels))


def their_image(message):
    shape = (message.encoding, message.height, message.width, bool(message.is_bigendian), message.step)
    return (codec.stamp_of(message), frame(message.header.frame_id), *shape, message.data.tobytes())


def read_odometry(data):
    (adapter := RosOdometry()).join(None, {})
    _, sample = adapter._decode(data)
    return sample.frames, sample.pose[:3], sample.linear + sample.angular


def their_odometry(message):
    twist, frames = message.twist.twist, (frame(message.header.frame_id), frame(message.child_frame_id))
    return frames, numbers(message.pose.pose.position), numbers(twist.linear, twist.angular)


def read_state(robot, data):
    state = wire(robot).decode_state(data)
    return state.tick, state.quaternion, state.positions, state.torques, state.remote


def their_state(robot, message):
    motors = message.motor_state[: wire(robot).motors]
    columns = [tuple(getattr(one, name) for one in motors) for name in ("q", "tau_est")]
    turn = tuple(message.imu_state.quaternion.tolist())
    return message.tick, turn, *columns, message.wireless_remote.tobytes()


def their_response(message):
    return unitree_api.Response(*numbers(message.header.identity, message.header.status), message.data)


PICTURE = {"height": 2, "width": 3, "step": 4, "data": range(8)}
MOVING = {"pose": {"pose": {"orientation": {"w": 1.0}}}, "twist": {"twist": {"linear": {"y": 2.0}}}}
# Our decoder; the same values from rosbags' message; and the fields that must be so for it to be usable.
DECODERS = {
    ros.TF: (read_tf, their_tf, {}),
    ros.IMU: (messages.decode_imu, their_imu, {}),
    ros.BOOL: (messages.decode_bool, lambda one: one.data, {}),
    ros.TWIST: (messages.decode_whole_twist, lambda one: numbers(one.linear, one.angular), {}),
    ros.TWIST_STAMPED: (
        partial(messages.decode_twist, stamped=True),
        lambda one: (one.twist.linear.x, one.twist.angular.z),
        {},
    ),
    messages.FLOAT32: (messages.decode_float32, lambda one: one.data, {}),
    "std_msgs/msg/Int8": (messages.decode_int8, lambda one: one.data, {}),
    FLOAT64: (decode_float64, lambda one: one.data, {}),
    JOY: (decode_joy, lambda one: (tuple(one.axes.tolist()), tuple(one.buttons.tolist())), {}),
    IMAGE: (read_image, their_image, PICTURE),
    ODOMETRY: (read_odometry, their_odometry, MOVING),
    "unitree_go/msg/LowState": (partial(read_state, "go2"), partial(their_state, "go2"), {}),
    "unitree_hg/msg/LowState": (partial(read_state, "g1"), partial(their_state, "g1"), {}),
    "unitree_hg/msg/BmsState": (decode_battery, lambda one: one.soc, {}),
    "unitree_api/msg/Response": (unitree_api.decode_response, their_response, {}),
}


@pytest.fixture(scope="module", autouse=True)
def _unitrees_types():
    define(tuple(MESSAGES.items()))


@pytest.mark.parametrize("type_name", DECODERS)
def test_a_decoder_agrees_with_rosbags_or_refuses(type_name):
    rng, (ours, theirs, fixed) = random.Random(type_name), DECODERS[type_name]
    for _ in range(ROUNDS // 10):
        whole = random_message(rng, type_name, **fixed)
        assert ours(whole) == theirs(codec.decode(whole, type_name))
        for data in (damaged(rng, whole) for _ in range(20)):
            try:
                value = ours(data)
            except (struct.error, ValueError):
                continue
            try:
                message = codec.decode(data, type_name)
            except ValueError as error:
                # We let a name be other than UTF-8, as tf2 does, and allow for a tail on Unitree's.
                if isinstance(error.__cause__, UnicodeDecodeError) or "unitree" in type_name:
                    continue
                if "string length 0" in str(error.__cause__):  # As micro-ROS sends it.
                    continue
                raise
            assert repr(value) == repr(theirs(message))  # So that NaN equals NaN.


@pytest.mark.parametrize("type_name", DECODERS)
@pytest.mark.parametrize("kind", [2, 3, 6, 7, 9, 11, 257])
def test_xcdr2_and_parameter_lists_are_refused(type_name, kind):
    decoder, _, fixed = DECODERS[type_name]
    with pytest.raises(struct.error):
        decoder(kind.to_bytes(2, "big") + codec.encode(type_name, fixed)[2:])


def test_the_general_codec_agrees_with_rclpy_on_every_type_that_it_has():
    rng, packages = random.Random(0), ("std_msgs", "geometry_msgs", "sensor_msgs")
    names = sorted(name for name in standard_names() if name.startswith(packages))
    for name in names * max(ROUNDS // 1000, 1):
        package, _, short = name.split("/")
        ours = codec.encode(name, random_fields(rng, name))
        theirs = serialize_message(deserialize_message(ours, getattr(import_module(f"{package}.msg"), short)))
        if short != "Empty":  # rclpy does not keep its one byte.
            np.testing.assert_equal(asdict(codec.decode(theirs, name)), asdict(ros.deserialize(ours, name)))
        with suppress(ValueError):
            codec.decode(damaged(rng, ours), name)


def survives(bench, topic, message, data):
    """Unless it stops the robot, the policy gets finite values and a command can be made."""
    bench.now += 0.02
    bench.send(topic, message, data)
    rig = bench.rig
    rig.poll(bench.now)
    bench.findings()
    if not rig.stale_input(bench.now):
        assert np.isfinite(rig.observation()).all()
        assert all(np.isfinite(array).all() for array in rig.arrays().values())
        for adapter in rig.adapters:
            adapter.raw()


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.sends])
def test_a_damaged_message_is_passed_over_or_stops_the_robot(name):
    rng, case = random.Random(name), CASES[name]
    np.save("ones.npy", np.ones((4, 4)))
    for _ in range(ROUNDS // 20):
        bench = Bench(case.contract, case.hardware(name), **{name: case.settings})
        bench.tick(case.sends)
        bench.tick(case.sends)
        bench.rig.begin_episode()
        with suppress(Fault):
            for _ in range(20):
                topic, message = rng.choice([*case.sends.items(), *case.unusable.items()])
                survives(bench, topic, message, damaged(rng, ros.serialize(message)))


@pytest.mark.parametrize("robot", ["go2", "g1"])
def test_a_damaged_low_state_never_reaches_the_policy(robot):
    rng, topic, seen = random.Random(robot), wire(robot).state_topic, 0
    for _ in range(ROUNDS // 20):
        bench = Bench(legged_contract(robot), ["unitree"])
        for tick in range(0, 40, 2):
            bench.bus.writer(topic).write(damaged(rng, wire(robot).encode_state(state_of(robot, tick=tick))))
            bench.tick(seconds=0.002)
            bench.findings()
            if not bench.rig.stale_input(bench.now):
                seen += 1
                assert np.isfinite(bench.rig.observation()).all()
    assert seen


def test_any_bytes_of_the_remote_give_sticks_within_range():
    rng = random.Random(0)
    for _ in range(10 * ROUNDS):
        assert all(abs(stick) <= 1.0 for stick in sticks_of(decode_remote(rng.randbytes(40)), 0.1))


def test_a_damaged_action_is_a_problem_or_within_range():
    rng, link = random.Random(0), PolicyLink(contract_of({}), bus := MemoryBus())
    whole = codec.encode(VECTOR, {"data": [0.5, -0.5]})
    for _ in range(10 * ROUNDS):
        link.problem, before = None, link.latest
        bus.writer(ACTION_TOPIC).write(damaged(rng, whole))
        assert link.latest is before if link.problem else max(map(abs, link.latest.values)) <= 1.0


@pytest.mark.parametrize("type_name", [*DECODERS, VECTOR, "sensor_msgs/msg/JointState"])
def test_a_claim_of_a_huge_array_or_string_takes_no_memory(type_name):
    general = partial(codec.decode, type_name=type_name)
    decoder, _, fixed = DECODERS.get(type_name, (general, None, {}))
    whole = codec.encode(type_name, random_fields(random.Random(1), type_name) | fixed)
    decoder(whole), general(whole)
    tracemalloc.start()
    for at in range(4, min(len(whole), 128), 4):
        for claim in (2**24, 2**32 - 1):
            for decode in (decoder, general):
                with suppress(struct.error, ValueError):
                    decode(whole[:at] + claim.to_bytes(4, "little") + whole[at + 4 :])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**20


def test_messages_past_the_limits_are_refused_unread():
    link = encode_tf(1.0, [("abc", "def", ros.flat(0, 0))] * 2)[-80:]
    first = encode_tf(1.0, [("abc", "def", ros.flat(0, 0))])[8:]
    flood = {count: messages.LITTLE_ENDIAN + struct.pack("<I", count) + first for count in (10_000, 14_000)}
    assert len(Layouts().of(flood[10_000] + link * 9_999).frames) == 10_000
    with pytest.raises(struct.error, match="too large"):
        Layouts().of(flood[14_000] + link * 13_999)
    with pytest.raises(ValueError, match="over 8 MiB"):
        codec.decode(codec.encode(VECTOR, {"data": np.zeros(2**20)}), VECTOR)
