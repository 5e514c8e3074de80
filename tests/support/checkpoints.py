"""What every framework is held to: its own actions, an artifact that gives them too, and training."""

import json
from pathlib import Path

import gymnasium
import numpy as np

from srb.checkpoints.export import export
from srb.checkpoints.loader import load_model
from srb.checkpoints.locate import locate
from srb.tasks.waypoint import waypoint_contract
from srb.workflows.train import train
from srb.workflows.train_plan import TrainOptions
from tests.support.run import PATIENT, srb

TASK = "waypoint_navigation"
CONTRACT = waypoint_contract(0.04)
EPISODES = np.random.default_rng(0).normal(0, 0.7, (2, 50, 4)).astype(np.float32)
"""Observations: 50 steps, a reset, and 50 more."""


class ToyEnv(gymnasium.Env):
    """The waypoint task's spaces with no physics, for training with a framework's own API."""

    def __init__(self, observations=4, actions=2):
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (observations,), np.float32)
        self.action_space = gymnasium.spaces.Box(-1, 1, (actions,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._steps = 0
        return self._observe(), {}

    def step(self, action):
        self._steps += 1
        return self._observe(), -float(np.abs(action - 0.3).sum()), False, self._steps == 20, {}

    def _observe(self):
        # Off centre, so that a normaliser matters.
        return self.np_random.normal(0.4, 0.6, self.observation_space.shape).astype(np.float32)


def our_actions(path, algo=None, before_episode=lambda: None):
    """(2, 50, 2), for `EPISODES`. `before_episode` can fix a seed."""
    source, actions = load_model(path, TASK, CONTRACT, algo=algo).source, []
    for episode in EPISODES:
        before_episode()
        source.reset()
        actions.append([source.act(observation.tolist()) for observation in episode])
    return np.array(actions)


def exported(path, algo=None):
    export(locate(Path(path).resolve(), algo), TASK, CONTRACT, Path("exported").resolve())
    return Path("exported")


def assert_same(ours, theirs):
    assert np.ptp(theirs, axis=1).min() > 1e-4, "a policy whose action never changes proves nothing"
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5)


def trains_and_continues(algo, *overrides):
    """In simulation, and in this process. Returns the second result."""
    overrides = ("env.episode_length_s=1", *overrides)
    first = train(TASK, overrides, TrainOptions(algo))
    before = our_actions(first["checkpoint"])
    second = train(TASK, (), TrainOptions(algo, continue_training=True))
    assert (first["exit_code"], second["exit_code"], second["run_dir"]) == (0, 0, first["run_dir"])
    assert second["steps"] > first["steps"]
    assert second["updates"] > first["updates"] > 0
    assert not np.allclose(before, our_actions(second["checkpoint"]))
    return second


def on_the_twin(verb, *words):
    """With the `twin` fixture."""
    done = srb("real_agent", verb, "-e", TASK, *words, *PATIENT, "--yes", "--json")
    assert done.returncode == 0
    return json.loads(done.stdout)


def trains_on_the_twin(algo, *overrides):
    """Trains, continues and evaluates, as a user does. `overrides` must give an update within 2 episodes."""
    short = ("--algo", algo, "env.episode_length_s=1")
    first = on_the_twin("train", *short, *overrides, "--episodes", 2)
    second = on_the_twin("train", *short, "--continue_training", "--episodes", 2)
    assert (second["run_dir"], second["episodes"]) == (first["run_dir"], 4)
    assert second["updates"] > first["updates"] > 0
    assert on_the_twin("eval", *short, "--episodes", 1)["metrics"]["n_episodes"] == 1
    return second
