"""Reading what TorchRL saves of TD-MPC2, with no pickle run."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torchrl.checkpoint import Checkpoint as TorchRlCheckpoint

from srb.checkpoints.configs import read_config
from srb.checkpoints.family import Checkpoint
from srb.checkpoints.tdmpc2_config import plain_config
from srb.checkpoints.torch_tools import load_weights
from srb.settings.errors import UserError
from srb.settings.overrides import flattened

WEIGHTS, STEPPER = "loss_module", "optimization_stepper"


@dataclass(frozen=True)
class Saved:
    weights: dict[str, Any]
    stepper: dict[str, Any] | None
    """The optimisers' state."""
    config: dict[str, Any]
    config_path: Path


def read_saved(checkpoint: Checkpoint) -> Saved:
    path, config = checkpoint.path, None
    if TorchRlCheckpoint.is_checkpoint(path):
        weights = _component(path, WEIGHTS) or _component(path, "policy")
        stepper, config = _component(path, f"trainer_module.{STEPPER}"), _component(path, "config")
        collector = _component(path, "collector")
    else:
        state = load_weights(path)
        weights, stepper = state.get(WEIGHTS, state), state.get(STEPPER)
        collector = state.get("collector")
    config_path, config = (path, config) if config else read_config(checkpoint)
    plain = plain_config(config, config_path)
    # An env made in Python is not in the config. Of the transforms with statistics, one leaves inputs alone.
    if _has_statistics(collector or {}) and "RewardScaling" not in str(config):
        raise UserError(
            f"{path} was trained in an env with a normaliser, which is not applied here. "
            "Train without it, on the task's own observations and actions."
        )
    return Saved(weights, stepper, plain, config_path)


def _has_statistics(collector: dict[str, Any]) -> bool:
    keys = (key for key in flattened(collector) if "env_state_dict" in key)
    return any(key.endswith(".loc") or "._extra_state" in key for key in keys)


def _component(path: Path, name: str) -> Any:
    with warnings.catch_warnings():
        # TorchRL cannot be told to refuse a pickle, but TensorDict warns before it runs one.
        warnings.filterwarnings("error", "(?s).*allow_pickle")
        try:
            return TorchRlCheckpoint.read_component(path, name, map_location="cpu", default=None)
        except FutureWarning:
            raise UserError(
                f"{path} holds a pickle in its {name}, and loading it would run code. "
                "Save the loss's state dictionary alone, in TorchRL."
            ) from None
