"""What the operator reads before arming, and in a shadow run."""

import io
from contextlib import closing

import pytest

from srb.runtime.cycle import Cycle
from srb.runtime.modules import load_module
from srb.runtime.robot import Robot
from srb.runtime.terminal import confirm_arming, status_line
from srb.settings.errors import UserError
from srb.workflows.options import RobotOptions


@pytest.fixture
def robot(monkeypatch):
    monkeypatch.setattr("termios.tcflush", lambda *_: None)
    limits = {"safety": {"limits": {"linear": {"max": 0.2}, "angular": {"max": 5}}}}
    setup = RobotOptions(hardware=["dummy"], speed_scale=0.5).setup(
        load_module("waypoint_navigation"), limits
    )
    with closing(Robot(setup)) as made:
        yield made


def test_the_question_names_the_speeds_that_both_the_action_and_the_gate_allow(robot, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    with pytest.raises(UserError, match="Not armed"):
        confirm_arming(robot)
    assert "at 50% speed: up to 0.1 m/s and 0.39 rad/s." in capsys.readouterr().err


def test_ctrl_c_at_the_question_says_that_nothing_was_sent(robot, monkeypatch, capsys):
    class Interrupted(io.StringIO):
        def readline(self):
            raise KeyboardInterrupt

    monkeypatch.setattr("sys.stdin", Interrupted())
    with pytest.raises(KeyboardInterrupt):
        confirm_arming(robot)
    assert capsys.readouterr().err.endswith("[y/N] \nNot armed, and nothing was sent.\n")


def test_a_shadow_run_shows_the_command_within_its_limits(robot):
    cycle = Cycle(robot)
    cycle.activity, cycle.ledger.last = "running", {"wanted": [0.4, -0.6], "sent": None}
    assert "would send +0.10 -0.30" in status_line(cycle, 25.0, 0.0)
