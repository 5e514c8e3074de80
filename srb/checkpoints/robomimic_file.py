"""What a robomimic checkpoint holds, from version 0.2 to SRB's 0.5, and its model in robomimic 0.3."""

import io
import json
import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import torch

from srb.checkpoints.torch_tools import Tensors, load_weights
from srb.settings.errors import UserError

RANGE_KEYS = ("norm_factor_min", "norm_factor_max")
"""In `env_metadata`: what the policy's -1 and 1 stand for."""
# robomimic passes these two settings to `eval`. Its other backbones download weights.
_LAYERS = {
    "backbone_class": ("ResNet18Conv", "ShallowConv"),
    "pool_class": ("SpatialSoftmax", "SpatialMeanPool", None),
}
# The best scores so far are NumPy's numbers, by NumPy 1's name or by NumPy 2's.
_SCALAR = np.float64().__reduce__()[0]
_HARMLESS: list[Any] = [
    *((_SCALAR, f"numpy.{core}.multiarray.scalar") for core in ("core", "_core")),
    *(type(np.dtype(kind)) for kind in (np.float32, np.float64, np.int64)),
    np.dtype,
]

# The checks warn about robomimic's own distribution, and cannot be traced.
torch.distributions.Distribution.set_default_validate_args(False)


@contextmanager
def quietly() -> Iterator[None]:
    """robomimic prints as it is imported, builds a model or reads a dataset."""
    with redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def read_contents(path: Path) -> dict[str, Any]:
    with torch.serialization.safe_globals(_HARMLESS):
        contents: dict[str, Any] = load_weights(path)
    return contents


class RobomimicModel:
    """`policy` takes what `prepared` gives, and its actions stand for `offset + scale × action`."""

    def __init__(self, path: Path, contents: Mapping[str, Any]) -> None:
        self._path, weights = path, contents["model"]
        with quietly():
            from robomimic.utils import file_utils, obs_utils

            config = json.loads(contents["config"])
            file_utils.update_config(config)
            self._vet(config)
            plain = {key: contents[key] for key in ("algo_name", "shape_metadata")}
            plain |= {"config": json.dumps(config), "model": weights.get("nets", weights)}
            self.policy, _ = file_utils.policy_from_checkpoint(torch.device("cpu"), ckpt_dict=plain)
            self.algo = self.policy.policy
            self.config = self.algo.global_config
            shapes = contents["shape_metadata"]["all_shapes"]
            # robomimic has one table of these for the whole process, which the next model replaces.
            self.modalities = {key: obs_utils.OBS_KEYS_TO_MODALITIES[key] for key in self.config.all_obs_keys}
        self._process = obs_utils.process_obs
        if self.config.use_goals:
            raise self._refusal("needs a goal observation, which no env here gives", "Train it without goals")
        if "scan" in self.modalities.values():
            raise self._refusal(
                "has a scan, which robomimic's versions prepare differently", "Train it with that as low_dim"
            )
        self.inputs = {
            key: tuple(shapes[key]) if modality == "low_dim" else (*shapes[key][1:], shapes[key][0])
            for key, modality in self.modalities.items()
        }
        self.frames: int = config["train"].get("frame_stack") or 1
        self.statistics = self._statistics(contents.get("obs_normalization_stats"), config["train"])
        self.offset, self.scale = self._action_map(contents, config["train"])

    def prepared(self, observations: Tensors) -> Tensors:
        """They may have any axes in front."""
        prepared = {}
        for key, modality in self.modalities.items():
            value = self._process(observations[key].float().clone(), obs_modality=modality)
            if self.statistics:
                mean, deviation = self.statistics[key]
                value = ((value.double() - mean) / deviation).float()
            prepared[key] = value
        return prepared

    def _refusal(self, cause: str, way_out: str) -> UserError:
        return UserError(f"{self._path} {cause}. {way_out}.")

    def _vet(self, section: dict[str, Any]) -> None:
        """Refuses what 0.3 would run otherwise, and turns off what acting does not need."""
        for key, value in section.items():
            if isinstance(value, dict):
                self._vet(value)
            elif key in _LAYERS and value not in _LAYERS[key]:
                known = " or ".join(filter(None, _LAYERS[key]))
                raise self._refusal(f"has the {key} {value!r}, which is not built here", f"Use {known}")
            elif key == "pred_future_acs" and value:
                raise self._refusal(
                    "predicts future actions, as robomimic 0.3 cannot", f"Train without {key}"
                )
            elif key == "pretrained":
                section[key] = False  # The checkpoint's weights replace what it would download.
            elif key == "epoch_schedule":
                section[key] = []  # Later versions have other kinds of schedule.

    def _statistics(self, saved: Any, train: Mapping[str, Any]) -> dict[str, list[torch.Tensor]]:
        if not saved:
            if train.get("hdf5_normalize_obs"):
                raise self._refusal(
                    "was trained on normalised observations, and their statistics are missing",
                    "Save it again with its obs_normalization_stats",
                )
            return {}
        names = ("mean", "std") if all("mean" in one for one in saved.values()) else ("offset", "scale")
        if "offset" in names and set(self.modalities.values()) != {"low_dim"}:
            raise self._refusal(
                "normalises images, which robomimic 0.5 does in one way to train and in another to act",
                "Train it without hdf5_normalize_obs",
            )
        return {
            key: [torch.tensor(saved[key][name][0], dtype=torch.float64) for name in names]
            for key in self.modalities
        }

    def _action_map(self, contents: Mapping[str, Any], train: Mapping[str, Any]) -> tuple[Any, Any]:
        """robomimic's own statistics are undone first, and then SRB's range."""
        keys, formats = train.get("action_keys", ["actions"]), train.get("action_config", {})
        if keys != ["actions"] or formats.get("actions", {}).get("format"):
            raise self._refusal(
                f"gives {keys} in a form of its own, and not the env's actions",
                "Train it on the action key 'actions' alone, with no format",
            )
        own = contents.get("action_normalization_stats") or {"actions": {"offset": [0.0], "scale": [1.0]}}
        offset, scale = (torch.tensor(own["actions"][name][0]) for name in ("offset", "scale"))
        low, high = self._range(contents["env_metadata"] or {})
        return (high + low) / 2 + offset * (high - low) / 2, scale * (high - low) / 2

    def _range(self, env: Mapping[str, Any]) -> tuple[float, float]:
        ends = [env[key] for key in RANGE_KEYS if key in env]
        if not ends and not (self._path.parent.parent / "logs/normalization_params.txt").is_file():
            return -1.0, 1.0
        numbers = [end for end in ends if type(end) in (int, float) and math.isfinite(end)]
        if len(numbers) != 2 or numbers[0] >= numbers[1]:
            raise self._refusal(
                f"was trained on normalised actions, and {ends} is no range to map them back to",
                f"Set {' and '.join(RANGE_KEYS)} in its env_metadata, or train it again",
            )
        return numbers[0], numbers[1]
