import json
import signal
from itertools import pairwise
from pathlib import Path

import psutil
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from srb.checkpoints.run_folder import RunFolder
from srb.learning.replay import Replay
from tests.support import ros
from tests.support.checkpoints import TASK, on_the_twin, trains_on_the_twin
from tests.support.run import PATIENT, SRB, events, records, srb, until

SAC = ("--algo", "sb3_sac", "agent.learning_starts=10", "agent.batch_size=16", "env.episode_length_s=1")
TRAIN = (SRB, "real_agent", "train", "-e", TASK, *PATIENT, "--yes", "--json")


def the_run():
    return RunFolder(until(lambda: next(Path("logs").glob(f"{TASK}/*/*"), None)))


def updates(run):
    return run.progress(newest).updates if (newest := run.newest()) else 0


def learner_of(process):
    return next(child for child in process.children() if "learner_process" in " ".join(child.cmdline()))


@pytest.mark.usefixtures("twin")
def test_sbx_ppo_trains_continues_and_runs():
    result = trains_on_the_twin("sbx_ppo", "agent.n_steps=20", "agent.batch_size=20", "agent.n_epochs=1")
    curves = EventAccumulator(f"{result['run_dir']}/tensorboard").Reload()
    assert curves.Scalars("episode/return")[-1].step == result["steps"]


def test_the_robot_is_stopped_before_every_on_policy_update(rover):
    settings = (
        "agent.n_steps=10",
        "agent.batch_size=10",
        "agent.n_timesteps=30",
        "env.episode_length_s=1000",
    )
    result = on_the_twin("train", "--algo", "sb3_ppo", *settings)
    steps = [record["step"] for record in records(result["run_dir"]) if "step" in record]
    assert (steps, result["updates"]) == (list(range(10)) * 3, 3)
    assert len(events(result["run_dir"], "episode_end")) == 3
    moving = [command != (0.0, 0.0) for command in rover.commands()]
    assert sum(now and not after for now, after in pairwise(moving)) == 3


@pytest.mark.usefixtures("twin")
def test_a_killed_run_goes_on_with_its_replay_buffer_and_new_weights_reach_the_robot(start):
    process, run = start(*TRAIN, *SAC, "--speed-scale=0.5", "safety.limits.linear.max=0.1"), the_run()
    until(lambda: updates(run), 120)
    learner = learner_of(process)
    assert learner.nice() > process.nice()
    assert "another process" in srb(*TRAIN[1:], *SAC, "--continue").stderr
    process.kill()
    until(lambda: not learner.is_running() or learner.status() == psutil.STATUS_ZOMBIE)
    stored, before = sum(episode.periods for episode in Replay(run.replay).unread()), updates(run)
    process = start(*TRAIN, "--algo", "sb3_sac", "--continue_training")
    # The acting process reports the updates of the weights that it has taken.
    next(line for line in process.stderr if " updates, " in line and f" {before} updates" not in line)
    process.send_signal(signal.SIGINT)
    next(line for line in process.stderr if "last checkpoint" in line)
    process.send_signal(signal.SIGINT)
    result = json.loads(process.communicate()[0])
    assert (result["exit_code"], result["run_dir"]) == (130, str(run.path.resolve()))
    assert result["steps"] == sum(episode.periods for episode in Replay(run.replay).unread()) > stored > 0
    assert result["updates"] > before
    header = records(max(run.sessions.iterdir()))[0]
    assert (header["speed_scale"], header["profile"]["safety"]["limits"]["linear"]["max"]) == (0.5, 0.1)


def test_the_robot_goes_on_under_a_frozen_learner_and_stops_for_a_dead_one(rover, start):
    process, run = start(*TRAIN, *SAC), the_run()
    until(lambda: list(run.replay.glob("*.npz")), 120)
    learner_of(process).suspend()
    count = len(list(run.replay.glob("*.npz")))
    until(lambda: len(list(run.replay.glob("*.npz"))) > count + 1)
    learner_of(process).kill()
    result = json.loads(process.communicate()[0])
    assert (result["exit_code"], rover.commands()[-1]) == (1, (0.0, 0.0))
    assert "The learner has ended" in result["faults"][0]["message"]


def test_a_refused_run_leaves_nothing_to_be_taken_for_the_latest(peers):
    peers().publish("/tf", ros.tf(("world", "robot", ros.flat(0.0, 0.0))))
    done = srb(*TRAIN[1:], "--algo", "sb3_a2c", "safety.connect_timeout_s=0.5")
    assert (done.returncode, list(Path("logs").glob("*/*/*"))) == (2, [])
