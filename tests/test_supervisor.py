"""Getting up through the ordinary verbs, over DDS: on a scripted robot, and on the twin."""

import json
import math
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from itertools import groupby
from pathlib import Path
from unittest.mock import Mock

import pytest

from srb.hardware.legged.settings import RecoverySettings
from srb.real_env import register
from srb.runtime.modules import load_module
from srb.runtime.robot import Robot
from srb.settings.errors import UserError
from srb.tasks.legged_robots import GO2
from srb.transport.bus import Bus
from srb.transport.messages import BOOL, encode_bool
from srb.transport.seam import Topic
from srb.transport.unitree_api import RELEASE_MODE, STAND_DOWN
from srb.workflows import drive
from srb.workflows.collect_plan import CollectOptions, plan_collection
from srb.workflows.options import RobotOptions
from srb.workflows.plan import SpecChoice, make_plan
from srb.workflows.recovery_policy import load_recovery
from tests.support.legged import (
    ON_ITS_BACK,
    ON_ITS_FEET,
    PATIENT,
    STIFFNESS,
    ScriptedRobot,
    legged_contract,
    write_module,
)
from tests.support.run import SRB, events, srb, until, write_onnx
from tests.support.terminal import Terminal

QUICK = (*PATIENT, "hardware.unitree.recovery={rest_s: 0.2, quiet_s: 0.2, rest_within_s: 60, attempt_s: 60}")
WALK = ("real_agent", "zero", "--env", "legs", "--transport", "cyclone", *QUICK, "--recover", "zero")
REHEARSE = ("real_agent", "rehearse", "--episodes", 1, "--json", "--no-rerun-web", "--no-tensorboard")
SIMULATED = ("twin.clock=simulated", "safety.connect_timeout_s=30")


class Faller(ScriptedRobot):
    def mode_of(self, command):
        mode = super().mode_of(command)
        return "recovery" if mode == "policy" and command.stiffness[0] != STIFFNESS else mode

    def fall(self):
        self.wait_for("policy")
        self.changes = dict(ON_ITS_BACK)
        self.wait_for("recovery")


@pytest.fixture
def robot():
    write_module(legged_contract().model_copy(update={"period_s": 0.04}))
    with closing(Faller(**ON_ITS_FEET)) as made:
        yield made


def test_arming_says_so_and_a_walker_of_another_period_gets_up_within_the_profiles_limits(robot, start):
    terminal = Terminal(start, *WALK, "safety.limits.FR_calf_joint.end_stops=[-2.7,-1.95]")
    terminal.expect("gets up BY ITSELF")
    terminal.expect("Arm? [y/N]")
    terminal.type("y\n")
    robot.fall()
    terminal.expect("| recovery, attempt 1 of 3, falls: 1")
    robot.changes = ON_ITS_FEET | {"positions": GO2.standing_pose}
    terminal.expect("| policy, falls: 1")
    robot.wait_for("policy")
    terminal.type(" ")
    terminal.loop.wait()
    assert robot.modes()[:8] == [
        "damping",
        "ramp",
        "policy",
        "damping",
        "recovery",
        "ramp",
        "policy",
        "damping",
    ]
    driven = [step for step in events("logs", "recovery_step") if "sent" in step]
    assert {(step["wanted"][2], step["sent"][2]) for step in driven} == {(-1.5, -2.0)}
    assert {len(step["seen"]) for step in driven} == {load_module("recovery").contract.observation_size}


@pytest.mark.parametrize("how", ["death", "silence", "estop", "interrupt"])
def test_the_end_of_the_loop_or_a_stop_ends_a_recovery_in_damping(robot, start, how):
    loop = start(SRB, *WALK, "--yes", *["safety.guard_silence_s=1.5"] * (how == "silence"))
    robot.fall()
    if how == "estop":
        with closing(Bus("button", "cyclone")) as bus:
            button = bus.writer(Topic("/srb/estop", BOOL))
            until(lambda: button.write(encode_bool(True)) or robot.modes()[-1] == "damping")
    else:
        loop.send_signal(
            {"death": signal.SIGKILL, "silence": signal.SIGSTOP, "interrupt": signal.SIGINT}[how]
        )
    robot.wait_for("damping")
    if how == "silence":
        loop.resume()
    loop.communicate()
    # One command of the guard's may cross the loop's stop on the wire.
    assert robot.modes()[4:] in (["recovery", "damping"], ["recovery", "damping"] * 2)
    assert loop.returncode


def test_a_real_env_gets_up_within_a_step_and_says_so(robot):
    def fall_and_stand():
        robot.fall()
        robot.changes = ON_ITS_FEET | {"positions": GO2.standing_pose}

    make = register(load_module("legs"))
    with (
        make(arm=True, transport="cyclone", overrides=QUICK, recover="zero") as env,
        ThreadPoolExecutor() as pool,
    ):
        env.reset()
        assert not env.step([0.0] * 12)[-1]["has_fallen"]
        scene = pool.submit(fall_and_stand)
        info = until(lambda: (latest := env.step([0.0] * 12)[-1])["has_fallen"] and latest)
        scene.result()
        assert (info["restarted"], info["success"], env.fault) == (True, False, None)


def test_a_recovery_policy_whose_action_is_infinite_is_a_fault_and_moves_nothing(robot, start):
    write_onnx(Path("broken.onnx"), load_module("recovery").contract.observation_size, [math.inf] * 12)
    loop = start(SRB, *WALK[:-1], "broken.onnx", "--yes")
    robot.wait_for("policy")
    robot.changes = dict(ON_ITS_BACK)
    until(lambda: loop.poll() is not None or "recovery" in robot.modes())
    assert "recovery" not in robot.modes()
    assert [fault["reason"] for fault in events("logs", "fault")] == ["policy_nan"]


def test_the_task_takes_a_fallen_robot_from_its_factory_controller_and_waits_for_the_operator(start):
    with closing(Faller(factory=True, **ON_ITS_BACK)) as robot:
        words = ("real_agent", "zero", "--env", "recovery", "--transport", "cyclone", *QUICK, "--episodes", 2)
        terminal = Terminal(start, *words, "env.episode_length_s=0.5", "--yes")
        terminal.expect("Set the scene, stand clear")
        robot.wait_for("damping")
        assert robot.modes() == ["damping", "recovery", "damping"]
        assert {STAND_DOWN, RELEASE_MODE} & set(robot.requests) == {RELEASE_MODE}
        terminal.type(" ")
        terminal.loop.wait()


def test_an_episode_that_is_ended_early_does_not_start_another_within_the_duration(monkeypatch):
    planned = []
    monkeypatch.setattr(drive, "operated", lambda *_, **__: nullcontext())
    monkeypatch.setattr(drive, "tally_run", lambda _: Mock(faults=[]))
    monkeypatch.setattr(
        drive, "run_episodes", lambda *given, **_: planned.extend(given[2].lengths(lambda: 1.0))
    )
    run = drive.RunOptions(duration_s=5.0)
    drive.run_verb("zero", "recovery", RobotOptions(yes=True), run, lambda *_: drive.Driver(None, {}))
    assert planned == [5.0]


def test_a_collection_of_the_task_waits_for_the_operator_too(start):
    with closing(Faller(**ON_ITS_BACK)) as robot:
        words = ("real_agent", "collect", "--env", "recovery", "--collector", "zero", "--horizon", 10)
        terminal = Terminal(start, *words, "--transport", "cyclone", *QUICK, "--yes")
        terminal.expect("Set the scene, stand clear")
        robot.wait_for("damping")
        assert robot.modes() == ["damping", "recovery", "damping"]
        terminal.type(" ")
        terminal.loop.wait()


@pytest.mark.parametrize(
    "verb", ["rand", "collect --collector random", "train --algo sbx_sac", "identify --excite"]
)
def test_the_task_refuses_actions_that_would_throw_the_robot_about(verb):
    done = srb("real_agent", *verb.split(), "--env", "recovery", "--yes")
    assert (done.returncode, "would throw the robot about" in done.stderr) == (2, True)


def test_the_task_refuses_a_speed_scale_that_would_slow_nothing():
    with pytest.raises(UserError, match="cannot slow a recovery"):
        Robot(make_plan(SpecChoice("recovery", checkpoint="zero"), RobotOptions(speed_scale=0.3), {}).setup)


def test_a_collected_episode_ends_before_its_attempt_does():
    plan = plan_collection("recovery", RobotOptions(), CollectOptions("zero"), Path("logs"))
    assert plan.header()["episode_s"] < RecoverySettings().attempt_s


def test_only_a_real_robot_needs_an_operator_to_lay_it_out():
    choice = SpecChoice("recovery", checkpoint="zero")
    plans = [make_plan(choice, RobotOptions(), {}, has_stage=stage) for stage in (False, True)]
    plans.append(make_plan(SpecChoice(plans[1].spec), RobotOptions(), {}))  # As a rehearsal saves it.
    assert [plan.spec.scene_reset == "operator" for plan in plans] == [True, False, True]


def test_it_is_off_unless_the_spec_or_the_option_asks_for_it():
    Path("on.yaml").write_text("{task: locomotion, checkpoint: zero, recover: scripted}")
    choices = [SpecChoice("locomotion"), SpecChoice("on.yaml"), SpecChoice("on.yaml", recover="zero")]
    policies = [make_plan(choice, RobotOptions(), {}).setup.recovery for choice in choices]
    assert [policy and policy.path for policy in policies] == [None, "scripted", "zero"]


def test_what_does_not_fit_is_refused_before_anything_connects():
    write_module(legged_contract("g1"), "humanoid")
    for task, model, words in (
        ("locomotion", "locomotion", "is a policy for locomotion, and cannot get a fallen robot up"),
        ("locomotion", "nowhere", "No model 'nowhere'"),
        ("humanoid", "zero", "this robot is a g1"),
        ("waypoint_navigation", "zero", "is no walker"),
        ("recovery", "zero", "is no walker"),
    ):
        with pytest.raises(UserError, match=words):
            load_recovery(model, load_module(task))


def test_on_the_twin_a_walker_is_knocked_over_gets_up_and_walks_on_in_a_failed_episode():
    knocked = ("--spec", "locomotion", "--recover", "scripted", "twin.knock_over_s=1")
    done = srb(*REHEARSE, *knocked, *SIMULATED)
    summary = json.loads(done.stdout)
    (fall,), (episode,) = summary["falls"], summary["episodes"]
    assert (done.returncode, summary["faults"], episode["success"]) == (1, [], False)
    assert (fall["attempts"], episode["ep_metrics"]["speed_m_s"] > 0.3) == (1, True)
    modes = [mode for mode, _ in groupby(step["mode"] for step in events("logs", "recovery_step"))]
    assert (modes[0], modes[-2:]) == ("fallen", ["recovery", "ramp"])
    page = Path(summary["session_dir"], "report.html").read_text()
    assert all(words in page for words in ("It stood again", "The recovery, from behind"))


def test_on_the_twin_the_task_succeeds_by_the_robots_own_estimate():
    done = srb(*REHEARSE, "--spec", "recovery", "--checkpoint", "scripted", *SIMULATED)
    summary = json.loads(done.stdout)
    assert (done.returncode, "impact_n" in summary["metrics"]) == (0, False)
    simulated = summary["same_starts_in_simulation"]
    assert summary["metrics"]["recovery_s"] == pytest.approx(simulated["recovery_s"], abs=0.5)
