"""skrl's models from a checked config, and the two kinds that SRB adds, with the same names for weights."""

import logging
import math
from collections.abc import Sequence
from typing import Any

import gymnasium
import torch
from skrl.models.torch import DeterministicMixin, GaussianMixin, Model
from skrl.utils.model_instantiators import torch as instantiators

import srb.checkpoints.torch_tools  # noqa: F401
from srb.checkpoints.skrl_config import RECURRENT, SQUASHED, ModelConfig, SkrlConfig

logging.getLogger("skrl").setLevel(logging.ERROR)

_INSTANTIATORS = {
    "DeterministicMixin": instantiators.deterministic_model,
    "GaussianMixin": instantiators.gaussian_model,
    "MultivariateGaussianMixin": instantiators.multivariate_gaussian_model,
    SQUASHED: instantiators.gaussian_model,
}
Output = tuple[torch.Tensor, dict[str, Any]]


def build_models(
    config: SkrlConfig,
    roles: Sequence[str],
    observations: gymnasium.spaces.Box,
    actions: gymnasium.spaces.Box,
) -> dict[str, Any]:
    """A robot has no state but its observation, so that is both inputs."""
    spaces = {"observation_space": observations, "state_space": observations, "action_space": actions}
    if config.shared:
        parts = [config.model(role) for role in config.roles]
        shared = instantiators.shared_model(
            **spaces,
            device="cpu",
            structure=[part.kind for part in parts],
            roles=config.roles,
            parameters=[_options(part) for part in parts],
            single_forward_pass=False,  # It would keep a tensor between calls, which cannot be exported.
        )
        models = dict.fromkeys(config.roles, shared)
    else:
        models = {role: _build(config.model(role), spaces | {"device": "cpu"}) for role in roles}
    for role, model in models.items():
        model.init_state_dict(role=role)
    return models


def _options(config: ModelConfig) -> dict[str, Any]:
    return config.model_dump(
        exclude={"kind", "action_epsilon", "hidden_size", "num_layers"}, exclude_unset=True
    )


def _build(config: ModelConfig, spaces: dict[str, Any]) -> Any:
    if config.is_recurrent:
        return (_RecurrentPolicy if config.kind == RECURRENT else _RecurrentValue)(config, spaces)
    model = _INSTANTIATORS[config.kind](**spaces, **_options(config))
    if config.kind == SQUASHED:
        low, high = torch.tensor(model.action_space.low), torch.tensor(model.action_space.high)
        terms = {"low": low, "high": high, "scale": (high - low) / 2, "bias": (high + low) / 2}
        for name, value in terms.items():
            model.register_buffer(f"_srb_action_{name}", value)
        mix_in(_Squashed, model)
    return model


def mix_in(mixin: type, model: Any) -> None:
    """An instantiator makes a class of its own for each model, so there is none to inherit from."""
    model.__class__ = type(type(model).__name__, (mixin, type(model)), {})


def mean_action(policy: Any, inputs: dict[str, Any]) -> Output:
    """Not yet clipped. Unlike `act`, it draws nothing."""
    mean, outputs = policy.compute(inputs, role="policy")
    return policy.squash(mean) if isinstance(policy, _Squashed) else mean, outputs


class _Squashed:
    """A Gaussian through tanh, stretched over the action's range."""

    def squash(self: Any, unbounded: torch.Tensor) -> torch.Tensor:
        return torch.addcmul(self._srb_action_bias, self._srb_action_scale, unbounded.tanh())

    def act(self: Any, inputs: dict[str, Any], *, role: str = "") -> Output:
        mean, outputs = self.compute(inputs, role)
        log_std = outputs["log_std"]
        if self._g_clip_log_std:
            log_std = log_std.clamp(self._g_min_log_std, self._g_max_log_std)
        noise = torch.randn_like(mean)
        drawn = mean + log_std.exp() * noise
        log_slope = self._srb_action_scale.log() + math.log(4) - 2 * torch.logaddexp(drawn, -drawn)
        log_density = -0.5 * (noise.square() + math.log(math.tau)) - log_std - log_slope
        return self.squash(drawn), {"log_prob": log_density.sum(-1, keepdim=True)}


class _Recurrent(Model):  # type: ignore[misc]
    """A layer, a GRU and a layer, with memory as skrl's PPO_RNN passes it."""

    envs = sequence_length = 1

    def __init__(self, config: ModelConfig, spaces: dict[str, Any], outputs: int) -> None:
        Model.__init__(self, **spaces)
        size, self._input = config.hidden_size, f"{config.reads[0]}s"
        self.encoder = torch.nn.Sequential(torch.nn.Linear(self.num_observations, size), torch.nn.Tanh())
        self.recurrent = torch.nn.GRU(size, size, config.num_layers, batch_first=True)
        self.output = torch.nn.Linear(size, outputs)

    def get_specification(self) -> dict[str, Any]:
        size = (self.recurrent.num_layers, self.envs, self.recurrent.hidden_size)
        return {"rnn": {"sequence_length": self.sequence_length, "sizes": [size]}}

    def compute(self, inputs: dict[str, Any], role: str = "") -> Output:
        features, (memory,) = self.encoder(inputs[self._input]), inputs.get("rnn", [None])
        if "terminated" not in inputs:
            features, memory = self.recurrent(features[:, None], memory)
            return self.output(features[:, 0]), {"rnn": [memory]}
        # In an update the rows are whole sequences, and each row has the memory from before it.
        length, steps = self.sequence_length, []
        goes_on = ~(inputs["terminated"] | inputs["truncated"])
        memory = memory[:, ::length].contiguous()
        for step in range(length):
            remembered, memory = self.recurrent(features[step::length, None], memory)
            memory = memory * goes_on[step::length]
            steps.append(remembered)
        return self.output(torch.cat(steps, dim=1).flatten(0, 1)), {"rnn": [memory]}


class _RecurrentPolicy(GaussianMixin, _Recurrent):  # type: ignore[misc]
    def __init__(self, config: ModelConfig, spaces: dict[str, Any]) -> None:
        (size,) = spaces["action_space"].shape
        _Recurrent.__init__(self, config, spaces, size)
        GaussianMixin.__init__(self, **{k: v for k, v in _options(config).items() if k != "initial_log_std"})
        self.log_std_parameter = torch.nn.Parameter(torch.full((size,), config.initial_log_std))

    def compute(self, inputs: dict[str, Any], role: str = "") -> Output:
        mean, outputs = super().compute(inputs, role)
        return mean, outputs | {"log_std": self.log_std_parameter}


class _RecurrentValue(DeterministicMixin, _Recurrent):  # type: ignore[misc]
    def __init__(self, config: ModelConfig, spaces: dict[str, Any]) -> None:
        _Recurrent.__init__(self, config, spaces, 1)
        DeterministicMixin.__init__(self)
