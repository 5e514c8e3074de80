"""The Hydra config of TorchRL's TD-MPC2 trainer, as plain values. Nothing that it names is imported."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, ListConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from srb.settings.errors import UserError

_CONFIGS = "torchrl.trainers.algorithms.configs"
FACTORIES = {
    "world_model": f"{_CONFIGS}.modules._make_tdmpc2_world_model",
    "policy_prior": f"{_CONFIGS}.modules._make_tdmpc2_policy_prior",
    "q_ensemble": f"{_CONFIGS}.modules._make_tdmpc2_q_ensemble",
    "loss_module": f"{_CONFIGS}.objectives._make_tdmpc2_loss",
    "planner": f"{_CONFIGS}.modules._make_tdmpc2_planner",
}
"""All that is ever called, by the trainer's name for what it makes."""
NETWORKS = ("world_model", "policy_prior", "q_ensemble")
OPTIMISATION = {
    "lr": 3e-4,
    "encoder_lr_scale": 0.3,
    "actor_eps": 1e-5,
    "weight_decay": 0.0,
    "target_tau": 0.01,
    "clip_grad_norm": True,
    "clip_norm": 20.0,
    "batch_size": 256,
}
"""The trainer's settings that going on needs, and their usual values."""
_CLASSES = {"loss_module": "TdMpc2Loss", "planner": "TdMpc2Planner"}
_NO_ARGUMENTS = ("_target_", "_partial_", "_convert_", "_recursive_", "device", "shared", *NETWORKS)
# They change neither the observation nor the action. Frame skips are counted.
_HARMLESS_TRANSFORMS = {
    *("compose", "transformedenv", "frameskip", "stepcounter", "trajcounter", "inittracker", "timer"),
    *("doubletofloat", "devicecast", "tensordictprimer", "rewardsum", "rewardscaling", "rewardclipping"),
}
_HOLD_ENVS = ("create_env_fn", "env", "base_env", "transform", "transforms", "_args_")


def plain_config(config: Mapping[str, Any], source: Path) -> dict[str, Any]:
    """What acting and learning need, with no interpolation left. It has the shape of the trainer's config."""
    root = OmegaConf.create(_without_resolvers(config))
    try:
        trainer = root.get("trainer", root)
        planner = trainer.get("planner")
        owners = [trainer, trainer.get("loss_module"), planner]
        plain: dict[str, Any] = {name: _part(name, owners, source) for name in FACTORIES}
        # A planner with no networks of its own is given the loss's, and its horizon and discount.
        if planner and planner.get("world_model") and not planner.get("_partial_"):
            plain["loss_module"] |= _shared_with_loss(plain, source)
        plain |= {key: trainer.get(key, usual) for key, usual in OPTIMISATION.items()}
        plain["batch_size"] = plain["batch_size"] or OPTIMISATION["batch_size"]
        plain["frame_skip"] = _action_repeat(trainer, source)
        ranges = _plain(root.get("action_ranges")) or [[-1.0, 1.0]] * plain["world_model"]["action_dim"]
    except OmegaConfBaseException as error:
        raise UserError(
            f"{source}: {error.full_key} has no plain value, and resolvers such as ${{oc.env:...}} are "
            "not run here. Write the value that it had in training."
        ) from None
    return {"trainer": plain, "action_ranges": ranges}


def _without_resolvers(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_resolvers(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_without_resolvers(part) for part in value]
    return "${needs_a_resolver}" if isinstance(value, str) and ":" in value.partition("${")[2] else value


def _plain(value: Any) -> Any:
    return OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value


def _part(name: str, owners: list[Any], source: Path) -> dict[str, Any]:
    node: Any = next((owner[name] for owner in owners if owner and owner.get(name) is not None), None)
    if node is None and name in NETWORKS:
        raise UserError(f"{source} has no trainer.{name}. Use the config of the TorchRL run.")
    target = str(node.get("_target_", FACTORIES[name])) if node else FACTORIES[name]
    own_class = target.startswith("torchrl.") and target.rpartition(".")[2] == _CLASSES.get(name)
    if target != FACTORIES[name] and not own_class:
        raise UserError(
            f"{source} builds its {name} with {target}, and a config may not run code here. "
            "Only what TorchRL's TdMpc2 configs build can be loaded."
        )
    arguments = {key: _plain(node[key]) for key in node or () if key not in _NO_ARGUMENTS}
    return {"_target_": FACTORIES[name], "_partial_": name not in NETWORKS, **arguments}


def _shared_with_loss(plain: Mapping[str, Any], source: Path) -> dict[str, Any]:
    shared = {}
    for key, usual in (("horizon", 3), ("discount", 0.99)):
        shared[key] = usual if plain["planner"].get(key) is None else plain["planner"][key]
        if plain["loss_module"].get(key, shared[key]) != shared[key]:
            raise UserError(f"{source} gives its planner and its loss each another {key}. Make them agree.")
    return shared


def _env_nodes(node: Any) -> Iterator[DictConfig]:
    if isinstance(node, ListConfig):
        for item in node:
            yield from _env_nodes(item)
    elif isinstance(node, DictConfig):
        yield node
        for key in _HOLD_ENVS:
            yield from _env_nodes(node.get(key))


def _action_repeat(trainer: DictConfig, source: Path) -> int:
    """Refuses an env that changed observations or actions in any other way."""
    env = list(_env_nodes(trainer.get("collector")))
    for target in (str(node.get("_target_", "")) for node in env):
        name = target.rpartition(".")[2].removeprefix("_").removeprefix("make_").replace("_", "").lower()
        if "transform" in target.lower() and name.removesuffix("transform") not in _HARMLESS_TRANSFORMS:
            raise UserError(
                f"{source} has the env transform {target}, which is not applied here. "
                "Train without it, on the task's own observations and actions."
            )
    skipped, stated = math.prod(node.get("frame_skip", 1) for node in env), trainer.get("frame_skip", 1)
    if len({skipped, stated} - {1}) > 1 or not all(type(n) is int and n > 0 for n in (skipped, stated)):
        raise UserError(
            f"{source} has a frame_skip of {skipped} in its env and of {stated} in its trainer. "
            "Make both the number of periods for which an action was held."
        )
    return int(max(skipped, stated))
