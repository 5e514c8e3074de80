"""Training with RSL-RL's own runner."""

import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, cast

import numpy as np
import torch
from pydantic import Field, StrictBool
from rsl_rl.algorithms import PPO
from tensordict import TensorDict

from srb.checkpoints.family import FLAT
from srb.checkpoints.rsl_rl_actor import RslRlNetwork, arguments_for, input_size, model_config
from srb.checkpoints.rsl_rl_versions import Config
from srb.contract.inputs import Array
from srb.learning.amp.learner import Amp
from srb.learning.learner import (
    AtLeastTwo,
    Batch,
    FlatEnv,
    GuidedBatch,
    Job,
    Losses,
    OnPolicySettings,
)
from srb.learning.rsl_rl_runner import PRIVILEGED, SEEN, Envs, RunnerLearner
from srb.settings.model import Count, Fraction, NonNegative, Positive

log = logging.getLogger(__name__)

_IMITATED_STEPS, _IMITATION_BATCH, _IMITATION_EPOCHS = 24_000, 256, 12
_NOT_CARRIED_OVER = ("device", "rnd_cfg", "symmetry_cfg", "multi_gpu_cfg", "use_mixed_precision")


class PpoSettings(OnPolicySettings):
    n_timesteps: Count = 1_000_000
    num_steps_per_env: AtLeastTwo = 64
    num_learning_epochs: Count = 5
    num_mini_batches: Count = 4
    learning_rate: Positive = 1e-3
    schedule: Literal["adaptive", "fixed"] = "adaptive"
    desired_kl: Positive = 0.01
    gamma: Fraction = 0.985
    lam: Fraction = 0.95
    entropy_coef: NonNegative = 0.0
    clip_param: Positive = 0.2
    # RSL-RL does not normalise rewards, and clipping would hold back values that are in the hundreds.
    use_clipped_value_loss: StrictBool = False
    hidden_dims: Annotated[tuple[Count, ...], Field(min_length=1)] = (64, 64)
    activation: Literal["elu", "selu", "relu", "lrelu", "tanh", "gelu", "swish", "mish"] = "elu"
    init_std: Positive = 0.4
    rnn_type: Literal["lstm", "gru"] | None = None
    rnn_hidden_dim: Count = 64


class _OneByOne:
    """Separate envs as a batch."""

    def __init__(self, job: Job, envs: Sequence[FlatEnv]) -> None:
        self._envs = envs
        self.seen: Array = np.zeros((len(envs), *job.observation_space.shape), np.float32)
        self.privileged: Array = np.zeros((len(envs), 0), np.float32)

    def __len__(self) -> int:
        return len(self._envs)

    def reset(self, seed: int) -> None:
        self.seen = np.stack([env.reset(seed=seed + index)[0] for index, env in enumerate(self._envs)])

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        rows = []
        for env, action in zip(self._envs, actions, strict=True):
            vector, reward, terminated, truncated, _ = env.step(action)
            rows.append(
                (env.reset()[0] if terminated or truncated else vector, reward, terminated, truncated)
            )
        self.seen, rewards, terminations, truncations = map(np.array, zip(*rows, strict=True))
        return rewards, terminations, truncations


class Ppo(RunnerLearner):
    SETTINGS = PpoSettings
    ON_ROBOT: ClassVar[dict[str, Any]] = {
        "n_timesteps": 100_000,
        "n_envs": 1,
        "num_steps_per_env": 500,
        "learning_rate": 3e-4,
        "schedule": "fixed",  # One robot's rollout is too little to judge the divergence by.
    }
    ON_BATCH: ClassVar[dict[str, Any]] = {
        "n_timesteps": 5_000_000,
        "n_envs": 160,
        "num_steps_per_env": 24,
        "num_learning_epochs": 4,
        "gamma": 0.97,
        "lam": 0.85,
        "desired_kl": 0.04,
        "entropy_coef": 0.005,
        "hidden_dims": (128, 64),
        "init_std": 0.35,
    }
    FIXED = ("hidden_dims", "activation", "init_std", "rnn_type", "rnn_hidden_dim")

    def __init__(self, job: Job, envs: Sequence[FlatEnv] | Batch) -> None:
        batch = _OneByOne(job, envs) if isinstance(envs, Sequence) else envs
        privileged = batch.privileged.shape[1]
        if job.start:
            network: RslRlNetwork = job.network
            rows = Envs(job, batch, lambda vectors: network.joined(job.feed.unjoined(vectors)))
            config, saved = _carried_over(job.start.path, network, privileged)
        else:
            rows, config, saved = Envs(job, batch), _new_config(job), {}
        given = job.agent.model_dump(exclude_unset=job.start is not None)
        algorithm = config["algorithm"] | arguments_for(PPO, given)
        steps = given.get("num_steps_per_env", config["num_steps_per_env"])
        extra = [PRIVILEGED] if privileged else []
        config["obs_groups"]["critic"] += extra
        # A recurrent network's batches are of whole envs.
        recurrent = any(config[role]["class_name"] == "RNNModel" for role in ("actor", "critic"))
        batches = min(algorithm["num_mini_batches"], len(envs) * (1 if recurrent else steps))
        running = {
            "algorithm": algorithm | {"num_mini_batches": batches},
            "obs_groups": {"actor": [SEEN], "critic": [SEEN, *extra]},
        }
        self._set_up(job, rows, config | {"algorithm": algorithm, "num_steps_per_env": steps}, running)
        ppo = self._runner.alg
        ppo.load(
            saved, {part: f"{part}_state_dict" in saved for part in ("actor", "critic", "optimizer")}, True
        )
        if "learning_rate" in given:
            ppo.learning_rate = ppo.optimizer.param_groups[0]["lr"] = given["learning_rate"]
        self._runner.current_learning_iteration = saved.get("iter")
        to_go, self._noise = job.steps_until - job.steps_done, job.agent.init_std
        guided = hasattr(envs, "reference_actions") and not (job.start or recurrent)
        self._guide = cast(GuidedBatch, envs) if guided else None
        self._guided_steps = min(_IMITATED_STEPS, to_go // 2) // len(envs) if self._guide else 0
        self._iterations = math.ceil((to_go - self._guided_steps * len(envs)) / (steps * len(envs)))

    def learn(self, updated: Callable[[Losses], None]) -> None:
        self._envs.batch.reset(self._seed)
        if self._guide and self._guided_steps:
            self._imitate(self._guide)
        self._iterate(self._iterations, updated)

    def _imitate(self, guide: GuidedBatch) -> None:
        """A new actor first copies the reference. PPO's small steps would settle for standing still."""
        ppo, rows = self._runner.alg, []
        for _ in range(self._guided_steps):
            wanted = torch.from_numpy(guide.reference_actions()).float()
            rows.append(self._envs.get_observations().set("wanted", wanted))
            self._envs.step(wanted + self._noise * torch.randn_like(wanted))
        examples: TensorDict = torch.cat(rows)
        for model in (ppo.actor, ppo.critic):
            model.update_normalization(examples)
        optimiser = torch.optim.Adam(ppo.actor.parameters(), 2e-3)
        for _ in range(_IMITATION_EPOCHS):
            for chosen in torch.split(torch.randperm(len(examples)), _IMITATION_BATCH):
                some = examples[chosen]
                optimiser.zero_grad()
                (ppo.actor(some) - some["wanted"]).square().mean().backward()
                optimiser.step()


def _new_config(job: Job) -> Config:
    agent = job.agent
    model = {"class_name": "MLPModel", "obs_normalization": True}
    model |= agent.model_dump(mode="json", include={"hidden_dims", "activation"})
    if agent.rnn_type:
        model |= {"class_name": "RNNModel"} | agent.model_dump(include={"rnn_type", "rnn_hidden_dim"})
    noise = {"class_name": "GaussianDistribution", "init_std": agent.init_std, "std_type": "log"}
    inputs = job.contract.input_order
    groups = inputs if all(len(shape) == 1 for shape in job.contract.input_shapes.values()) else [FLAT]
    return {
        "actor": model | {"distribution_cfg": noise},
        "critic": model,
        "algorithm": {"class_name": "PPO"},
        "obs_groups": {"actor": list(groups), "critic": list(groups)},
        "num_steps_per_env": agent.num_steps_per_env,
        "clip_actions": float(np.abs(job.contract.action_ranges).max()),
    }


def _carried_over(path: Path, network: RslRlNetwork, privileged: int) -> tuple[Config, Config]:
    """The config to go on with, and the parts of the checkpoint that fit it."""
    config, saved, defaults = network.config, dict(network.saved), PpoSettings()
    actor = model_config(path, config["actor"])
    groups = (config.get("obs_groups") or {}).get("critic") or network.groups
    more = input_size(saved["critic_state_dict"]) - input_size(saved["actor_state_dict"])
    if groups == network.groups + [PRIVILEGED] * bool(privileged) and more == privileged:
        critic = model_config(path, config["critic"])
    else:
        why = "had other inputs" if privileged else "saw more than its actor"
        log.info("The critic of %s %s, so a new critic is trained.", path, why)
        critic = {key: value for key, value in actor.items() if key != "distribution_cfg"}
        saved = {"actor_state_dict": saved["actor_state_dict"]}
    algorithm = arguments_for(
        PPO, {"num_mini_batches": defaults.num_mini_batches} | config.get("algorithm", {})
    )
    return {
        "actor": actor,
        "critic": critic,
        "algorithm": {"class_name": "PPO"}
        | {key: algorithm[key] for key in algorithm if key not in _NOT_CARRIED_OVER},
        "obs_groups": {"actor": list(network.groups), "critic": list(network.groups)},
        "num_steps_per_env": config.get("num_steps_per_env", defaults.num_steps_per_env),
        "clip_actions": config.get("clip_actions"),
    }, saved


LEARNERS = {"rsl_rl_ppo": Ppo, "rsl_rl_amp": Amp}
