"""The twin and the bridge on two test hosts, judged from the robot's side, and never timed."""

import signal
import subprocess
import sys
import time

import pytest

from benchmarks.bad_link import CUT, Quality, two_hosts
from benchmarks.far_robot import far_robot
from benchmarks.harness import with_benchmarks
from srb.transport.network import LEASE_MS
from tests.support.run import EVAL, PATIENT, SRB, until

LOSSY = Quality(loss=0.05, delay_s=0.005, jitter_s=0.005)
BYSTANDER = """
import sys, time
from srb.transport.bus import Bus
from srb.transport.messages import BOOL, encode_bool
from srb.transport.seam import Topic
bus = Bus("bystander", "cyclone")
reader = bus.reader(Topic("/tf", "tf2_msgs/msg/TFMessage", reliable=False))
while not reader.take():
    time.sleep(0.01)
print(flush=True)
writer = bus.writer(Topic(sys.argv[1], BOOL))
for _ in range(3000):
    writer.write(encode_bool(True))
    time.sleep(0.04)
"""


def start_bystanders(far, start, *topics):
    command = far.link.robot.command(sys.executable, "-c", BYSTANDER)
    for bystander in [start(*command, topic, env=far.env) for topic in topics]:
        assert bystander.stdout.readline()


def assert_lost_commands_end_the_run_for_good(far):
    far.link.set(LOSSY, LOSSY)
    since = time.monotonic()
    until(lambda: len(far.twin.told("drive", since)) > 20)
    assert not far.bridge.told("fault", 0.0)
    cut_at = far.link.set(to_robot=CUT)
    fault = far.bridge.wait_for("fault", since=cut_at, timeout_s=30)
    assert fault, "the bridge went on commanding a robot that does not hear it"
    mended_at = far.link.set()
    assert far.twin.wait_for("stop", since=mended_at)
    assert not far.twin.told("drive", mended_at)
    return fault["cause"]


@pytest.mark.parametrize("transport", ["cyclone", "rclpy"])
def test_a_rover_that_no_longer_hears_us_is_noticed_and_stays_stopped(transport, start):
    with far_robot("rover", transport) as far:
        if transport == "cyclone":  # For these two, the robot goes on multicasting.
            start_bystanders(far, start, "/one", "/two")
        far.drive(*PATIENT, "hardware.ros_tf.max_transform_age_s=1.5")
        assert "on /tf is" in assert_lost_commands_end_the_run_for_good(far)


def test_a_sensor_that_takes_no_commands_does_not_forget_us_when_multicast_is_lost(start):
    with far_robot("rover", "cyclone") as far:
        start_bystanders(far, start, "/sensor")
        far.drive(*PATIENT, "safety.watch=[{topic: /sensor, type: std_msgs/msg/Bool, max_age_s: 2}]")
        since = far.link.set(to_robot=Quality(multicast=False))
        until(lambda: len(far.twin.told("drive", since)) > 90 or far.bridge.told("fault", 0.0))
        assert not far.bridge.told("fault", 0.0)


def test_commands_reach_a_robot_on_cyclone_dds_again_after_it_has_forgotten_us():
    """As with sensors that are not on the robot, no input is late enough to end this run."""
    with far_robot("rover", "cyclone") as far:
        far.drive(*PATIENT, transport="auto")
        until(lambda: len(far.twin.told("drive", 0.0)) > 40)  # Until discovery has settled.
        far.link.set(CUT, CUT)
        time.sleep(1.5 * LEASE_MS / 1000)
        assert far.twin.wait_for("drive", since=far.link.set(), timeout_s=15)


def test_a_go2_that_no_longer_hears_us_gets_only_damping_afterwards():
    with far_robot("go2", "cyclone") as far:
        far.drive(*PATIENT[:3], "hardware.unitree.max_state_age_s=3")
        assert_lost_commands_end_the_run_for_good(far)


def test_a_program_that_pauses_has_its_last_command_replaced_by_a_stop(real_env, rover):
    """Or its writer would resend that command, if it was lost, after the guard's stop."""
    env = real_env("safety.guard_silence_s=1")
    env.reset()
    until(lambda: (env.step([1, 1]), rover.moving())[1])
    robot = env._cycle.robot
    until(lambda: robot.gate.fault)
    assert "silent" in str(robot.gate.fault)
    rover.assert_left_at_rest()


def test_the_guard_goes_on_stopping_until_a_frozen_loop_has_sent_its_own_stop(start, rover):
    loop = start(SRB, *EVAL, "--yes", "--transport", "cyclone", "safety.guard_silence_s=1")
    rover.wait_until_moving()
    loop.suspend()
    until(lambda: rover.commands()[-70:] == [(0.0, 0.0)] * 70)  # Its usual second has 50.
    loop.send_signal(signal.SIGCONT)
    assert loop.wait() == 1


def test_a_test_host_has_no_way_out_and_the_far_twin_runs_nowhere_else():
    with two_hosts() as link:
        for host in (link.computer, link.robot):
            routes = subprocess.check_output(host.command("ip", "-4", "route"), text=True)
            assert [line.split()[0] for line in routes.splitlines()] == ["192.0.2.0/30"]
    command = [
        "unshare",
        "--map-root-user",
        "--net",
        sys.executable,
        "-m",
        "benchmarks.far_twin",
        "rover",
        "auto",
    ]
    done = subprocess.run(command, env=with_benchmarks({}), capture_output=True, text=True)
    assert (done.returncode, "not a test host" in done.stderr) == (1, True)
