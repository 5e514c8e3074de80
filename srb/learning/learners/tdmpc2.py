"""Training with TorchRL's TD-MPC2."""

from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, ClassVar

import torch
from pydantic import Field
from tensordict import TensorDict
from torchrl.data import LazyTensorStorage, ReplayBuffer, SliceSampler
from torchrl.trainers.algorithms import TdMpc2OptimizationStepper

from srb.checkpoints.feed import flat_size
from srb.checkpoints.tdmpc2_agent import TdMpc2Network
from srb.checkpoints.tdmpc2_config import plain_config
from srb.checkpoints.tdmpc2_saved import STEPPER, WEIGHTS
from srb.checkpoints.torch_tools import load_weights
from srb.contract.inputs import Array
from srb.learning.learner import AtLeastTwo, Job, Losses, OffPolicyLearner, OffPolicySettings
from srb.learning.replay import Episode
from srb.settings.errors import UserError
from srb.settings.files import dump_yaml, write_text
from srb.settings.model import Count, Fraction, NonNegative, Positive

# The settings by the part of the trainer's config that has them.
_SIZES = {
    "world_model": {"latent_dim", "encoder_dim", "encoder_depth", "mlp_dim", "num_bins"},
    "policy_prior": {"latent_dim", "mlp_dim"},
    "q_ensemble": {"latent_dim", "mlp_dim", "num_q", "num_bins"},
}
_TUNABLE = {
    "loss_module": {"horizon", "discount", "entropy_coef"},
    "planner": {
        "num_samples",
        "num_elites",
        "num_pi_trajs",
        "iterations",
        "min_std",
        "max_std",
        "temperature",
    },
}
_OF_THE_TRAINER = {"lr", "encoder_lr_scale", "target_tau", "batch_size"}


class TdMpc2Settings(OffPolicySettings):
    """Far smaller than TorchRL's, so that one core plans within a period."""

    n_timesteps: Count = 160_000
    learning_starts: Count = 8000
    updates_per_step: Positive = 0.8
    action_repeat: Count = 8
    """Longer than a rover lags, since the model sees one observation and no speed."""
    latent_dim: Annotated[int, Field(strict=True, ge=8, multiple_of=8)] = 32
    encoder_dim: Count = 64
    encoder_depth: Count = 2
    mlp_dim: Count = 64
    num_q: AtLeastTwo = 2
    num_bins: AtLeastTwo = 101
    horizon: Count = 2
    discount: Fraction = 0.9
    entropy_coef: NonNegative = 1e-4
    num_samples: Count = 64
    num_elites: Count = 8
    num_pi_trajs: Annotated[int, Field(strict=True, ge=0)] = 8
    iterations: Count = 2
    min_std: NonNegative = 0.1
    max_std: Positive = 0.5
    temperature: NonNegative = 0.5
    lr: Positive = 1e-3
    encoder_lr_scale: Positive = 1.0
    target_tau: Fraction = 0.03
    batch_size: AtLeastTwo = 128


def _config(job: Job, saved: dict[str, Any] | None) -> dict[str, Any]:
    if saved:
        config = saved
    else:
        sizes = {part: job.agent.model_dump(include=names) for part, names in _SIZES.items()}
        trainer = {part: size | {"action_dim": job.contract.action_size} for part, size in sizes.items()}
        trainer["world_model"]["observation_dim"] = flat_size(job.contract)
        trainer["q_ensemble"]["dropout"] = 0.0
        ranges = [list(span) for span in job.contract.action_ranges]
        given = {"trainer": trainer | {"frame_skip": job.agent.action_repeat}, "action_ranges": ranges}
        config = plain_config(given, Path("agent"))
    for part, names in _TUNABLE.items():
        config["trainer"][part] |= job.agent.model_dump(include=names, exclude_unset=bool(saved))
    config["trainer"] |= job.agent.model_dump(include=_OF_THE_TRAINER, exclude_unset=bool(saved))
    return config


class TdMpc2(OffPolicyLearner):
    SETTINGS: ClassVar[Any] = TdMpc2Settings
    ON_ROBOT: ClassVar[dict[str, Any]] = {
        "n_timesteps": 50_000,
        "learning_starts": 2000,
        "updates_per_step": 2.0,
    }
    FINE_TUNING: ClassVar[dict[str, Any]] = {"lr": 1e-4}
    FIXED = ("action_repeat", *sorted(set().union(*_SIZES.values())))
    updates_at_once = 10

    def __init__(self, job: Job) -> None:
        saved = job.network.saved if job.start else None
        torch.manual_seed(job.seed + job.steps_done)
        self._config = _config(job, saved.config if saved else None)
        try:
            self._network = network = TdMpc2Network(self._config)
        except ValueError as error:
            raise UserError(f"TorchRL refuses these agent.* settings: {error}") from None
        self.action_repeat, self._loss = network.action_repeat, network.loss
        if saved:
            network.take(saved.weights)
            self._loss.discount.fill_(network.planner.discount)
        self._trainer = SimpleNamespace(**self._config["trainer"] | {"loss_module": self._loss})
        self._stepper = self._make_stepper(saved.stepper if saved else None)
        horizon = self._loss.horizon
        self._episodes = 0
        self._buffer = ReplayBuffer(
            storage=LazyTensorStorage(job.agent.buffer_size),
            sampler=SliceSampler(
                slice_len=horizon, traj_key="episode", cache_values=True, output_layout="batch_time"
            ),
            batch_size=self._trainer.batch_size * horizon,
        )

    def _make_stepper(self, state: dict[str, Any] | None) -> Any:
        """With the optimisers of TorchRL's trainer. Of `state` they take the moments, not the rates."""
        loss, trainer, model = self._loss, self._trainer, self._loss.world_model
        rest = (model.dynamics, model.reward_head, loss.q_ensemble.q_params)
        groups = [
            {"params": [*model.encoder.parameters()], "lr": trainer.lr * trainer.encoder_lr_scale},
            {"params": [parameter for part in rest for parameter in part.parameters()]},
        ]
        common = {"lr": trainer.lr, "weight_decay": trainer.weight_decay, "fused": True}
        optimisers = {
            "optimizer_model": torch.optim.Adam(groups, **common),
            "optimizer_actor": torch.optim.Adam(
                loss.policy_prior.parameters(), eps=trainer.actor_eps, **common
            ),
        }
        stepper = TdMpc2OptimizationStepper(loss, **optimisers, target_tau=trainer.target_tau)
        for name, optimiser in optimisers.items():
            moments = state[name]["state"] if state else {}
            if all("exp_avg_sq" in one for one in moments.values()):  # A config can name others than Adam.
                optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        return stepper

    def reset(self) -> None:
        self._network.reset()

    def explore(self, observation: Array) -> Array:
        return self._network.plan(observation, explore=True)

    def add(self, episode: Episode) -> None:
        count, keys = len(episode.actions), self._loss.tensor_keys
        if count < self._loss.horizon:
            return  # The loss takes whole horizons.
        observations, terminated = torch.tensor(episode.observations), torch.zeros(count, 1, dtype=torch.bool)
        terminated[-1] = episode.terminated
        steps = {
            keys.observation: observations[:-1],
            keys.action: torch.tensor(self._network.as_planned(episode.actions)),
            ("next", keys.observation): observations[1:],
            ("next", keys.reward): torch.tensor(episode.rewards)[:, None],
            ("next", keys.terminated): terminated,
            "episode": torch.full((count,), self._episodes),
        }
        self._buffer.extend(TensorDict(steps, [count]))
        self._episodes += 1

    def can_update(self) -> bool:
        return self._episodes > 0

    def update(self) -> Losses:
        for _ in range(self.updates_at_once):
            losses = self._stepper.step(self._trainer, self._buffer.sample())
        return {name: float(value) for name, value in losses.items()}

    def save(self, folder: Path) -> Path:
        write_text(folder / "config.yaml", dump_yaml(self._config))
        state = {WEIGHTS: self._loss.state_dict(), STEPPER: self._stepper.state_dict()}
        torch.save(state, folder / "model.pt")
        return folder / "model.pt"

    def take_weights(self, path: Path) -> None:
        self._network.take(load_weights(path)[WEIGHTS])


LEARNERS = {"tdmpc2": TdMpc2}
