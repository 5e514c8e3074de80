"""A contract in Gymnasium's terms, the same for a simulator and a robot."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
from gymnasium import spaces

from srb.contract.terms import Contract, Leaf, shape_of

Observation = Any
"""A dictionary of the policy's inputs; or for a bare contract, its one input."""


def input_boxes(contract: Contract) -> dict[str, spaces.Box]:
    inputs = contract.inputs
    return {name: _box(inputs[name]) for name in contract.input_order}


def observation_space(contract: Contract) -> "spaces.Space[Any]":
    return _space(arranged(contract, input_boxes(contract)))


def arranged(contract: Contract, inputs: dict[str, Any]) -> Observation:
    """The policy's inputs, as Gymnasium has them."""
    if not contract.nested:
        return inputs.popitem()[1] if contract.bare else inputs
    tree: dict[str, Any] = {}
    for name, value in inputs.items():
        *groups, last = name.split("/")
        reduce(lambda branch, group: branch.setdefault(group, {}), groups, tree)[last] = value
    return tree


def _space(tree: Any) -> "spaces.Space[Any]":
    return spaces.Dict([(key, _space(tree[key])) for key in tree]) if isinstance(tree, dict) else tree


def _box(leaves: list[Leaf]) -> spaces.Box:
    dtype: Any = np.dtype(leaves[0].dtype)
    widest = (0, 255) if dtype == np.uint8 else (-np.inf, np.inf)
    shape = shape_of(leaves)
    if any(leaf.history for leaf in leaves):
        return spaces.Box(widest[0], widest[1], shape, dtype)
    low, high = (
        np.concatenate([np.broadcast_to(np.array(getattr(leaf, side), float), leaf.size) for leaf in leaves])
        for side in ("low", "high")
    )
    low, high = (
        np.where(np.isnan(end), wide, end).reshape(shape).astype(dtype)
        for end, wide in zip((low, high), widest, strict=True)
    )
    return spaces.Box(low, high, dtype=dtype)


def action_space(contract: Contract) -> spaces.Box:
    low, high = np.array(contract.action_ranges, np.float32).T
    return spaces.Box(low, high)


def flat_action(contract: Contract, action: Any, size: int) -> list[float]:
    """`action` is (size,), (1, size) or a mapping from term names."""
    if isinstance(action, Mapping):
        if action.keys() != contract.action_slices.keys():
            raise ValueError(
                f"The action has {list(action)}, but this env takes {list(contract.action_slices)}."
            )
        action = np.concatenate([np.ravel(action[term.name]) for term in contract.actions])
    array = np.asarray(action, dtype=np.float64)
    if array.shape not in ((size,), (1, size)):
        raise ValueError(f"The action has shape {array.shape}, but this env takes ({size},).")
    values: list[float] = array.ravel().tolist()
    return values
