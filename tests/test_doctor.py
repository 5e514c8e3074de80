import json

import pytest

from srb.settings.errors import UserError
from srb.workflows.doctor import doctor
from srb.workflows.options import RobotOptions
from tests.support import ros
from tests.support.rover import COMMANDS, LINKS
from tests.support.run import PATIENT, events, srb

WITH_IMU = ("ros_cmd_vel", "ros_tf", "ros_imu")


def examine(*overrides, hardware=("ros_cmd_vel", "ros_tf"), transport="cyclone", wait_s=3):
    """The findings by check, and the whole result."""
    words = (*PATIENT, f"safety.connect_timeout_s={wait_s}", "safety.robot_timeout_s=0.5", *overrides)
    result = doctor("waypoint_navigation", RobotOptions(words, hardware, transport=transport))
    assert result["exit_code"] == any(finding["level"] == "error" for finding in result["findings"])
    # A busy machine can slow the peer down, which is no concern of these tests.
    found = [one for one in result["findings"] if (one["check"], one["level"]) != ("slow_input", "warning")]
    return {
        one["check"]: (one["level"], one["topic"], f"{one['problem']}. {one['remedy']}") for one in found
    }, result


def assert_found(findings, check, level, topic, text):
    assert findings.keys() == {check}
    assert findings[check][:2] == (level, topic)
    assert text in findings[check][2]


def test_a_healthy_robot_is_ready_and_gets_no_command(rover):
    done = srb("real_agent", "doctor", "-e", "waypoint_navigation", *PATIENT, "--json")
    result = json.loads(done.stdout)
    assert done.returncode == 0
    assert ("no_robot_timeout", "warning") in [(one["check"], one["level"]) for one in result["findings"]]
    assert (result["carriers"]["/tf"], result["carriers"][COMMANDS]) == ("cyclone", "rclpy")
    assert (result["not_hardware_because"], rover.commands()) == ([], [])


def test_a_robot_that_never_answers():
    done = srb("real_agent", "doctor", "-e", "waypoint_navigation", "safety.connect_timeout_s=0.2")
    assert done.returncode == 1
    assert "[no_subscriber] /srb/cmd_vel" in done.stdout
    assert "[missing_input] /tf" in done.stdout


@pytest.mark.parametrize("transport", ["cyclone", "auto"])
def test_twist_against_twist_stamped(peers, transport):
    """Field fault 15."""
    peers().bring_up(ros.TWIST_STAMPED)
    findings, _ = examine(transport=transport, wait_s=6)
    assert_found(findings, "wrong_type", "error", COMMANDS, "hardware.ros_cmd_vel.stamped=true")


def test_mismatched_qos_shows_both_sides(peers):
    """Field fault 14."""
    rover = peers()
    rover.subscribe(COMMANDS, ros.TWIST, latched=True)
    rover.publish("/tf", ros.tf(*LINKS), reliable=False)
    both = "its subscriber is reliable and transient local, and we are reliable and volatile"
    assert_found(examine()[0], "qos", "error", COMMANDS, both)


def test_another_writer_refuses_arming_unless_waived_and_the_log_says_so(rover, peers, real_env):
    """Field fault 12."""
    peers().publish(COMMANDS, ros.twist(0.0, 0.0), rate_hz=20)
    assert_found(examine()[0], "other_writer", "error", COMMANDS, "Stop that node")
    with pytest.raises(UserError, match="another node is sending"):
        real_env().reset()
    env = real_env(f"safety.waive=[{{check: other_writer, topic: {COMMANDS}}}]", logdir="logs")
    env.reset()
    env.close()
    assert ("other_writer", "waived") in [
        (one["check"], one["level"]) for one in events("logs", "run_start")[0]["findings"]
    ]


def test_an_idle_publisher_only_warns(rover):
    rover.publish(COMMANDS, ros.twist(0.0, 0.0), rate_hz=None)
    assert_found(examine()[0], "idle_publisher", "warning", COMMANDS, "idle")


def test_a_broken_chain_lists_the_frames_that_there_are(rover):
    rover.publish("/tf", ros.tf(("odom", "base_link", ros.flat(0, 0)), LINKS[1]))
    assert_found(examine()[0], "broken_tf", "error", "/tf", "odom→base_link, world→target")


def test_a_broken_chain_names_the_frame_that_is_absent(rover):
    rover.publish("/tf", ros.tf(LINKS[0]))
    assert_found(examine()[0], "broken_tf", "error", "/tf", "frames.target=FRAME")


def test_a_missing_input(rover):
    assert_found(examine(hardware=WITH_IMU)[0], "missing_input", "error", "/srb/imu/data", "no sample")


def test_an_input_too_slow_to_use(peers):
    peers().bring_up(rate_hz=1.5)
    findings, _ = examine("hardware.ros_tf.max_transform_age_s=0.5", wait_s=30)
    assert_found(findings, "slow_input", "error", "/tf", "Hz")


def test_the_first_age_is_five_of_the_inputs_own_periods(peers):
    peers().bring_up(rate_hz=5)
    _, result = examine("safety.hold_age_s=null", wait_s=30)
    assert ("slow_input", "warning") in [(one["check"], one["level"]) for one in result["findings"]]
    for one in result["inputs"]:
        assert one["hold_age_s"] == pytest.approx(5 / one["rate_hz"])


def test_a_clock_offset_only_warns(peers):
    """Field fault 16."""
    peers().bring_up(clock_offset_s=0.77)
    assert_found(examine(wait_s=30)[0], "clock_offset", "warning", "/tf", "s ahead of our clock")


def test_simulated_time_only_warns_and_is_not_hardware(rover):
    """Field fault 16."""
    rover.publish("/clock", ros.make("rosgraph_msgs/Clock", ros.header().stamp))
    findings, result = examine()
    assert_found(findings, "sim_time", "warning", "/clock", "simulated")
    assert result["not_hardware_because"] == ["a simulated clock"]


def test_gravity_that_disagrees_with_the_orientation(rover):
    rover.publish(
        "/srb/imu/data", ros.imu(orientation=(1, 0, 0, 0))
    )  # The identity, in the order w, x, y, z.
    assert_found(examine(hardware=WITH_IMU)[0], "gravity", "error", "/srb/imu/data", "180°")
    rover.publish("/srb/imu/data", ros.imu(orientation=(0.5**0.5, 0, 0, 0.5**0.5), force=(0, 9.81, 0)))
    assert examine(hardware=WITH_IMU, wait_s=30)[0] == {}


def test_an_absent_optional_topic_only_warns(rover):
    findings, _ = examine(
        "safety.watch=[{topic: /battery, type: std_msgs/msg/Float32, optional: true}]", wait_s=30
    )
    assert_found(findings, "absent_optional", "warning", "/battery", "not watched")
