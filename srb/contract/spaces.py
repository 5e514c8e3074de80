"""A contract in Gymnasium's terms, the same for a simulator and a robot."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from srb.contract.terms import Contract

Observation = dict[str, NDArray[np.float32]]
_LARGEST = float(np.finfo(np.float32).max)


def observation_space(contract: Contract) -> "spaces.Space[Any]":
    return spaces.Dict(vector=spaces.Box(-_LARGEST, _LARGEST, (contract.observation_size,), np.float32))


def action_space(contract: Contract) -> spaces.Box:
    return spaces.Box(-1.0, 1.0, (contract.action_size,), np.float32)


def flat_action(contract: Contract, action: Any, size: int) -> list[float]:
    """`action` is (size,), (1, size) or a mapping from term names."""
    if isinstance(action, Mapping):
        action = np.concatenate([np.ravel(action[term.name]) for term in contract.actions])
    array = np.asarray(action, dtype=np.float64)
    if array.shape not in ((size,), (1, size)):
        raise ValueError(f"The action has shape {array.shape}, but this env takes ({size},).")
    values: list[float] = array.ravel().tolist()
    return values
