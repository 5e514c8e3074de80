"""Stable-Baselines3 and sb3-contrib. SBX has the same files, and builds on this."""

import pickle
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from srb.checkpoints.family import FLAT, Checkpoint, Family, Network
from srb.checkpoints.sb3_files import (
    CLASSES,
    RECURRENT,
    algo_of,
    algorithm_class,
    find_statistics,
    saved_data,
)
from srb.contract.inputs import Array, Arrays
from srb.settings.errors import UserError


def _facts(data: Mapping[str, Any], statistics: Path | None) -> dict[str, Any]:
    return {
        "normaliser": statistics and str(statistics),
        "memory": "LSTM" if RECURRENT in data else None,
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
        # Frozen, since it has no env to step.
        self.normaliser: Any = pickle.loads(statistics.read_bytes()) if statistics else None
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
        return [algo for algo in self.ALGOS if data and algo == algo_of(data)]

    def latest(self, run: Path) -> Path | None:
        zips = [*run.glob("ckpt/*.zip")] or run.glob("*.zip")
        return max(zips, key=lambda path: path.stat().st_mtime_ns, default=None)

    def load(self, checkpoint: Checkpoint) -> Network:
        return Sb3Network(checkpoint)

    def describe(self, checkpoint: Checkpoint) -> Network:
        return _Described(checkpoint)


FAMILY = Sb3Family()
