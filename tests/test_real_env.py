"""RealEnv against a robot in another process."""

import math
import threading
import time

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

import srb.envs  # noqa: F401
from srb.settings.errors import Fault, UserError
from tests.support import ros
from tests.support.rover import COMMANDS, LINKS
from tests.support.run import events, records, until

FULL = [1.0, 1.0]


def drive_until(env, condition):
    until(lambda: (env.step(FULL), condition())[1])


def drive_into_fault(env, rover, match):
    with pytest.raises(Fault, match=match) as raised:
        drive_until(env, lambda: False)
    rover.assert_left_at_rest()
    return raised.value


@pytest.fixture
def driving(real_env, rover):
    def start(*overrides, **options):
        env = real_env(*overrides, **options)
        env.reset()
        drive_until(env, rover.moving)
        return env

    return start


def test_it_is_an_ordinary_gymnasium_env():
    env = gymnasium.make("srb_real/waypoint_navigation", hardware=["dummy"], arm=True)
    check_env(env.unwrapped)
    assert env.observation_space == gymnasium.make("srb/waypoint_navigation").observation_space
    env.close()


@pytest.mark.parametrize("options", [{"transport": "auto"}, {"sync": True}], ids=["mixed", "sync"])
def test_an_srb_users_rover_works_unchanged(real_env, rover, options):
    env = real_env(episode_length_s=0.4, logdir="logs", **options)
    assert env.reset()[0]["vector"].tolist() == [1.0, 0.0, 0.0, 1.0]
    until(lambda: env.step([5.0, -0.5])[3])
    env.close()
    steps = [record for record in records("logs") if "event" not in record]
    assert all(step["act"] == [5.0, -0.5] and 0 < step["wanted"][0] <= 0.4 for step in steps)
    until(lambda: tuple(steps[-1]["sent"]) in rover.commands())
    assert steps[-1]["rew"] == pytest.approx(0.0, abs=0.07)  # Facing the target, 1 m from it.
    rover.assert_left_at_rest()


def test_unarmed_it_reads_and_has_no_publisher(real_env, rover):
    env = real_env(arm=False)
    env.reset()
    info = env.step(FULL)[4]
    assert info["sent"] is None
    assert info["wanted"][0] > 0
    assert (rover.publishers(COMMANDS), rover.commands()) == (0, [])


def test_the_start_is_gentle_and_the_limits_hold(real_env, rover):
    """Field fault 10."""
    env = real_env(
        "hardware.ros_cmd_vel.filter_enabled=false", "safety.limits.linear.max=0.3", speed_scale=0.5
    )
    env.reset()
    infos = [env.step(FULL)[4] for _ in range(4)]
    assert [info["wanted"][0] for info in infos] == [0.4] * 4
    assert [info["sent"][0] for info in infos] == pytest.approx([0.08, 0.15, 0.15, 0.15])
    until(rover.moving)
    assert max(linear for linear, _ in rover.commands()) <= 0.15


def test_a_reset_stops_the_robot_and_forgets_the_filter(real_env, rover):
    """Field fault 13."""
    env, episodes = real_env(), []
    for _ in range(2):
        env.reset()
        episodes.append([env.step(FULL)[4] for _ in range(5)])
    for first, second in zip(*episodes, strict=True):
        assert first["sent"] == second["sent"]
        assert first["episode_metrics"] == second["episode_metrics"]
    rover.wait_until_moving()
    env.reset()
    rover.assert_left_at_rest()


@pytest.mark.parametrize(
    ("action", "error"), [([math.nan, 0], Fault), ([math.inf, 0], Fault), ([1, 2, 3], ValueError)]
)
def test_a_bad_action_latches_until_the_operator_clears_it(driving, rover, action, error):
    env = driving()
    with pytest.raises(error):
        env.step(action)
    rover.assert_left_at_rest()
    for attempt in (env.reset, lambda: env.step(FULL), lambda: (env.close(), env.reset())):
        with pytest.raises(Fault) as raised:
            attempt()
        assert raised.value is env.fault
    assert not rover.moving()
    env.clear_fault()
    env.reset()
    drive_until(env, rover.moving)


def test_a_slow_first_inference_and_a_rest_are_no_faults(real_env, rover):
    env = real_env("safety.guard_silence_s=1")
    for _ in range(2):
        env.reset()
        time.sleep(1.5)
        env.step(FULL)
    assert env.fault is None


def test_a_program_that_stops_stepping_is_stopped_by_the_guard(driving, rover):
    """Field fault 19."""
    env = driving("safety.guard_silence_s=1")
    rover.wait_until_stopped()
    moves = sum(map(any, rover.commands()))
    drive_into_fault(env, rover, "silent for over 1000 ms")
    env.close()
    assert sum(map(any, rover.commands())) == moves
    assert rover.commands()[-10:] == [(0.0, 0.0)] * 10  # It repeats.


def test_a_stop_follows_a_command_that_was_already_on_its_way(driving, rover, monkeypatch):
    env = driving("safety.guard_silence_s=1")
    rig = env._cycle.robot.rig
    write = rig.write

    def frozen_write(command, robot_time):
        rover.wait_until_stopped()
        time.sleep(1.5)  # Until the guard has finished repeating its stop.
        write([0.123, 0.0], robot_time)

    monkeypatch.setattr(rig, "write", frozen_write)
    before = len(rover.commands())
    with pytest.raises(Fault, match="silent"):
        env.step(FULL)
    env.close()
    assert len(rover.commands()) > before
    rover.assert_left_at_rest()


@pytest.mark.parametrize("method", ["step", "metrics"])
def test_a_scorer_that_raises_stops_the_robot_and_is_the_cause(driving, rover, monkeypatch, method):
    env = driving()
    monkeypatch.setattr(env._cycle.ledger.scorer, method, lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        env.step(FULL)
    assert "ZeroDivisionError" in str(env.fault)
    rover.assert_left_at_rest()


def test_a_command_is_logged_though_the_scorer_raises_just_after_it(driving, monkeypatch):
    env = driving(logdir="logs")
    cycle = env._cycle
    cycle.step(FULL)  # As in a verb, this one is scored after the next command.
    monkeypatch.setattr(cycle.ledger.scorer, "step", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        cycle.step([0.5, 0.25])
    env.close()
    assert [one["act"] for one in records("logs") if "act" in one][-2:] == [FULL, [0.5, 0.25]]


@pytest.mark.parametrize("qos", [{}, {"reliable": False}])
def test_the_emergency_stop_topic(driving, rover, qos):
    rover.publish("/srb/estop", ros.make("std_msgs/Bool", False), **qos)
    env = driving()
    rover.publish("/srb/estop", ros.make("std_msgs/Bool", True), **qos)
    assert drive_into_fault(env, rover, "Emergency stop on /srb/estop").reason == "operator_abort"


def test_a_pressed_emergency_stop_refuses_arming(real_env, rover):
    rover.publish("/srb/estop", ros.make("std_msgs/Bool", True), rate_hz=0, latched=True)
    env = real_env()
    with pytest.raises(UserError, match="Emergency stop"):
        env.reset()
    rover.publish("/srb/estop", ros.make("std_msgs/Bool", False))
    with pytest.raises(Fault, match="Emergency stop"):
        env.reset()
    assert rover.commands() == []


def test_a_gap_in_an_input_holds_and_then_carries_on_from_rest(driving, rover):
    env = driving("safety.hold_age_s=0.3", logdir="logs")
    rover.silence("/tf")

    def hiccup():
        rover.wait_until_stopped()
        rover.publish("/tf", ros.tf(*LINKS))

    thread = threading.Thread(target=hiccup)
    thread.start()
    until(lambda: (env.step(FULL), not thread.is_alive())[1])
    env.step(FULL)
    drive_until(env, rover.moving)
    env.close()
    assert env.fault is None
    assert "world→" in events("logs", "holding")[0]["cause"]
    assert events("logs", "resumed")
    log = records("logs")
    resumed = next(at for at, one in enumerate(log) if one.get("event") == "resumed")
    first, after = ([one["sent"] for one in part if "sent" in one] for part in (log, log[resumed:]))
    assert after[1] == first[0]  # The step that was held is logged after the hold.


@pytest.mark.parametrize("sync", [False, True])
@pytest.mark.parametrize("how", ["silent", "one stamp", "target lost"])
def test_a_stale_input_latches_and_is_named_despite_a_clock_offset(real_env, peers, how, sync):
    """Field faults 16 and 17."""
    rover = peers().bring_up(clock_offset_s=0.77)
    env = real_env("hardware.ros_tf.max_transform_age_s=1", sync=sync)
    env.reset()
    drive_until(env, rover.moving)
    message = ros.tf(LINKS[0]) if how == "target lost" else ros.tf(*LINKS, stamp=(int(time.time()), 0))
    rover.publish("/tf", message, rate_hz=None if how == "silent" else 100, clock_offset_s=0.77)
    name = "world→target" if how == "target lost" else "world→"
    assert drive_into_fault(env, rover, f"{name}.* on /tf is .* old").reason == "sensor_stale"


def test_outgoing_stamps_are_on_the_robots_clock_the_guards_too(real_env, peers):
    """Field faults 15 and 16."""
    rover = peers().bring_up(ros.TWIST_STAMPED, clock_offset_s=3600.0)
    env = real_env("hardware.ros_cmd_vel.stamped=true", "safety.guard_silence_s=1")
    env.reset()
    drive_until(env, rover.moving)
    rover.wait_until_stopped()
    for message in rover.received(COMMANDS):
        assert message.header.stamp.sec == pytest.approx(time.time() + 3600, abs=120)


def test_a_transform_that_is_dated_ahead_does_not_set_the_clock(real_env, peers):
    rover = peers()
    rover.subscribe(COMMANDS, ros.TWIST_STAMPED)
    rover.publish("/tf", ros.tf(("odom", "robot", ros.flat(0, 0)), LINKS[1]))
    peers().publish("/tf", ros.tf(("world", "odom", ros.flat(0, 0))), clock_offset_s=3600.0)
    real_env("hardware.ros_cmd_vel.stamped=true").reset()
    assert until(lambda: rover.received(COMMANDS))[0].header.stamp.sec <= time.time()


def test_a_hold_cannot_last_for_ever(driving, rover):
    env = driving("safety.hold_age_s=0.2", "hardware.ros_tf.max_transform_age_s=1")
    rover.publish("/tf", ros.tf(*LINKS), clock_offset_s=-0.4)
    assert drive_into_fault(env, rover, "old").reason == "sensor_stale"


def test_an_input_that_died_during_a_rest_allows_no_first_command(real_env, rover):
    env = real_env("hardware.ros_tf.max_transform_age_s=1")
    env.reset()
    rover.silence("/tf")
    time.sleep(1.2)
    with pytest.raises(Fault, match="old"):
        env.step(FULL)
    env.close()
    assert not any(map(any, rover.commands()))


def test_an_optional_topic_is_watched_only_if_it_was_there_at_the_start(driving, rover):
    watch = "{topic: /motor, type: sensor_msgs/msg/Temperature, field: temperature, max: 70, optional: true}"
    env = driving(f"safety.watch=[{watch}]")
    rover.publish("/motor", ros.temperature(99.0), rate_hz=20)
    for _ in range(25):
        env.step(FULL)
    env.close()
    with pytest.raises(UserError, match="temperature on /motor is 99"):
        env.reset()


def test_a_watched_topic_shows_dead_data_behind_fresh_stamps(driving, rover):
    rover.publish("/firmware", ros.imu())
    env = driving("safety.watch=[{topic: /firmware, type: sensor_msgs/msg/Imu, max_age_s: 1}]")
    rover.silence("/firmware")
    drive_into_fault(env, rover, "/firmware is .* old")


def test_a_temperature_limit(driving, rover):
    rover.publish("/motor", ros.temperature(69.0))
    watch = "{topic: /motor, type: sensor_msgs/msg/Temperature, field: temperature, max: 70, max_age_s: 20}"
    env = driving(f"safety.watch=[{watch}]")
    rover.publish("/motor", ros.temperature(71.0))
    drive_into_fault(env, rover, "temperature on /motor is 71")


def test_a_current_limit(driving, rover):
    rover.publish("/current", ros.make("std_msgs/Float32", -7.0))
    watch = "{topic: /current, type: std_msgs/msg/Float32, field: data, min: -8, max: 8, max_age_s: 20}"
    env = driving(f"safety.watch=[{watch}]")
    rover.publish("/current", ros.make("std_msgs/Float32", -9.0))
    drive_into_fault(env, rover, "data on /current is -9")


def test_the_geofence(driving, rover):
    env = driving("safety.geofence={x: [0, 3], y: [0, 3]}")
    rover.publish("/tf", ros.tf(("world", "robot", ros.flat(1.0, 3.5)), LINKS[1]))
    drive_into_fault(env, rover, "Geofence: the robot's y in world is 3.5")
    env.clear_fault()
    with pytest.raises(UserError, match="Geofence"):
        env.reset()


@pytest.mark.parametrize("transport", ["cyclone", "auto"])
def test_a_second_controller_may_idle_but_not_send(driving, rover, peers, transport):
    """Field fault 12."""
    other = peers()
    other.publish(COMMANDS, ros.twist(0.0, 0.3), rate_hz=None)
    env = driving(transport=transport)
    for _ in range(20):
        env.step(FULL)
    other.publish(COMMANDS, ros.twist(0.0, 0.3), rate_hz=10)
    with pytest.raises(Fault, match="Another node has started"):
        drive_until(env, lambda: False)


def test_a_driver_that_leaves_is_noticed(real_env, peers):
    sensors, driver = peers(), peers()
    sensors.publish("/tf", ros.tf(*LINKS))
    driver.subscribe(COMMANDS, ros.TWIST)
    env = real_env()
    env.reset()
    driver.close()
    with pytest.raises(Fault, match="Nothing subscribes to /srb/cmd_vel any more"):
        drive_until(env, lambda: False)


def test_the_heartbeat_toggles_while_armed_and_ends_at_a_fault(driving, rover):
    rover.subscribe("/relay", ros.BOOL)
    env = driving("safety.heartbeat_topic=/relay")
    until(lambda: {beat.data for beat in rover.received("/relay")[-10:]} == {True, False})
    with pytest.raises(Fault):
        env.step([math.nan, 0])
    stops = len(rover.commands())
    until(lambda: len(rover.commands()) > stops + 10)
    beats = len(rover.received("/relay"))
    env.close()
    assert len(rover.received("/relay")) == beats


def test_a_pause_holds_and_stops_the_episodes_clock(driving, rover, peers):
    operator = peers("rclpy")
    env = driving("safety.guard_silence_s=1", transport="auto", logdir="logs")

    def interfere():
        operator.call("/srb/pause")
        rover.wait_until_stopped()
        time.sleep(1.5)
        operator.call("/srb/resume")
        rover.wait_until_moving()
        operator.call("/srb/termination")

    thread = threading.Thread(target=interfere)
    thread.start()
    until(lambda: env.step(FULL)[2])
    thread.join()
    env.close()
    assert events("logs", "paused")[0]["t"] == events("logs", "resumed")[-1]["t"]
    assert events("logs", "episode_end")[0]["term_reason"] == "task_terminated"
    rover.assert_left_at_rest()


def test_a_reward_topic_replaces_the_tasks_reward(driving, rover):
    env = driving()
    rover.publish("/srb/reward", ros.make("std_msgs/Float32", 2.5))
    until(lambda: env.step(FULL)[1] == 2.5)
    rover.silence("/srb/reward")
    until(lambda: env.step(FULL)[1] == 0.0)
