"""The body of a recovery's actor: it imagines the terrain from what the robot has felt, and then acts."""

from collections.abc import Sequence

import torch
from rsl_rl.modules import MLP
from torch import nn

_JOINTS, _VELOCITY = 12, 3
_FRAME = 6 + 3 * _JOINTS
NEWEST_DOWN_Z = 5 - _FRAME
_ANGLES, _ACTION = slice(-3 * _JOINTS, -2 * _JOINTS), slice(-_JOINTS, None)


class Imagining(nn.Module):
    """It takes the `recovery` contract's frames, the newest last, and is RSL-RL's `network_cfg`.

    Each target lies within `reach_rad` of its joint's angle, which bounds the torque that it asks for.
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        hidden_dims: Sequence[int],
        estimator_dims: Sequence[int],
        latent_size: int,
        reach_rad: float,
        imagines: bool,
    ) -> None:
        super().__init__()
        self.estimator = MLP(input_dim, _VELOCITY + latent_size, estimator_dims, "elu")
        self.policy = MLP(2 * _FRAME + _JOINTS + _VELOCITY + latent_size, output_dim, hidden_dims, "elu")
        self._reach_rad, self._imagines, self._estimates = reach_rad, imagines, _VELOCITY + latent_size

    def estimate(self, history: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The body's velocity, and the terrain's latent."""
        estimates = self.estimator(history)
        return estimates[:, :_VELOCITY], estimates[:, _VELOCITY:].tanh()

    def forward(self, history: torch.Tensor) -> torch.Tensor:
        angles = history[:, _ANGLES]
        with torch.no_grad():  # Only privileged data trains the estimator.
            imagined = self.estimate(history) if self._imagines else [0 * history[:, : self._estimates]]
        felt = history[:, -2 * _FRAME :], 3 * (history[:, _ACTION] - angles)
        steps: torch.Tensor = self.policy(torch.cat([*felt, *imagined], dim=1))
        # Not tanh: a hurried beginner drives it where it is flat, and then cannot learn to ease off.
        return angles + self._reach_rad * nn.functional.softsign(steps)
