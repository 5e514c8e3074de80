"""The adversarial motion prior: a discriminator that tells demonstrated transitions from the policy's."""

import numpy as np
import torch
from rsl_rl.modules import MLP
from torch import nn
from torch.nn.functional import logsigmoid

from srb.contract.inputs import Array

_GRADIENT_PENALTY, _BATCH, _STEPS = 0.2, 512, 2


class MotionPrior(nn.Module):
    usual: torch.Tensor
    """The policy's mean reward of late. No episode is terminated, so taking it off changes no choice."""

    def __init__(self, examples: Array, seed: int, device: str) -> None:
        super().__init__()
        self._examples = torch.as_tensor(examples, device=device)
        # It draws apart from the policy, so that until it has weight a run is the same without it.
        self._rng = np.random.default_rng(seed)
        with torch.random.fork_rng(devices=[]):
            self.discriminator = MLP(examples.shape[1], 1, (128, 64), "elu").to(device)
        self.register_buffer("usual", torch.zeros((), device=device))
        self.optimiser = torch.optim.Adam(self.parameters(), 1e-3)

    def reward(self, made: torch.Tensor) -> torch.Tensor:
        """The log of the chance of a demonstration. It falls without bound, so wilder always costs more.

        An even chance is the best, or lying still would pay.
        """
        return logsigmoid(self.discriminator(made)[:, 0].clamp(max=0.0))

    def update(self, made: torch.Tensor) -> float:
        for _ in range(_STEPS):
            both = torch.cat(
                [some[self._rng.integers(len(some), size=_BATCH)] for some in (self._examples, made)]
            )
            logits = self.discriminator(both.requires_grad_())
            (slopes,) = torch.autograd.grad(logits.sum(), both, create_graph=True)
            loss = -(logsigmoid(logits[:_BATCH]) + logsigmoid(-logits[_BATCH:])).mean()
            self.optimiser.zero_grad()
            (loss + _GRADIENT_PENALTY * slopes.square().sum(dim=1).mean()).backward()  # type: ignore[no-untyped-call]
            self.optimiser.step()
        self.usual = self.reward(made).detach().mean()
        return float(loss.item())
