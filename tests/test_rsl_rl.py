import copy
import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from rsl_rl.runners import OnPolicyRunner
from tensordict import TensorDict

from srb.checkpoints.export import export
from srb.checkpoints.loader import load_model
from srb.checkpoints.locate import locate
from srb.checkpoints.registry import family_of
from srb.settings.errors import UserError
from srb.workflows.train import train
from srb.workflows.train_plan import TrainOptions
from tests.support.checkpoints import (
    CONTRACT,
    EPISODES,
    TASK,
    assert_same,
    exported,
    our_actions,
    trains_and_continues,
    trains_on_the_twin,
)

GAUSSIAN = {"class_name": "GaussianDistribution"}
MLP = {
    "class_name": "MLPModel",
    "hidden_dims": [12, 7],
    "activation": "tanh",
    "obs_normalization": True,
    "distribution_cfg": GAUSSIAN,
}
LSTM = MLP | {"class_name": "RNNModel", "rnn_type": "lstm", "rnn_hidden_dim": 6, "rnn_num_layers": 2}
GRU = LSTM | {
    "rnn_type": "gru",
    "obs_normalization": False,
    "distribution_cfg": {"class_name": "HeteroscedasticGaussianDistribution", "std_type": "log"},
}
RESIDUAL = {
    "class_name": "rsl_rl.models:MLPModel",
    "network_cfg": {"class_name": "ResidualMLP", "hidden_dim": 8, "num_blocks": 1},
    "distribution_cfg": {"class_name": "BetaDistribution", "action_range": [-0.5, 1.0]},
}
TINY = ("agent.n_envs=2", "agent.num_steps_per_env=16", "agent.n_timesteps=64", "agent.num_learning_epochs=1")


class ToyEnvs:
    num_envs, num_actions, device, cfg = 2, 2, "cpu", None

    def __init__(self, sizes):
        self._sizes = sizes

    def get_observations(self):
        # Off centre, so that a normaliser matters.
        return TensorDict({name: 0.4 + 0.6 * torch.randn(2, size) for name, size in self._sizes.items()}, [2])

    def step(self, actions):
        return self.get_observations(), -(actions - 0.3).abs().sum(1), (torch.rand(2) < 0.1).long(), {}


def trained(actor=MLP, sizes=None, groups=None, **more):
    """A run folder as SRB lays it out, with `run/model_10.pt`. Returns RSL-RL's runner."""
    config = more | {
        "num_steps_per_env": 16,
        "obs_groups": groups or {"actor": ["vector"], "critic": ["vector"]},
        "algorithm": {"class_name": "PPO", "num_learning_epochs": 1, "num_mini_batches": 2, "rnd_cfg": None},
        "actor": actor,
        "critic": {key: value for key, value in actor.items() if key != "distribution_cfg"},
    }
    Path("run/.hydra").mkdir(parents=True)
    write_config(config)
    torch.manual_seed(0)
    runner = OnPolicyRunner(ToyEnvs(sizes or {"vector": 4}), copy.deepcopy(config))
    runner.save("run/model_9.pt")
    runner.learn(2)
    runner.save("run/model_10.pt")
    return runner


def write_config(config):
    Path("run/.hydra/config.yaml").write_text(yaml.safe_dump({"agent": json.loads(json.dumps(config))}))


def read_config():
    return yaml.safe_load(Path("run/.hydra/config.yaml").read_text())["agent"]


@torch.inference_mode()
def actions_of(runner, groups=lambda seen: {"vector": seen}):
    policy, actions = runner.get_inference_policy(), []
    for episode in torch.tensor(EPISODES):
        policy.reset()
        actions.append([policy(TensorDict(groups(seen[None]), [1]))[0].numpy() for seen in episode])
    return np.array(actions)


@pytest.mark.parametrize("actor", [MLP, LSTM, GRU, RESIDUAL], ids=["mlp", "lstm", "gru", "residual"])
def test_a_runs_last_checkpoint_and_its_artifact_give_rsl_rls_actions(actor, capfd):
    theirs = actions_of(trained(actor))
    capfd.readouterr()
    assert_same(our_actions("run"), theirs)
    assert_same(our_actions(exported("run"), "rsl_rl_ppo"), theirs)
    assert capfd.readouterr() == ("", "")


def test_actions_are_clipped_as_the_config_says():
    unclipped = actions_of(trained())
    limit = float(np.quantile(np.abs(unclipped), 0.8))
    write_config(read_config() | {"clip_actions": limit})
    assert_same(our_actions("run"), unclipped.clip(-limit, limit))
    assert_same(our_actions(exported("run")), unclipped.clip(-limit, limit))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("actor", [MLP, LSTM, GRU], ids=["mlp", "lstm", "gru"])
def test_rsl_rls_own_exports_give_its_actions(actor):
    runner = trained(actor)
    theirs = actions_of(runner)
    runner.export_policy_to_onnx("own")
    runner.export_policy_to_jit("own")
    assert_same(our_actions("own/policy.onnx"), theirs)
    assert_same(our_actions("own/policy.pt"), theirs)


@pytest.mark.parametrize("groups", [["heading", "place"], ["heading"]])
def test_groups_are_joined_in_the_actors_order(groups):
    place, heading = CONTRACT.observations
    leaves = (place.model_copy(update={"key": "place"}), heading.model_copy(update={"key": "heading"}))
    contract = CONTRACT.model_copy(update={"observations": leaves})
    runner = trained(sizes={"place": 2, "heading": 2}, groups={"actor": groups, "critic": ["place"]})
    theirs = actions_of(runner, lambda seen: {"place": seen[:, :2], "heading": seen[:, 2:]})
    export(locate(Path("run").resolve()), TASK, contract, Path("exported").resolve())
    for path in ("run", "exported"):
        source = load_model(path, TASK, contract).source
        assert_same([[source.act(seen.tolist()) for seen in episode] for episode in EPISODES], theirs)


def as_of_version(version, recurrent):
    """Rewrites the run with the names and the config that an earlier RSL-RL saves."""
    saved, config = torch.load("run/model_10.pt"), read_config()
    noise = {"std": saved["actor_state_dict"].pop("distribution.std_param")}
    if version == 4:
        saved["actor_state_dict"] |= noise
        del config["actor"]["distribution_cfg"]
        config["actor"] |= {"stochastic": True, "init_noise_std": 1.0}
    else:
        saved["model_state_dict"] = noise
        config["policy"] = {"class_name": "ActorCritic" + "Recurrent" * recurrent, "activation": "tanh"}
        for role, apart in {"actor": "obs", "critic": "privileged_obs"}.items():
            model = config.pop(role)
            config["policy"] |= {key: model[key] for key in model if key.startswith("rnn_")}
            config["policy"][f"{role}_hidden_dims"] = model["hidden_dims"]
            old = {"mlp": role, "rnn": f"memory_{role[0]}", "obs_normalizer": f"{role}_obs_normalizer"}
            for name, value in saved.pop(f"{role}_state_dict").items():
                part, rest = name.split(".", 1)
                if version == 2 and part == "obs_normalizer":
                    saved.setdefault(f"{apart}_norm_state_dict", {})[rest] = value
                else:
                    saved["model_state_dict"][f"{old[part]}.{rest}"] = value
        del config["obs_groups"]
        if version == 2:
            config["empirical_normalization"] = True
        else:
            config["policy"] |= {"actor_obs_normalization": True, "critic_obs_normalization": True}
            config["obs_groups"] = {"policy": ["policy"], "critic": ["policy"]}
    torch.save(saved, "run/model_10.pt")
    write_config(config)


@pytest.mark.parametrize("actor", [MLP, LSTM], ids=["mlp", "lstm"])
@pytest.mark.parametrize("version", [2, 3, 4])
def test_the_layouts_of_earlier_versions_load(version, actor):
    theirs = actions_of(trained(actor))
    as_of_version(version, actor is LSTM)
    assert_same(our_actions("run"), theirs)


def test_an_earlier_version_that_lost_its_statistics_is_refused():
    trained()
    as_of_version(2, False)
    saved = torch.load("run/model_10.pt")
    del saved["obs_norm_state_dict"]
    torch.save(saved, "run/model_10.pt")
    with pytest.raises(UserError, match="they differ in obs_normalizer"):
        our_actions("run")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"actor": MLP | {"hidden_dims": [12, 8]}}, "is not the network that"),
        ({"actor": MLP | {"obs_normalization": False}}, "they differ in obs_normalizer"),
        ({"actor": MLP | {"class_name": "CNNModel"}}, "class CNNModel in place of MLPModel or RNNModel"),
        ({"actor": MLP | {"distribution_cfg": {"class_name": "my_lab:Noise"}}}, "class my_lab:Noise"),
        ({"actor": None}, "has no 'actor' section"),
        ({"clip_actions": True}, "clip_actions is True"),
        ({"clip_actions": "inf"}, "sanitised"),
        ({"obs_groups": {"actor": ["state", "proprio"]}}, "groups state, proprio, with 4 values"),
    ],
)
def test_a_config_that_is_not_the_checkpoints_is_refused(change, message):
    trained()
    write_config(read_config() | change)
    with pytest.raises(UserError, match=re.escape(message)):
        our_actions("run")


def test_a_checkpoint_without_its_config_is_refused():
    trained()
    Path("run/.hydra/config.yaml").unlink()
    with pytest.raises(UserError, match="no config with it"):
        our_actions("run")


def test_a_distilled_student_is_refused_by_name():
    torch.save({"student_state_dict": {}, "iter": 3, "infos": None}, "model_3.pt")
    with pytest.raises(UserError, match="RSL-RL's distillation"):
        our_actions("model_3.pt")


def test_an_actor_of_another_size_is_refused_and_described():
    trained(LSTM, {"vector": 9})
    with pytest.raises(UserError, match=r"takes obs \(9\), and gives 2 actions"):
        our_actions("run")
    facts = family_of("rsl_rl_ppo").describe(locate(Path("run").resolve())).facts
    assert (facts["memory"], facts["normaliser"]) == ("LSTM", "in the checkpoint")


@pytest.mark.parametrize("memory", [(), ("agent.rnn_type=gru",)], ids=["mlp", "gru"])
def test_it_trains_and_continues_with_its_optimiser(memory, capfd):
    result = trains_and_continues("rsl_rl_ppo", *TINY, *memory)
    saved = torch.load(result["checkpoint"])
    assert (saved["iter"], result["updates"], result["steps"]) == (3, 4, 128)
    assert saved["optimizer_state_dict"]["state"][0]["step"] == 4 * (2 if memory else 4)
    assert_same(our_actions(result["artifact"]), our_actions(result["checkpoint"]))
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("critic", [["vector"], ["vector", "privileged"]])
def test_training_goes_on_from_a_checkpoint_of_an_earlier_version(critic):
    runner = trained(sizes={"vector": 4, "privileged": 3}, groups={"actor": ["vector"], "critic": critic})
    as_of_version(2, False)
    result = train(
        TASK, (*TINY, "agent.learning_rate=1e-9", "agent.schedule=fixed"), TrainOptions(model="run")
    )
    assert result["updates"] == 2
    weights = torch.load(result["checkpoint"])
    for role, kept in {"actor": True, "critic": len(critic) == 1}.items():
        before = getattr(runner.alg, role).state_dict()["mlp.2.weight"]
        assert torch.allclose(weights[f"{role}_state_dict"]["mlp.2.weight"], before, atol=1e-6) == kept


@pytest.mark.usefixtures("twin")
def test_it_trains_continues_and_runs_on_the_twin():
    trains_on_the_twin("rsl_rl_ppo", "agent.num_steps_per_env=20", "agent.num_learning_epochs=1")
