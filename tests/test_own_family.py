"""A user's policy family, as the guide has it."""

import logging
import re
from pathlib import Path

import numpy as np
import pytest

from srb.checkpoints.loader import load_model
from srb.learning.replay import Replay
from srb.runtime.modules import load_module
from srb.settings.errors import UserError
from srb.settings.files import sha256_of
from srb.settings.own_code import files_run
from srb.workflows.model import export_model, inspect_model
from srb.workflows.train import train
from srb.workflows.train_plan import TrainOptions
from tests.support.checkpoints import EPISODES, TASK, assert_same, on_the_twin, our_actions

GUIDE = (Path(__file__).parents[1] / "docs/guides/new-policy-family.md").read_text()
LINEAR = re.search(r"# srb_families/linear.py\n(.*?)```", GUIDE, re.S)[1]
WEIGHTS = np.random.default_rng(0).normal(size=(2, 4))
FILE = Path("srb_families/linear.py")
LEARNER = """
from srb.learning.learner import OffPolicyLearner, OffPolicySettings

class Counter(OffPolicyLearner):
    class SETTINGS(OffPolicySettings):
        step: float = 0.01

    updates_at_once = 1

    def __init__(self, job):
        self.step, self.weights = job.agent.step, job.network.weights if job.start else np.zeros((2, 4))

    def explore(self, observation):
        return np.tanh(self.weights @ observation)

    def add(self, episode):
        pass

    def update(self):
        self.weights = self.weights + self.step
        return {}

    def take_weights(self, path):
        self.weights = np.load(path)["weights"]

    def save(self, folder):
        np.savez(folder / "linear.npz", weights=self.weights)
        return folder / "linear.npz"
"""


@pytest.fixture(autouse=True)
def project():
    FILE.parent.mkdir()
    FILE.write_text(LINEAR)
    np.savez("linear.npz", weights=WEIGHTS)


def test_it_runs_and_its_artifact_needs_no_file(caplog):
    caplog.set_level(logging.INFO)
    assert_same(our_actions("linear.npz", "linear"), np.tanh(EPISODES @ WEIGHTS.T))
    assert f"Your code: {FILE.resolve()}" in caplog.text
    artifact, digest = export_model("linear.npz", env_id=TASK, algo="linear")["artifact"], sha256_of(FILE)
    FILE.unlink()
    assert_same(our_actions(artifact, "linear"), np.tanh(EPISODES @ WEIGHTS.T))
    assert inspect_model(artifact)["provenance"]["framework_sha256"] == digest


def test_the_policys_hash_covers_the_file():
    def digest():
        return load_model("linear.npz", TASK, load_module(TASK).contract, algo="linear").sha256

    before = digest()
    assert files_run[str(FILE.resolve())] == sha256_of(FILE)
    FILE.write_text(LINEAR.replace("np.tanh", "-np.tanh"))
    assert digest() != before


def test_only_the_algo_runs_the_file():
    FILE.write_text("open('ran', 'w').close()")
    with pytest.raises(UserError, match=r"needs --algo NAME, and srb_families/NAME\.py"):
        our_actions("linear.npz")
    with pytest.raises(UserError, match="Did you mean 'linear'"):
        our_actions("linear.npz", "lineal")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            '["weights"]',
            '["wights"]',
            r"(?s)cannot load .*KeyError.*srb_families/linear\.py, line 8, in __init__\.",
        ),
        ("(Network)", "", "has no policy. Subclass"),
        ("np.tanh(self", "np.tan(self", "from its framework's, so nothing was written"),
        ("Tanh(sums)", "Tanh(sums", r"(?s)cannot export .*line 18, in export\."),
        ("def export", "def other", "Linear has no `export`"),
        (
            '@ inputs["obs"]',
            '@ inputs["state"]',
            r"it fails: .*linear\.py, line 13, in act: KeyError: 'state'",
        ),
        ("return np.tanh", "np.tanh", "it gives None, which is not a flat vector"),
        ("def act", "def predict", "Linear has no act"),
    ],
)
def test_a_mistake_in_the_file(old, new, message):
    FILE.write_text(LINEAR.replace(old, new))
    with pytest.raises(UserError, match=message):
        export_model("linear.npz", env_id=TASK, algo="linear")
    assert not list(Path("models").glob("*"))


def test_it_cannot_take_the_place_of_one_of_ours():
    FILE.rename(FILE.with_stem("dreamer"))
    with pytest.raises(UserError, match="has the name of an algo of srb-real"):
        our_actions("linear.npz", "dreamer")


def test_a_learner_in_the_file_trains_and_its_run_does_not_run_the_file_by_itself():
    FILE.write_text(LINEAR + LEARNER)
    words = ["env.episode_length_s=1", "agent.n_timesteps=50", "agent.learning_starts=1"]
    result = train(TASK, words, TrainOptions("linear"))
    assert_same(our_actions(result["run_dir"]), np.tanh(EPISODES @ np.full((4, 2), 0.25)))
    with pytest.raises(UserError, match="To run that, give --algo linear"):
        inspect_model(result["checkpoint"])


@pytest.mark.usefixtures("twin")
def test_on_a_robot_a_learner_that_fell_behind_takes_its_updates_at_the_end():
    FILE.write_text(LINEAR + LEARNER)
    words = ["env.episode_length_s=0.4", "agent.learning_starts=1", "agent.updates_per_step=100"]
    result = on_the_twin("train", "--algo", "linear", *words, "agent.step=0.001", "--episodes", 2)
    taken = sum(len(episode.actions) for episode in Replay(Path(result["run_dir"], "replay")).unread())
    assert result["updates"] == 100 * taken > 0
    np.testing.assert_allclose(np.load(result["checkpoint"])["weights"], 0.1 * taken, rtol=1e-3)
