"""The `agent.*` settings of training."""

from typing import Annotated

from pydantic import Field

from srb.settings.model import Count, Fraction, NonNegative, Number, Positive, Settings

AtLeastTwo = Annotated[int, Field(strict=True, ge=2)]


class PpoSettings(Settings):
    """Named as in Stable-Baselines3. The learning rate falls linearly to zero."""

    n_timesteps: Count = 8_000_000
    n_envs: Count = 32
    n_steps: AtLeastTwo = 128
    batch_size: AtLeastTwo = 512
    n_epochs: Count = 8
    learning_rate: Positive = 2e-3
    gamma: Fraction = 0.985
    gae_lambda: Fraction = 0.95
    ent_coef: NonNegative = 0.0
    log_std_init: Number = -1.0
    net_arch: tuple[Count, ...] = (64, 64)
