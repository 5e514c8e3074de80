"""A task in one file of the user's project. The guide's own commands are run by test_guides."""

import re
from pathlib import Path

import gymnasium
import pytest

from srb.cli.output import Finished, errors_as
from srb.hardware.profile import Profile
from srb.runtime.modules import load_module
from srb.settings.errors import Fault, UserError
from srb.settings.shipped import SHIPPED
from srb.sim.registry import make_sim_env, register_sim_envs
from srb.sim.twin_process import child_twin
from srb.sim.wire import TwinSettings
from srb.tasks import scorer_of
from srb.workflows.drive import RunOptions, drive
from srb.workflows.gen import gen, gen_all
from srb.workflows.options import RobotOptions
from srb.workflows.plan import SpecChoice
from srb.workflows.simulate import evaluate
from srb.workflows.validate import Outlets, validate
from tests.support.run import events

GUIDES = re.search(r"```python\n(.*?)```", (SHIPPED / "docs/guides/new-task.md").read_text(), re.DOTALL)[1]
REWARD = "return -error_m - 0.1 * change"
SHORT = ("env.episode_length_s=0.2",)
ON_A_DUMMY = RobotOptions(hardware=["dummy"], yes=True)
ONLY_A_SCORE = """
import numpy as np
from srb.tasks.scorer import Scorer

class Upright(Scorer):
    SUCCESS_RULE = "upright"
    METRICS = {"height": "inputs"}

    def reward(self, time_s, state, arrays, change):
        self.height = np.float32(0.5)
        return self.height

    def succeeded(self):
        return self.height < 0.9

    def own_metrics(self):
        return {"height": self.height, "undeclared": 1}
"""


def write(text=GUIDES, name="standoff"):
    Path("srb_tasks").mkdir(exist_ok=True)
    (path := Path("srb_tasks", f"{name}.py")).write_text(text)
    return path


def test_it_is_a_gymnasium_env_and_no_other_file_is_run():
    write(), write("raise SystemExit('never')", "other")
    register_sim_envs()
    env = gymnasium.make("srb/standoff", episode_length_s=0.04)
    assert env.reset(seed=1)[0]["vector"].shape == (2,)
    assert env.step(env.action_space.sample())[3]
    assert gen("reach").state == "wrote"


def test_a_change_to_its_contract_fails_the_freshness_check():
    write()
    assert gen("standoff").state == "wrote"
    assert [one.state for one in gen_all(check=True)] == ["up to date"]
    assert gen("standoff", ["env.agent_rate=0.1"], check=True).state == "out of date"


def test_a_module_whose_task_file_was_left_behind_is_refused():
    path = write()
    gen("standoff")
    path.unlink()
    with pytest.raises(UserError, match=r"scored by srb_tasks/standoff\.py, which is not here"):
        drive("zero", "standoff", ON_A_DUMMY, RunOptions(episodes=1))
    assert not Path("logs").exists()


def test_a_file_with_only_a_scorer_judges_a_declared_env_and_may_use_numpy():
    write(ONLY_A_SCORE, "pole")
    Path("declarations").mkdir()
    Path("declarations/pole.yaml").write_text(
        "simulator: false\nperiod_s: 0.02\nepisode_length_s: 0.06\n"
        "observations: [{name: state/height, shape: [1], unit: m}]\n"
        "actions: [{name: robot/push, kind: velocity, channels: [x], units: [m/s], scale: [1.0]}]\n"
    )
    gen("pole", hardware=["dummy"])
    metrics = drive("zero", "pole", ON_A_DUMMY, RunOptions(episodes=1))["metrics"]
    assert (metrics["success_rate"], metrics["height"]) == (1.0, 0.5)
    Path("spec.yaml").write_text("{task: pole, checkpoint: zero, n_episodes: 1, metrics_to_track: [height]}")
    summary = validate(SpecChoice("spec.yaml"), ON_A_DUMMY, Outlets(rerun_web=False))
    assert {"undeclared", "action_smoothness"} < summary["metrics"].keys()
    with pytest.raises(UserError, match="defines no simulated env"):
        make_sim_env("pole", {})


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("return math.nan", "reward is nan"),
        ("pass", "reward is None"),
        ("return 1 / 0", "standoff.py, line 22, in reward: ZeroDivisionError"),
    ],
)
def test_a_broken_reward_stops_the_run_and_the_log_keeps_the_step(line, said):
    write(GUIDES.replace(REWARD, line))
    gen("standoff")
    result = drive("zero", "standoff", ON_A_DUMMY, RunOptions(episodes=1))
    assert result["exit_code"] == 1
    assert said in events(result["run_dir"], "fault")[0]["message"]
    assert result["timing"]["steps"] >= 1


def test_a_broken_reward_is_refused_in_simulation_too():
    write(GUIDES.replace(REWARD, "return math.inf"))
    with pytest.raises(Fault, match="reward is inf"):
        evaluate("zero", "standoff", SHORT, episodes=1)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            '"world", "target"',
            '"world", "goal"',
            "does not publish all that its adapters read: /tf: no chain",
        ),
        ("self.rover.step(1)", "self.rover.stp(1)", r"standoff\.py, line \d+, in tick: AttributeError"),
        ("self.rover.step(1)", "a, b = 1, 2, 3", r"in tick: ValueError: too many values[^.]*\.$"),
        ('unit="m"', 'units="m"', "in make_contract: Leaf: unit: Field required; units: Extra inputs"),
        ("shape=(2,)", "shape=(3,)", r"tf_pos2d_robot_to_target, of shape \[3\]"),
        ("def publish", "def send", "Yard has no publish"),
        ("self.track(", "print(", "Call `track`"),
        (REWARD, "return 0\n    def own_metrics(self): return {'a': [1, 2]}", "must give one number by name"),
    ],
)
def test_a_mistake_that_shows_only_in_a_run_gets_one_message(old, new, said, caplog):
    write(GUIDES.replace(old, new))
    with pytest.raises(Finished) as finished, errors_as():
        evaluate("zero", "standoff", SHORT, episodes=1)
    assert finished.value.code == 2
    assert re.search(said, caplog.messages[-1])


def test_a_twin_that_cannot_tick_says_so_and_no_more(capfd):
    write(GUIDES.replace("self.rover.step(1)", "self.rover.stp(1)"))
    with (
        pytest.raises(UserError, match="did not start"),
        child_twin("standoff", TwinSettings(), Profile(), "cyclone"),
    ):
        pass
    assert re.fullmatch(
        r"Twin: .*standoff\.py, line \d+, in tick: AttributeError.*\n", capfd.readouterr().err
    )


def test_a_run_is_not_resumed_under_another_success_rule():
    path = write()
    gen("standoff", SHORT)
    Path("spec.yaml").write_text("{task: standoff, checkpoint: zero, n_episodes: 1}")
    quiet = Outlets(rerun_web=False)
    folder = Path(validate(SpecChoice("spec.yaml"), ON_A_DUMMY, quiet)["session_dir"])
    log = folder / "episodes.jsonl"
    log.write_text("".join(log.read_text().splitlines(True)[:3]))
    path.write_text(GUIDES.replace("RADIUS_M = 0.05", "RADIUS_M = 5.0"))
    with pytest.raises(UserError, match="differs: the task's file"):
        validate(SpecChoice(), ON_A_DUMMY, quiet, resume=folder)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (GUIDES + "\nclass Second(TrackingScorer): pass", "defines Score and Second, but a task has one"),
        ("import math\nmath.tua", r"standoff\.py, line 2, in <module>: AttributeError"),
        (GUIDES.replace("= 0.05", "= 0.05; METRICS = ('gap',)"), "METRICS says what each metric"),
        (GUIDES.replace("def reward", "def rewards"), "Score has no reward, which a TrackingScorer needs"),
        (
            GUIDES.replace("arrays, change):", "change):"),
            r"Score.reward must take \(self, time_s, state, arr",
        ),
    ],
    ids=["two scorers", "an exception", "metrics with no source", "a missing method", "a missing parameter"],
)
def test_a_mistake_in_the_file_is_named(text, said):
    write(text)
    with pytest.raises(UserError, match=said):
        scorer_of("standoff", load_module("reach").contract)


def test_it_cannot_take_the_name_of_a_shipped_task():
    write(name="reach")
    with pytest.raises(UserError, match="has the name of a task of srb-real"):
        gen("reach")
