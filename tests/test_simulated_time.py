"""The cycle under a simulator's /clock."""

import math
import threading
from pathlib import Path

import pytest

from srb.hardware import simulated_time
from srb.recording.tally import tally_run
from srb.settings.errors import Fault
from tests.support.run import events, records, until
from tests.support.simulator import Simulator

FULL = [1.0, 1.0]
DEFAULT_AGES = ("safety.hold_age_s=null", "hardware.ros_tf.max_transform_age_s=0.5")


@pytest.fixture
def simulator():
    made = []
    yield lambda **options: made.append(Simulator(**options)) or made[-1]
    for one in made:
        one.close()


@pytest.fixture
def in_lockstep(simulator, real_env):
    """An env in motion, and a simulator that runs only while the env waits for it."""

    def start(*overrides, **options):
        world, env = simulator(), real_env(*overrides, logdir="logs", **options)
        env.reset()
        env._cycle.robot.time.on_due = lambda due_s: setattr(world, "until_s", due_s)
        until(lambda: env.step(FULL) and world.moving)
        return world, env

    return start


def timing():
    (log,) = Path("logs").glob("**/episodes.jsonl")
    return tally_run(log.parent).timing()


def step_into_fault(env, world, match):
    with pytest.raises(Fault, match=match) as raised:
        until(lambda: not env.step(FULL))
    assert raised.value.reason == "sensor_stale"
    until(lambda: not world.moving)


def test_an_episode_lasts_its_simulated_length_and_is_no_timing_evidence(in_lockstep):
    _, env = in_lockstep(episode_length_s=2.0)
    until(lambda: env.step(FULL)[3])
    env.close()
    steps, period_s = [one for one in records("logs") if "act" in one], env.MODULE.contract.period_s
    assert [one["t"] for one in steps[1:]] == pytest.approx(
        [2.0 - period_s * count for count in reversed(range(len(steps) - 1))]
    )
    assert steps[-1]["sent_at"] == pytest.approx(2.0 - period_s, abs=0.1)
    assert events("logs", "episode_end")[0]["ep_metrics"]["wall_seconds"] == pytest.approx(2.0, abs=0.1)
    assert events("logs", "run_start")[0]["simulated_time"]
    assert timing() == {"steps": len(steps), "missed_periods": 0, "holds": 0, "simulated_time": True}


def test_periods_that_the_simulator_runs_through_are_missed(in_lockstep):
    world, env = in_lockstep()
    env.step(FULL)
    world.until_s = ahead_s = world.until_s + 4 * env.MODULE.contract.period_s
    until(lambda: env._cycle.robot.time.read() > ahead_s - 1e-6)
    env.step(FULL)
    env.close()
    assert timing()["missed_periods"] == 3


def test_a_slow_simulator_trips_no_watchdog(in_lockstep):
    world, env = in_lockstep(*DEFAULT_AGES, "safety.guard_silence_s=null")
    threading.Event().wait(0.7)  # Longer than both ages, and than the guard's usual patience.
    env._cycle.rest_if_due()
    env._cycle.robot.time.on_due = None
    threading.Timer(0.7, setattr, (world, "until_s", math.inf)).start()
    env.step(FULL)
    assert env.fault is None
    env.close()
    assert timing()["holds"] == 0


def test_a_silent_input_still_stops_the_robot(in_lockstep):
    world, env = in_lockstep(*DEFAULT_AGES)
    world.publishes_tf = False
    step_into_fault(env, world, "on /tf is .* s old")


def test_a_stalled_clock_stops_the_robot(in_lockstep, monkeypatch):
    world, env = in_lockstep()
    monkeypatch.setattr(simulated_time, "PATIENCE_S", 0.2)
    env._cycle.robot.time.on_due = None
    step_into_fault(env, world, r"/clock has stood still for .* s\. Check that the simulator")


def test_a_robot_that_goes_on_under_a_stalled_clock_gets_no_patience(in_lockstep, monkeypatch):
    world, env = in_lockstep()
    monkeypatch.setattr(simulated_time, "PATIENCE_S", 60.0)
    env._cycle.robot.time.on_due = None
    world.publishes_clock, world.until_s = False, math.inf
    step_into_fault(env, world, "while the robot went on reporting")


def test_a_clock_that_jumps_back_stops_the_robot(in_lockstep):
    world, env = in_lockstep()
    world.now_ms = 0
    step_into_fault(env, world, "/clock jumped back from 1")


def test_a_jump_back_between_episodes_is_named_too(in_lockstep):
    world, env = in_lockstep()
    world.now_ms, world.until_s = 0, 1.0
    until(lambda: env._cycle.robot.time.read() < 100.0)
    with pytest.raises(Fault, match="/clock jumped back"):
        env.reset()


@pytest.mark.parametrize(
    ("options", "publishes", "problem", "follows"),
    [
        ({"stamp_offset_s": 1e9}, True, "the robot's stamps are 1e+09 s from its time", False),
        ({}, False, "its time does not advance", False),
        ({"step_s": 0.1}, True, "it moves in steps of", True),
    ],
)
def test_a_doubtful_clock_is_named(simulator, real_env, options, publishes, problem, follows):
    simulator(**options).publishes_clock = publishes
    env = real_env(f"safety.connect_timeout_s={30 if publishes else 2}", logdir="logs")
    env.reset()
    env.close()
    (header,) = events("logs", "run_start")
    assert any(problem in finding["problem"] for finding in header["findings"])
    assert (header["simulated_time"], header["not_hardware"]) == (follows, ["a simulated clock"])
