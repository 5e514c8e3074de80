"""A skrl checkpoint with its config, and the policy that they make."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from skrl.resources.preprocessors.torch import RunningStandardScaler

from srb.checkpoints.configs import agent_config
from srb.checkpoints.family import FLAT, Checkpoint, Network
from srb.checkpoints.skrl_config import SCALER, ModelConfig, Scaling, SkrlConfig, algo_of
from srb.checkpoints.skrl_models import build_models, mean_action
from srb.checkpoints.torch_tools import Tensors, export_onnx, load_weights
from srb.contract.inputs import Array, Arrays
from srb.settings.errors import UserError


class SavedAgent:
    """Its preprocessors go by skrl 2's names, whichever version wrote them."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        source, config = agent_config(checkpoint)
        self.path, self.config = checkpoint.path, SkrlConfig(source, config)
        if algo_of(config) != checkpoint.algo:
            raise self._mismatch(
                f"its agent.class is {self.config.agent.get('class')}, not {checkpoint.algo}"
            )
        self.modules = modules = load_weights(checkpoint.path)
        agent = self.config.agent
        if "observation_preprocessor" not in agent and "state_preprocessor" in agent:
            # A config for skrl 1, whose state was the observation. skrl 2 renames the key, and SRB copies it.
            agent["observation_preprocessor"] = agent["state_preprocessor"]
            agent["observation_preprocessor_kwargs"] = agent.get("state_preprocessor_kwargs")
            if "state_preprocessor" in modules:
                modules.setdefault("observation_preprocessor", modules["state_preprocessor"])
            else:
                del agent["state_preprocessor"]

    def scaling(self, name: str) -> Scaling | None:
        scaling, saved = self.config.scaling(name), f"{name}_preprocessor" in self.modules
        if bool(scaling) != saved:
            has, lacks = ("checkpoint", "config") if saved else ("config", "checkpoint")
            raise self._mismatch(f"the {has} has the {name}_preprocessor, and the {lacks} has none")
        return scaling

    def restore(self, name: str, module: Any) -> None:
        try:
            module.load_state_dict(self.modules[name])
        except RuntimeError as error:
            raise self._mismatch(f"in {name}, {str(error).splitlines()[1].strip():.300}") from None

    def _mismatch(self, reason: str) -> UserError:
        return UserError(
            f"{self.config.source} does not describe {self.path}: {reason.rstrip('.')}. "
            "Use the config of the run that trained it."
        )


class SkrlNetwork(Network):
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.saved = saved = SavedAgent(checkpoint)
        model, weights = saved.config.model("policy"), saved.modules["policy"]
        size = _observation_size(saved, model)
        last_layer = [value for name, value in weights.items() if name.endswith(".weight")][-1]
        self.inputs, self.action_size = {FLAT: (size,)}, len(weights.get("log_std_parameter", last_layer))
        if "_srb_action_low" in weights:
            low, high = weights["_srb_action_low"].tolist(), weights["_srb_action_high"].tolist()
            self.action_ranges = list(zip(low, high, strict=True))
        # skrl clips to the env's ranges, and saves none. With another number of them, it never acts.
        ranges = checkpoint.contract.action_ranges if checkpoint.contract else ()
        ranges = ranges if len(ranges) == self.action_size else [(-np.inf, np.inf)] * self.action_size
        self._low, self._high = torch.tensor(self.action_ranges or ranges, dtype=torch.float32).T.clone()
        spaces = Box(-np.inf, np.inf, (size,)), Box(self._low.numpy(), self._high.numpy())
        self._policy = build_models(saved.config, ["policy"], *spaces)["policy"].eval()
        saved.restore("policy", self._policy)
        self._scalers: dict[str, torch.nn.Module] = {}
        for name in model.reads:
            self._scalers[f"{name}s"] = torch.nn.Identity()
            if scaling := saved.scaling(name):
                self._scalers[f"{name}s"] = RunningStandardScaler(size, **scaling.model_dump(), device="cpu")
                saved.restore(f"{name}_preprocessor", self._scalers[f"{name}s"])
        self._memory_shapes = {"h": (model.num_layers, 1, model.hidden_size)} if model.is_recurrent else {}
        self.facts = {
            "normaliser": SCALER if any(map(saved.scaling, model.reads)) else None,
            "memory": "GRU" if model.is_recurrent else None,
            "config": str(saved.config.source),
        }
        self.reset()

    def reset(self) -> None:
        self._memory = {name: torch.zeros(shape) for name, shape in self._memory_shapes.items()}

    def act(self, inputs: Arrays) -> Array:
        with torch.inference_mode():
            action, *memory = self._step({FLAT: torch.tensor(inputs[FLAT])[None], **self._memory})
        self._memory = dict(zip(self._memory, memory, strict=True))
        return action[0].numpy()

    def export(self, path: Path, inputs: Mapping[str, tuple[int, ...]]) -> None:
        export_onnx(path, self._step, [self._policy, *self._scalers.values()], inputs, self._memory_shapes)

    def _step(self, tensors: Tensors) -> tuple[torch.Tensor, ...]:
        inputs = {name: scaler(tensors[FLAT]) for name, scaler in self._scalers.items()}
        mean, outputs = mean_action(self._policy, inputs | {"rnn": [tensors.get("h")]})
        return torch.minimum(torch.maximum(mean, self._low), self._high), *outputs.get("rnn", ())


def _observation_size(saved: SavedAgent, model: ModelConfig) -> int:
    for name in model.reads:
        if saved.scaling(name):
            return len(saved.modules[f"{name}_preprocessor"]["running_mean"])
    whole = [f"{one.name}_container." for one in model.network if one.input in ("OBSERVATIONS", "STATES")]
    for name, weight in saved.modules["policy"].items():
        if name.startswith((*whole, "encoder.")) and weight.ndim == 2:
            return int(weight.shape[1])
    raise UserError(
        f"{saved.path} does not tell the size of its observation: it has no preprocessor, and no layer that "
        f"takes all of it by {saved.config.source}. Use the run's own config, or export it to ONNX yourself."
    )
