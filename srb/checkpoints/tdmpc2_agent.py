"""TorchRL's TD-MPC2 networks and planner, built from a plain config."""

import logging
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from torchrl.envs.utils import ExplorationType, set_exploration_type

import srb.checkpoints.torch_tools  # noqa: F401
from srb.checkpoints.family import FLAT, Network, NotExportable
from srb.checkpoints.tdmpc2_config import FACTORIES, NETWORKS
from srb.checkpoints.tdmpc2_saved import Saved
from srb.contract.inputs import Array, Arrays

logging.getLogger("torchrl").setLevel(logging.ERROR)


class TdMpc2Network(Network):
    saved: Saved
    """Where it is from a checkpoint."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        """`config` is as `plain_config` gives it."""
        trainer = config["trainer"]

        def build(name: str, **given: Any) -> Any:
            arguments = {key: value for key, value in trainer[name].items() if not key.startswith("_")}
            return resolve_name(FACTORIES[name])(**arguments | given)

        networks = {name: build(name) for name in NETWORKS}
        self.loss = loss = build("loss_module", **networks)
        self.planner = build("planner", **networks, horizon=loss.horizon, discount=loss.discount.item())
        self.inputs = {FLAT: (trainer["world_model"]["observation_dim"],)}
        self.action_size, self.action_repeat = self.planner.action_dim, trainer["frame_skip"]
        self.action_ranges = [(low, high) for low, high in config["action_ranges"]]
        low, high = np.array(self.action_ranges, np.float32).T
        self._middle, self._half_span = (high + low) / 2, (high - low) / 2
        self.reset()

    def take(self, weights: Mapping[str, Any]) -> None:
        """The state dictionary of the loss, or that of the planner."""
        of_planner = any(key.startswith("_world_model.") for key in weights)
        (self.planner if of_planner else self.loss).load_state_dict(weights)

    def reset(self) -> None:
        self._warm_start = None

    def act(self, inputs: Arrays) -> Array:
        return self.plan(inputs[FLAT], explore=False)

    def plan(self, observation: Array, *, explore: bool) -> Array:
        planner = self.planner
        step = TensorDict({planner.observation_key: torch.tensor(observation, dtype=torch.float32)})
        if self._warm_start is not None:
            step[planner.prev_mean_key] = self._warm_start
        with set_exploration_type(ExplorationType.RANDOM if explore else ExplorationType.DETERMINISTIC):
            planner(step)
        self._warm_start = step[planner.next_prev_mean_key]
        action: Array = self._middle + self._half_span * step[planner.action_key].numpy()
        return action

    def as_planned(self, actions: Array) -> Array:
        """From the env's ranges to the planner's [-1, 1]."""
        planned: Array = (actions - self._middle) / self._half_span
        return planned

    def export(self, path: Path, inputs: Mapping[str, tuple[int, ...]]) -> None:
        raise NotExportable(
            "TD-MPC2 is a planner, which runs in its framework and has no artifact. "
            "Give its checkpoint or its run folder with --model."
        )
