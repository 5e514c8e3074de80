"""Saving, discarding and resetting, by key and by service."""

import os
import re
import signal
import struct
import threading
import time
from unittest.mock import Mock

import pytest

from srb.hardware.adapter import Signals
from srb.runtime.curator import Curator
from srb.runtime.cycle import Cycle
from srb.workflows.collect import collect
from srb.workflows.collect_plan import CollectOptions
from srb.workflows.options import RobotOptions
from tests.support.demos import COLLECT, read_demos
from tests.support.run import PATIENT, SRB, events, until, write_onnx
from tests.support.terminal import Terminal
from tests.test_teleop_spacemouse import BUTTONS, node  # noqa: F401


def endings():
    return [
        (demo["log_episode"], demo["success"], demo["judged_by"], demo["terminated"][-1])
        for demo in read_demos()
    ]


def test_services_end_an_episode_and_only_a_reset_goes_straight_on(start, peers, tf2_env):
    rover = peers("rclpy", tf2_env).bring_up()
    loop = start(SRB, *COLLECT, "--model", write_onnx("p.onnx"), "--num_episodes", 3, "--horizon", 10_000)
    rover.wait_until_moving()
    assert not rover.call("/srb/next_episode")
    assert rover.call("/srb/reset")
    until(lambda: rover.call("/srb/discard"))
    until(lambda: len(events("logs", "episode_end")) == 2)
    rover.wait_until_stopped()
    assert not rover.call("/srb/reset")
    assert not rover.call("/srb/save")
    for decision in ("/srb/save", "/srb/failure", "/srb/termination"):
        assert rover.call("/srb/next_episode")
        rover.wait_until_moving()
        assert rover.call(decision)
        rover.wait_until_stopped()
    assert loop.wait() == 0
    assert endings() == [(2, True, "service", True), (3, False, "service", False), (4, False, "task", True)]


def test_review_holds_the_robot_and_no_slip_starts_it(start, rover):
    words = ("--model", write_onnx("p.onnx"), "--num_episodes", 3, "--horizon", 10, "--review")
    terminal = Terminal(start, *COLLECT, *words)

    def next_episode():
        terminal.expect("Set the scene")
        terminal.screen, begun = b"", len(events("logs", "episode_start"))
        terminal.expect("WAITING")
        assert (len(events("logs", "episode_end")), rover.moving()) == (begun, False)
        until(lambda: terminal.type("p") or time.sleep(0.2) or len(events("logs", "episode_start")) > begun)
        terminal.expect("Keep this episode?")

    terminal.expect("Keep this episode?")
    rover.wait_until_stopped()
    terminal.type("lpdlp\n")
    next_episode()
    terminal.type("s")
    next_episode()
    terminal.type(" ")
    terminal.expect("Only 1 of 3")
    assert (terminal.loop.wait(), endings()) == (1, [(1, True, "key", False)])


def test_the_spacemouses_left_button_drops_the_episode_and_starts_again(start, rover, node):  # noqa: F811
    os.mkfifo(node)
    with open(node, "r+b", buffering=0) as cable:
        words = ("--teleop_device", "spacemouse", "--num_episodes", 1, "--horizon", 10_000)
        terminal = Terminal(start, *COLLECT, *words, "--transport", "cyclone")
        terminal.expect("RUNNING")
        cable.write(struct.pack("<B3h", BUTTONS, 1, 0, 0))
        until(lambda: len(events("logs", "episode_start")) == 2)
        until(lambda: terminal.type("s") or len(events("logs", "episode_end")) == 2)
        terminal.expect("Run:")
    assert endings() == [(1, True, "key", True)]


def test_an_observer_never_says_that_the_robot_has_stopped(start, rover):
    terminal = Terminal(
        start, *COLLECT, "--collector=observe", "--horizon=2", "--review", "--transport=cyclone"
    )
    terminal.expect("Keep this episode?")
    terminal.type("s")
    terminal.expect("Set the scene")
    terminal.type(" ")
    terminal.expect("Run:")
    assert terminal.screen.count(b"the other controller still drives") == 2
    assert not re.search(rb"holds still|Stopped|STOPPED|Emergency", terminal.screen)


@pytest.mark.parametrize("cause", ["paused", "waiting"])
def test_a_save_that_meets_a_pause_is_kept_without_a_resume(monkeypatch, caplog, rover, cause):
    curator, step = Curator(review=False), Cycle.step

    def interrupt_once_it_waits():
        until(lambda: re.search("Paused|Set the scene", caplog.text))
        os.kill(os.getpid(), signal.SIGINT)

    def save_and_pause_in_the_third(cycle, action):
        if cycle.steps == 2:
            assert curator.request("save", "service") is None
            setattr(cycle.robot.rig.signals, cause, True)
            threading.Thread(target=interrupt_once_it_waits).start()
        step(cycle, action)

    caplog.set_level("INFO", "srb")
    monkeypatch.setattr("srb.workflows.collect.Curator", lambda **_: curator)
    monkeypatch.setattr(Cycle, "step", save_and_pause_in_the_third)
    robot = RobotOptions(overrides=PATIENT, transport="cyclone", yes=True)
    result = collect("waypoint_navigation", robot, CollectOptions("random", num_episodes=2))
    assert (result["exit_code"], len(result["demos"])) == (130, 1)
    assert (endings(), len(read_demos()[0]["actions"])) == ([(0, True, "service", True)], 3)


@pytest.mark.parametrize(("what", "kept"), [("save", [(0, True, "key", True)]), ("discard", [])])
def test_a_decision_during_a_stale_input_outlasts_the_fault(monkeypatch, rover, what, kept):
    curator, step = Curator(review=False), Cycle.step

    def decide_and_lose_the_input_in_the_third(cycle, action):
        if cycle.steps == 2:
            (pose, *_) = cycle.robot.rig.inputs
            pose.hold_age_s = pose.fault_age_s = -1.0
            assert curator.request(what, "key") is None
        step(cycle, action)

    monkeypatch.setattr("srb.workflows.collect.Curator", lambda **_: curator)
    monkeypatch.setattr(Cycle, "step", decide_and_lose_the_input_in_the_third)
    robot = RobotOptions(overrides=PATIENT, transport="cyclone", yes=True)
    result = collect("waypoint_navigation", robot, CollectOptions("random", num_episodes=2))
    assert (result["exit_code"], len(result["faults"]), len(result["demos"])) == (1, 1, len(kept))
    assert "No episode is running" in curator.request("save", "key")
    if kept:
        assert (endings(), len(read_demos()[0]["actions"])) == (kept, 2)
    rover.assert_left_at_rest()


@pytest.fixture
def cycle():
    return Mock(**{"robot.rig.signals": Signals()})


@pytest.mark.parametrize("key", "sfd")
def test_a_key_that_just_misses_its_episode_does_not_decide_the_next(monkeypatch, caplog, cycle, key):
    clock = Mock(**{"monotonic.return_value": 10.0})
    monkeypatch.setattr("srb.runtime.curator.time", clock)
    curator = Curator(review=False)
    curator.watch(cycle)
    assert curator.decide(cycle) is None
    curator.watch(cycle)
    clock.monotonic.return_value = 10.9
    curator.press(key)
    assert curator.decision is None
    until(lambda: "only just begun" in caplog.text)
    clock.monotonic.return_value = 11.1
    curator.press(key)
    assert curator.decide(cycle)
    curator.watch(cycle)
    assert curator.request("save", "key") is None


@pytest.mark.parametrize("cause", ["paused", "waiting"])
def test_a_paused_episode_takes_no_decision_until_it_is_over(cycle, cause):
    curator = Curator(review=True)
    curator.watch(cycle)
    setattr(cycle.robot.rig.signals, cause, True)
    for what in ("save", "failure", "discard", "reset"):
        assert "paused" in str(curator.request(what, "service"))
    assert curator.decide(cycle) is None
    assert curator.request("save", "service") is None
