"""Observations and the actions that a policy's framework gave for them, to hold its ONNX against."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from srb.contract import Contract
from srb.contract.inputs import Array, Arrays

if TYPE_CHECKING:
    from srb.policies.onnx_policy import OnnxPolicy

TOLERANCE = 1e-4
"""Absolute and relative. Processors and runtimes round their sums differently."""
_EPISODES, _STEPS, _STEPS_WITH_IMAGES = 2, 12, 2
_ARRAY, _NOISE = "array/", "noise/"


def record_examples(
    contract: Contract,
    reset: Callable[[], None],
    act: Callable[[Sequence[float], Arrays], tuple[Array, Arrays]],
) -> dict[str, Array]:
    """Columns with a row for each step. `act` gives the action and the noise that it drew."""
    rng, rows = np.random.default_rng(0), []
    leaves = [leaf for leaf in contract.observations if leaf.is_array]
    steps = _STEPS_WITH_IMAGES if any(leaf.dtype == "uint8" for leaf in leaves) else _STEPS
    for _ in range(_EPISODES):
        reset()
        for step in range(steps):
            # Small values too: large ones alone would leave many policies at the ends of their range.
            spread = 10 ** rng.uniform(-2, 0)
            values = rng.normal(0, spread, contract.observation_size).astype(np.float32)
            arrays = {
                leaf.name: (rng.random(leaf.shape) * (255 if leaf.dtype == "uint8" else spread)).astype(
                    leaf.dtype
                )
                for leaf in leaves
            }
            action, noise = act(values.tolist(), arrays)
            row = {"first": np.array(not step), "observation": values, "action": np.array(action)}
            row |= {_ARRAY + name: array for name, array in arrays.items()}
            rows.append(row | {_NOISE + name: draws for name, draws in noise.items()})
    reset()
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}


def replay_examples(policy: "OnnxPolicy", examples: Arrays) -> tuple[float, bool]:
    """The largest difference from the recorded actions, and whether all are within the tolerance."""
    actions = []
    for step, first in enumerate(examples["first"]):
        if first:
            policy.reset()
        arrays, noise = (
            {name.removeprefix(kind): rows[step] for name, rows in examples.items() if name.startswith(kind)}
            for kind in (_ARRAY, _NOISE)
        )
        actions.append(policy.act(examples["observation"][step].tolist(), arrays, noise))
    policy.reset()
    recorded = examples["action"]
    return float(np.abs(actions - recorded).max()), np.allclose(actions, recorded, TOLERANCE, TOLERANCE)
