"""The config that a checkpoint was trained with, where the checkpoint does not hold it."""

import re
from pathlib import Path
from typing import Any

from srb.checkpoints.family import Checkpoint
from srb.settings.errors import UserError
from srb.settings.files import read_yaml
from srb.settings.overrides import flattened

_NAMES = ("config.yaml", "config.yml", ".hydra/config.yaml")
_SANITISED = re.compile(r"^(-?inf|nan)$|^<(recursive|truncated) |[<\[]redacted[>\]]", re.IGNORECASE)


def find_config(checkpoint: Checkpoint) -> Path | None:
    if checkpoint.artifact:
        return checkpoint.config
    near = (folder / name for folder in checkpoint.path.parents[:2] for name in _NAMES)
    return next(filter(Path.is_file, near), None)


def read_config(checkpoint: Checkpoint, *, sanitised: bool = False) -> tuple[Path, dict[str, Any]]:
    """Refuses one that is missing, and unless `sanitised`, one that a snapshot has put markers in."""
    if not (path := find_config(checkpoint)):
        raise UserError(
            f"{checkpoint.path} does not describe its network, and there is no config with it. "
            "Keep it in its run folder, with .hydra/config.yaml, or put the run's config.yaml beside it."
        )
    config = read_yaml(path)
    if not isinstance(config, dict):
        raise UserError(f"{path} is not a config: it has no keys. Restore it from the training run.")
    for key, value in flattened({str(name): part for name, part in config.items()}).items():
        if not sanitised and isinstance(value, str) and _SANITISED.search(value):
            raise UserError(
                f"{path} is a sanitised snapshot: {key} is '{value}'. Use the run's own .hydra/config.yaml."
            )
    return path, config
