"""TD-MPC2 as TorchRL's own trainer saves it, and trained here."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from omegaconf import OmegaConf
from tensordict import NonTensorData, TensorDict
from torchrl.checkpoint import Checkpoint, CheckpointRotation, StateDictCheckpointAdapter
from torchrl.envs import ExplorationType, GymWrapper, ObservationNorm, set_exploration_type, step_mdp
from torchrl.trainers.algorithms import configs

from srb.checkpoints.family import NotExportable
from srb.checkpoints.loader import load_model
from srb.checkpoints.locate import locate
from srb.learning.learner import Job
from srb.learning.learners.tdmpc2 import TdMpc2, TdMpc2Settings
from srb.learning.replay import Episode
from srb.settings.errors import UserError
from srb.workflows.train import train
from srb.workflows.train_plan import TrainOptions
from tests.support.checkpoints import (
    CONTRACT,
    EPISODES,
    TASK,
    ToyEnv,
    assert_same,
    exported,
    our_actions,
    trains_and_continues,
    trains_on_the_twin,
)

TINY = {"num_samples": 8, "num_elites": 4, "num_pi_trajs": 2, "iterations": 1, "batch_size": 8, "mlp_dim": 8}
QUICK = (*(f"agent.{key}={value}" for key, value in TINY.items()), "agent.learning_starts=25")
TRANSFORMS = "torchrl.envs.transforms.transforms"


def toy_env():
    return GymWrapper(ToyEnv())


def hydra_config():
    """With none of our sizes, and with the interpolations that TorchRL saves unresolved."""
    sizes = {"latent_dim": "${latent}", "action_dim": 2, "mlp_dim": 12}
    parts = {
        "world_model": configs.TdMpc2WorldModelConfig(
            observation_dim=4, encoder_dim=10, encoder_depth=2, simnorm_dim=3, num_bins=21, **sizes
        ),
        "policy_prior": configs.TdMpc2PolicyPriorConfig(log_std_min=-4.0, **sizes),
        "q_ensemble": configs.TdMpc2QEnsembleConfig(num_q=3, num_bins=21, vmin=-4.0, vmax=5.0, **sizes),
        "planner": configs.TdMpc2PlannerConfig(
            num_samples=12, num_elites=5, num_pi_trajs=3, iterations=2, temperature=40.0, _partial_=True
        ),
        "loss_module": configs.TdMpc2LossConfig(horizon=2, discount=0.8, _partial_=True),
    }
    parts = {
        name: {key: value for key, value in vars(part).items() if value != "???"}
        for name, part in parts.items()
    }
    data = "torchrl.data"
    trainer = configs.TdMpc2TrainerConfig(
        collector={
            "_target_": "torchrl.collectors.Collector",
            "_partial_": True,
            "create_env_fn": "${env}",
            "frames_per_batch": 20,
            "total_frames": 40,
        },
        total_frames=40,
        replay_buffer={
            "_target_": f"{data}.TensorDictReplayBuffer",
            "storage": {"_target_": f"{data}.LazyTensorStorage", "max_size": 100},
            "sampler": {
                "_target_": f"{data}.SliceSampler",
                "slice_len": 2,
                "traj_key": {"_target_": "builtins.tuple", "_args_": [["collector", "traj_ids"]]},
                "output_layout": "batch_time",
            },
        },
        batch_size=6,
        optim_steps_per_batch=5,
        lr=0.01,
        progress_bar=False,
        checkpoint={"_target_": "torchrl.checkpoint.Checkpoint"},
        **{name: f"${{parts.{name}}}" for name in parts},
    )
    env = {
        "_target_": "torchrl.envs.TransformedEnv",
        "base_env": {"_target_": f"{__name__}.toy_env"},
        "transform": {"_target_": f"{TRANSFORMS}.StepCounter"},
    }
    return OmegaConf.create({"latent": 6, "parts": parts, "env": env, "trainer": dict(vars(trainer))})


def planned(planner, repeat=1):
    actions = []
    for episode in EPISODES:
        seed()
        step = TensorDict(is_init=torch.ones(1, dtype=torch.bool))
        for observation in episode[::repeat]:
            with set_exploration_type(ExplorationType.DETERMINISTIC):
                step = planner(step.set("observation", torch.tensor(observation)))
            actions += [step["action"].numpy()] * repeat
            step = step_mdp(step).set("is_init", torch.zeros(1, dtype=torch.bool))
    return np.reshape(actions, (2, 50, 2))


def seed():
    torch.manual_seed(7)


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    """One training, saved in each of TorchRL's ways."""
    folder, config = tmp_path_factory.mktemp("torchrl"), hydra_config()
    seed()
    trainer = configs.instantiate_trainer(config)
    run = folder / "run"
    (run / ".hydra").mkdir(parents=True)
    OmegaConf.save(config, run / ".hydra/config.yaml")
    trainer.checkpoint_rotation = CheckpointRotation(folder / "rotated/checkpoints", keep_last=2)

    def save_while_the_collector_is_open():
        torch.save(trainer.state_dict(), run / "trainer.pt")
        trainer.save_trainer(force_save=True)
        trainer.checkpoint.save(folder / "archive.torchrl", format="archive")

    trainer.register_op("post_steps", save_while_the_collector_is_open)
    trainer.train()
    torch.save(trainer.loss_module.state_dict(), run / "loss.pt")
    torch.save(trainer.planner.state_dict(), run / "planner.pt")
    return SimpleNamespace(folder=folder, trainer=trainer, actions=planned(trainer.planner))


def changed(theirs, changes):
    """The trainer's file, with a config.yaml beside it that has these changes."""
    config = hydra_config()
    for key, value in changes.items():
        OmegaConf.update(config, key, value, merge=False)
    OmegaConf.save(config, "config.yaml")
    return Path(shutil.copy(theirs.folder / "run/trainer.pt", "."))


@pytest.mark.parametrize(
    "saved", ["run/trainer.pt", "run/loss.pt", "run/planner.pt", "rotated", "archive.torchrl"]
)
def test_acts_as_torchrls_planner(theirs, saved):
    assert_same(our_actions(theirs.folder / saved, before_episode=seed), theirs.actions)


def test_takes_the_last_step_of_a_rotation(theirs):
    rotation, saved = CheckpointRotation("run/checkpoints", keep_last=2), Checkpoint()
    saved.register("loss_module", theirs.trainer.loss_module, adapter=StateDictCheckpointAdapter("torch"))
    last, _ = (rotation.save(saved, step=step) for step in (100, 20))
    assert locate(Path("run").resolve()).path == last.resolve()


def test_two_loads_give_the_same_actions(theirs):
    first, second = (
        load_model(theirs.folder / "run", TASK, CONTRACT).source.act([0.1, 0.2, 0.0, 1.0]) for _ in range(2)
    )
    assert first == second


@pytest.mark.parametrize(
    "changes",
    [
        {"trainer.frame_skip": 5},
        {"env.base_env.frame_skip": 5},
        {"env.transform": {"_target_": f"{TRANSFORMS}.FrameSkipTransform", "frame_skip": 5}},
    ],
)
def test_holds_each_action_as_training_did(theirs, changes):
    ours = our_actions(changed(theirs, changes), before_episode=seed)
    assert_same(ours, planned(theirs.trainer.planner, repeat=5))


def test_a_run_from_a_gpu_loads(theirs):
    changes = {"parts.world_model.device": "${oc.env:DEVICE}", "parts.q_ensemble.device": "cuda:0"}
    changes["trainer.collector.device"] = "${oc.env:DEVICE}"
    assert load_model(changed(theirs, changes), TASK, CONTRACT).algo == "tdmpc2"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"parts.world_model": {"_target_": "os.mkdir", "path": "ran"}}, "may not run code"),
        ({"parts.planner._target_": "torch.load"}, "may not run code"),
        ({"parts.world_model.mlp_dim": {"_target_": "os.mkdir", "path": "ran"}}, "cannot load"),
        ({"latent": "${oc.decode:'6'}"}, "latent.* has no plain value"),
        ({"env.transform": "${oc.select:normaliser}"}, "has no plain value"),
        ({"env.transform._target_": f"{TRANSFORMS}.VecNorm"}, "VecNorm, which is not applied"),
        ({"trainer.frame_skip": 2, "env.base_env.frame_skip": 3}, "frame_skip of 3 in its env and of 2"),
        ({"trainer.q_ensemble": None}, "has no trainer.q_ensemble"),
        ({"latent": 9}, "cannot load"),
    ],
)
def test_refuses_a_config(theirs, changes, message):
    with pytest.raises(UserError, match=message):
        load_model(changed(theirs, changes), TASK, CONTRACT)
    assert not Path("ran").exists()


def test_refuses_weights_without_a_config(theirs):
    with pytest.raises(UserError, match="no config with it"):
        load_model(shutil.copy(theirs.folder / "run/loss.pt", "."), TASK, CONTRACT)


def test_refuses_a_normaliser_that_the_config_does_not_name(theirs):
    env = toy_env().append_transform(ObservationNorm(0.4, 0.6, in_keys=["observation"]))
    state = torch.load(theirs.folder / "run/trainer.pt")
    state["collector"]["env_state_dict"] = env.state_dict()
    torch.save(state, path := changed(theirs, {}))
    with pytest.raises(UserError, match="normalis"):
        load_model(path, TASK, CONTRACT)


class MakesAFolder:
    def __reduce__(self):
        return Path.mkdir, (Path("ran"),)


def test_runs_no_pickle_in_a_checkpoint_folder(theirs):
    Checkpoint(loss_module=theirs.trainer.loss_module).save("saved")
    (tensors,) = Path("saved").glob("**/state/")
    TensorDict(extra=NonTensorData(MakesAFolder())).memmap("pickled")
    shutil.copytree("pickled", tensors, dirs_exist_ok=True)
    with pytest.raises(UserError, match="holds a pickle"):
        load_model("saved", TASK, CONTRACT)
    assert not Path("ran").exists()


def test_the_authors_files_are_known_and_refused():
    modules = ("_encoder.state.0", "_dynamics.0", "_reward.0", "_pi.0", "_Qs.params.0")
    Path("run/models").mkdir(parents=True)
    torch.save({"model": {f"{name}.weight": torch.zeros(1) for name in modules}}, "run/models/final.pt")
    assert locate(Path("run")).path == Path("run/models/final.pt")
    with pytest.raises(UserError, match=r"authors' code.*cannot be installed.*here is TorchRL's"):
        load_model("run", TASK, CONTRACT)


def test_a_planner_is_not_exported(theirs):
    with pytest.raises(NotExportable, match=r"planner, which runs in its framework.*--model"):
        exported(theirs.folder / "run/trainer.pt")
    assert not Path("exported").exists()


def test_goes_on_from_torchrls_checkpoint_with_its_optimisers(theirs):
    overrides = ("env.episode_length_s=1", "agent.n_timesteps=25", "agent.learning_starts=25")
    options = TrainOptions(model=theirs.folder / "archive.torchrl")
    result = train(TASK, (*overrides, "agent.encoder_lr_scale=0.5", "agent.earlier_steps=25"), options)
    optimiser = torch.load(result["checkpoint"])["optimization_stepper"]["optimizer_model"]
    assert optimiser["state"][0]["step"] == 10 + result["updates"] > 10
    assert [group["lr"] for group in optimiser["param_groups"]] == [5e-5, 1e-4]


def learner(contract=CONTRACT):
    return TdMpc2(Job("tdmpc2", TdMpc2Settings(**TINY), contract, 0, None, 0, 100))


def episode_of(actions):
    count = len(actions)
    return Episode(EPISODES[0, : count + 1], np.float32(actions), np.ones(count, np.float32), True, count)


def test_waits_for_an_episode_as_long_as_the_horizon():
    student = learner()
    student.add(episode_of(np.zeros((1, 2))))
    assert not student.can_update()
    student.add(episode_of(np.zeros((2, 2))))
    assert student.can_update()
    assert np.isfinite(student.update()["loss_model"])


def test_refuses_more_elites_than_samples():
    with pytest.raises(UserError, match="num_elites must be in"):
        train(TASK, ("agent.num_samples=8", "agent.num_elites=9"), TrainOptions("tdmpc2"))


def test_plans_within_the_contracts_ranges():
    ranges = [(2.0, 3.0), (-9.0, -5.0)]
    student = learner(
        SimpleNamespace(observations=CONTRACT.observations, action_size=2, action_ranges=ranges)
    )
    actions, (low, high) = (
        np.array([student.explore(seen) for seen in EPISODES[0, :20]]),
        np.transpose(ranges),
    )
    assert np.all((low <= actions) & (actions <= high))
    assert np.all(np.ptp(actions, axis=0) > (high - low) / 2)


def test_the_actor_takes_the_learners_weights(tmp_path):
    actor, student = learner(), learner()
    student.add(episode_of(np.full((10, 2), 0.5)))
    student.update()

    def explored(one):
        seed()
        one.reset()
        return [one.explore(observation) for observation in EPISODES[1, :5]]

    assert not np.allclose(explored(actor), explored(student))
    actor.take_weights(student.save(tmp_path))
    np.testing.assert_array_equal(explored(actor), explored(student))


def test_trains_and_continues(capfd):
    result = trains_and_continues("tdmpc2", *QUICK, "agent.n_timesteps=50", "agent.action_repeat=4")
    assert result["artifact"] is None
    actions = our_actions(result["checkpoint"])[0]
    assert np.flatnonzero(np.diff(actions, axis=0).any(axis=1)).tolist() == list(range(3, 49, 4))
    assert "[torchrl]" not in "".join(capfd.readouterr())


def test_trains_on_the_twin(twin):
    trains_on_the_twin("tdmpc2", *QUICK)
