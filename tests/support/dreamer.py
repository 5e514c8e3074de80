"""sheeprl's own training and evaluation, on envs that have no physics."""

from pathlib import Path

import gymnasium
import hydra
import numpy as np
import torch
from omegaconf import OmegaConf
from sheeprl import cli

from srb.contract import Contract, spaces
from srb.contract.inputs import Inputs
from srb.learning.learners.dreamer import own_schemas_only

TINY = (
    "algo.dense_units=12",
    "algo.mlp_layers=1",
    "algo.world_model.recurrent_model.recurrent_state_size=10",
    "algo.world_model.transition_model.hidden_size=9",
    "algo.world_model.representation_model.hidden_size=7",
    "algo.world_model.stochastic_size=4",
    "algo.world_model.discrete_size=5",
    "algo.world_model.encoder.cnn_channels_multiplier=2",
    "algo.world_model.optimizer.lr=0.02",
    "algo.horizon=2",
    "algo.per_rank_batch_size=2",
    "algo.per_rank_sequence_length=3",
    "algo.learning_starts=8",
    "algo.total_steps=12",
    "algo.run_test=False",
    "algo.cnn_keys.encoder=[]",
    "algo.cnn_keys.decoder=${algo.cnn_keys.encoder}",
    "algo.mlp_keys.encoder=[state]",
    "buffer.size=100",
    "checkpoint.every=9",
    "metric.log_level=0",
    "env.num_envs=1",
    "env.sync_env=True",
    "env.capture_video=False",
)
STEPS = 50


def observations_of(contract: Contract):
    """Each of the contract's inputs, for an episode and the step after it."""
    rng = np.random.default_rng(0)
    return [
        {
            name: (
                rng.integers(0, 256, box.shape) if box.dtype == np.uint8 else rng.normal(0, 0.7, box.shape)
            ).astype(box.dtype)
            for name, box in spaces.input_boxes(contract).items()
        }
        for _ in range(STEPS + 1)
    ]


class Recording(gymnasium.Env):
    """Shows fixed observations, and keeps the actions that reach it."""

    def __init__(self, contract, discrete=False):
        boxes = spaces.input_boxes(contract)
        self._only = next(iter(boxes)) if len(boxes) == 1 else None
        self.observation_space = boxes[self._only] if self._only else gymnasium.spaces.Dict(boxes)
        self.action_space = gymnasium.spaces.Discrete(4) if discrete else spaces.action_space(contract)
        self._observations = observations_of(contract)

    def reset(self, *, seed=None, options=None):
        torch.manual_seed(seed or 0)
        Recording.actions = []
        return self._observe(), {}

    def step(self, action):
        Recording.actions.append(np.array(action))
        return self._observe(), -float(np.abs(action).sum()), False, len(self.actions) == STEPS, {}

    def _observe(self):
        inputs = self._observations[len(self.actions)]
        return inputs[self._only] if self._only else dict(inputs)


def _register(contract, **options):
    gymnasium.registry.pop("Recording-v0", None)
    gymnasium.register(
        "Recording-v0", lambda render_mode: Recording(contract, **options), disable_env_checker=True
    )


def trained_by_sheeprl(folder: Path, contract: Contract, *overrides, **options) -> Path:
    """The last checkpoint."""
    _register(contract, **options)
    choices = ["exp=dreamer_v3", "env=gym", "env.id=Recording-v0", f"log_root={folder}", *TINY, *overrides]
    with own_schemas_only(), hydra.initialize_config_module("sheeprl.configs", version_base="1.3"):
        cli.run(hydra.compose("config", choices))
    (checkpoint,) = folder.glob("dreamer_v3/*/*/version_0/checkpoint/ckpt_12_0.ckpt")
    return checkpoint


def evaluated_by_sheeprl(checkpoint: Path, contract: Contract, seeds=(1, 2)):
    """(episodes, `STEPS`, actions): what the env gets in `sheeprl-eval`."""
    _register(contract)
    episodes = []
    for seed in seeds:
        config = {"checkpoint_path": str(checkpoint), "seed": seed, "fabric": {"accelerator": "cpu"}}
        with own_schemas_only():
            cli.evaluation(OmegaConf.create(config | {"env": {"capture_video": False}}))
        episodes.append(Recording.actions)
    return np.array(episodes)


def played(source, contract: Contract, seeds=(1, 2)):
    """The same episodes, by a source of ours."""
    split, episodes = Inputs(contract).split, []
    for seed in seeds:
        source.reset()
        torch.manual_seed(seed)
        episodes.append([source.act(*split(inputs)) for inputs in observations_of(contract)[:STEPS]])
    return np.array(episodes)
