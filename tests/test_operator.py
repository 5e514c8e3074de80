"""A person judges each episode and sets the scene for the next."""

import json
import time

import pytest

from srb.settings.errors import UserError
from srb.tasks.waypoint import WaypointScorer
from tests.support.run import PATIENT, SRB, events, until
from tests.support.runs import ROOT, run, write_spec
from tests.support.terminal import Terminal

VALIDATE = ("real_agent", "validate", "--yes", "--spec", "spec.yaml", *PATIENT)


def test_with_keys_while_the_robot_holds(start, rover):
    write_spec(success_from="operator", n_episodes=2, max_episode_seconds=0.5)
    terminal = Terminal(start, *VALIDATE)
    terminal.expect("Was episode 1 a success?")
    rover.wait_until_stopped()
    terminal.type("pSp\n")  # Neither an early p nor the Enter may start the robot.
    terminal.expect("Set the scene")
    terminal.screen = b""
    terminal.expect("WAITING")
    assert (len(events(ROOT, "episode_start")), rover.moving()) == (1, False)
    until(lambda: terminal.type("p") or time.sleep(0.2) or len(events(ROOT, "episode_start")) == 2)
    terminal.expect("Was episode 2 a success?")
    terminal.type("f")
    terminal.expect("Report:")
    summary = json.loads(next(ROOT.glob("*/*/summary.json")).read_text())
    assert [episode["success"] for episode in summary["episodes"]] == [True, False]
    assert (terminal.loop.wait(), summary["sources_of_truth"]["success_rate"]) == (0, "the operator, by key")
    assert summary["metrics"]["tracking_error"] == pytest.approx(1)


def test_with_services_a_verdict_ends_the_episode(start, peers, tf2_env):
    rover = peers("rclpy", tf2_env).bring_up()
    write_spec(success_from="operator", n_episodes=2, max_episode_seconds=60)
    loop = start(SRB, *VALIDATE, "--json")
    rover.wait_until_moving()
    assert not rover.call("/srb/next_episode")
    assert rover.call("/srb/failure")
    rover.wait_until_stopped()
    assert not rover.call("/srb/success")
    assert rover.call("/srb/next_episode")
    until(lambda: rover.call("/srb/success"))
    episodes = json.loads(loop.communicate()[0])["episodes"]
    assert [(one["success"], one["judged_by"]) for one in episodes] == [(False, "service"), (True, "service")]


def test_the_stop_key_works_while_it_waits_and_the_episode_is_kept(start, rover):
    write_spec(success_from="operator", max_episode_seconds=0.5)
    terminal = Terminal(start, *VALIDATE)
    terminal.expect("Was episode 1 a success?")
    terminal.type(" ")
    terminal.expect("unmeasured")
    assert terminal.loop.wait() == 1
    assert events(ROOT, "episode_end")[0]["ep_metrics"]["tracking_error"] == pytest.approx(1)


def test_a_resumed_run_asks_for_the_open_verdict_and_waits_for_the_scene(start, rover):
    write_spec(success_from="operator", n_episodes=2, max_episode_seconds=0.5)
    first = Terminal(start, *VALIDATE)
    first.expect("Was episode 1 a success?")
    first.loop.kill()
    second = Terminal(start, "real_agent", "validate", "--resume", "--yes")
    second.expect("Was episode 1 a success?")
    second.type("s")
    second.expect("Set the scene")
    assert (len(events(ROOT, "episode_start")), events(ROOT, "judgement")[0]["success"]) == (1, True)


def test_a_task_that_cannot_see_success_needs_an_operator(monkeypatch):
    monkeypatch.setattr(WaypointScorer, "SUCCESS_RULE", None)
    with pytest.raises(UserError, match="needs an operator"):
        run()
    with pytest.raises(UserError, match="cannot see success"):
        run(success_from="task")
    assert not ROOT.exists()
