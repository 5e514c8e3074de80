"""`identify` on bags and datasets: finding the channels, and the faults of real recordings."""

from pathlib import Path

import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from benchmarks.recordings import lagging_channel, write_twin_run
from srb.datasets.description import Description
from srb.datasets.rows import Ending, Row
from srb.datasets.writer import DatasetWriter
from srb.hardware.adapters.ros_odometry import ODOMETRY, encode_odometry
from srb.identification.analysis import analyse, read_recording
from srb.settings.errors import UserError
from srb.tasks.reach import reach_contract
from srb.tasks.waypoint import waypoint_contract
from srb.transport import unitree
from srb.transport.definitions import define, typestore
from srb.transport.messages import LITTLE_ENDIAN, TWIST, encode_twist
from srb.transport.unitree_definitions import MESSAGES
from tests.support.legged import legged_contract, state_of
from tests.support.peer import ROOT
from tests.support.run import until

SHARED = ROOT.parent / "shared"
TRUTH, KEYS = (0.8, 0.2, 0.1), ("gain", "delay_s", "time_constant_s")
START_S, AHEAD_S = 1.7e9, 3.0
BAG, DATASET = Path("bag"), Path("demos.hdf5")


def stretch_of(reading):
    return lagging_channel(np.random.default_rng(0), TRUTH, reading, noise=0.001, length_s=25.0).stretches[0]


def first_fit(place, **choices):
    fit = analyse(read_recording(place, **choices)).fits[0]
    return [fit.estimates[key].value for key in KEYS]


def write_bag(commands=("/cmd_vel",), responses=("/odom",), silent=(0.0, 0.0), further=lambda bag: None):
    """Its odometry has a clock of its own, an outlier, and half a second that came late, all at once."""
    one = stretch_of("speed")
    one.seen[200] = -140.0
    received = np.where((one.seen_at > 12.0) & (one.seen_at < 12.5), 12.5, one.seen_at)
    with Writer(BAG, version=9) as bag:
        further(bag)
        for topic in commands:
            link = bag.add_connection(topic, TWIST, typestore=typestore())
            for at, speed in zip(one.sent_at, one.sent, strict=True):
                if not silent[0] < at < silent[1]:
                    bag.write(link, int((START_S + at) * 1e9), encode_twist((speed, 0.0), LITTLE_ENDIAN))
        for topic in responses:
            link = bag.add_connection(topic, ODOMETRY, typestore=typestore())
            for at, stamp, speed in zip(received, one.seen_at + START_S + AHEAD_S, one.seen, strict=True):
                data = encode_odometry(stamp, ("odom", "base"), (0, 0, 0, 0, 0, 0, 1), (speed, 0, 0, 0, 0, 0))
                bag.write(link, int((START_S + at) * 1e9), data)


def write_dataset(contract, reading, raw):
    one, width = stretch_of(reading), contract.action_size
    seen_at = one.sent_at + 0.099
    writer = DatasetWriter(DATASET, Description(task="test", contract=contract, controller="random"), print)
    until(lambda: writer.saved >= 0)
    observation = [0.0] * contract.observation_size
    writer.add(Row(observation, {}, {"times/observed": -0.001, **raw(0.0)}, {}))
    for sent_at, sent, at in zip(one.sent_at, one.sent, seen_at, strict=True):
        step = {"times/sent": sent_at, "commands/sent": [sent] + [0.0] * (width - 1), "rewards": 0.0}
        writer.add(
            Row(observation, {}, {"times/observed": at, **raw(np.interp(at, one.seen_at, one.seen))}, step)
        )
    writer.commit(Ending(False, {}))
    until(lambda: writer.saved == 1)
    writer.close()


def test_a_bags_faults_are_named_and_mislead_nothing():
    write_bag(silent=(5.0, 8.0))
    notes = " ".join(read_recording(BAG).notes)
    assert all(
        words in notes for words in ("3.00 s ahead", "Gaps in /odom: 1", "outliers: 1", "timed out: 1")
    )
    assert first_fit(BAG) == pytest.approx(TRUTH, abs=0.01)
    assert first_fit(next(BAG.glob("*.db3"))) == first_fit(BAG)


def test_a_makers_own_type_with_a_standard_ones_name_is_passed_over():
    store, kind = get_typestore(Stores.EMPTY), "leo_msgs/msg/Imu"
    store.register(get_types_from_msg("float32 gyro_z", kind))

    def write_own(bag):
        link = bag.add_connection("/firmware/imu", kind, typestore=store)
        bag.write(link, int(START_S * 1e9), store.serialize_cdr(store.types[kind](0.0), kind))

    write_bag(further=write_own)
    assert read_recording(BAG).base[0].source == "/odom"


def test_where_there_is_doubt_the_candidates_and_the_option_are_named():
    write_bag(("/cmd_vel", "/cmd_vel_nav"), ("/odom", "/odometry/filtered"))
    with pytest.raises(UserError, match=r"/cmd_vel, /cmd_vel_nav\. Pick one with --command"):
        read_recording(BAG)
    with pytest.raises(UserError, match=r"/odom, /odometry/filtered\. Pick one with --response"):
        read_recording(BAG, "/cmd_vel")
    with pytest.raises(UserError, match="Did you mean '/odom'"):
        read_recording(BAG, "/cmd_vel", "/odem")
    assert read_recording(BAG, "/cmd_vel", "/odom").base[0].source == "/odom"


@pytest.mark.parametrize(
    ("topics", "words"), [({"commands": ()}, "no Twist"), ({"responses": ()}, "nothing that answers")]
)
def test_a_bag_that_lacks_one_side_is_refused(topics, words):
    write_bag(**topics)
    with pytest.raises(UserError, match=words):
        read_recording(BAG)


@pytest.mark.parametrize("name", ["cut.mcap", "cut.db3"])
def test_a_damaged_bag_is_refused(name):
    Path(name).write_bytes(b"\x89MCAP0\r\n\x01")
    with pytest.raises(UserError, match="does not read as a ROS 2 bag"):
        read_recording(Path(name))


def test_a_bag_of_a_legged_robots_own_topics_gives_its_joints():
    write_twin_run(Path("run"), legged_contract(), duration_s=12.0, hung=True, delay_s=0.02)
    legs, codec = read_recording(Path("run")).legs, unitree.wire("go2")
    (one,) = legs.stretches
    define(tuple(MESSAGES.items()))
    with Writer(BAG, version=9) as bag:
        commands, states = (
            bag.add_connection(topic.name, topic.type, typestore=typestore())
            for topic in (codec.command_topic, codec.state_topic)
        )
        bag.write(commands, int((START_S - 1) * 1e9), codec.encode_damping(3.0))
        for sent_at, sent, seen_at, seen in zip(one.sent_at, one.sent, one.seen_at, one.seen, strict=False):
            bag.write(
                commands,
                int((START_S + sent_at) * 1e9),
                codec.encode_command(sent, legs.stiffness, legs.damping),
            )
            state = state_of(tick=round(seen_at * 1e3) - 5000, positions=seen[:12])  # The counter wraps.
            bag.write(states, int((START_S + seen_at) * 1e9), codec.encode_state(state))
    for fit in analyse(read_recording(BAG)).fits:
        found = [fit.estimates[key].value for key in ("delay_s", "friction_n_m", "armature_kg_m2")]
        assert found == pytest.approx([0.02, 0.2, 0.01], rel=0.1)


def test_a_datasets_pose_is_the_response():
    write_dataset(waypoint_contract(0.1), "travel", lambda x: {"raw/poses/robot": (x, 0, 0, 0, 0, 0, 1)})
    assert first_fit(DATASET) == pytest.approx(TRUTH, abs=0.015)


def test_an_arms_joint_has_a_gain_a_delay_and_a_lag():
    contract = reach_contract(0.1)
    names = contract.actions[0].channels
    write_dataset(
        contract, "speed", lambda angle: {f"raw/joints/{name}": (1 + angle, 0, 0) for name in names}
    )
    assert first_fit(DATASET) == pytest.approx(TRUTH, abs=0.02)


@pytest.mark.skipif(not SHARED.is_dir(), reason="../shared, which has the recording, is absent")
def test_a_physical_turtlebots_outlier_clock_and_gap_mislead_nothing():
    recording = read_recording(SHARED / "real" / "tb3-bag")
    linear, angular = (fit.estimates for fit in analyse(recording).fits)
    assert (linear["gain"].value, angular["gain"].value) == pytest.approx((0.94, 0.90), abs=0.02)
    assert all(0.1 < found["response_time_s"].value < 0.2 for found in (linear, angular))
    assert all(words in " ".join(recording.notes) for words in ("0.77 s ahead", "168 ms", "outliers: 1"))
