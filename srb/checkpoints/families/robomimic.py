"""robomimic, whose checkpoints hold their config, their shapes and their statistics."""

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from srb.checkpoints.archives import pickled_names
from srb.checkpoints.family import Checkpoint, Family, Network
from srb.settings.errors import UserError

_RUN = ("bc", "bc_rnn", "bc_transformer", "bcq", "cql", "hbc", "iql", "iris", "td3_bc")
_REFUSED = {
    "robomimic_gl": "It predicts subgoals, and no actions. Train robomimic_hbc, which adds an actor to it.",
    "robomimic_diffusion_policy": "It came with robomimic 0.5, and the newest release on PyPI is 0.3.0. "
    "Train robomimic_bc on the same demonstrations.",
}


def _algo(path: Path) -> str | None:
    """From the config, which the pickle has as one JSON text."""
    names = pickled_names(path)
    if not {"algo_name", "shape_metadata"} <= names:
        return None
    for text in names:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            config = json.loads(text)
            parts = [part for part in ("rnn", "transformer") if config["algo"].get(part, {}).get("enabled")]
            return "_".join(["robomimic", config["algo_name"], *parts[:1]])
    return None


class RobomimicFamily(Family):
    TITLE = "robomimic"
    ALGOS = (*(f"robomimic_{name}" for name in _RUN), *_REFUSED)
    EXTRA = "robomimic"
    MODULES = ("robomimic", "torchvision")
    PACKAGES = ("robomimic", "torch")

    def recognise(self, path: Path) -> Collection[str]:
        if (algo := _algo(path)) not in self.ALGOS:
            return []
        # To robomimic, these are options of BC; so a run of robomimic_bc can have made them.
        also_bc = algo.startswith("robomimic_bc_") and "robomimic_bc" in path.parts
        return [algo, "robomimic_bc"] if also_bc else [algo]

    def latest(self, run: Path) -> Path | None:
        return max(run.glob("**/*.pth"), key=lambda path: path.stat().st_mtime_ns, default=None)

    def load(self, checkpoint: Checkpoint) -> Network:
        from srb.checkpoints.robomimic_network import RobomimicNetwork

        if (algo := _algo(checkpoint.path)) in _REFUSED:
            raise UserError(f"{checkpoint.path} is of {algo}, which cannot be run here. {_REFUSED[algo]}")
        return RobomimicNetwork(checkpoint.path)


FAMILY = RobomimicFamily()
