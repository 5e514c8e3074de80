"""The replay buffer on disk: a file for each episode, written once."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from srb.contract.inputs import Array
from srb.settings.files import replacing, sync


@dataclass(frozen=True)
class Episode:
    observations: Array
    """(n + 1, observation size) float32"""
    actions: Array
    """(n, action size) float32"""
    rewards: Array
    """(n,) float32, each summed over the periods for which its action was held."""
    terminated: bool
    """Whether the task ended it. Otherwise it was cut, and its last state has a future."""
    periods: int


class Replay:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.count = 0
        """How many this object has read or written."""

    def unread(self) -> Iterator[Episode]:
        while (path := self._next()).exists():
            with np.load(path, allow_pickle=False) as stored:
                fields = {name: value if value.ndim else value.item() for name, value in stored.items()}
            self.count += 1
            yield Episode(**fields)

    def append(self, episode: Episode) -> None:
        """Once all are read."""
        with replacing(self._next()) as partial, partial.open("wb") as file:
            np.savez(file, **vars(episode))
            file.flush()
            sync(partial)
        self.count += 1

    def _next(self) -> Path:
        return self._folder / f"{self.count:08}.npz"
