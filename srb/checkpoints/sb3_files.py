"""What Stable-Baselines3's files say with no pickle run: the algorithm, and where its statistics are."""

import glob
import json
import logging
import re
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from srb.checkpoints.configs import find_config, read_config
from srb.checkpoints.family import Checkpoint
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
RECURRENT = "lstm_actor"
# An attribute that the algorithm saves, and that none after it in this table does.
_MARKS = {
    "ppo_lstm": RECURRENT,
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
            return data | ({RECURRENT: True} if f"{RECURRENT}.weight".encode() in weights else {})
    return {}


def algo_of(data: Mapping[str, Any]) -> str | None:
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
