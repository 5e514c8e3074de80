"""Stable-Baselines3 and sb3-contrib. SBX has the same files, and builds on this."""

import glob
import json
import logging
import pickle
import re
import zipfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from srb.checkpoints.configs import find_config, read_config
from srb.checkpoints.family import FLAT, Checkpoint, Family, Network
from srb.contract.inputs import Array, Arrays
from srb.settings.errors import UserError, require
from srb.settings.overrides import flattened

log = logging.getLogger(__name__)

STATISTICS = "vecnormalize.pkl"
CLASSES = {
    **{f"sb3_{name.lower()}": f"stable_baselines3:{name}" for name in ("A2C", "DDPG", "PPO", "SAC", "TD3")},
    **{f"sb3_{name.lower()}": f"sb3_contrib:{name}" for name in ("ARS", "CrossQ", "TQC", "TRPO")},
    "sb3_ppo_lstm": "sb3_contrib:RecurrentPPO",
    **{f"sbx_{name.lower()}": f"sbx:{name}" for name in ("CrossQ", "DDPG", "PPO", "SAC", "TD3", "TQC")},
}
_RECURRENT = "lstm_actor"
# An attribute that the algorithm saves, and that none after it in this table does.
_MARKS = {
    "ppo_lstm": _RECURRENT,
    "ppo": "clip_range",
    "trpo": "cg_max_steps",
    "a2c": "vf_coef",
    "ars": "n_delta",
    "td3": "target_policy_noise",
    "tqc": "top_quantiles_to_drop_per_net",
    "sac": "target_entropy",
}


def algorithm_class(algo: str) -> Any:
    if CLASSES[algo].startswith("sb3_contrib"):
        require("sb3_contrib", "sb3-contrib", algo)
    return resolve_name(CLASSES[algo])


def saved_data(path: Path) -> dict[str, Any]:
    """The model's attributes as the zip states them, with no pickle run. Empty for any other file."""
    with suppress(OSError, KeyError, ValueError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        data = json.loads(archive.read("data"))
        if isinstance(data, dict) and "policy_class" in data:
            weights = archive.read("policy.pth") if "policy.pth" in archive.namelist() else b""
            return data | ({_RECURRENT: True} if f"{_RECURRENT}.weight".encode() in weights else {})
    return {}


def _algo(data: Mapping[str, Any]) -> str | None:
    name = next((name for name, mark in _MARKS.items() if mark in data), None)
    if name == "td3" and data["policy_delay"] == 1 and not data["target_noise_clip"]:
        name = "ddpg"
    policy = str(data["policy_class"].get("__module__")) if name == "sac" else ""
    name = next((special for special in ("crossq", "tqc") if f".{special}." in policy), name)
    return name and f"{'sbx' if 'policy' in data else 'sb3'}_{name}"  # Only SBX pickles the whole policy.


def find_statistics(checkpoint: Checkpoint) -> Path | None:
    """None for a model that was trained without them."""
    path, data = checkpoint.path, saved_data(checkpoint.path)
    config = flattened(read_config(checkpoint, sanitised=True)[1]) if find_config(checkpoint) else {}
    stated = {key.removeprefix("agent.").removeprefix("hyperparams."): value for key, value in config.items()}
    if stated.get("frame_stack"):
        raise UserError(f"{path} was trained on stacked frames, which are not built here. Train it without.")
    # An on-policy model keeps an observation from before normalisation only if there was a VecNormalize.
    tells = data.get("_last_obs") is not None and "buffer_size" not in data
    normalised = tells and data.get("_last_original_obs") is not None
    asked = [value for key, value in stated.items() if key.partition(".")[0] == "normalize"]
    found = checkpoint.statistics or _statistics_near(path)
    if isinstance(found, Path):
        if tells and not normalised:
            raise UserError(
                f"{path} was trained with no VecNormalize, so {found} is another model's. Move one of them."
            )
        return found
    rewards_only = stated.get("normalize.norm_obs") is False or re.search(r"norm_obs\W+False", str(asked))
    if (normalised or any(asked) or _saves_statistics_by_step(path)) and not rewards_only:
        raise UserError(
            f"{path} was trained on normalised observations, and their statistics are missing. "
            f"Put the run's {_own_statistics(path) or STATISTICS} beside it."
        )
    return None


def _own_statistics(path: Path) -> str | None:
    periodic = re.fullmatch(r"(.+)_(\d+_steps)\.zip", path.name)
    return f"{periodic[1]}_vecnormalize_{periodic[2]}.pkl" if periodic else None


def _saves_statistics_by_step(path: Path) -> bool:
    own = _own_statistics(path)
    return bool(
        own and any(path.parent.glob(f"{glob.escape(own.rpartition('_vecnormalize_')[0])}_vecnormalize_*"))
    )


def _statistics_near(path: Path) -> Path | None:
    if own := _own_statistics(path):
        if path.with_name(own).is_file():
            return path.with_name(own)
        if _saves_statistics_by_step(path):
            return None  # Those of another step are not this model's.
    # RL Zoo saves ENV.zip and best_model.zip beside ENV/. Any other subfolder could be another run.
    run = path.parents[1] if path.parent.name == "ckpt" else path.parent
    places = [path.parent, run, *(config.parent for config in run.glob("*/args.yml")), path.with_suffix("")]
    found = next((place / STATISTICS for place in places if (place / STATISTICS).is_file()), None)
    if found and own:
        log.warning("Warning: the run saved no %s, so %s is used, which is of another step.", own, found)
    return found


def load_normaliser(path: Path | None) -> Any:
    """Frozen, since it has no env to step."""
    return pickle.loads(path.read_bytes()) if path else None


def _facts(data: Mapping[str, Any], statistics: Path | None) -> dict[str, Any]:
    return {
        "normaliser": statistics and str(statistics),
        "memory": "LSTM" if _RECURRENT in data else None,
        "trained_steps": data.get("num_timesteps"),
        "runs_pickles": True,
    }


class Sb3Network(Network):
    def __init__(self, checkpoint: Checkpoint) -> None:
        from gymnasium import spaces
        from stable_baselines3.common.preprocessing import is_image_space, is_image_space_channels_first

        import srb.checkpoints.torch_tools  # noqa: F401

        statistics = find_statistics(checkpoint)
        # Schedules are pickled functions, which acting does not need and another Python cannot read.
        unused: dict[str, Any] = {"learning_rate": 0.0, "lr_schedule": None, "clip_range": 0.0}
        unused |= {"buffer_size": 1, "replay_buffer_class": None, "replay_buffer_kwargs": {}}
        kind = algorithm_class(checkpoint.algo)
        self.model = model = kind.load(checkpoint.path, device="cpu", custom_objects=unused)
        self.normaliser = load_normaliser(statistics)
        self.named = isinstance(model.observation_space, spaces.Dict)
        boxes = model.observation_space.spaces if self.named else {FLAT: model.observation_space}
        if not all(isinstance(space, spaces.Box) for space in (*boxes.values(), model.action_space)):
            raise UserError(f"{checkpoint.path} has discrete spaces, and a robot's are continuous.")
        self._turned = {
            name for name, box in boxes.items() if is_image_space(box) and is_image_space_channels_first(box)
        }
        self.inputs = {
            name: (*box.shape[1:], box.shape[0]) if name in self._turned else box.shape
            for name, box in boxes.items()
        }
        low, high = model.action_space.low.ravel(), model.action_space.high.ravel()
        self.action_size, self.action_ranges = len(low), list(zip(low.tolist(), high.tolist(), strict=True))
        self.facts = _facts(saved_data(checkpoint.path), statistics)
        self.reset()

    def reset(self) -> None:
        self._state = None

    def act(self, inputs: Arrays) -> Array:
        observation = dict(inputs) if self.named else inputs[FLAT]
        if self.normaliser:
            observation = self.normaliser.normalize_obs(observation)
        action, self._state = self.model.predict(observation, self._state, deterministic=True)
        return np.ravel(action)

    def export(self, path: Path, inputs: Mapping[str, tuple[int, ...]]) -> None:
        import torch

        from srb.checkpoints.torch_tools import Tensors, export_onnx

        space = self.model.action_space
        low, high = torch.tensor(space.low.ravel()), torch.tensor(space.high.ravel())
        actor, parts, state = self._actor()

        def step(tensors: Tensors) -> tuple[torch.Tensor, ...]:
            seen = {name: self._normalised(name, tensors[name]) for name in inputs}
            action, *memory = actor(seen, tensors)
            if self.model.policy.squash_output:
                action = low + 0.5 * (action + 1.0) * (high - low)
            return torch.minimum(torch.maximum(action, low), high), *memory

        export_onnx(path, step, parts, inputs, state)

    def _normalised(self, name: str, value: Any) -> Any:
        import torch

        normaliser = self.normaliser
        if normaliser and normaliser.norm_obs and (not self.named or name in normaliser.norm_obs_keys):
            moments = normaliser.obs_rms[name] if self.named else normaliser.obs_rms
            mean, deviation = (
                torch.tensor(moments.mean),
                torch.tensor(np.sqrt(moments.var + normaliser.epsilon)),
            )
            value = (
                ((value.double() - mean) / deviation).float().clamp(-normaliser.clip_obs, normaliser.clip_obs)
            )
        return value.permute(0, 3, 1, 2) if name in self._turned else value

    def _actor(self) -> tuple[Any, list[Any], dict[str, tuple[int, ...]]]:
        """A function to the action and the new memory, the modules that it calls, and the memory's shapes."""
        import torch

        policy = self.model.policy
        policy.set_training_mode(False)
        torch.distributions.Distribution.set_default_validate_args(False)  # Its checks cannot be traced.

        def plain(seen: Any, _: Any) -> Any:
            return (policy._predict(seen if self.named else seen[FLAT], deterministic=True),)

        def recurrent(seen: Any, memory: Any) -> Any:
            from stable_baselines3.common.policies import BaseModel

            features = BaseModel.extract_features(
                policy, seen if self.named else seen[FLAT], policy.pi_features_extractor
            )
            latent, (h, c) = policy.lstm_actor(features[None], (memory["h"], memory["c"]))
            latent = policy.mlp_extractor.forward_actor(latent[0])
            return policy._get_action_dist_from_latent(latent).mode(), h, c

        if hasattr(policy, "lstm_actor"):
            return recurrent, [policy], dict.fromkeys("hc", policy.lstm_hidden_state_shape)
        return plain, [policy], {}


class _Described(Network):
    """From the text that SB3 writes beside each pickle."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        data = saved_data(checkpoint.path)
        observations, actions = data["observation_space"], data["action_space"]
        boxes = re.findall(
            r"'([^']+)'[:,] Box\(.*?, \(([\d, ]+)\), \w+\)", observations.get("spaces", ""), re.S
        )
        self.inputs = {name: tuple(map(int, re.findall(r"\d+", shape))) for name, shape in boxes} or {
            FLAT: tuple(observations.get("_shape") or ())
        }
        self.action_size = int(np.prod(actions.get("_shape") or 1))
        self.facts = _facts(data, find_statistics(checkpoint))


class Sb3Family(Family):
    TITLE = "Stable-Baselines3"
    ALGOS = tuple(algo for algo in CLASSES if algo.startswith("sb3_"))
    EXTRA = "train"
    MODULES: tuple[str, ...] = ("stable_baselines3",)
    PACKAGES: tuple[str, ...] = ("stable-baselines3", "sb3-contrib", "torch")

    def recognise(self, path: Path) -> Collection[str]:
        data = saved_data(path)
        return [algo for algo in self.ALGOS if data and algo == _algo(data)]

    def latest(self, run: Path) -> Path | None:
        zips = [*run.glob("ckpt/*.zip")] or run.glob("*.zip")
        return max(zips, key=lambda path: path.stat().st_mtime_ns, default=None)

    def load(self, checkpoint: Checkpoint) -> Network:
        return Sb3Network(checkpoint)

    def describe(self, checkpoint: Checkpoint) -> Network:
        return _Described(checkpoint)


FAMILY = Sb3Family()
