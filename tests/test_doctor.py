import json
from pathlib import Path

import pytest

from srb.hardware.profile import load_profile
from srb.safety.graph_checks import Offer, check_command_topic
from srb.settings.errors import UserError
from srb.transport.seam import Endpoint, Topic
from srb.workflows.doctor import doctor, survey
from srb.workflows.options import RobotOptions
from srb.workflows.profile_draft import draft_profile
from tests.support import ros
from tests.support.rover import COMMANDS, LINKS
from tests.support.run import PATIENT, events, srb, until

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
    assert "[empty_domain] ROS_DOMAIN_ID=" in done.stdout


def test_a_survey_of_the_wrong_domain_fails():
    result = survey(RobotOptions(["safety.connect_timeout_s=0.2"], transport="cyclone"))
    assert (result["exit_code"], result["topics"], result["profile"]) == (1, [], None)
    assert result["findings"][0]["check"] == "empty_domain"


@pytest.mark.parametrize(("transport", "tf_topic"), [("auto", "/r1/tf"), ("cyclone", None)])
def test_the_drafted_profile_brings_up_a_robot_with_names_of_its_own(peers, transport, tf_topic):
    robot, odometry = peers(), ros.odometry(ros.flat(1, 2))
    robot.subscribe("/r1/cmd_vel", ros.TWIST_STAMPED)
    robot.publish("/r1/odom", odometry, reliable=False)
    if tf_topic:
        robot.publish(tf_topic, ros.tf((odometry.header.frame_id, odometry.child_frame_id, ros.flat(1, 2))))
    waits = (RobotOptions([f"safety.connect_timeout_s={s}"], transport=transport) for s in (1, 5, 20))
    complete = 2 if tf_topic else 1
    found = next(
        one
        for one in map(survey, waits)
        if one["profile"] and sum(bool(topic["frames"]) for topic in one["topics"]) == complete
    )
    Path("r1.yaml").write_text(found["profile"])
    assert ("as_transform" in found["profile"]) == (not tf_topic)
    result = doctor("waypoint_navigation", RobotOptions(PATIENT, profile="r1.yaml", transport=transport))
    assert (result["exit_code"], robot.received("/r1/cmd_vel")) == (0, [])


def test_a_draft_chooses_no_robot_among_several():
    found = [Offer(f"/{name}/cmd_vel", ros.TWIST, False) for name in ("a", "b")]
    links = {(f"{name}/odom", f"{name}/base_link") for name in ("a", "b")}
    draft = draft_profile(found, {Offer("/tf", "tf2_msgs/msg/TFMessage", True): links})
    assert "Choose: /a/cmd_vel, /b/cmd_vel" in draft
    assert "Choose: a/odom→a/base_link, b/odom→b/base_link" in draft
    Path("both.yaml").write_text(draft)
    with pytest.raises(UserError, match="topic"):
        load_profile("both.yaml")


def test_a_forgotten_profile_is_told_from_a_wrong_domain(peers):
    robot = peers()
    robot.subscribe("/r1/cmd_vel", ros.TWIST_STAMPED)
    robot.publish("/r1/tf", ros.tf(*LINKS))
    Path("profiles").mkdir()
    Path("profiles/r1.yaml").touch()
    findings, _ = until(lambda: "empty_domain" not in (one := examine(wait_s=1))[0] and one)
    assert "subscribes to /r1/cmd_vel. Did you leave out --profile r1?" in findings["no_subscriber"][2]
    assert "a node publishes /r1/tf" in findings["missing_input"][2]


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


def test_a_subscriber_that_asks_for_a_deadline_cannot_hear_us():
    subscriber = Endpoint(False, ros.TWIST, reliable=True, latched=False, has_deadline=True)
    (finding,) = check_command_topic(Topic(COMMANDS, ros.TWIST), [subscriber])
    assert (finding.check, finding.level) == ("qos", "error")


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
