import os
import signal
from contextlib import closing

import numpy as np
import pytest

from srb.contract.geometry import relative
from srb.hardware.profile import load_profile
from srb.sim.twin import Twin
from srb.sim.waypoint_env import WaypointEnv
from srb.sim.wire import TwinSettings
from srb.transport.bus import Bus
from srb.transport.memory import MemoryBus
from srb.transport.messages import encode_twist
from srb.transport.seam import Topic
from srb.transport.tf_message import Layouts
from tests.support import ros
from tests.support.run import EVAL, SRB, events, records, srb


def drive(ticks, command_ticks=None, **settings):
    """Full ahead, on the twin's own clock. Returns the distances covered and the published x of each tick."""
    with closing(Bus("test", "cyclone")) as bus:
        twin = Twin(bus, TwinSettings(**settings), load_profile())
        writer, reader = bus.writer(Topic("/srb/cmd_vel", ros.TWIST)), bus.reader(Topic("/tf", ros.TF))
        origin, covered, errors = twin.world.scene.rover.pose, [], []
        for tick in range(ticks):
            if tick < (command_ticks or ticks):
                writer.write(encode_twist((0.4, 0.0)))  # Within one participant, delivery is immediate.
            twin.tick()
            twin.publish()
            covered.append(relative(origin, twin.world.scene.rover.pose)[0])
            errors += [
                Layouts().of(data).read_numbers(data)[2] - twin.world.scene.rover.pose[0]
                for data in reader.take()
            ]
    return np.array(covered), np.array(errors)


def test_it_publishes_the_imu_that_a_profile_watches():
    bus = MemoryBus()
    reader = bus.reader(Topic("/imu/data_raw", "sensor_msgs/msg/Imu"))
    Twin(bus, TwinSettings(), load_profile("leo_rover")).publish()
    assert len(reader.take()) == 1


def test_delay_shifts_the_motion():
    prompt, late = drive(100)[0], drive(100, delay_s=0.3)[0]
    np.testing.assert_allclose(late[30:], prompt[:70], atol=1e-3)
    assert prompt[-1] > 0.3


def test_slip_takes_its_share_of_the_speed():
    covered, _ = drive(200, slip=0.25)
    assert covered[-1] - covered[99] == pytest.approx(0.3, rel=0.03)


def test_noise_and_dropouts_touch_only_what_is_published():
    clean, exact = drive(1000)
    covered, errors = drive(1000, noise_m=0.02, dropout_rate_hz=2.0, dropout_s=0.25)
    np.testing.assert_array_equal(covered, clean)
    assert (len(exact), exact.std()) == (1000, 0.0)
    assert errors.std() == pytest.approx(0.02, rel=0.15)
    assert 500 < len(errors) < 850


@pytest.mark.parametrize(("timeout_s", "moves_on"), [(0.5, False), (0.0, True)])
def test_the_firmwares_command_timeout(timeout_s, moves_on):
    covered, _ = drive(200, command_ticks=10, command_timeout_s=timeout_s)
    assert (covered[-1] - covered[100] > 0.01) == moves_on


def test_a_seed_stages_the_same_scene_as_in_the_simulator():
    env = WaypointEnv()
    env.reset(seed=5)
    with closing(Bus("test", "cyclone")) as bus:
        scene = Twin(bus, TwinSettings(seed=5), load_profile()).world.scene
    assert scene.rover.pose == pytest.approx(env.poses["robot"])
    for goal in (scene.goal, env.scene.goal):
        goal.advance(3.0)
    assert scene.goal.pose == env.scene.goal.pose


def test_the_twin_says_how_to_join_it_and_is_known_for_what_it_is(start, rover):
    twin = start(SRB, "real_agent", "twin", "hardware.ros_cmd_vel.topic=/drive")
    assert "/drive" in twin.stdout.readline()
    joined = dict(word.split("=") for word in twin.stdout.readline().split()[1:])
    assert joined["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    hardware = ("--hardware", "ros_cmd_vel", "ros_tf", "ros_imu", "hardware.ros_cmd_vel.topic=/drive")
    assert srb(*EVAL, *hardware, "--yes", "--duration", 2, env=os.environ | joined).returncode == 0
    places = [record["poses"]["robot"] for record in records("logs") if "poses" in record]
    assert np.linalg.norm(np.subtract(places[-1], places[0])) > 0.05
    assert events("logs", "run_end")[0]["not_hardware"] == ["the twin"]
    twin.send_signal(signal.SIGTERM)
    assert twin.wait() == 128 + signal.SIGTERM
    assert rover.commands() == []
