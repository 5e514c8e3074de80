"""The extension of RSL-RL's PPO: the prior's reward, and the updates of the prior and the estimator."""

from typing import Any

import torch
from rsl_rl.algorithms import PPO
from rsl_rl.extensions import Symmetry
from tensordict import TensorDict

from srb.checkpoints.imagination import NEWEST_DOWN_Z
from srb.contract.mirror import Mirror
from srb.learning.amp.estimator import TerrainDecoder
from srb.learning.amp.prior import MotionPrior
from srb.learning.rsl_rl_runner import PRIVILEGED, SEEN

ACTIONS, MOTION, PATIENCE = "actions", "motion", "patience"
_ON_ITS_BACK = 1.7
"""Gravity along the trunk's z, which the contract doubles."""


class MirroredData(Symmetry):  # type: ignore[misc]
    """A transition teaches its mirror image too, unless the robot is on its back.

    There it has to prefer a side. An even-handed policy pushes with both, and stays where it is.
    """

    def __init__(self, mirrors: dict[str, Mirror], device: str) -> None:
        super().__init__(None, self._with_images, use_data_augmentation=True)
        self._mirrors = {
            name: (torch.as_tensor(order, device=device), torch.as_tensor(signs, device=device).float())
            for name, (order, signs) in mirrors.items()
        }

    def _with_images(
        self, env: None, obs: TensorDict, actions: torch.Tensor
    ) -> tuple[TensorDict, torch.Tensor]:
        on_its_back = obs[SEEN][:, NEWEST_DOWN_Z, None] > _ON_ITS_BACK

        def doubled(name: str, values: torch.Tensor) -> torch.Tensor:
            order, signs = self._mirrors[name]
            return torch.cat([values, values.where(on_its_back, values.index_select(1, order) * signs)])

        groups = {name: doubled(name, obs[name]) for name in (SEEN, PRIVILEGED)}
        return TensorDict(groups, batch_size=[2 * len(actions)]), doubled(ACTIONS, actions)

    def compute_loss(self, *_: Any) -> torch.Tensor:
        """RSL-RL would run the actor once more, only to log it."""
        return torch.zeros(())


class AmpPpo(PPO):  # type: ignore[misc]
    prior: MotionPrior | None = None
    decoder: TerrainDecoder | None = None
    prior_weight = 0.0

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._made: list[torch.Tensor] = []

    def process_env_step(
        self, obs: TensorDict, rewards: torch.Tensor, dones: torch.Tensor, extras: dict[str, Any]
    ) -> Any:
        if self.prior:
            self._made.append(made := extras[MOTION].to(self.device))
            weights = self.prior_weight * extras[PATIENCE].to(self.device)
            rewards = rewards + weights * (self.prior.reward(made) - self.prior.usual)
        return super().process_env_step(obs, rewards, dones, extras)

    def update(self) -> tuple[dict[str, float], dict[str, float]]:
        losses, statistics = super().update()
        if self.prior:
            made, self._made = torch.cat(self._made), []
            losses["prior_loss"] = self.prior.update(made)
            statistics["prior_reward"] = self.prior.usual.item()
        if self.decoder:
            seen = self.storage.observations.flatten(0, 1)
            losses |= self.decoder.update(seen[SEEN], seen[PRIVILEGED])
        return losses, statistics

    def save(self) -> dict[str, Any]:
        saved: dict[str, Any] = super().save()
        parts = {name: [part.state_dict(), part.optimiser.state_dict()] for name, part in self._parts.items()}
        return saved | {"amp_state_dict": parts}

    def load(self, loaded_dict: dict[str, Any], load_cfg: Any = None, strict: bool = True) -> Any:
        for name, (weights, optimiser) in loaded_dict["amp_state_dict"].items():
            if part := self._parts.get(name):
                part.load_state_dict(weights)
                part.optimiser.load_state_dict(optimiser)
        return super().load(loaded_dict, load_cfg, strict)

    @property
    def _parts(self) -> dict[str, MotionPrior | TerrainDecoder]:
        return {name: part for name, part in (("prior", self.prior), ("decoder", self.decoder)) if part}
