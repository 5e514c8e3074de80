"""SBX: Stable-Baselines3's files and interface, with networks in JAX."""

from typing import Any

from srb.checkpoints.families.sb3 import Sb3Family, Sb3Network
from srb.checkpoints.family import Checkpoint, Network
from srb.checkpoints.sb3_files import CLASSES


class _SbxNetwork(Sb3Network):
    def _actor(self) -> tuple[Any, list[Any], dict[str, tuple[int, ...]]]:
        import torch

        from srb.checkpoints.jax_to_torch import in_torch

        policy = self.model.policy
        names, shapes = zip(*(self.inputs or {}).items(), strict=True)
        shape = (sum(shape[0] for shape in shapes),) if self.named else shapes[0]
        act = in_torch(lambda seen: policy.select_action(policy.actor_state, seen), (1, *shape))
        return lambda seen, _: (act(torch.cat([seen[name] for name in names], dim=1)),), [], {}


class _SbxFamily(Sb3Family):
    TITLE = "SBX"
    ALGOS = tuple(algo for algo in CLASSES if algo.startswith("sbx_"))
    EXTRA = "sbx"
    MODULES = ("sbx",)
    PACKAGES = ("sbx-rl", "stable-baselines3", "jax", "flax")

    def load(self, checkpoint: Checkpoint) -> Network:
        return _SbxNetwork(checkpoint)


FAMILY = _SbxFamily()
