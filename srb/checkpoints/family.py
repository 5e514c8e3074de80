"""What a framework's checkpoints are to the rest of the program."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from srb.contract import Contract
from srb.contract.inputs import Array, Arrays
from srb.settings.errors import UserError, require

FLAT = "obs"
"""The name of a network's input where the framework gives it none."""


@dataclass(frozen=True)
class Checkpoint:
    """A framework's file, and what its artifact or its run says of it."""

    path: Path
    algo: str
    config: Path | None = None
    """One that an artifact bundles. Otherwise it is looked for around `path`."""
    statistics: Path | Literal["none"] | None = None
    """Likewise, the normaliser's."""
    task: str | None = None
    contract: Contract | None = None
    """Its run's. A family gets the env's wherever there is an env, for what its files leave unsaid."""
    artifact: Path | None = None
    """The folder of the SRB artifact that it is in."""


def require_algo(path: Path, actual: str, asked: str | None) -> None:
    if asked and asked != actual:
        raise UserError(f"{path} is of {actual}, not of {asked}. Leave out the algo, or correct it.")


class Network:
    """A loaded policy. It normalises, remembers and clips as its framework does when evaluating."""

    REQUIRED: ClassVar[tuple[str, ...]] = ("act",)

    inputs: Mapping[str, tuple[int, ...]] | None = None
    """Shapes with no batch axis, images as height × width × channels. With None, it gets all of the
    observation as the one vector `FLAT`."""
    action_size: int | None = None
    action_ranges: Sequence[tuple[float, float]] | None = None
    """Of the env that it was trained in, if the file tells."""
    action_repeat = 1
    """For how many periods each action was held in training."""
    facts: Mapping[str, Any] = {}
    """For `srb model inspect`: plain values, such as the normaliser, the memory and the config's path."""

    def reset(self) -> None:
        """Forget the episode."""

    def act(self, inputs: Arrays) -> Array:
        """Takes and gives arrays with no batch axis."""
        raise NotImplementedError

    def act_with_noise(self, inputs: Arrays) -> tuple[Array, Arrays]:
        """For a network that samples: also the draws with which its ONNX gives the same action."""
        return self.act(inputs), {}

    def export(self, path: Path, inputs: Mapping[str, tuple[int, ...]]) -> None:
        """Write one ONNX file as `policies.onnx_policy` describes it, or raise `NotExportable`."""
        raise NotExportable(
            f"{type(self).__name__} has no `export`, so there is no artifact. Give the checkpoint as --model."
        )


class NotExportable(UserError):
    """The policy runs only in its framework."""


class Family:
    """A file in `families/` has one, as `FAMILY`."""

    TITLE: str
    """The framework's name, as its authors write it."""
    ALGOS: tuple[str, ...]
    EXTRA = ""
    MODULES: tuple[str, ...] = ()
    """What it imports of the extra's packages."""
    PACKAGES: tuple[str, ...] = ()
    """The distributions whose versions an artifact records."""

    def recognise(self, path: Path) -> Collection[str]:
        """Those of `ALGOS` that this file or folder can be of. It runs no pickle and needs no framework."""
        raise NotImplementedError

    def latest(self, run: Path) -> Path | None:
        """The newest checkpoint in a run folder that SRB or the framework laid out."""
        return None

    def load(self, checkpoint: Checkpoint) -> Network:
        raise NotImplementedError

    def describe(self, checkpoint: Checkpoint) -> Network:
        """For `srb model inspect`, which never acts. A family whose loading runs pickles does without it."""
        self.require(f"Reading {checkpoint.path}")
        return self.load(checkpoint)

    def way_out(self, error: Exception) -> str:
        return "Check that the file and its config are whole, and of the version that is installed."

    def require(self, purpose: str) -> None:
        for module in self.MODULES:
            require(module, self.EXTRA, purpose)
