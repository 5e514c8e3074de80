"""TorchRL's TD-MPC2. The files of its authors' code, which SRB trains with, are recognised and refused."""

import json
import re
import zipfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from srb.checkpoints.archives import pickled_names
from srb.checkpoints.family import Checkpoint, Family, Network
from srb.settings.errors import UserError

_MANIFEST = "manifest.json"
_MARK = "q_ensemble.target_q_params."


def _is_torchrls(path: Path) -> bool:
    if any(_MARK in name for name in pickled_names(path)):
        return True
    # The format of `torchrl.checkpoint`, a folder or a zip. A component's keys are in one of two files.
    with suppress(OSError, KeyError, TypeError, ValueError, zipfile.BadZipFile):
        root = path if path.is_dir() else zipfile.Path(path)
        manifest = json.loads((root / _MANIFEST).read_text())
        if manifest["format"] == "torchrl.checkpoint":
            names = {"loss_module", "policy"} & set(manifest["components"])
            folders = [root / manifest["components"][name]["path"] for name in names]
            files = (folder / name for folder in folders for name in ("state.json", "state.pt"))
            return any(_MARK.encode() in file.read_bytes() for file in files if file.exists())
    return False


def _is_the_authors(path: Path) -> bool:
    modules = {name.partition(".")[0] for name in pickled_names(path)}
    return modules >= {"_encoder", "_dynamics", "_reward", "_pi", "_Qs"}


def _lateness(path: Path) -> tuple[int, int]:
    """TorchRL names rotated checkpoints by their step, which outlasts a copy."""
    step = re.search(r"-(\d{12,})(\.torchrl)?$", path.name)
    return int(step[1]) if step else -1, path.stat().st_mtime_ns


class TdMpc2Family(Family):
    TITLE = "TorchRL"
    ALGOS = ("tdmpc2",)
    EXTRA = "tdmpc2"
    MODULES = ("torchrl", "hydra")
    PACKAGES = ("torchrl", "tensordict", "torch")

    def recognise(self, path: Path) -> Collection[str]:
        return self.ALGOS if _is_torchrls(path) or _is_the_authors(path) else ()

    def latest(self, run: Path) -> Path | None:
        near = filter(Path.exists, (*run.glob("[!.]*"), *run.glob("[!.]*/[!.]*")))
        return next(filter(self.recognise, sorted(near, key=_lateness, reverse=True)), None)

    def load(self, checkpoint: Checkpoint) -> Network:
        if _is_the_authors(checkpoint.path):
            raise UserError(
                f"{checkpoint.path} is from the TD-MPC2 authors' code, which SRB trains with and which "
                "cannot be installed as a package. `tdmpc2` here is TorchRL's, whose networks differ. "
                "Train one with `srb agent train --algo tdmpc2`, or in TorchRL."
            )
        import torch

        from srb.checkpoints.tdmpc2_agent import TdMpc2Network
        from srb.checkpoints.tdmpc2_saved import read_saved

        saved = read_saved(checkpoint)
        network = TdMpc2Network(saved.config)
        network.take(saved.weights)
        network.saved, planner = saved, network.planner
        network.facts = {
            "config": str(saved.config_path),
            "memory": "the last plan",
            "planner": f"{planner.iterations} × {planner.num_samples} samples, horizon {planner.horizon}",
        }
        torch.manual_seed(0)  # The planner samples, and runs should repeat.
        return network


FAMILY = TdMpc2Family()
