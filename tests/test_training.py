"""What training does whatever the framework."""

import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

from srb.checkpoints.run_folder import Progress, RunFolder
from srb.learning.envs import VOID
from srb.learning.learner import Job, OffPolicyLearner, OffPolicySettings
from srb.learning.off_policy import Player, Student
from srb.learning.replay import Episode, Replay
from srb.runtime.signals import interruptible
from srb.settings.errors import UserError
from srb.workflows.simulate import evaluate
from srb.workflows.train import train
from srb.workflows.train_plan import TrainOptions
from tests.support.checkpoints import CONTRACT, TASK, our_actions

TINY = ("env.episode_length_s=1", "agent.n_envs=2", "agent.n_steps=16", "agent.n_timesteps=64")


def trained(*overrides, **options):
    return train(TASK, (*TINY, *overrides), TrainOptions(**{"algo": "sb3_a2c"} | options))


def test_a_checkpoint_appears_whole_or_not_at_all():
    run = RunFolder(Path("run"))

    def write(folder, then=lambda: None):
        (folder / "weights").write_text("half")
        then()
        return folder / "weights"

    run.save(write, Progress(steps=1))
    with pytest.raises(ZeroDivisionError):
        run.save(lambda folder: write(folder, lambda: 1 / 0), Progress(steps=2))
    assert run.progress(run.newest()).steps == 1
    later = RunFolder(run.path)
    for steps in range(2, 6):
        later.save(write, Progress(steps=steps))
    assert [run.progress(folder).steps for folder in sorted(run.checkpoints.iterdir())] == [1, 4, 5]


def test_an_unfinished_run_is_finished_and_a_finished_one_goes_as_far_again():
    assert trained("agent.n_timesteps=128", episodes=1)["steps"] == 64
    again = TrainOptions("sb3_a2c", continue_training=True)
    assert [train(TASK, (), again)["steps"] for _ in range(2)] == [128, 256]


def test_a_model_starts_a_new_run_and_is_left_as_it_was():
    first = trained()
    before = our_actions(first["run_dir"])
    second = train(TASK, TINY, TrainOptions(model=first["run_dir"]))
    assert (second["algo"], second["steps"]) == ("sb3_a2c", 64)
    np.testing.assert_array_equal(our_actions(first["run_dir"]), before)
    assert 0 < np.abs(our_actions(second["run_dir"]) - before).max() < 0.5
    with pytest.raises(UserError, match=r"agent\.net_arch is settled by"):
        trained("agent.net_arch=[8]", model=first["run_dir"])
    with pytest.raises(UserError, match="is exported, and cannot learn"):
        trained(model=first["artifact"])
    with pytest.raises(UserError, match=r"period_s is 0\.04 for the policy and 0\.02 for the env"):
        trained("env.agent_rate=0.02", continue_training=True)


def test_the_algo_alone_takes_the_latest_run_and_never_an_artifact_that_is_behind_it():
    trained(seed=1)
    latest = trained(seed=2)
    (Path(latest["run_dir"]).parent / "99991231T000000").mkdir()  # Killed before its first checkpoint.
    np.testing.assert_array_equal(our_actions(None, "SB3_A2C"), our_actions(latest["artifact"]))
    shutil.copytree(latest["artifact"], "old")
    latest = trained(continue_training=True)
    shutil.copytree("old", latest["artifact"], dirs_exist_ok=True)
    np.testing.assert_array_equal(our_actions(None, "sb3_a2c"), our_actions(latest["checkpoint"]))
    assert evaluate("eval", TASK, algo="sb3_a2c", duration_s=1)["metrics"]["n_episodes"] == 1


def test_weights_that_diverged_are_not_saved(caplog):
    first = trained()
    second = trained("agent.learning_rate=1e30", continue_training=True)
    assert (second["exit_code"], second["checkpoint"]) == (1, first["checkpoint"])
    assert "Training has diverged" in caplog.text
    assert trained("agent.learning_rate=1e-4", continue_training=True)["exit_code"] == 0


def test_fine_tuning_keeps_the_end_of_the_checkpoints_experience_or_simulates_some():
    words = ["env.episode_length_s=1", "agent.n_timesteps=75", "agent.earlier_steps=50"]
    first = train(TASK, words, TrainOptions("sb3_td3"))
    shutil.copy(first["checkpoint"], "alone.zip")
    own, simulated = (
        list(
            Replay(Path(train(TASK, words, TrainOptions(model=model))["run_dir"], "replay/earlier")).unread()
        )
        for model in (first["run_dir"], "alone.zip")
    )
    last_two = list(Replay(Path(first["run_dir"], "replay")).unread())[1:]
    np.testing.assert_array_equal(*([one.actions for one in episodes] for episodes in (own, last_two)))
    assert [episode.periods for episode in simulated] == [25, 25]


def test_a_task_with_a_map_trains():
    result = train("excavation", (*TINY, "agent.n_timesteps=32"), TrainOptions("sb3_a2c"))
    assert (
        evaluate("eval", "excavation", model=result["artifact"], duration_s=0.2)["metrics"]["n_episodes"] == 1
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algo": "sbx_pop"}, "Did you mean 'sbx_ppo'"),
        ({"algo": "torchscript"}, "can be run here, but not trained"),
        ({"continue_training": True}, "no trained model in"),
        ({"continue_training": True, "model": "x"}, "not both"),
    ],
)
def test_what_cannot_be_trained(options, message):
    with pytest.raises(UserError, match=message):
        trained(**options)
    assert not Path("logs").exists()


class Counting(gymnasium.Env):
    """The observation is the step's number. The robot stands still in the steps of `void`."""

    def __init__(self, length, void=(), fails=None):
        self._length, self._void, self._fails = length, void, fails

    def reset(self, *, seed=None, options=None):
        self._step = 0
        return np.zeros(4, np.float32), {}

    def step(self, action):
        self._step += 1
        assert self._step != self._fails
        seen, last = np.full(4, self._step, np.float32), self._step == self._length
        return seen, 1.0, False, last, {VOID: self._step in self._void}


class Holding(OffPolicyLearner):
    action_repeat = 2

    def explore(self, observation):
        return np.array([5.0, observation[0] / 10])


def play(env):
    job = Job("", OffPolicySettings(n_timesteps=1), CONTRACT, 0, None, 0, 1)
    Player(job, Holding(job), Replay(Path("replay")), untrained=False).play(env, 0)


def stored():
    (episode,) = Replay(Path("replay")).unread()
    return episode.observations[:, 0].tolist(), episode.rewards.tolist(), episode.actions[:, 0].tolist()


def test_an_episode_holds_only_what_the_robot_did():
    play(Counting(7, void=(1, 7)))
    assert stored() == ([1, 3, 5], [2, 2], [1, 1])


def test_ctrl_c_while_an_episode_is_written_takes_effect_after_it(monkeypatch):
    monkeypatch.setattr("srb.learning.replay.sync", lambda path: signal.raise_signal(signal.SIGINT))
    with interruptible(), pytest.raises(KeyboardInterrupt):
        play(Counting(2))
    assert stored() == ([0, 2], [2], [1])


def test_an_episode_that_a_fault_cuts_short_is_kept():
    with pytest.raises(AssertionError):
        play(Counting(9, fails=6))
    assert stored() == ([0, 2, 4], [2, 2], [1, 1])


def test_updates_that_a_checkpoint_owed_and_those_of_later_episodes_are_owed_when_it_goes_on():
    run, learner = RunFolder(Path("run")), SimpleNamespace(add=lambda episode: None)
    replay, job = Replay(run.replay), Job("", OffPolicySettings(n_timesteps=1), CONTRACT, 0, None, 0, 1)
    for _ in range(3):
        replay.append(Episode(np.zeros((11, 4)), np.zeros((10, 2)), np.zeros(10), False, 10))
    run.save(lambda folder: folder / "progress.json", Progress(episodes=2, owed_updates=7))
    assert Student(job, learner, run, Replay(run.replay)).owed == 7 + 0.5 * 10
