"""DreamerV3, as sheeprl has it. The files of its authors' code, which SRB runs, are known and refused."""

import re
from collections.abc import Collection
from pathlib import Path

from srb.checkpoints.archives import pickled_names
from srb.checkpoints.family import Checkpoint, Family, Network
from srb.settings.errors import UserError

_AUTHORS_WEIGHTS = re.compile(r"agent(-\d+)?\.pkl")


def _numbers_in(path: Path) -> list[int]:
    return [int(digits) for digits in re.findall(r"[0-9]+", str(path))]


def _is_the_authors(path: Path) -> bool:
    """A checkpoint's folder, weights in it, or the file `latest` beside it."""
    if path.name == "latest" and path.is_file():
        return any(map(_is_the_authors, path.parent.glob("*/agent*.pkl")))
    files = [path] if path.is_file() else path.glob("agent*.pkl")
    return any(_AUTHORS_WEIGHTS.fullmatch(file.name) and file.with_name("done").is_file() for file in files)


class DreamerFamily(Family):
    TITLE = "sheeprl"
    ALGOS = ("dreamer",)
    EXTRA = "dreamer"
    MODULES = ("sheeprl",)
    PACKAGES = ("sheeprl", "lightning", "torch")

    def recognise(self, path: Path) -> Collection[str]:
        is_sheeprls = {"world_model", "actor"} <= pickled_names(path)
        return self.ALGOS if is_sheeprls or _is_the_authors(path) else ()

    def latest(self, run: Path) -> Path | None:
        for pointer in filter(Path.is_file, (run / "ckpt" / "latest", run / "latest")):
            if _is_the_authors(pointer):
                return pointer
        found = [
            path
            for folder in ("", "checkpoint/", "version_*/checkpoint/")
            for path in run.glob(f"{folder}ckpt_*.ckpt")
        ]
        return max(found, key=lambda path: _numbers_in(path.relative_to(run)), default=None)

    def load(self, checkpoint: Checkpoint) -> Network:
        if _is_the_authors(checkpoint.path):
            raise UserError(
                f"{checkpoint.path} is of the DreamerV3 authors' own code, which SRB runs and which "
                "cannot be installed. `dreamer` here is sheeprl's DreamerV3, and cannot read those weights. "
                "Train again with `srb agent train --algo dreamer`, or with sheeprl."
            )
        from srb.checkpoints.dreamer_network import DreamerNetwork

        return DreamerNetwork(checkpoint)


FAMILY = DreamerFamily()
