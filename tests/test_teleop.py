"""`srb real_agent teleop`, as a user runs it."""

import signal
from pathlib import Path

import pytest

from srb.hardware.profile import PROFILE_GROUPS
from srb.runtime.modules import load_module
from srb.runtime.session import Recording
from srb.settings.errors import UserError
from srb.settings.overrides import parse_overrides
from srb.teleop.ros import RosDevice
from srb.workflows.drive import RunOptions
from srb.workflows.human import TeleopOptions, make_human
from srb.workflows.options import RobotOptions, operated
from srb.workflows.teleop import teleop
from tests.support import ros
from tests.support.rover import COMMANDS
from tests.support.run import PATIENT, SRB, events, srb, until

TELEOP = ("real_agent", "teleop", "--env", "waypoint_navigation", "--yes", *PATIENT)


def prepare(*overrides, env="waypoint_navigation", profile=None, **options):
    module = load_module(env)
    robot = RobotOptions(profile=profile, transport="cyclone")
    setup = robot.setup(module, parse_overrides((*PATIENT, *overrides), PROFILE_GROUPS))
    return setup, make_human(TeleopOptions(**options), module, setup)


def test_two_devices_are_summed_and_clipped_and_silence_stops_the_robot_at_once(rover, start):
    rover.publish("/cmd_vel", ros.twist(50.0, 0.0))
    rover.publish("/joy", ros.build("sensor_msgs/Joy", "", axes=[-0.5, 0.0], buttons=[0, 0, 0, 0, 1]))
    loop = start(SRB, *TELEOP, "--teleop_device", "ros", "joystick", "env.episode_length_s=600")
    until(lambda: rover.commands()[-1:] == [pytest.approx((0.4, -0.3927), abs=1e-3)])
    rover.silence("/joy")
    until(lambda: rover.commands()[-1] == pytest.approx((0.4, 0.0), abs=1e-3))
    rover.silence("/cmd_vel")
    rover.wait_until_stopped()
    speeds = [linear for linear, _ in rover.commands()]
    assert next(filter(None, reversed(speeds))) > 0.39  # The filter would have left a tail.
    rover.publish("/cmd_vel", ros.twist(-0.05, 0.0))
    until(lambda: rover.commands()[-1][0] == pytest.approx(-0.2, abs=1e-3))
    loop.send_signal(signal.SIGINT)
    _, said = loop.communicate()
    assert loop.returncode == 130
    assert "ros: keep publishing a Twist on /cmd_vel" in said
    assert "joystick: hold button 4" in said
    assert events("logs", "halted")[-1]["cause"] == "the ros device fell silent"
    rover.assert_left_at_rest()


@pytest.mark.parametrize("option", ["--algo", "--model"])
def test_a_policy_is_refused(option):
    done = srb(*TELEOP, option, "x")
    assert (done.returncode, "runs no policy" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("overrides", "options", "message"),
    [
        ((), {"devices": ("ros", "keyboard")}, "teleop_twist_keyboard"),
        ((), {"devices": ("gamepad",)}, "--teleop_device joystick"),
        ((), {"devices": ("spacemose",)}, "Did you mean 'spacemouse'"),
        ((), {"pos_sensitivity": float("nan")}, "--pos_sensitivity is nan"),
        ((), {"env": "reach"}, "no COMMAND_MAPPING"),
        (("teleop.ros.topik=/a",), {}, "Unknown key 'teleop.ros.topik'"),
        (("hardware.ros_cmd_vel.topic=/cmd_vel",), {}, "teleop.ros.topic=/teleop/cmd_vel"),
    ],
)
def test_refusals_come_before_anything_is_opened(overrides, options, message):
    with pytest.raises(UserError, match=message):
        prepare(*overrides, **options)


@pytest.mark.parametrize("profile", ["leo_rover", "turtlebot3"])
def test_profiles_of_robots_on_cmd_vel_move_the_device(profile):
    assert "/teleop/cmd_vel" in prepare(profile=profile)[1].controls


def test_the_controls_name_full_speed_and_only_a_toggle_that_does_something():
    controls = prepare(pos_sensitivity=0.1, rot_sensitivity=0.5)[1].controls
    assert controls.endswith("full speed is a linear.x of 1 and an angular.z of 0.25.")


@pytest.mark.parametrize(
    ("device", "topic", "message", "problem"),
    [
        ("haptic", "/cmd_vel", ros.twist(0.0, 0.0), "nothing publishes on /touch/twist_stylus_current"),
        ("ros", "/cmd_vel", ros.build("geometry_msgs/TwistStamped", ""), "carries .*TwistStamped"),
        (
            "joystick",
            "/joy",
            ros.build("sensor_msgs/Joy", "", axes=[0, 0], buttons=[0]),
            "2 axes and 1 button",
        ),
    ],
    ids=["absent", "wrong type", "too few buttons"],
)
def test_a_device_that_is_not_ready_keeps_the_robot_unarmed(rover, device, topic, message, problem):
    rover.publish(topic, message)
    setup, human = prepare("safety.connect_timeout_s=2", devices=(device,))
    recording = Recording(Path(), lambda: pytest.fail("a refused run leaves no folder"))
    with pytest.raises(UserError, match=problem), operated(setup, recording, yes=True, human=human):
        pass
    assert not rover.commands()


def test_nobody_is_told_to_start_a_device_on_a_topic_that_a_robot_obeys(peers):
    peers().subscribe("/cmd_vel", ros.TWIST)

    def refusal():
        setup, human = prepare("safety.connect_timeout_s=1")
        with (
            pytest.raises(UserError) as raised,
            operated(setup, Recording(Path(), Path), yes=True, human=human),
        ):
            pass
        return str(raised.value)

    until(lambda: "past every limit: pass the robot's --profile" in refusal())


def test_devices_close_between_the_stop_and_the_node_and_a_failure_to_close_fails_the_run(rover, monkeypatch):
    def close(device):
        rover.assert_left_at_rest()
        assert rover.publishers(COMMANDS)
        raise OSError("it is stuck")

    monkeypatch.setattr(RosDevice, "close", close)
    rover.publish("/cmd_vel", ros.twist(0.1, 0.0))
    robot = RobotOptions(PATIENT, transport="cyclone", yes=True)
    result = teleop("waypoint_navigation", robot, RunOptions(duration_s=1.0), TeleopOptions())
    assert (result["exit_code"], result["faults"][0]["message"]) == (1, "OSError: it is stuck")
