"""Trains an actor's estimator on what only the simulator knows."""

import torch
from rsl_rl.modules import MLP
from torch import nn
from torch.nn.functional import mse_loss

from srb.checkpoints.imagination import Imagining

_BATCH = 1024


class TerrainDecoder(nn.Module):
    """The latent must hold enough to give the ground's shape, its friction and the contacts back."""

    def __init__(self, body: Imagining, latent_size: int, terrain_size: int, device: str) -> None:
        super().__init__()
        self._estimate, self._terrain_size = body.estimate, terrain_size
        self.decoder = MLP(latent_size, terrain_size, (64,), "elu").to(device)
        self.optimiser = torch.optim.Adam([*body.estimator.parameters(), *self.parameters()], 1e-3)

    def update(self, histories: torch.Tensor, privileged: torch.Tensor) -> dict[str, float]:
        """`privileged` begins with the velocity and the terrain."""
        for rows in torch.split(torch.randperm(len(histories)), _BATCH):
            velocity, latent = self._estimate(histories[rows])
            true_velocity, rest = privileged[rows].tensor_split([velocity.shape[1]], dim=1)
            losses = {
                "velocity_loss": mse_loss(velocity, true_velocity),
                "terrain_loss": mse_loss(self.decoder(latent), rest[:, : self._terrain_size]),
            }
            self.optimiser.zero_grad()
            torch.stack(list(losses.values())).sum().backward()  # type: ignore[no-untyped-call]
            self.optimiser.step()
        return {name: loss.item() for name, loss in losses.items()}
