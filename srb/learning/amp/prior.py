"""The adversarial motion prior: a discriminator that tells demonstrated transitions from the policy's."""

from collections.abc import Sequence

import numpy as np
import torch
from rsl_rl.modules import MLP
from scipy.interpolate import make_interp_spline
from torch import nn
from torch.nn.functional import logsigmoid

from srb.contract.inputs import Array
from srb.contract.mirror import AXIAL, POLAR, joined, same, swapped_legs
from srb.tasks.motion import Motion

PACES = (0.8, 1.0, 1.25)
"""Each demonstration is also played slower and faster, so that its timing does not matter."""
_FRAME_MIRROR = joined(POLAR, AXIAL, *[swapped_legs()] * 3, same(1))
MIRROR = joined(_FRAME_MIRROR, _FRAME_MIRROR)
_GRADIENT_PENALTY, _BATCH, _STEPS = 0.2, 512, 2


def transitions(before: Motion, after: Motion) -> Array:
    """Their features, scaled so that brisk motion counts for more than an unusual pose."""
    columns = []
    for down, turn, angles, speeds, torques in (before, after):
        power = np.abs(speeds * torques).sum(axis=1)
        columns += [0.2 * down, 0.3 * turn, 0.15 * angles, 0.15 * speeds, torques, 1.2 * power]
    return np.column_stack(columns).astype(np.float32)


def demonstrated(recordings: Sequence[tuple[Motion, float]], period_s: float) -> Array:
    """The transitions over `period_s`, of motions that were recorded at their own periods."""
    found = []
    for motion, recorded_period_s in recordings:
        times_s = np.arange(len(motion.down)) * recorded_period_s
        for pace in PACES:
            at_s = np.arange(0, times_s[-1], pace * period_s)
            down, turn, angles, speeds, torques = (
                make_interp_spline(times_s, part, 1)(at_s) for part in motion
            )
            played = (down, pace * turn, angles, pace * speeds, torques)
            found.append(
                transitions(*(Motion(*(part[at] for part in played)) for at in (np.s_[:-1], np.s_[1:])))
            )
    examples = np.concatenate(found)
    return np.concatenate([examples, examples[:, MIRROR.order] * MIRROR.signs]).astype(np.float32)


class MotionPrior(nn.Module):
    usual: torch.Tensor
    """The policy's mean reward of late. No episode is terminated, so taking it off changes no choice."""

    def __init__(self, examples: Array, device: str) -> None:
        super().__init__()
        self._examples = torch.as_tensor(examples, device=device)
        self.discriminator = MLP(examples.shape[1], 1, (128, 64), "elu").to(device)
        self.register_buffer("usual", torch.zeros((), device=device))
        self.optimiser = torch.optim.Adam(self.parameters(), 1e-3)

    def reward(self, made: torch.Tensor) -> torch.Tensor:
        """The log of the chance of a demonstration. It falls without bound, so wilder always costs more."""
        return logsigmoid(self.discriminator(made)[:, 0])

    def update(self, made: torch.Tensor) -> float:
        for _ in range(_STEPS):
            both = torch.cat([some[torch.randint(len(some), (_BATCH,))] for some in (self._examples, made)])
            logits = self.discriminator(both.requires_grad_())
            (slopes,) = torch.autograd.grad(logits.sum(), both, create_graph=True)
            loss = -(logsigmoid(logits[:_BATCH]) + logsigmoid(-logits[_BATCH:])).mean()
            self.optimiser.zero_grad()
            (loss + _GRADIENT_PENALTY * slopes.square().sum(dim=1).mean()).backward()
            self.optimiser.step()
        self.usual = self.reward(made).detach().mean()
        return float(loss.item())
