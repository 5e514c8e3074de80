"""Unitree's messages, against general codecs and a CRC that goes bit by bit."""

import struct
from dataclasses import fields, is_dataclass

import numpy as np
import pytest
from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import Endianness
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic as DdsTopic
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import unitree_types as typed
from srb.settings.errors import UserError
from srb.tasks.legged_robots import G1, GO2, LEGGED_ROBOTS, legged_robot
from srb.transport import codec
from srb.transport import unitree_api as api
from srb.transport.bus import Bus
from srb.transport.cyclone_types import standard_struct
from srb.transport.definitions import define, typestore
from srb.transport.unitree import (
    IDLE_POSITION,
    IDLE_VELOCITY,
    LowState,
    WrongChecksum,
    decode_battery,
    encode_battery,
    wire,
)
from srb.transport.unitree_definitions import MESSAGES
from srb.transport.unitree_layout import crc
from srb.transport.unitree_remote import Remote, button_mask, decode_remote, encode_remote
from tests.support.run import until

C_STRUCTURES = {
    "unitree_go/msg/LowCmd": "<4B4IH2x" + "B3x5f3I" * 20 + "59Bx2I",
    "unitree_go/msg/LowState": "<4B4IH2x13fb3x" + "B3x7fb3x3I" * 20 + "4BiH4b15H8hI41B3xf2b2x2f4H2I",
    "unitree_hg/msg/LowCmd": "<2B2x" + "B3x5fI" * 35 + "5I",
    "unitree_hg/msg/LowState": "<2I2B2xI13fh2x" + "B3x4f2hf7I" * 35 + "40B5I",
}
each_robot = pytest.mark.parametrize("robot", LEGGED_ROBOTS)
few = settings(max_examples=15)
seeds = st.integers(0, 2**32)


@pytest.fixture(scope="module", autouse=True)
def _defined():
    define(tuple(MESSAGES.items()))


def slow_crc(data):
    value = 0xFFFFFFFF
    for (word,) in struct.iter_unpack("<I", data):
        for bit in reversed(range(32)):
            value = (value << 1 & 0xFFFFFFFF) ^ (0x04C11DB7 * (value >> 31 ^ word >> bit & 1))
    return value


def flat(value):
    if is_dataclass(value):
        value = [getattr(value, one.name) for one in fields(value) if one.name != "__msgtype__"]
    return [item for part in value for item in flat(part)] if hasattr(value, "__len__") else [value]


def crc_of(message):
    return slow_crc(struct.pack(C_STRUCTURES[message.__msgtype__], *flat(message))[:-4])


def serialized(message, little_endian=True):
    return bytes(typestore().serialize_cdr(message, message.__msgtype__, little_endian=little_endian))


def noise(seed, topic, size):
    """A message with every field and all its padding random, and no NaN."""
    body = np.random.default_rng(seed).integers(0, 256, size - 4, np.uint8)
    body[3::4] &= 0xBF
    data = b"\0\1\0\0" + body.tobytes()
    return data, codec.decode(data, topic.type)


def floats(rng, count):
    return tuple(rng.uniform(-50, 50, count).astype(np.float32).tolist())


def some_state(robot, seed=0):
    rng, count = np.random.default_rng(seed), wire(robot).motors
    vectors = [floats(rng, size) for size in (4, 3, 3, 3, count, count, count)]
    degrees = [tuple(rng.integers(-20, 120, count).tolist()) for _ in range(3)]
    state = LowState(int(rng.integers(2**32)), *vectors, degrees[0], rng.bytes(40))
    if robot == "go2":
        return state._replace(battery=63)
    return state._replace(
        mode_machine=5, winding_temperatures=degrees[1], motor_errors=tuple(map(abs, degrees[2]))
    )


def state_of(message, count):
    imu, motors = message.imu_state, message.motor_state[:count]
    vectors = [imu.quaternion, imu.gyroscope, imu.accelerometer, imu.rpy]
    vectors += [[getattr(motor, name) for motor in motors] for name in ("q", "dq", "tau_est")]
    degrees = np.reshape([motor.temperature for motor in motors], (count, -1)).T
    state = LowState(message.tick, *map(tuple, vectors), tuple(degrees[0]), bytes(message.wireless_remote))
    if hasattr(message, "bms_state"):
        return state._replace(battery=message.bms_state.soc)
    errors = tuple(motor.motorstate for motor in motors)
    return state._replace(
        mode_machine=message.mode_machine, winding_temperatures=tuple(degrees[1]), motor_errors=errors
    )


@given(st.lists(st.binary(min_size=4, max_size=4), max_size=40).map(b"".join))
def test_the_crc_is_the_bit_by_bit_one(words):
    assert crc(words) == slow_crc(words)


def test_the_check_values():
    go2, idle = wire("go2"), typed.blank_command()
    for motor in idle.motor_cmd:
        motor.mode, motor.q, motor.dq = 1, IDLE_POSITION, IDLE_VELOCITY
    idle.crc = 0x06E577CD
    assert crc(bytes(808)) == 0x4B5A4880
    assert go2.decode_command(idle.serialize()).velocities == (IDLE_VELOCITY,) * 12
    assert go2.encode_damping(3.0)[-4:] == struct.pack("<I", 0x6AF70837)


@each_robot
@few
@given(seed=seeds)
def test_a_command_is_what_general_codecs_read_and_write(robot, seed):
    ours, rng = wire(robot), np.random.default_rng(seed)
    q, kp, kd, tau = (floats(rng, ours.motors) for _ in range(4))
    data = ours.encode_command(q, kp, kd, 5, tau)
    message = codec.decode(data, ours.command_topic.type)
    motors = [(one.mode, one.q, one.dq, one.tau, one.kp, one.kd) for one in message.motor_cmd]
    assert motors[: ours.motors] == [(1, *row) for row in zip(q, [0] * len(q), tau, kp, kd, strict=True)]
    assert not np.any(motors[ours.motors :])
    assert flat(message)[:2] == ([0xFE, 0xEF] if robot == "go2" else [0, 5])
    assert message.crc == crc_of(message)
    assert data == serialized(message) == standard_struct(message.__msgtype__).deserialize(data).serialize()


@each_robot
@few
@given(seed=seeds)
def test_a_command_is_read_whatever_its_padding_and_byte_order(robot, seed):
    ours = wire(robot)
    data, message = noise(seed, ours.command_topic, len(ours.encode_damping(1.0)))
    message.crc = crc_of(message)
    motors = message.motor_cmd[: ours.motors]
    expected = [
        tuple(getattr(one, name) for one in motors) for name in ("q", "kp", "kd", "dq", "tau", "mode")
    ]
    expected += [getattr(message, name, 0) for name in ("mode_machine", "mode_pr")]
    for sent in (data[:-4] + struct.pack("<I", message.crc), serialized(message, little_endian=False)):
        assert list(ours.decode_command(sent)) == expected


@each_robot
@few
@given(seed=seeds)
def test_a_state_is_what_general_codecs_read_and_write(robot, seed):
    ours, state = wire(robot), some_state(robot, seed)
    data = ours.encode_state(state)
    message = codec.decode(data, ours.state_topic.type)
    assert state_of(message, ours.motors) == state
    assert message.crc == crc_of(message)
    assert data == serialized(message) == standard_struct(message.__msgtype__).deserialize(data).serialize()
    data, message = noise(seed, ours.state_topic, len(data))
    for sent in (data, serialized(message, little_endian=False)):
        assert ours.decode_state(sent) == state_of(message, ours.motors)
        assert ours.decode_tick(sent) == message.tick


@each_robot
def test_a_flipped_bit_fails_the_checksum_unless_it_is_padding(robot):
    ours = wire(robot)
    data, accepted = ours.encode_damping(3.0), 0
    for index in range(4, len(data)):
        changed = data[:index] + bytes([data[index] ^ 1 << index % 8]) + data[index + 1 :]
        try:
            assert ours.decode_command(changed) == ours.decode_command(data)
            accepted += 1
        except WrongChecksum:
            pass
    values = struct.calcsize(C_STRUCTURES[ours.command_topic.type].replace("3x", "").replace("2x", ""))
    assert accepted == len(data) - 4 - values + (robot == "go2")


@each_robot
def test_malformed_messages_are_refused(robot):
    ours, other = wire(robot), "g1" if robot == "go2" else "go2"
    state, command = ours.encode_state(some_state(robot)), ours.encode_damping(3.0)
    foreign_state = wire(other).encode_state(some_state(other))
    for decode, data, foreign in (
        (ours.decode_state, state, foreign_state),
        (ours.decode_tick, state, foreign_state),
        (ours.decode_command, command, wire(other).encode_damping(3.0)),
    ):
        for bad in (b"", data[:3], data[:-1], data + bytes(8), b"\0\7" + data[2:], foreign):
            with pytest.raises(struct.error, match=r"not a unitree|not plain CDR"):
                decode(bad)
    with pytest.raises(ValueError, match="size"):
        ours.encode_command([0.0] * 11, [0.0] * ours.motors, [0.0] * ours.motors)


def test_the_tick_wraps():
    go2 = wire("go2")
    assert go2.decode_tick(go2.encode_state(some_state("go2")._replace(tick=2**32 + 2))) == 2


def test_the_battery_of_a_g1():
    topic = wire("g1").battery_topic
    assert codec.decode(encode_battery(63), topic.type).soc == 63
    assert decode_battery(codec.encode(topic.type, {"soc": 17, "soh": 99, "current": -1})) == 17


def test_the_remote():
    data = bytearray(40)
    data[2:4] = 0b0010_0000, 0b0000_0010
    for offset, value in ((4, 0.25), (8, -0.5), (12, 0.75), (20, 1.0)):
        struct.pack_into("<f", data, offset, value)
    remote = Remote(button_mask(["L2", "B"]), left_x=0.25, right_x=-0.5, right_y=0.75, left_y=1.0)
    assert (decode_remote(data), encode_remote(remote)) == (remote, data)


@few
@given(st.integers(0, 2**63 - 1), st.integers(-9999, 9999), st.text(st.characters(codec="utf-8"), max_size=9))
def test_requests_and_responses(identity, code, text):
    header = {"identity": {"id": identity, "api_id": api.CHECK_MODE}}
    request, response = api.Request(identity, 1001, text), api.Response(identity, 1001, code, text)
    for ours, encode, decode, topic, content in (
        (request, api.encode_request, api.decode_request, api.SPORT.requests, {"parameter": text}),
        (response, api.encode_response, api.decode_response, api.SPORT.responses, {"data": text}),
    ):
        status = {"status": {"code": code}} if ours is response else {}
        data = codec.encode(topic.type, {"header": header | status, **content})
        assert encode(ours) == data
        assert decode(data) == decode(serialized(codec.decode(data, topic.type), False)) == ours
        with pytest.raises(struct.error):
            decode(data[:-8])


@pytest.mark.parametrize("answer", ["", "{}", "[]", "3", '{"name": null}', "[" * 9999])
def test_an_answer_without_a_mode_does_not_pass_for_a_release(answer):
    assert [api.decode_mode(api.encode_mode(name)) for name in ("normal", "")] == ["normal", ""]
    with pytest.raises(struct.error, match="names no mode"):
        api.decode_mode(answer)


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("unitree_go/msg/LowCmd", "832876ceec9737d69f6ed62a3f63"),
        ("unitree_go/msg/LowState", "853a99e23d0daa1610b65c526b40"),
        ("unitree_hg/msg/LowCmd", "6569fc15f0d47aa8600b9e91fbbc"),
        ("unitree_hg/msg/LowState", "2f38296b52aa0230b92d378b1e39"),
        ("unitree_hg/msg/BmsState", "4b98d809a63f63c7cb31a818506b"),
        ("unitree_api/msg/Request", "cba4dc965d393ada76b4de081925"),
        ("unitree_api/msg/Response", "48c997d379c3e18c530b5f8fe946"),
    ],
)
def test_types_have_the_digests_that_cyclone_0_10_gives_them(name, digest):
    """The robots run that version, which crashes on a peer whose type has 8-bit integers."""
    information = standard_struct(name).__idl__.get_type_info()
    assert bytes(information.minimal.typeid_with_size.type_id.value).hex() == digest


def test_a_round_trip_with_a_typed_peer():
    go2, bus, state = wire("go2"), Bus("test", "cyclone"), some_state("go2")
    state = state._replace(temperatures=(40,) * 12)
    try:
        states, commands = bus.reader(go2.state_topic), bus.writer(go2.command_topic)
        peer = DomainParticipant(bus.network.domain)
        writer = DataWriter(peer, DdsTopic(peer, "rt/lowstate", typed.LowState))
        reader = DataReader(peer, DdsTopic(peer, "rt/lowcmd", typed.LowCmd))
        message = typed.LowState.deserialize(go2.encode_state(state))
        assert state_of(message, 12) == state
        assert go2.decode_state(until(lambda: writer.write(message) or states.take())[0]) == state
        assert go2.decode_state(message.serialize(endianness=Endianness.Big)) == state
        sent = go2.encode_command(state.positions, [25.0] * 12, [0.5] * 12)
        command = until(lambda: commands.write(sent) or reader.take())[0]
        assert tuple(motor.q for motor in command.motor_cmd[:12]) == state.positions
        assert command.crc == slow_crc(typed.command_structure(command)[:-4])
        peer.__del__()
    finally:
        bus.close()


@each_robot
def test_a_robots_figures_fit_together(robot):
    robot = legged_robot(robot)
    assert len(set(robot.joints)) == wire(robot.name).motors == len(robot.efforts) == len(robot.speeds)
    assert sorted(robot.isaac_joints) == sorted(robot.model_joints) == sorted(robot.joints)
    for pose in filter(None, (robot.standing_pose, robot.lying_pose)):
        assert np.all(np.less(robot.lower, pose) & np.less(pose, robot.upper))


def test_isaac_orders_are_the_makers_maps():
    assert [GO2.joints.index(joint) for joint in GO2.isaac_joints] == [3, 0, 9, 6, 4, 1, 10, 7, 5, 2, 11, 8]
    assert [G1.joints.index(joint) for joint in G1.isaac_joints] == [
        *(0, 6, 12, 1, 7, 13, 2, 8, 14, 3, 9, 15, 22, 4, 10, 16, 23, 5, 11, 17, 24, 18, 25, 19, 26, 20, 27),
        *(21, 28),
    ]
    with pytest.raises(UserError, match="go2"):
        legged_robot("go3")
