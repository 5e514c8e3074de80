"""Training with sheeprl's DreamerV3: its agent, its buffer and its `train`."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import hydra
import numpy as np
import torch
from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf
from pydantic import model_validator
from sheeprl.algos.dreamer_v3.dreamer_v3 import train
from sheeprl.algos.dreamer_v3.utils import Moments
from sheeprl.data.buffers import SequentialReplayBuffer
from sheeprl.utils.utils import save_configs

from srb.checkpoints.dreamer_agent import SCALE, Agent
from srb.checkpoints.dreamer_files import read_state
from srb.checkpoints.dreamer_network import DreamerNetwork
from srb.checkpoints.family import FLAT
from srb.contract.inputs import Array
from srb.learning.learner import AtLeastTwo, Job, Losses, OffPolicyLearner, OffPolicySettings
from srb.learning.monitor import require_finite
from srb.learning.replay import Episode
from srb.settings.model import Count, Fraction, NonNegative, Positive


class DreamerSettings(OffPolicySettings):
    """Far smaller than sheeprl's presets, so that one core trains it in minutes."""

    n_timesteps: Count = 75_000
    learning_starts: Count = 5000
    updates_per_step: Positive = 0.3
    action_repeat: Count = 5
    observation_scale: Positive = 5.0
    """Vectors are multiplied by it. The world model overlooks differences far below one."""
    dense_units: Count = 64
    mlp_layers: Count = 2
    recurrent_state_size: Count = 64
    stochastic_size: Count = 12
    discrete_size: AtLeastTwo = 6
    bins: AtLeastTwo = 81
    batch_size: Count = 24
    sequence_length: AtLeastTwo = 10
    horizon: Count = 8
    gamma: Fraction = 0.92
    world_model_lr: Positive = 3e-3
    actor_lr: Positive = 6e-4
    critic_lr: Positive = 1.5e-3
    kl_regularizer: NonNegative = 0.1
    ent_coef: NonNegative = 1e-3
    min_std: Positive = 0.1

    @model_validator(mode="after")
    def _holds_a_sequence(self) -> "DreamerSettings":
        if self.buffer_size < self.sequence_length:
            raise ValueError("buffer_size must be at least sequence_length")
        return self


# Where each setting goes in sheeprl's config.
_STRUCTURE = {
    "action_repeat": ["env.action_repeat"],
    "dense_units": [
        "algo.dense_units",
        "algo.world_model.transition_model.hidden_size",
        "algo.world_model.representation_model.hidden_size",
    ],
    "mlp_layers": ["algo.mlp_layers"],
    "recurrent_state_size": ["algo.world_model.recurrent_model.recurrent_state_size"],
    "stochastic_size": ["algo.world_model.stochastic_size"],
    "discrete_size": ["algo.world_model.discrete_size"],
    "bins": ["algo.world_model.reward_model.bins", "algo.critic.bins"],
}
_TUNING = {
    "batch_size": ["algo.per_rank_batch_size"],
    "sequence_length": ["algo.per_rank_sequence_length"],
    "horizon": ["algo.horizon"],
    "gamma": ["algo.gamma"],
    "world_model_lr": ["algo.world_model.optimizer.lr"],
    "actor_lr": ["algo.actor.optimizer.lr"],
    "critic_lr": ["algo.critic.optimizer.lr"],
    "kl_regularizer": ["algo.world_model.kl_regularizer"],
    "ent_coef": ["algo.actor.ent_coef"],
    "min_std": ["algo.actor.min_std"],
}
_OPTIMIZERS = {"world_optimizer": "world_model", "actor_optimizer": "actor", "critic_optimizer": "critic"}
_UPDATES = "per_rank_gradient_steps"


def _with_settings(config: Any, settings: Mapping[str, Any]) -> Any:
    config = OmegaConf.create(config)
    for name, value in settings.items():
        for key in (_STRUCTURE | _TUNING).get(name, ()):
            OmegaConf.update(config, key, value)
    return OmegaConf.to_container(config, resolve=True)


@contextmanager
def own_schemas_only() -> Iterator[None]:
    """TorchRL registers schemas with Hydra under names that sheeprl's configs have too, such as env/gym."""
    store = ConfigStore.instance()
    everyones = store.repo
    store.repo = {name: group for name, group in everyones.items() if name.startswith(("hydra", "_"))}
    try:
        yield
    finally:
        store.repo = everyones


def _preset() -> Any:
    """sheeprl's own config of DreamerV3, for one vector."""
    choices = ["exp=dreamer_v3", "env=gym", "env.id=srb", f"algo.mlp_keys.encoder=[{FLAT}]"]
    with own_schemas_only(), hydra.initialize_config_module("sheeprl.configs", version_base="1.3"):
        return hydra.compose("config", [*choices, "algo.cnn_keys.encoder=[]", "algo.cnn_keys.decoder=[]"])


class _LatestLosses:
    """In the place of sheeprl's aggregator."""

    disabled = False

    def __init__(self) -> None:
        self.values: dict[str, float] = {}

    def update(self, name: str, value: torch.Tensor) -> None:
        if name.startswith("Loss/"):
            self.values[name.removeprefix("Loss/")] = float(value)


class Dreamer(OffPolicyLearner):
    SETTINGS = DreamerSettings
    ON_ROBOT: ClassVar[dict[str, Any]] = {"learning_starts": 1000, "updates_per_step": 2.0}
    FIXED = (*_STRUCTURE, SCALE)
    updates_at_once = 10

    def __init__(self, job: Job) -> None:
        settings, seed = job.agent, (job.seed + job.steps_done) % 2**31
        self._feed = job.feed
        if job.start:
            network: DreamerNetwork = job.network
            state, vectors = network.state, network.agent.vectors
            given = settings.model_dump(include=set(_TUNING), exclude_unset=True)
            config = _with_settings(network.agent.config.as_dict(), given)
        else:
            state = {SCALE: settings.observation_scale}
            vectors, config = self._feed.shapes, _with_settings(_preset(), settings.model_dump())
        torch.manual_seed(seed)
        self._agent = agent = Agent(config, state, vectors, job.contract.action_ranges)
        self.action_repeat, self._algo = agent.config.env.action_repeat, agent.config.algo
        self._optimizers = {name: self._optimizer(of, state.get(name)) for name, of in _OPTIMIZERS.items()}
        moments = self._algo.actor.moments
        self._moments = Moments(moments.decay, moments.max, moments.percentile.low, moments.percentile.high)
        if "moments" in state:
            self._moments.load_state_dict(state["moments"])
        self._buffer = SequentialReplayBuffer(settings.buffer_size, seed=seed)
        self._rows, self._updates = 0, state.get(_UPDATES, 0)

    def _optimizer(self, model: str, saved: Mapping[str, Any] | None) -> Any:
        config, weights = self._algo[model].optimizer, self._agent.models[model].parameters()
        optimizer = hydra.utils.instantiate(config.as_dict(), params=weights, _convert_="all")
        if saved:
            optimizer.load_state_dict(saved)
            optimizer.param_groups[0]["lr"] = config.lr
        return self._agent.fabric.setup_optimizers(optimizer)

    def reset(self) -> None:
        self._agent.player.init_states()

    def explore(self, observation: Array) -> Array:
        return self._agent.act(self._feed.unjoined(observation))

    def add(self, episode: Episode) -> None:
        """A row has an observation, the reward that came with it and the action that followed it."""
        seen = [self._agent.seen(self._feed.unjoined(vector)) for vector in episode.observations]
        rewards = np.tanh(episode.rewards) if self._agent.config.env.clip_rewards else episode.rewards
        first = np.zeros((len(seen), 1), np.float32)
        first[0] = 1
        rows = {name: np.stack([one[name] for one in seen]) for name in seen[0]} | {
            "actions": np.pad(self._agent.as_sampled(episode.actions), ((0, 1), (0, 0))),
            "rewards": np.pad(rewards, (1, 0))[:, None],
            "is_first": first,
            "terminated": first[::-1] * episode.terminated,
        }
        self._buffer.add({name: column[:, None] for name, column in rows.items()})
        self._rows += len(seen)

    def can_update(self) -> bool:
        return bool(self._rows >= self._algo.per_rank_sequence_length)

    def update(self) -> Losses:
        losses = _LatestLosses()
        try:
            for _ in range(self.updates_at_once):
                self._train(losses)
        except RuntimeError as error:
            if "probability tensor" in str(error):  # Sampling a state fails before there is a loss to see.
                require_finite({"world_model_loss": math.nan})
            raise
        return losses.values

    def _train(self, losses: _LatestLosses) -> None:
        agent, algo = self._agent, self._algo
        drawn = self._buffer.sample_tensors(
            algo.per_rank_batch_size, sequence_length=algo.per_rank_sequence_length
        )
        self._move_target_critic()
        train(
            agent.fabric,
            **agent.models,
            **self._optimizers,
            data={name: batches[0].float() for name, batches in drawn.items()},
            aggregator=losses,
            cfg=agent.config,
            is_continuous=True,
            actions_dim=agent.player.actions_dim,
            moments=self._moments,
        )
        self._updates += 1

    @torch.no_grad()
    def _move_target_critic(self) -> None:
        """sheeprl does this in its main loop, outside `train`."""
        config, models = self._algo.critic, self._agent.models
        if self._updates % config.per_rank_target_network_update_freq == 0:
            pairs = zip(models["target_critic"].parameters(), models["critic"].parameters(), strict=True)
            for target, weights in pairs:
                target.lerp_(weights, config.tau)

    def save(self, folder: Path) -> Path:
        parts = self._agent.models | self._optimizers | {"moments": self._moments}
        state = {name: part.state_dict() for name, part in parts.items()}
        torch.save(state | {_UPDATES: self._updates, SCALE: self._agent.scale}, folder / "model.ckpt")
        save_configs(self._agent.config, str(folder))
        return folder / "model.ckpt"

    def take_weights(self, path: Path) -> None:
        state = read_state(path)
        # The player shares these tensors. Fabric's wrappers inside the world model defeat `load_state_dict`.
        for model in ("world_model", "actor"):
            for name, weights in self._agent.models[model].state_dict().items():
                weights.copy_(state[model][name])


LEARNERS = {"dreamer": Dreamer}
