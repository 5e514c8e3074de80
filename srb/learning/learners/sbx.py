"""SBX, whose algorithms have the interface of Stable-Baselines3."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import optax
from flax import linen
from stable_baselines3.common.save_util import load_from_zip_file

from srb.learning.learner import AtLeastTwo
from srb.learning.learners import sb3
from srb.settings.model import Count, Number, Positive


class PpoSettings(sb3.PpoSettings):
    """SBX adapts the learning rate to `target_kl`."""

    n_timesteps: Count = 1_000_000
    batch_size: AtLeastTwo = 1024
    n_epochs: Count = 5
    learning_rate: Positive = 1e-3
    target_kl: Positive = 0.03
    log_std_init: Number = -0.9


class Ppo(sb3.OnPolicy):
    SETTINGS = PpoSettings
    POLICY: ClassVar[dict[str, Any]] = {"activation_fn": linen.elu}


class OffPolicy(sb3.OffPolicy):
    @contextmanager
    def _actor_held_back(self, share: float) -> Iterator[None]:
        policy = self.model.policy
        before = policy.actor_state.params
        yield
        kept = optax.incremental_update(policy.actor_state.params, before, share)
        policy.actor_state = policy.actor_state.replace(params=kept)

    def take_weights(self, path: Path) -> None:
        data, _, _ = load_from_zip_file(path, device="cpu")
        assert data
        ours, theirs = self.model.policy.actor_state, data["policy"].actor_state
        # Only the numbers: with the other's functions, acting would be compiled again.
        fields = {name: getattr(theirs, name) for name in ("params", "batch_stats") if hasattr(ours, name)}
        self.model.policy.actor_state = ours.replace(**fields)


class Td3(OffPolicy):
    SETTINGS = sb3.Td3Settings


LEARNERS = {
    **dict.fromkeys(("sbx_crossq", "sbx_sac", "sbx_tqc"), OffPolicy),
    **dict.fromkeys(("sbx_ddpg", "sbx_td3"), Td3),
    "sbx_ppo": Ppo,
}
