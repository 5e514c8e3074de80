"""A module from `torch.jit.save`, which is how RSL-RL, Isaac Lab and legged_gym export a policy."""

import re
from collections.abc import Collection
from pathlib import Path

from srb.checkpoints.archives import members
from srb.checkpoints.family import Checkpoint, Family, Network


class _Described(Network):
    """From the names in the archive. The file is a program, and its sizes show only when it runs."""

    def __init__(self, path: Path) -> None:
        recurrent = any(re.search(r"/code/.*/modules/rnn\b", name) for name in members(path))
        self.facts = {"runs_pickles": True} | ({"memory": "recurrent layers"} if recurrent else {})


class TorchScriptFamily(Family):
    TITLE = "TorchScript"
    ALGOS = ("torchscript",)
    EXTRA = "train"
    MODULES = ("torch",)
    PACKAGES = ("torch",)

    def recognise(self, path: Path) -> Collection[str]:
        return self.ALGOS if any(name.split("/")[1:] == ["constants.pkl"] for name in members(path)) else ()

    def load(self, checkpoint: Checkpoint) -> Network:
        from srb.checkpoints.script_module import ScriptNetwork

        return ScriptNetwork(checkpoint.path)

    def describe(self, checkpoint: Checkpoint) -> Network:
        return _Described(checkpoint.path)


FAMILY = TorchScriptFamily()
