"""The checkpoints and configs of RSL-RL before version 5, in the form of the later ones.

The networks have stayed the same. Their settings and the names of their weights have moved.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from srb.settings.errors import UserError

Config = dict[str, Any]
EXPORT_INSTEAD = "Export the policy as ONNX or TorchScript where it was trained, and give that file."
_NOISE = {"std": "distribution.std_param", "log_std": "distribution.log_std_param"}
_POLICIES = ("ActorCritic", "ActorCriticRecurrent")
_SETTLED_COUNT = 10**8  # Early normalisers did not save how much they had seen.


def in_current_form(path: Path, saved: Config, config: Config) -> tuple[Config, Config]:
    """An older file loses its optimiser, whose parameters are in another order."""
    if "model_state_dict" in saved:
        saved, config = _in_two_models(path, saved, config)
    if not isinstance(config.get("actor"), dict):
        raise _other_version(path, "actor")
    actor, weights = config["actor"], saved["actor_state_dict"]
    if actor.get("distribution_cfg") or not actor.get("stochastic"):
        return saved, config
    distribution = {
        "class_name": f"{'Heteroscedastic' if actor.get('state_dependent_std') else ''}GaussianDistribution",
        "std_type": "scalar" if "std" in weights else actor.get("noise_std_type", "scalar"),
    }
    renamed = {_NOISE.get(name, name): value for name, value in weights.items()}
    return (
        {"actor_state_dict": renamed, "critic_state_dict": saved["critic_state_dict"]},
        config | {"actor": actor | {"distribution_cfg": distribution}},
    )


def _in_two_models(path: Path, saved: Config, config: Config) -> tuple[Config, Config]:
    """From one actor-critic, as up to version 3, to the form of version 4."""
    policy = config.get("policy")
    if not (policy and isinstance(policy, dict)):
        raise _other_version(path, "policy")
    if policy.get("class_name", _POLICIES[0]) not in _POLICIES:
        raise UserError(f"{path} is a {policy['class_name']}, which is not run here. {EXPORT_INSTEAD}")
    if policy.get("activation") == "crelu":
        raise UserError(f"{path} uses crelu, which RSL-RL's versions define differently. {EXPORT_INSTEAD}")
    weights = dict(saved["model_state_dict"])
    for role, names in {"actor": ["obs"], "critic": ["critic_obs", "privileged_obs"]}.items():
        for name in names:  # Version 2 keeps the normalisers apart.
            if statistics := saved.get(f"{name}_norm_state_dict"):
                statistics = {"count": torch.tensor(_SETTLED_COUNT)} | statistics
                weights |= {f"{role}_obs_normalizer.{key}": value for key, value in statistics.items()}
    states = {role: _take(weights, role) for role in ("actor", "critic")}
    states["actor"] |= weights  # The noise. Anything else is refused when it is loaded.
    models = {role: _model(config, role, "rnn.rnn.weight_ih_l0" in state) for role, state in states.items()}
    models["actor"]["stochastic"] = True
    groups = dict(config.get("obs_groups") or {})
    if "policy" in groups:
        groups["actor"] = groups.pop("policy")
    return (
        {f"{role}_state_dict": state for role, state in states.items()},
        config | models | {"obs_groups": groups},
    )


def _take(weights: Config, role: str) -> Config:
    parts = {role: "mlp", f"memory_{role[0]}": "rnn", f"{role}_obs_normalizer": "obs_normalizer"}
    return {
        new + name.removeprefix(old): weights.pop(name)
        for old, new in parts.items()
        for name in list(weights)
        if name.startswith(f"{old}.")
    }


def _model(config: Mapping[str, Any], role: str, recurrent: bool) -> Config:
    policy = config["policy"]
    flags = (policy.get(f"{role}_obs_normalization"), config.get("empirical_normalization"))
    renamed = {f"{role}_hidden_dims": "hidden_dims", "rnn_hidden_size": "rnn_hidden_dim"}
    return {renamed.get(key, key): value for key, value in policy.items()} | {
        "class_name": "RNNModel" if recurrent else "MLPModel",
        "obs_normalization": next((flag for flag in flags if isinstance(flag, bool)), False),
    }


def _other_version(path: Path, section: str) -> UserError:
    return UserError(
        f"The config with {path} has no '{section}' section, so it is of another version of RSL-RL or of "
        "another framework. Use the config of the run that saved it."
    )
