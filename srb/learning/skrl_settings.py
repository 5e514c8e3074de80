"""The `agent.*` settings of skrl's algorithms, and the models that a new run gets from them."""

from typing import Any, Literal

from pydantic import StrictBool

from srb.checkpoints.skrl_config import RECURRENT, RECURRENT_VALUE, SQUASHED, Width
from srb.learning.learner import AgentSettings, AtLeastTwo, OffPolicySettings, OnPolicySettings
from srb.settings.model import Count, Fraction, NonNegative, Number, Positive


class SkrlSettings(AgentSettings):
    learning_rate: Positive = 1e-3
    discount_factor: Fraction = 0.98

    def models(self, largest_action: float) -> dict[str, Any]:
        """As in a config of skrl's Runner."""
        raise NotImplementedError


class _Layered(SkrlSettings):
    layers: tuple[Width, ...] = (64, 64)
    activations: Literal["elu", "leaky_relu", "relu", "selu", "tanh"] = "elu"

    def _model(self, kind: str, takes: str, gives: str, **options: Any) -> dict[str, Any]:
        network = {"name": "net", "input": takes, "layers": [*self.layers], "activations": self.activations}
        return {"class": kind, **options, "network": [network], "output": gives}

    def _critics(self, *roles: str) -> dict[str, Any]:
        return {
            name: self._model("DeterministicMixin", "concatenate([OBSERVATIONS, ACTIONS])", "ONE")
            for name in (*roles, *(f"target_{role}" for role in roles))
        }


class _Rollouts(OnPolicySettings, SkrlSettings):
    n_timesteps: Count = 4_000_000
    rollouts: AtLeastTwo = 128
    mini_batches: Count = 8
    discount_factor: Fraction = 0.985
    gae_lambda: Fraction = 0.95
    grad_norm_clip: NonNegative = 0.5
    initial_log_std: Number = -1.0


class _ActorCritic(_Rollouts, _Layered):
    def models(self, largest_action: float) -> dict[str, Any]:
        policy = self._model("GaussianMixin", "OBSERVATIONS", "ACTIONS", initial_log_std=self.initial_log_std)
        return {"policy": policy, "value": self._model("DeterministicMixin", "OBSERVATIONS", "ONE")}


class A2cSettings(_ActorCritic):
    rollouts: AtLeastTwo = 16
    mini_batches: Count = 1
    learning_rate: Positive = 7e-4
    entropy_loss_scale: NonNegative = 0.0


class TrpoSettings(_ActorCritic):
    learning_epochs: Count = 8
    max_kl_divergence: Positive = 0.01


class _Clipped(_Rollouts):
    learning_epochs: Count = 8
    ratio_clip: Positive = 0.2
    value_clip: NonNegative = 0.2
    entropy_loss_scale: NonNegative = 0.0
    value_loss_scale: Positive = 1.0


class PpoSettings(_Clipped, _ActorCritic):
    pass


class RpoSettings(PpoSettings):
    alpha: NonNegative = 0.1


class PpoRnnSettings(_Clipped):
    hidden_size: Width = 64
    num_layers: Count = 1
    sequence_length: Count = 16

    def models(self, largest_action: float) -> dict[str, Any]:
        sizes = self.model_dump(include={"hidden_size", "num_layers"})
        return {
            "policy": {"class": RECURRENT, "initial_log_std": self.initial_log_std, **sizes},
            "value": {"class": RECURRENT_VALUE, **sizes},
        }


class _Replayed(OffPolicySettings, _Layered):
    n_timesteps: Count = 150_000
    batch_size: AtLeastTwo = 128
    polyak: Fraction = 0.005


class SacSettings(_Replayed):
    learn_entropy: StrictBool = True
    initial_entropy_value: Positive = 0.2

    def models(self, largest_action: float) -> dict[str, Any]:
        policy = self._model(SQUASHED, "OBSERVATIONS", "ACTIONS", initial_log_std=-0.5)
        return {"policy": policy, **self._critics("critic_1", "critic_2")}


class DdpgSettings(_Replayed):
    noise_std: Positive = 0.2

    def models(self, largest_action: float) -> dict[str, Any]:
        return self._policies(largest_action) | self._critics("critic")

    def _policies(self, largest_action: float) -> dict[str, Any]:
        gives = f"{largest_action} * tanh(ACTIONS)"
        return {
            role: self._model("DeterministicMixin", "OBSERVATIONS", gives, clip_actions=True)
            for role in ("policy", "target_policy")
        }


class Td3Settings(DdpgSettings):
    policy_delay: Count = 2

    def models(self, largest_action: float) -> dict[str, Any]:
        return self._policies(largest_action) | self._critics("critic_1", "critic_2")
