"""The folder of a training run of ours: what was trained, and its checkpoints."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from srb.checkpoints.family import Checkpoint
from srb.contract import Contract
from srb.settings.files import read_json, sync, write_json
from srb.settings.model import Settings, parse

RECORD = "training.json"
PROGRESS = "progress.json"


class Training(Settings):
    format_version: Literal[1] = 1
    task: str
    algo: str
    place: Literal["simulation", "robot", "dataset"]
    seed: int
    steps_until: int
    agent: dict[str, Any]
    env: dict[str, Any]
    command: str
    started_from: str | None = None
    dataset: str | None = None
    versions: dict[str, str]
    contract: Contract


class Progress(Settings):
    """How far a checkpoint had come."""

    file: str = ""
    steps: int = 0
    """Periods of experience, or with a dataset, updates."""
    episodes: int = 0
    updates: int = 0
    owed_updates: float = 0.0
    """Those that an off-policy learner has yet to take for these episodes."""
    losses: dict[str, float] = Field(default_factory=dict)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.checkpoints = path, path / "ckpt"
        self.artifact, self.replay, self.curves = path / "artifact", path / "replay", path / "tensorboard"
        self.earlier_replay = self.replay / "earlier"
        self.sessions = path / "sessions"
        self._superseded: list[Path] = []

    @classmethod
    def holding(cls, path: Path) -> "RunFolder | None":
        """The run that `path` is, or whose checkpoints it is among."""
        for folder in (path, *path.parents[:3]):
            if (folder / RECORD).is_file() and (folder == path or path.is_relative_to(folder / "ckpt")):
                return cls(folder)
        return None

    def record(self) -> Training:
        return parse(Training, read_json(self.path / RECORD), str(self.path / RECORD))

    def write_record(self, training: Training) -> None:
        write_json(self.path / RECORD, training.model_dump(mode="json"))

    def newest(self) -> Path | None:
        return max(self.checkpoints.glob("[0-9]" * 6), default=None)

    def progress(self, folder: Path) -> Progress:
        return parse(Progress, read_json(folder / PROGRESS), str(folder / PROGRESS))

    def checkpoint(self, folder: Path) -> Checkpoint:
        record = self.record()
        path = folder / self.progress(folder).file
        return Checkpoint(path, record.algo, task=record.task, contract=record.contract)

    def save(self, write: Callable[[Path], Path], progress: Progress) -> None:
        """`write` fills a folder and returns the file to load. It appears whole or not at all.

        Of the checkpoints that this object saved, the last two stay: a reader may still be at the older.
        """
        partial, newest = self.checkpoints / ".partial", self.newest()
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        file = str(write(partial).relative_to(partial))
        write_json(partial / PROGRESS, progress.model_copy(update={"file": file}).model_dump())
        sync(*partial.rglob("*"), partial)
        folder = partial.rename(self.checkpoints / f"{int(newest.name) + 1 if newest else 0:06}")
        sync(self.checkpoints)
        self._superseded.append(folder)
        if len(self._superseded) > 2:
            shutil.rmtree(self._superseded.pop(0).rename(partial))
