"""skrl: an agent's modules in one file, and the Runner's config near it."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from srb.checkpoints.archives import pickled_names
from srb.checkpoints.configs import agent_config
from srb.checkpoints.family import Checkpoint, Family, Network
from srb.checkpoints.skrl_config import algo_of
from srb.settings.errors import UserError

# What the agent saves beside its policy, and none after it in this table does.
_MARKS = {
    ("target_policy", "target_critic_1"): ["skrl_td3"],
    ("target_policy", "target_critic"): ["skrl_ddpg"],
    ("target_critic_1",): ["skrl_sac"],
    ("value", "value_optimizer"): ["skrl_trpo"],
    ("value", "log_std_parameter", "recurrent.weight_hh_l0"): ["skrl_ppo_rnn"],
    ("value", "log_std_parameter"): ["skrl_a2c", "skrl_ppo", "skrl_rpo"],
}


class SkrlFamily(Family):
    TITLE = "skrl"
    ALGOS = tuple(sorted(algo for algos in _MARKS.values() for algo in algos))
    EXTRA = "skrl"
    MODULES = ("skrl", "torch")
    PACKAGES = ("skrl", "torch")

    def recognise(self, path: Path) -> Collection[str]:
        names = pickled_names(path)
        algos = next((algos for marks, algos in _MARKS.items() if names >= {"policy", *marks}), [])
        if len(algos) > 1:
            with suppress(UserError):  # Loading says what is wrong with the config.
                stated = algo_of(agent_config(Checkpoint(path, algos[0]))[1])
                return [stated] if stated in algos else algos
        return algos

    def latest(self, run: Path) -> Path | None:
        files = [*run.glob("checkpoints/agent_*.pt")] or run.glob("agent_*.pt")
        steps = {int(found[1]): path for path in files if (found := re.fullmatch(r"agent_(\d+)", path.stem))}
        return steps[max(steps)] if steps else None

    def load(self, checkpoint: Checkpoint) -> Network:
        from srb.checkpoints.skrl_network import SkrlNetwork

        return SkrlNetwork(checkpoint)


FAMILY = SkrlFamily()
