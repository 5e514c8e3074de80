"""robomimic's checkpoints act here as they do there, and its BC and CQL learn from our datasets."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch

from srb.checkpoints.export import export
from srb.checkpoints.family import NotExportable
from srb.checkpoints.loader import load_model
from srb.checkpoints.locate import locate
from srb.datasets import store
from srb.policies.onnx_policy import OnnxPolicy
from srb.runtime.modules import load_module
from srb.settings.errors import UserError
from srb.transport.isolation import isolated
from srb.workflows.train import train
from srb.workflows.train_plan import TrainOptions
from tests.support.checkpoints import CONTRACT, EPISODES, TASK, assert_same, exported, our_actions
from tests.support.demos import collect_pictures, read_demos
from tests.support.run import srb
from tests.with_formats.robomimic_runs import (
    collect_demos,
    expert,
    rewrite,
    seed,
    their_actions,
    train_outside,
)

RNN = {"algo.rnn.enabled": True, "algo.rnn.horizon": 7, "train.seq_length": 7}
TRANSFORMER = {
    "algo.transformer.enabled": True,
    "algo.transformer.context_length": 3,
    "algo.transformer.num_layers": 1,
    "train.frame_stack": 3,
}
GMM = {"algo.gmm.enabled": True}
NORMALISED = {"train.hdf5_normalize_obs": True}
SMALL = ("agent.n_timesteps=40", "agent.batch_size=16", "agent.actor_layer_dims=[16]")


@pytest.fixture(autouse=True)
def _alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with isolated():
        yield


@pytest.fixture(scope="module")
def demos(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("demos")), isolated():
        return collect_demos()


@pytest.mark.parametrize(
    ("algo", "changes", "name"),
    [
        ("bc", NORMALISED, "bc"),
        ("bc", RNN, "bc_rnn"),
        ("bc", RNN | {"algo.rnn.rnn_type": "GRU", "algo.rnn.open_loop": True}, "bc_rnn"),
        ("bc", TRANSFORMER, "bc_transformer"),
        ("cql", {}, "cql"),
        ("iql", {}, "iql"),
        ("td3_bc", {}, "td3_bc"),
    ],
)
def test_it_acts_as_in_robomimic_and_so_does_its_artifact(demos, algo, changes, name):
    path = train_outside(demos, algo, changes)
    theirs = their_actions(path)
    assert locate(path.resolve()).algo == f"robomimic_{name}"
    assert_same(our_actions(path), theirs)
    assert_same(our_actions(exported(path)), theirs)


@pytest.mark.parametrize(
    ("algo", "changes"),
    [
        ("bc", GMM | {"algo.gmm.low_noise_eval": False}),
        ("bc", GMM | RNN),
        ("bc", GMM | TRANSFORMER),
        ("cql", {"algo.actor.net.common.low_noise_eval": False}),
    ],
)
def test_one_that_samples_gives_the_same_actions_for_the_same_draws(demos, algo, changes):
    path = train_outside(demos, algo, changes)
    theirs = their_actions(path)
    assert_same(our_actions(path, before_episode=seed), theirs)
    network = load_model(path, TASK, CONTRACT).source.network
    artifact = OnnxPolicy(exported(path) / "policy.onnx", CONTRACT)
    actions = []
    for episode in EPISODES:
        seed()
        network.reset()
        artifact.reset()
        noises = [network.act_with_noise({"vector": row})[1] for row in episode]
        actions.append([artifact.act(row, noise=noise) for row, noise in zip(episode, noises, strict=True)])
    assert_same(actions, theirs)


@pytest.mark.parametrize(
    ("algo", "changes"),
    [
        ("bc", {"algo.vae.enabled": True}),
        ("bcq", {}),
        ("hbc", {"train.seq_length": 10, "algo.actor.actor_layer_dims": []}),
        ("iris", {"train.seq_length": 10}),
    ],
)
def test_one_that_draws_latents_or_plans_runs_only_in_robomimic(demos, algo, changes):
    path = train_outside(demos, algo, changes)
    assert_same(our_actions(path, before_episode=seed), their_actions(path))
    with pytest.raises(NotExportable, match="Run the checkpoint itself"):
        exported(path)


def _cameras(dataset):
    """The env's contract, and its observations in robomimic's form and in the cycle's."""
    keys = ("vector", "image_front", "image_wrist")
    rng = np.random.default_rng(0)
    first = read_demos(dataset)[0]
    like = {key: first[f"obs/{key}"][0] for key in keys}
    rows = [
        {key: (rng.random(one.shape) * (step * 80 + 1)).astype(one.dtype) for key, one in like.items()}
        | {"vector": rng.normal(size=2).astype(np.float32)}
        for step in range(3)
    ]
    return load_module("cameras").contract, rows


def _acts_on(rows, path, contract):
    source = load_model(path, "cameras", contract).source
    return np.array([[source.act(row["vector"].tolist(), row) for row in rows]])


def test_images_are_prepared_and_cropped_as_in_robomimic_and_nothing_is_downloaded():
    dataset = collect_pictures()
    changes = {
        "observation.modalities.obs.rgb": ["image_front", "image_wrist"],
        "observation.encoder.rgb.core_kwargs": {"backbone_kwargs": {"pretrained": False}},
        "observation.encoder.rgb.obs_randomizer_class": "CropRandomizer",
        "observation.encoder.rgb.obs_randomizer_kwargs": {"crop_height": 40, "crop_width": 56},
    }
    path = train_outside(dataset, "bc", changes)
    contract, rows = _cameras(dataset)
    theirs = their_actions(path, [rows])

    def as_if_pretrained(contents):
        contents["config"]["observation"]["encoder"]["rgb"]["core_kwargs"]["backbone_kwargs"][
            "pretrained"
        ] = True

    assert_same(_acts_on(rows, rewrite(path, as_if_pretrained), contract), theirs)
    export(locate(path.resolve()), "cameras", contract, Path("exported").resolve())
    assert_same(_acts_on(rows, "exported", contract), theirs)


def _as_srb_saves_it(contents):
    """With robomimic 0.5, and --normalize_actions."""
    contents["model"] = {"nets": contents["model"], "optimizers": {}, "lr_schedulers": {"policy": None}}
    contents["variable_state"] = {"best_return": np.float64(3.0)}
    contents["config"]["train"] |= {"action_keys": ["actions"], "action_config": {"actions": {}}}
    schedule = {"scheduler_type": "cosine", "epoch_schedule": [9]}
    contents["config"]["algo"]["optim_params"]["policy"]["learning_rate"] |= schedule
    moments = contents["obs_normalization_stats"]["vector"]
    contents["obs_normalization_stats"] = {"vector": {"offset": moments["mean"], "scale": moments["std"]}}
    contents["action_normalization_stats"] = {"actions": {"offset": [[0.1, -0.2]], "scale": [[0.5, 0.7]]}}
    contents["env_metadata"] |= {"norm_factor_min": -0.4, "norm_factor_max": 0.9}


def test_srbs_checkpoint_has_both_of_its_action_maps_undone(demos):
    run = Path("logs", TASK, "robomimic_bc/20260101T000000")
    path = train_outside(demos, "bc", NORMALISED, run / "test/20260101/models/model_epoch_5.pth")
    unnormalised = their_actions(path) * [0.5, 0.7] + [0.1, -0.2]
    theirs = -0.4 + (unnormalised + 1) * 1.3 / 2
    rewrite(path, _as_srb_saves_it)
    assert_same(our_actions(None, "robomimic_bc"), theirs)
    assert_same(our_actions(exported(run)), theirs)


class _Program:
    def __reduce__(self):
        return Path("ran").touch, ()


def _encoder(contents):
    return contents["config"]["observation"]["encoder"]["rgb"]["core_kwargs"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda c: c.pop("obs_normalization_stats"), "statistics are missing"),
        (lambda c: c["env_metadata"].update(norm_factor_min=0.0), "no range to map them back to"),
        (lambda c: c["env_metadata"].update(norm_factor_min=1, norm_factor_max=1), "no range"),
        (lambda c: Path("logs/normalization_params.txt").touch(), "no range"),
        (lambda c: c["config"]["train"].update(action_keys=["commands/sent"]), "not the env's actions"),
        (lambda c: c["config"]["algo"]["transformer"].update(pred_future_acs=True), "future actions"),
        (lambda c: c["config"].update(algo_name="diffusion_policy"), "came with robomimic 0.5"),
        (lambda c: c["config"].update(algo_name="gl"), "subgoals, and no actions"),
        (lambda c: _encoder(c).update(backbone_class="open('ran', 'w')"), "Use ResNet18Conv or ShallowConv"),
        (lambda c: c.update(variable_state=_Program()), "would run code"),
        (lambda c: c["model"].popitem(), "robomimic cannot load"),
    ],
)
def test_what_could_act_otherwise_is_refused(demos, change, words):
    Path("logs").mkdir()
    path = rewrite(train_outside(demos, "bc", NORMALISED, "models/model.pth"), change)
    with pytest.raises(UserError, match=words):
        our_actions(path)
    assert not Path("ran").exists()


def test_one_that_needs_goals_is_refused(demos):
    changes = {"observation.modalities.goal.low_dim": ["vector"], "train.goal_mode": "last"}
    path = train_outside(demos, "bc", changes | {"train.hdf5_load_next_obs": True})
    with pytest.raises(UserError, match="needs a goal"):
        our_actions(path)


def test_one_may_leave_out_the_cameras_of_its_env_but_runs_in_no_other():
    path = train_outside(dataset := collect_pictures(), "bc")
    contract, rows = _cameras(dataset)
    assert_same(_acts_on(rows, path, contract), their_actions(path, [rows]))
    result = train("cameras", SMALL[:2], TrainOptions(model=path), dataset)
    assert_same(_acts_on(rows, result["artifact"], contract), their_actions(result["checkpoint"], [rows]))
    with pytest.raises(UserError, match=r"(?s)takes vector \(2\).*gives vector \(4\)"):
        our_actions(path)


def _error(path, demos):
    demo = read_demos(demos)[0]
    source = load_model(path, TASK, CONTRACT).source
    return np.abs([source.act(row.tolist()) for row in demo["obs/vector"]] - demo["actions"]).mean()


def test_a_user_clones_a_run_folder_and_robomimic_says_nothing(demos):
    words = ("agent", "train", "--env", TASK, "--algo", "robomimic_bc", "--dataset", demos.parents[1])
    done = srb(*words, "agent.n_timesteps=300", "agent.batch_size=32", "--json")
    assert done.returncode == 0
    result = json.loads(done.stdout)
    assert all(line.startswith(("Module", "Run")) or "steps" in line for line in done.stderr.splitlines())
    assert [path.name for path in Path().iterdir()] == ["logs"]
    assert np.abs(our_actions(result["artifact"]) - expert(EPISODES)).mean() < 0.1
    assert_same(our_actions(result["artifact"]), their_actions(result["checkpoint"]))


@pytest.mark.parametrize("algo", ["robomimic_bc", "robomimic_cql"])
def test_training_continues_with_its_dataset_and_its_optimisers(demos, algo):
    first = train(TASK, SMALL, TrainOptions(algo), demos)
    before = our_actions(first["checkpoint"])
    rate = "learning_rate" if algo == "robomimic_bc" else "actor_learning_rate"
    second = train(TASK, [f"agent.{rate}=0.002"], TrainOptions(algo, continue_training=True))
    assert (second["exit_code"], second["run_dir"], second["updates"]) == (0, first["run_dir"], 80)
    assert not np.allclose(before, our_actions(second["artifact"]))
    optimisers = torch.load(second["checkpoint"])["optimizers"]
    assert {int(one["state"][0]["step"]) for group in optimisers.values() for one in group} == {80}
    assert optimisers.get("actor", optimisers.get("policy"))[0]["param_groups"][0]["lr"] == 0.002


def test_srbs_checkpoint_learns_on_in_its_own_scales(demos):
    def widely(contents):
        _as_srb_saves_it(contents)
        contents["env_metadata"] |= {"norm_factor_min": -3, "norm_factor_max": 4}

    path = rewrite(train_outside(demos, "bc", NORMALISED), widely)
    settings = ("agent.n_timesteps=400", "agent.batch_size=32", "agent.learning_rate=0.01")
    result = train(TASK, settings, TrainOptions(model=path), demos)
    assert _error(result["artifact"], demos) < 0.08 < _error(path, demos) / 3


def test_it_learns_from_images_in_a_dataset_that_is_still_in_parts(monkeypatch):
    monkeypatch.setattr(store, "free_bytes", lambda _: 0)
    dataset = collect_pictures()
    monkeypatch.setattr("srb.learning.learner.OfflineLearner.updates_at_once", 1)
    settings = ("agent.n_timesteps=2", "agent.batch_size=2")
    result = train("cameras", settings, TrainOptions("robomimic_bc"), dataset)
    contract, rows = _cameras(dataset)
    assert result["updates"] == 2
    assert_same(_acts_on(rows, result["artifact"], contract), their_actions(result["checkpoint"], [rows]))


def _without_demonstrations(data):
    for name in list(data):
        del data[name]


def _with_nan(column):
    def change(data):
        data[f"demo_1/{column}"][3] = np.nan

    return change


def _at_another_rate(data):
    description = json.loads(data.attrs["srb_description"])
    description["contract"]["period_s"] = 0.1
    data.attrs["srb_description"] = json.dumps(description)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (_without_demonstrations, "has no demonstrations"),
        (_with_nan("actions"), "demo_1 has NaN or infinity in actions"),
        (_with_nan("obs/vector"), "demo_1 has NaN or infinity in obs/vector"),
        (_with_nan("rewards"), "demo_1 has NaN or infinity in rewards"),
        (_at_another_rate, "period_s is 0.1 for the dataset and 0.04 for the env"),
    ],
)
def test_a_dataset_that_cannot_teach_is_refused_and_leaves_no_run(demos, change, words):
    with h5py.File(shutil.copy(demos, "demos.hdf5"), "r+") as file:
        change(file["data"])
    with pytest.raises(UserError, match=words):
        train(TASK, SMALL, TrainOptions("robomimic_cql"), Path("demos.hdf5"))
    assert not any(Path().glob("logs/*/*/*"))
