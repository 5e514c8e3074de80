"""The two files of a sheeprl DreamerV3: reading them, and what they tell of the network."""

from collections.abc import Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import torch

from srb.checkpoints.configs import find_config, read_config
from srb.checkpoints.family import Checkpoint
from srb.checkpoints.feed import Shapes
from srb.checkpoints.torch_tools import load_weights
from srb.settings.errors import UserError
from srb.settings.overrides import flattened

_ACTOR = "sheeprl.algos.dreamer_v3.agent.Actor"
# sheeprl imports and calls whatever these keys name.
_CLASS_KEYS = (".cls", "_act", "._target_")
_KNOWN_CLASSES = ("torch.nn.", "torch.optim.", "sheeprl.models.", "sheeprl.optim.", _ACTOR)


def read_state(path: Path) -> dict[str, Any]:
    # The one class in it lists the replay buffers' files, and would unpickle them. A plain list does not.
    with torch.serialization.safe_globals([(list, "sheeprl.utils.fs.BufferFiles")]):
        state: dict[str, Any] = load_weights(path)
    return state


def read_dreamer_config(checkpoint: Checkpoint) -> tuple[Path, dict[str, Any]]:
    """Refuses one whose actions would not be sheeprl's."""
    if not find_config(checkpoint):
        raise UserError(
            f"{checkpoint.path} does not describe its network, and there is no config with it. "
            "Keep it in its run folder, or put the run's version_N/config.yaml beside it."
        )
    path, config = read_config(checkpoint)
    if problem := _problem(flattened(config)):
        raise UserError(f"{path} {problem}")
    return path, config


def _problem(config: Mapping[str, Any]) -> str | None:
    if "algo.name" not in config or any("${" in str(value) for value in config.values()):
        return (
            "is not the config that sheeprl saves with its checkpoints. Use the run's version_N/config.yaml."
        )
    if config["algo.name"] != "dreamer_v3":
        return (
            f"is of sheeprl's {config['algo.name']}, and `dreamer` is dreamer_v3. Train with exp=dreamer_v3."
        )
    if str(precision := config["fabric.precision"]) not in ("32", "32-true"):
        return (
            f"has fabric.precision {precision}, and here it computes in 32 bits, which rounds differently. "
            "To accept that, change it to 32-true."
        )
    wrappers = {
        "frame_stack": config["env.frame_stack"] > 1 and config["algo.cnn_keys.encoder"],
        "actions_as_observation": config["env.actions_as_observation.num_stack"] > 0,
        "reward_as_observation": config["env.reward_as_observation"],
        "mask_velocities": config.get("env.mask_velocities"),
    }
    for name, used in wrappers.items():
        if used:
            return f"changes the observation with env.{name}, which is not done here. Train it without."
    for key, name in config.items():
        if key.startswith("algo.") and key.endswith(_CLASS_KEYS) and not name.startswith(_KNOWN_CLASSES):
            return (
                f"would run other code: {key} is {name}. Train it with torch's and DreamerV3's own classes."
            )
    return None


def action_size_of(path: Path, config: Mapping[str, Any], state: Mapping[str, Any]) -> int:
    model = config["algo"]["world_model"]
    recurrent_inputs = state["world_model"]["rssm.recurrent_model.mlp._model.0.weight"].shape[1]
    size: int = recurrent_inputs - model["stochastic_size"] * model["discrete_size"]
    outputs = sum(len(bias) for name, bias in state["actor"].items() if fnmatch(name, "mlp_heads.*.bias"))
    if outputs == size:  # A continuous action has both a mean and a spread.
        raise UserError(f"{path} has discrete actions, and a robot's are continuous.")
    if outputs != 2 * size:
        raise UserError(f"{path} has other sizes than its config gives. Use the config of its own run.")
    return size


def vector_shapes_of(
    path: Path, config: Mapping[str, Any], state: Mapping[str, Any], offered: Shapes
) -> Shapes:
    """Of the MLP keys. The encoder tells only their sum, and the decoder each one that it predicts.

    Where that leaves several open, they are as the env offers them.
    """
    keys, weights = config["algo"]["mlp_keys"], state["world_model"]
    sizes = {
        name: len(weights[f"observation_model.mlp_decoder.heads.{place}.bias"])
        for place, name in enumerate(keys["decoder"] or ())
    }
    untold = [name for name in keys["encoder"] if name not in sizes]
    if len(untold) > 1 and not offered.keys() >= set(untold):
        raise UserError(
            f"{path} does not tell the sizes of {', '.join(untold)}. Use it with an env that has them."
        )
    sizes |= {name: offered[name][0] for name in untold[1:]}
    for name in untold[:1]:
        sizes[name] = weights["encoder.mlp_encoder.model._model.0.weight"].shape[1] - sum(sizes.values())
    return {name: (sizes[name],) for name in keys["encoder"]}
