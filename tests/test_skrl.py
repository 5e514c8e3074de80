import copy
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from skrl.agents.torch.ppo import PPO_RNN
from skrl.envs.wrappers.torch import wrap_env
from skrl.memories.torch import RandomMemory
from skrl.models.torch import DeterministicMixin, GaussianMixin, Model
from skrl.resources.preprocessors.torch import RunningStandardScaler
from skrl.trainers.torch import SequentialTrainer
from skrl.utils.runner.torch import Runner

from srb.checkpoints.locate import locate
from srb.checkpoints.skrl_config import SkrlConfig
from srb.checkpoints.skrl_models import build_models
from srb.settings.errors import UserError
from srb.workflows.train import train
from srb.workflows.train_plan import TrainOptions
from tests.support.checkpoints import (
    EPISODES,
    TASK,
    ToyEnv,
    assert_same,
    exported,
    our_actions,
    trains_and_continues,
    trains_on_the_twin,
)

SCALER = "RunningStandardScaler"
QUIET = {"write_interval": 0, "checkpoint_interval": 0}
TRAINER = {"timesteps": 32, "disable_progressbar": True, "headless": True, "close_environment_at_exit": False}
FEW_ROLLOUTS = ("agent.n_timesteps=64", "agent.n_envs=2", "agent.rollouts=16", "agent.mini_batches=2")
FEW_UPDATES = ("agent.n_timesteps=50", "agent.learning_starts=10", "agent.batch_size=16")


def model(kind, takes="OBSERVATIONS", gives="ONE", activations="elu"):
    network = [{"name": "net", "input": takes, "layers": [12, 7], "activations": activations}]
    return {"class": kind, "network": network, "output": gives}


def config_of(name, *, separate=True, policy=None, **agent):
    critic = model("DeterministicMixin", "concatenate([OBSERVATIONS, ACTIONS])")
    actor = model("DeterministicMixin", gives="tanh(ACTIONS)", activations="relu")
    gaussian = policy or model("GaussianMixin", gives="6 * ACTIONS", activations=["selu", "tanh"])
    critics = dict.fromkeys(("critic_1", "critic_2", "target_critic_1", "target_critic_2"), critic)
    models = {
        "DDPG": {"policy": actor, "target_policy": actor, "critic": critic, "target_critic": critic},
        "TD3": {"policy": actor, "target_policy": actor, **critics},
        "SAC": {"policy": gaussian, **critics},
    }.get(name, {"policy": gaussian, "value": model("DeterministicMixin")})
    pace = {"rollouts": 16} if "value" in models else {"batch_size": 8, "learning_starts": 24}
    scaling = {"observation_preprocessor": SCALER, "observation_preprocessor_kwargs": {"clip_threshold": 2.0}}
    config = {
        "seed": 1,
        "models": {"separate": separate, **models},
        "memory": {"class": "RandomMemory", "memory_size": 16},
        "agent": {"class": name, **pace, **(agent or scaling), "experiment": QUIET},
        "trainer": {"class": "SequentialTrainer", **TRAINER},
    }
    return json.loads(json.dumps(config))  # The Runner cannot have two roles be one object.


def write(path, config):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(yaml.dump(config, sort_keys=False))


def saved(agent, config):
    """As SRB lays out a run."""
    write("run/.hydra/config.yaml", {"env": {"limit": "inf"}, "agent": config})
    Path("run/checkpoints").mkdir(exist_ok=True)
    agent.save("run/checkpoints/agent_32.pt")
    agent.enable_training_mode(False, apply_to_models=True)
    return Path("run/checkpoints/agent_32.pt")


def trained(config, env=None):
    runner = Runner(wrap_env(env or ToyEnv(), "gymnasium", verbose=False), config)
    runner.run()
    return runner.agent, saved(runner.agent, config)


@torch.no_grad()
def means(agent):
    """As skrl's trainer evaluates, before the env clips."""
    actions, now = [], {"timestep": 0, "timesteps": 1}
    for episode in torch.tensor(EPISODES):
        for step, seen in enumerate(episode[:, None]):
            action, outputs = agent.act(seen, None, **now)
            actions.append(outputs.get("mean_actions", action))
            ended, unused = torch.tensor([[step == 49]]), dict.fromkeys(("states", "next_states", "infos"))
            agent.record_transition(
                **{"observations": seen, "next_observations": seen, "actions": action, "rewards": None},
                **{"terminated": ended, "truncated": ended, **unused, **now},
            )
    return torch.cat(actions).reshape(2, 50, -1).numpy()


def edit_weights(path, change):
    modules = torch.load(path)
    change(modules)
    torch.save(modules, path)


BRANCHED = {
    "class": "MultivariateGaussianMixin",
    "network": [
        {"name": "near", "input": "OBSERVATIONS[:, :2]", "layers": [{"linear": [5, False]}]},
        {
            "name": "net",
            "input": "concatenate([near, OBSERVATIONS])",
            "layers": [9],
            "activations": "softsign",
        },
    ],
    "output": "ACTIONS",
}


@pytest.mark.parametrize(
    "config",
    [
        config_of("PPO"),
        config_of("PPO", separate=False, state_preprocessor=SCALER),
        config_of("A2C", observation_preprocessor=None),
        config_of("RPO", policy=BRANCHED),
        *map(config_of, ("TRPO", "DDPG", "SAC", "TD3")),
    ],
    ids=lambda config: config["agent"]["class"],
)
def test_checkpoint_and_artifact_act_as_skrl_does(config):
    agent, path = trained(config)
    theirs = means(agent).clip(-1, 1)
    assert locate(path.resolve()).algo == f"skrl_{config['agent']['class'].lower()}"
    assert_same(our_actions(path), theirs)
    assert_same(our_actions(exported(path)), theirs)


def test_the_mean_is_clipped_to_the_envs_range():
    agent, path = trained(config_of("PPO"))
    assert np.abs(means(agent)).max() > 1.1
    assert np.abs(our_actions(path)).max() == 1


class Gru(Model):
    """With the layers of SRB's recurrent models."""

    def __init__(self, env, outputs):
        Model.__init__(self, observation_space=env.observation_space, action_space=env.action_space)
        self.encoder = torch.nn.Sequential(torch.nn.Linear(4, 6), torch.nn.Tanh())
        self.recurrent, self.output = torch.nn.GRU(6, 6, 2), torch.nn.Linear(6, outputs)

    def get_specification(self):
        return {"rnn": {"sequence_length": 1, "sizes": [(2, 1, 6)]}}

    def compute(self, inputs, role=""):
        features, memory = self.recurrent(self.encoder(inputs["observations"])[None], inputs["rnn"][0])
        return self.output(features[0]), {"rnn": [memory], "log_std": getattr(self, "log_std_parameter", 0)}


class GruPolicy(GaussianMixin, Gru):
    def __init__(self, env):
        Gru.__init__(self, env, 2)
        GaussianMixin.__init__(self)
        self.log_std_parameter = torch.nn.Parameter(torch.zeros(2))


class GruValue(DeterministicMixin, Gru):
    def __init__(self, env):
        Gru.__init__(self, env, 1)
        DeterministicMixin.__init__(self)


def test_a_recurrent_policy_remembers_and_forgets():
    torch.manual_seed(0)
    env = wrap_env(ToyEnv(), "gymnasium", verbose=False)
    scaling = {
        "observation_preprocessor": RunningStandardScaler,
        "observation_preprocessor_kwargs": {"size": 4},
    }
    agent = PPO_RNN(
        models={"policy": GruPolicy(env), "value": GruValue(env)},
        memory=RandomMemory(memory_size=16),
        observation_space=env.observation_space,
        action_space=env.action_space,
        cfg={"rollouts": 16, "experiment": QUIET, **scaling},
    )
    SequentialTrainer(env=env, agents=agent, cfg=TRAINER | {"timesteps": 20}).train()
    policy = {"class": "SRBRecurrentGaussian", "hidden_size": 6, "num_layers": 2}
    config = {"class": "SRBRecurrentPPO", "observation_preprocessor": SCALER}
    path = saved(agent, {"models": {"policy": policy}, "agent": config})
    agent.value = agent.policy  # With a value model of its own, PPO_RNN fails outside training.
    theirs = means(agent).clip(-1, 1)
    assert_same(our_actions(path), theirs)
    assert_same(our_actions(exported(path)), theirs)


def built(policy):
    env, config = ToyEnv(), SkrlConfig("test", {"models": {"policy": policy}, "agent": {}})
    return build_models(config, ["policy"], env.observation_space, env.action_space)["policy"]


def test_an_update_sees_the_memory_that_acting_had():
    policy = built({"class": "SRBRecurrentGaussian", "hidden_size": 6})
    seen, ended = torch.tensor(EPISODES[0, :8]), torch.arange(8)[:, None] == 5
    memories, acted = [torch.zeros(1, 1, 6)], []
    for step in range(8):
        mean, outputs = policy.compute({"observations": seen[step, None], "rnn": memories[-1:]})
        acted.append(mean)
        memories.append(outputs["rnn"][0] * ~ended[step])
    policy.sequence_length = 4
    batch = {
        "observations": seen,
        "rnn": [torch.cat(memories[:8], 1)],
        "terminated": ended,
        "truncated": ended,
    }
    torch.testing.assert_close(policy.compute(batch)[0], torch.cat(acted))


def test_a_squashed_policy_gives_the_density_of_its_action():
    torch.manual_seed(0)
    policy = built(model("SRBSquashedGaussianMixin", gives="ACTIONS") | {"initial_log_std": -1})
    inputs, laws = {"observations": torch.tensor(EPISODES[0])}, torch.distributions
    action, outputs = policy.act(inputs)
    law = laws.TransformedDistribution(
        laws.Normal(policy.compute(inputs)[0], np.exp(-1)), laws.TanhTransform()
    )
    torch.testing.assert_close(outputs["log_prob"][:, 0], law.log_prob(action).sum(-1), atol=1e-4, rtol=0)


def test_srbs_sac_is_squashed_into_its_saved_range():
    config = config_of("SAC", policy=model("GaussianMixin", gives="ACTIONS"))
    agent, path = trained(config)
    config["models"]["policy"] |= {"class": "SRBSquashedGaussianMixin", "action_epsilon": 1e-6}
    saved(agent, config)

    def save_range(limit):
        terms = {"low": -limit, "high": limit, "scale": limit, "bias": 0.0}
        buffers = {f"_srb_action_{name}": torch.full((2,), value) for name, value in terms.items()}
        edit_weights(path, lambda modules: modules["policy"].update(buffers))

    save_range(1.0)
    assert_same(our_actions(path), np.tanh(means(agent)))
    assert_same(our_actions(exported(path)), np.tanh(means(agent)))
    save_range(2.0)
    with pytest.raises(UserError, match=r"gives 2 actions in \[-2, 2\]"):
        our_actions(path)


def test_isaac_labs_run_of_skrl_1_gives_its_highest_step():
    config = config_of("PPO", separate=False, state_preprocessor=SCALER)
    agent, path = trained(config)
    edit_weights(
        path, lambda modules: modules.update(state_preprocessor=modules.pop("observation_preprocessor"))
    )
    for role in ("policy", "value"):
        config["models"][role]["network"][0] |= {"input": "STATES", "layers": (12, 7)}
    shutil.rmtree("run/.hydra")
    write("run/params/agent.yaml", config)
    path.with_name("agent_4.pt").write_text("older")
    assert_same(our_actions("run"), means(agent).clip(-1, 1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda config: config["models"]["policy"]["network"][0].update(layers=[12, 8]), "size mismatch"),
        (lambda config: config["agent"].pop("observation_preprocessor"), "the config has none"),
        (lambda config: config["agent"].update({"class": "SAC"}), "agent.class is SAC"),
        (lambda config: config["agent"].update(limits=[0, "inf"]), "sanitised"),
        (lambda config: config["models"]["policy"].update({"class": "CategoricalMixin"}), "continuous"),
        (
            lambda config: config["models"]["policy"]["network"][0].update(layers=[{"conv2d": [4, 3]}]),
            "images",
        ),
        (lambda config: config.pop("models"), "Python class of yours"),
    ],
)
def test_a_config_that_is_not_the_checkpoints_is_refused(change, message):
    config = config_of("PPO")
    agent, path = trained(config)
    change(config)
    saved(agent, config)
    with pytest.raises(UserError, match=message):
        our_actions(path, "skrl_ppo")


def test_a_checkpoint_that_does_not_tell_its_input_size_is_refused():
    _, path = trained(config_of("PPO", policy=BRANCHED, observation_preprocessor=None))
    with pytest.raises(UserError, match="does not tell the size"):
        our_actions(path)


def test_lost_statistics_are_refused():
    _, path = trained(config_of("PPO"))
    edit_weights(path, lambda modules: modules.pop("observation_preprocessor"))
    with pytest.raises(UserError, match="the checkpoint has none"):
        our_actions(path)


def test_a_policy_of_another_env_is_refused_with_both_sides():
    _, path = trained(config_of("TD3"), ToyEnv(5, 3))
    with pytest.raises(UserError, match=r"takes obs \(5\), and gives 3 actions"):
        our_actions(path)


def test_no_code_in_a_config_is_run():
    config = config_of("PPO", separate=False)
    agent, path = trained(config)
    code = "open('ran', 'w').close()"
    for keys, value in [
        (("models", "policy", "output"), f"{code} or ACTIONS"),
        (("models", "policy", "clip_actions"), code),
        (("models", "value", "output"), f"tanh({code})"),
        (("models", "value", "class"), f"{code} or DeterministicMixin"),
        (("models", "policy", "network", 0, "input"), f"OBSERVATIONS[:, {code}:]"),
        (("models", "policy", "network", 0, "name"), f"x = {code}; net"),
        (("models", "policy", "network", 0, "layers"), [{"linear": {"out_features": code}}]),
        (("agent", "observation_preprocessor"), code),
    ]:
        changed = part = copy.deepcopy(config)
        for key in keys[:-1]:
            part = part[key]
        part[keys[-1]] = value
        saved(agent, changed)
        with pytest.raises(UserError, match=keys[1]):
            our_actions(path)
        assert not Path("ran").exists()


@pytest.mark.parametrize("name", ["a2c", "ppo", "ppo_rnn", "rpo", "trpo", "ddpg", "sac", "td3"])
def test_trains_and_continues(name, capfd):
    result = trains_and_continues(f"skrl_{name}", *(FEW_UPDATES if name in "ddpg sac td3" else FEW_ROLLOUTS))
    assert result["artifact"]
    assert "skrl:" not in "".join(capfd.readouterr())
    assert [path.name for path in Path().iterdir()] == ["logs"]


def test_sac_goes_on_with_the_entropy_that_it_learned():
    def entropy(result):
        config = yaml.safe_load(Path(result["checkpoint"]).with_name("config.yaml").read_text())
        return config["agent"]["initial_entropy_value"]

    first = train(TASK, ("env.episode_length_s=1", *FEW_UPDATES), TrainOptions("skrl_sac"))
    idle = ("agent.n_timesteps=1", "agent.learning_starts=1000")
    second = train(TASK, idle, TrainOptions(model=first["checkpoint"]))
    assert entropy(second) == pytest.approx(entropy(first))
    assert entropy(first) != pytest.approx(0.2)


def test_training_starts_from_a_checkpoint_of_skrls_runner():
    _, path = trained(config_of("PPO", separate=False, state_preprocessor=SCALER))
    result = train(TASK, (*FEW_ROLLOUTS, "agent.learning_rate=1e-9"), TrainOptions(model=path))
    before, after = torch.load(path), torch.load(result["checkpoint"])
    torch.testing.assert_close(after["policy"], before["policy"])
    assert after["optimizer"]["state"][0]["step"] > before["optimizer"]["state"][0]["step"]


def test_a_critic_with_privileged_inputs_can_be_run_but_not_trained():
    agent, path = trained(config_of("PPO"))
    edit_weights(path, lambda modules: modules["value"].update({"net_container.0.weight": torch.ones(12, 9)}))
    assert_same(our_actions(path), means(agent).clip(-1, 1))
    with pytest.raises(UserError, match="the critic saw more"):
        train(TASK, FEW_ROLLOUTS, TrainOptions(model=path))


@pytest.mark.parametrize(
    ("algo", "batches", "message"), [("skrl_ppo_rnn", 2, "whole sequences"), ("skrl_ppo", 11, "Lower it")]
)
def test_batches_that_cannot_be_made_are_refused(algo, batches, message):
    with pytest.raises(UserError, match=message):
        train(
            TASK, ("agent.n_envs=1", "agent.rollouts=20", f"agent.mini_batches={batches}"), TrainOptions(algo)
        )


@pytest.mark.usefixtures("twin")
def test_trains_on_the_twin():
    trains_on_the_twin("skrl_ppo", "agent.rollouts=20", "agent.learning_epochs=1")
