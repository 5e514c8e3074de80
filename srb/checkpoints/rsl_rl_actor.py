"""An RSL-RL checkpoint's actor, built from RSL-RL's own classes."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from rsl_rl import models
from rsl_rl.modules import distribution, mlp

from srb.checkpoints.configs import agent_config
from srb.checkpoints.family import FLAT, Checkpoint, Network
from srb.checkpoints.feed import in_words
from srb.checkpoints.imagination import Imagining
from srb.checkpoints.rsl_rl_versions import EXPORT_INSTEAD, Config, in_current_form
from srb.checkpoints.torch_tools import Tensors, export_onnx, load_weights
from srb.contract.inputs import Array, Arrays
from srb.settings.errors import UserError

# A config names classes to import, so only these are taken from it.
_MODELS = {"MLPModel": models.MLPModel, "RNNModel": models.RNNModel}
IMAGINING = f"{Imagining.__module__}:{Imagining.__name__}"
_BODIES = {"MLP": mlp.MLP, "ResidualMLP": mlp.ResidualMLP, IMAGINING: Imagining}
_DISTRIBUTIONS = {
    name: getattr(distribution, name)
    for name in (
        f"{kind}Distribution" for kind in ("Gaussian", "HeteroscedasticGaussian", "SquashedGaussian", "Beta")
    )
}
_OTHER_ALGORITHMS = {"student_state_dict": "distillation", "log_alpha": "SAC"}


def arguments_for(kind: Any, config: Mapping[str, Any]) -> Config:
    """Isaac Lab and mjlab save further keys, which they remove before RSL-RL sees them."""
    return {key: value for key, value in config.items() if key in inspect.signature(kind).parameters}


def model_config(path: Path, config: Mapping[str, Any]) -> Config:
    """An actor's or a critic's section, with nothing but RSL-RL's own classes and arguments."""
    section = _section(path, config, _MODELS)
    for key, known in {"distribution_cfg": _DISTRIBUTIONS, "network_cfg": _BODIES}.items():
        if part := section.pop(key, None):
            section[key] = _section(path, part, known)
    return section


def _section(path: Path, config: Mapping[str, Any], known: Mapping[str, Any]) -> Config:
    stated = str(config.get("class_name"))
    name = stated.replace(":", ".").rpartition(".")[2] if stated.startswith("rsl_rl.") else stated
    if name not in known:
        raise UserError(f"{path} has the class {stated} in place of {' or '.join(known)}. {EXPORT_INSTEAD}")
    return {"class_name": name} | arguments_for(known[name], config)


def input_size(weights: Tensors) -> int:
    return weights.get("rnn.rnn.weight_ih_l0", _layers(weights)[0]).shape[1]


def _layers(weights: Tensors) -> list[torch.Tensor]:
    return [value for name, value in weights.items() if name.startswith("mlp.") and value.ndim == 2]


class RslRlNetwork(Network):
    inputs: Mapping[str, tuple[int, ...]]

    def __init__(self, checkpoint: Checkpoint) -> None:
        path, saved = checkpoint.path, load_weights(checkpoint.path)
        for key, name in _OTHER_ALGORITHMS.items():
            if key in saved:
                raise UserError(f"{path} is from RSL-RL's {name}, and only PPO is run here. {EXPORT_INSTEAD}")
        config_path, config = agent_config(checkpoint)
        self.saved, self.config = in_current_form(path, saved, config)
        weights, section = self.saved["actor_state_dict"], model_config(path, self.config["actor"])
        self.groups: list[str] = (self.config.get("obs_groups") or {}).get("actor") or [FLAT]
        self._size, self._joined = input_size(weights), [FLAT]
        self.inputs = {FLAT: (self._size,)}
        if checkpoint.contract:
            self._take_groups(path, checkpoint.contract.input_shapes)
        plain = section.get("distribution_cfg", {}).get("class_name") in (None, "GaussianDistribution")
        self.action_size = len(_layers(weights)[-1]) // (1 if plain else 2)
        kind, example = _MODELS[section.pop("class_name")], {FLAT: torch.zeros(1, self._size)}
        self._actor = kind(example, {"actor": [FLAT]}, "actor", self.action_size, **section).eval()
        expected = self._actor.state_dict()
        shapes = [{(name, value.shape) for name, value in one.items()} for one in (weights, expected)]
        if odd := sorted({name for name, _ in shapes[0] ^ shapes[1]}):
            raise UserError(
                f"{path} is not the network that {config_path} describes: they differ in "
                f"{', '.join(odd):.200}. Use the config of the run that saved it. If a changed RSL-RL "
                "made it, export the policy there as ONNX or TorchScript."
            )
        self._actor.load_state_dict(weights)
        self._limit = self.config.get("clip_actions")
        if self._limit is not None and not (type(self._limit) in (int, float) and self._limit > 0):
            raise UserError(
                f"{config_path}: clip_actions is {self._limit!r}. Give a positive number or null."
            )
        self.facts = {
            "config": str(config_path),
            "normaliser": "in the checkpoint" if self._actor.obs_normalization else None,
            "memory": type(self._actor.rnn.rnn).__name__ if self._actor.is_recurrent else None,
            "clip_actions": self._limit,
            "iterations": saved.get("iter"),
            "obs_groups": ", ".join(self.groups),
        }

    def _take_groups(self, path: Path, offered: Mapping[str, tuple[int, ...]]) -> None:
        """The actor joins its groups in its own order, and may leave some of the env's to the critic."""
        named = [offered[name] for name in self.groups if len(offered.get(name, ())) == 1]
        if len(named) == len(self.groups) and sum(size for (size,) in named) == self._size:
            self.inputs, self._joined = offered, self.groups
        elif self.groups[1:] or (named and len(offered) > 1 and self.groups != [FLAT]):
            raise UserError(
                f"{path} does not fit this env. Use a policy that was trained for it.\n"
                f"  The policy takes the groups {', '.join(self.groups)}, with {self._size} values in all.\n"
                f"  The env gives {in_words(offered)}."
            )

    def joined(self, inputs: Mapping[str, Any]) -> torch.Tensor:
        """What the actor sees, from its inputs with any axes in front."""
        return torch.cat([torch.as_tensor(inputs[name]) for name in self._joined], dim=-1).float()

    def reset(self) -> None:
        self._actor.reset()

    @torch.inference_mode()
    def act(self, inputs: Arrays) -> Array:
        action: Array = self._clipped(self._actor({FLAT: self.joined(inputs)[None]}))[0].numpy()
        return action

    def _clipped(self, action: torch.Tensor) -> torch.Tensor:
        return action.clamp(-self._limit, self._limit) if self._limit else action

    def export(self, path: Path, inputs: Mapping[str, tuple[int, ...]]) -> None:
        self.reset()
        module = self._actor.as_onnx()
        ports = list(zip(module.input_names, module.get_dummy_inputs(), strict=True))
        state = {name.removesuffix("_in"): tuple(zeros.shape) for name, zeros in ports[1:]}

        def step(tensors: Tensors) -> tuple[torch.Tensor, ...]:
            given = module(self.joined(tensors), *(tensors[name] for name in state))
            action, *memory = given if state else [given]
            return self._clipped(action), *memory

        export_onnx(path, step, [module], inputs, state)
