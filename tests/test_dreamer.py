import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from omegaconf import OmegaConf

from srb.checkpoints.export import export
from srb.checkpoints.family import NotExportable
from srb.checkpoints.feed import fitted
from srb.checkpoints.loader import load_model
from srb.checkpoints.locate import locate
from srb.contract import Leaf
from srb.learning.learner import Job
from srb.learning.learners.dreamer import Dreamer, DreamerSettings
from srb.learning.replay import Episode
from srb.policies.artifact import WEIGHTS
from srb.policies.onnx_policy import OnnxPolicy
from srb.policies.sources import repeating
from srb.settings.errors import Fault, UserError
from srb.workflows.train import train
from srb.workflows.train_plan import TrainOptions
from tests.support.checkpoints import (
    CONTRACT,
    EPISODES,
    TASK,
    assert_same,
    our_actions,
    trains_and_continues,
    trains_on_the_twin,
)
from tests.support.dreamer import evaluated_by_sheeprl, played, trained_by_sheeprl

SMALL = ("agent.dense_units=8", "agent.batch_size=2", "agent.sequence_length=3", "agent.horizon=2")


def with_camera(*shape):
    camera = Leaf(name="visual/camera", shape=shape, unit="", dtype="uint8", low=0, high=255, key="rgb")
    return CONTRACT.model_copy(update={"observations": (*CONTRACT.observations, camera)})


def with_ranges(*ranges):
    (term,) = CONTRACT.actions
    return CONTRACT.model_copy(update={"actions": (term.model_copy(update={"clip": ranges}),)})


@pytest.fixture(autouse=True, scope="module")
def _environment_kept():
    """sheeprl's commands set OMP_NUM_THREADS and a seed in it, and lower torch's precision."""
    before = dict(os.environ)
    yield
    os.environ.clear()
    os.environ.update(before)
    torch.set_float32_matmul_precision("highest")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return trained_by_sheeprl(tmp_path_factory.mktemp("plain"), CONTRACT)


@pytest.fixture
def copied(plain):
    """Its checkpoint and config, side by side."""
    Path("copy").mkdir()
    shutil.copy(plain.parents[1] / "config.yaml", "copy")
    return Path(shutil.copy(plain, "copy"))


class WithTheFrameworksDraws:
    """An artifact's ONNX, given the draws that sheeprl makes."""

    def __init__(self, checkpoint, contract):
        export(locate(checkpoint), TASK, contract, Path("exported").resolve())
        self._onnx, self._source = (
            OnnxPolicy(Path("exported", WEIGHTS), contract),
            fitted(locate(checkpoint), contract),
        )

    def reset(self):
        self._onnx.reset()

    def act(self, observation, arrays):
        _, noise = self._source.network.act_with_noise(self._source.feed.of(observation, arrays))
        return self._onnx.act(observation, arrays, noise)


def assert_acts_as_sheeprl(checkpoint, contract, action_repeat=1):
    theirs = evaluated_by_sheeprl(checkpoint, contract)
    assert_same(played(load_model(checkpoint, TASK, contract).source, contract), theirs)
    assert_same(
        played(repeating(WithTheFrameworksDraws(checkpoint, contract), action_repeat), contract), theirs
    )


def test_the_checkpoint_and_its_artifact_act_as_sheeprl_does(plain):
    assert_acts_as_sheeprl(plain, CONTRACT)


def test_other_options_are_followed(tmp_path):
    contract = with_ranges((0.0, 1.0), (-1.0, 1.0))
    options = ("env.action_repeat=3", "distribution.type=tanh_normal", "algo.dense_act=torch.nn.ELU")
    checkpoint = trained_by_sheeprl(tmp_path, contract, *options, "algo.world_model.decoupled_rssm=True")
    assert_acts_as_sheeprl(checkpoint, contract, action_repeat=3)
    held = played(load_model("exported", TASK, contract).source, contract)[0]
    assert (held[0] == held[2]).all()
    assert (held[2] != held[3]).any()


def test_an_image_and_a_vector_are_seen_as_sheeprl_sees_them(tmp_path):
    contract = with_camera(16, 16, 3)
    keys = ("algo.cnn_keys.encoder=[rgb]", "algo.mlp_keys.encoder=[vector]", "algo.mlp_keys.decoder=[]")
    unbounded = ("distribution.type=normal", "algo.normalize_actions=False", "algo.actor.action_clip=0")
    assert_acts_as_sheeprl(
        trained_by_sheeprl(tmp_path, contract, *keys, *unbounded, "env.screen_size=16"), contract
    )


def test_an_image_that_sheeprl_converts_runs_only_in_the_framework(tmp_path):
    contract = with_camera(20, 30, 3)
    keys = ("algo.cnn_keys.encoder=[rgb]", "algo.mlp_keys.encoder=[]")
    checkpoint = trained_by_sheeprl(tmp_path, contract, *keys, "env.screen_size=16", "env.grayscale=True")
    ours = played(load_model(checkpoint, TASK, contract).source, contract)
    assert_same(ours, evaluated_by_sheeprl(checkpoint, contract))
    with pytest.raises(NotExportable, match="OpenCV"):
        export(locate(checkpoint), TASK, contract, tmp_path / "exported")


def test_runs_repeat(plain):
    assert_same(our_actions(plain), our_actions(plain))


@pytest.mark.parametrize("levels_up", [0, 1, 2])
def test_a_folder_of_the_run_stands_for_its_last_checkpoint(plain, levels_up):
    assert plain.with_name("ckpt_9_0.ckpt").is_file()
    found = locate(plain.parents[levels_up])
    assert (found.path, found.algo) == (plain, "dreamer")


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("algo.name", "dreamer_v2", "exp=dreamer_v3"),
        ("algo.player.discrete_size", "${algo.world_model.discrete_size}", "version_N/config.yaml"),
        ("fabric.precision", "bf16-mixed", "change it to 32-true"),
        ("env.reward_as_observation", True, "env.reward_as_observation"),
        ("env.actions_as_observation.num_stack", 2, "env.actions_as_observation"),
        ("algo.actor.cls", "mine.Actor", "would run other code"),
        ("algo.actor.dense_units", 13, "size mismatch"),
    ],
)
def test_a_config_that_cannot_be_followed_is_refused(copied, key, value, words):
    config = OmegaConf.load("copy/config.yaml")
    OmegaConf.update(config, key, value)
    OmegaConf.save(config, "copy/config.yaml")
    with pytest.raises(UserError, match=words):
        our_actions(copied)


def test_a_missing_config_is_refused(copied):
    Path("copy/config.yaml").unlink()
    with pytest.raises(UserError, match="no config with it"):
        our_actions(copied)


def test_a_checkpoint_with_other_objects_is_refused(copied):
    torch.save({"world_model": {}, "actor": {}, "rb": Path("buffer")}, copied)
    with pytest.raises(UserError, match="would run code: pathlib"):
        our_actions(copied)


def test_another_env_is_refused(plain):
    with pytest.raises(UserError, match=r"takes state \(4\)"):
        load_model(plain, TASK, with_camera(16, 16, 3))


def test_discrete_actions_are_refused(tmp_path):
    with pytest.raises(UserError, match="discrete actions"):
        our_actions(trained_by_sheeprl(tmp_path, CONTRACT, discrete=True))


@pytest.mark.parametrize("weights", ["agent.pkl", "agent-0000.pkl"])
@pytest.mark.parametrize("named", ["", "ckpt", "ckpt/latest", "ckpt/entry", "ckpt/entry/{}", None])
def test_the_authors_checkpoints_are_recognised_and_refused(weights, named):
    run = Path("logs", TASK, "dreamer", "20260101T000000")
    (run / "ckpt/entry").mkdir(parents=True)
    for name, text in {"latest": "entry", "entry/done": "", f"entry/{weights}": "not read"}.items():
        (run / "ckpt" / name).write_text(text)
    model, algo = (None, "dreamer") if named is None else (run / named.format(weights), None)
    with pytest.raises(UserError, match=r"cannot be installed\. `dreamer` here is sheeprl's"):
        load_model(model, TASK, CONTRACT, algo=algo)


def test_it_trains_and_continues():
    result = trains_and_continues("dreamer", *SMALL, "agent.n_timesteps=50", "agent.learning_starts=25")
    state = torch.load(result["checkpoint"], weights_only=True)
    assert state["actor_optimizer"]["state"][0]["step"] == result["updates"]
    assert result["artifact"]


def test_training_goes_on_from_sheeprls_checkpoint_with_its_config(plain):
    overrides = (
        "env.episode_length_s=1",
        "agent.n_timesteps=25",
        "agent.learning_starts=25",
        "agent.actor_lr=0.01",
    )
    saved = Path(train(TASK, (*overrides, "agent.earlier_steps=25"), TrainOptions(model=plain))["checkpoint"])
    algo = OmegaConf.load(saved.with_name("config.yaml")).algo
    assert (algo.dense_units, algo.world_model.optimizer.lr, algo.actor.optimizer.lr) == (12, 0.02, 0.01)
    assert torch.load(saved, weights_only=True)["actor_optimizer"]["param_groups"][0]["lr"] == 0.01
    assert not np.allclose(our_actions(saved), our_actions(plain))


def learner_with_an_episode(seed, **settings):
    agent = DreamerSettings(dense_units=8, batch_size=2, sequence_length=3, horizon=2, **settings)
    learner = Dreamer(Job("dreamer", agent, CONTRACT, seed, None, 0, 100))
    learner.add(Episode(EPISODES[0, :3], EPISODES[1, :2, :2], np.float32([1, 2]), False, 10))
    return learner


def explored(learner):
    learner.reset()
    torch.manual_seed(0)
    return np.array([[learner.explore(observation) for observation in EPISODES[0]]])


def test_the_acting_learner_takes_the_weights_of_the_other(tmp_path):
    acting, learning = learner_with_an_episode(1), learner_with_an_episode(2)
    learning.update()
    assert not np.allclose(explored(acting), explored(learning))
    acting.take_weights(learning.save(tmp_path))
    assert_same(explored(acting), explored(learning))


def test_diverging_is_reported_as_such():
    with pytest.raises(Fault):
        learner_with_an_episode(0, world_model_lr=1e30).update()


@pytest.mark.usefixtures("twin")
def test_it_trains_continues_and_runs_on_the_twin():
    trains_on_the_twin("dreamer", *SMALL, "agent.learning_starts=10")
