"""RSL-RL's `model_N.pt`, of any version."""

import re
from collections.abc import Collection
from pathlib import Path

from srb.checkpoints.archives import pickled_names
from srb.checkpoints.family import Checkpoint, Family, Network

_NETWORKS = {"model_state_dict", "actor_state_dict", "student_state_dict"}


class RslRlFamily(Family):
    TITLE = "RSL-RL"
    ALGOS = ("rsl_rl_ppo", "rsl_rl_amp")
    EXTRA = "rsl-rl"
    MODULES = ("rsl_rl",)
    PACKAGES = ("rsl-rl-lib", "torch")

    def recognise(self, path: Path) -> Collection[str]:
        names = pickled_names(path)
        if not (names & _NETWORKS and names >= {"iter", "infos"}):
            return ()
        return ("rsl_rl_amp",) if "amp_state_dict" in names else ("rsl_rl_ppo",)

    def latest(self, run: Path) -> Path | None:
        found = (re.fullmatch(r"model_(\d+)\.pt", path.name) for path in run.glob("model_*.pt"))
        newest = max(filter(None, found), key=lambda match: int(match[1]), default=None)
        return run / newest[0] if newest else None

    def load(self, checkpoint: Checkpoint) -> Network:
        from srb.checkpoints.rsl_rl_actor import RslRlNetwork

        return RslRlNetwork(checkpoint)


FAMILY = RslRlFamily()
