"""The config that a checkpoint was trained with, where the checkpoint does not hold it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from srb.checkpoints.family import Checkpoint
from srb.settings.errors import UserError
from srb.settings.files import read_json
from srb.settings.tagged_yaml import read_tagged_yaml

_NAMES = ("config.yaml", "config.yml", ".hydra/config.yaml", "params/agent.yaml")
_CHECKPOINT_FOLDERS = ("checkpoint", "checkpoints", "ckpt", "models")
_SANITISED = re.compile(r"^(-?inf|nan)$|^<(recursive|truncated) |<redacted>")


def find_config(checkpoint: Checkpoint) -> Path | None:
    if checkpoint.artifact:
        return checkpoint.config
    near = (folder / name for folder in _own_folders(checkpoint.path) for name in _NAMES)
    return next(filter(Path.is_file, near), None)


def read_config(checkpoint: Checkpoint, *, sanitised: bool = False) -> tuple[Path, dict[str, Any]]:
    """Refuses one that is missing, and unless `sanitised`, one that a snapshot has put markers in."""
    path, config = _read(checkpoint, find_config(checkpoint))
    return path, config if sanitised else _unsanitised(path, config)


def agent_config(checkpoint: Checkpoint) -> tuple[Path, dict[str, Any]]:
    """What skrl's or RSL-RL's runner was given. Refuses one that is missing or sanitised."""
    path, config = _read(checkpoint, find_config(checkpoint) or _run_metadata(checkpoint))
    # skrl's own config has an `agent` too, beside its `models`.
    hydras = None if "models" in config else config.get("agent")
    sections = (_snapshot(config), config.get("agent_cfg"), hydras, config)
    return path, _unsanitised(path, next(section for section in sections if isinstance(section, dict)))


def _own_folders(path: Path) -> list[Path]:
    """The folder above is this run's only if the checkpoint is in a folder for checkpoints."""
    return [path.parents[1], path.parent] if path.parent.name in _CHECKPOINT_FOLDERS else [path.parent]


def _snapshot(metadata: Any) -> Any:
    run = metadata.get("run") if isinstance(metadata, dict) else None
    return run.get("agent_cfg") if isinstance(run, dict) else None


def _run_metadata(checkpoint: Checkpoint) -> Path | None:
    near = [] if checkpoint.artifact else _own_folders(checkpoint.path)
    files = filter(Path.is_file, (folder / "metadata.json" for folder in near))
    return next((path for path in files if _snapshot(read_json(path))), None)


def _read(checkpoint: Checkpoint, path: Path | None) -> tuple[Path, dict[str, Any]]:
    if not path:
        raise UserError(
            f"{checkpoint.path} does not describe its network, and there is no config with it. "
            "Keep it in its run folder, with .hydra/config.yaml or params/agent.yaml, "
            "or put the run's config.yaml beside it."
        )
    config = read_json(path) if path.suffix == ".json" else read_tagged_yaml(path)
    if not isinstance(config, dict):
        raise UserError(f"{path} is not a config: it has no keys. Restore it from the training run.")
    return path, config


def _unsanitised(path: Path, config: dict[str, Any]) -> dict[str, Any]:
    for key, text in _texts(config, ""):
        if _SANITISED.search(text):
            raise UserError(
                f"{path} is a sanitised snapshot: {key} is '{text}'. Use the run's own .hydra/config.yaml."
            )
    return config


def _texts(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key.removeprefix("."), value
    elif isinstance(value, dict | list):
        for name, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(part, f"{key}.{name}")
