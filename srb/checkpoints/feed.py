"""A framework's network under a contract: the check that they fit, and the network as a source."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from srb.checkpoints.family import FLAT, Checkpoint, Network
from srb.checkpoints.registry import blamed_on, family_of
from srb.contract import Contract
from srb.contract.inputs import NO_ARRAYS, Array, Arrays, Inputs
from srb.policies.artifact import require_contract
from srb.settings.errors import UserError
from srb.settings.own_code import own_mistake

Shapes = Mapping[str, tuple[int, ...]]
_ISAAC_LAB_UNBOUNDED = 100.0


def flat_size(contract: Contract) -> int:
    return sum(leaf.seen_size for leaf in contract.observations)


def in_words(shapes: Shapes) -> str:
    return ", ".join(f"{name} ({'×'.join(map(str, shape))})" for name, shape in shapes.items())


class Feed:
    """A network has some of the contract's inputs by name, or one of any name with all of them joined."""

    def __init__(self, contract: Contract, inputs: Shapes | None = None) -> None:
        self._inputs, self._own, self._order = Inputs(contract), contract.input_shapes, contract.input_order
        self.shapes = dict(inputs or {FLAT: (flat_size(contract),)})
        self._by_name = self.shapes.items() <= self._own.items()
        only = list(self.shapes.values())
        self.fits = self._by_name or (
            len(only) == 1 and only in ([(flat_size(contract),)], list(self._own.values()))
        )

    def of(self, values: Sequence[float], arrays: Arrays) -> dict[str, Array]:
        inputs = self._inputs.of(values, arrays)
        if self._by_name:
            return {name: inputs[name] for name in self.shapes}
        ((name, shape),) = self.shapes.items()
        return {name: self.joined(inputs) if len(shape) == 1 else inputs[self._order[0]]}

    def joined(self, inputs: Arrays) -> Array:
        """The contract's inputs as one float32 vector."""
        return np.concatenate([inputs[name].ravel() for name in self._order], dtype=np.float32)

    def unjoined(self, vectors: Array) -> dict[str, Array]:
        """The network's inputs, from such vectors with any axes in front."""
        parts = self._own if self._by_name else self.shapes
        ends = np.cumsum([math.prod(shape) for shape in parts.values()])[:-1]
        return {
            name: part.reshape(*vectors.shape[:-1], *parts[name])
            for name, part in zip(parts, np.split(vectors, ends, axis=-1), strict=True)
            if name in self.shapes
        }


class NetworkSource:
    """Refuses a network that does not fit. It acts once, since some files do not tell their sizes."""

    def __init__(self, network: Network, contract: Contract, path: Path) -> None:
        require_fit(network, contract, path)
        self.network, self.feed = network, Feed(contract, network.inputs)
        try:
            action = self.act(*blank_observation(contract))
        except Exception as error:  # Each framework has errors of its own.
            last_line = own_mistake(error) or str(error).strip().rpartition("\n")[2]
            raise _misfit(
                network, contract, path, f"On the env's observation it fails: {last_line}"
            ) from None
        if (shape := np.shape(action)) != (contract.action_size,):
            given = f"{shape[0]} actions" if len(shape) == 1 else f"{action}, which is not a flat vector"
            raise _misfit(network, contract, path, f"On the env's observation it gives {given}.")
        self.reset()

    def reset(self) -> None:
        self.network.reset()

    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        action: list[float] = np.asarray(self.network.act(self.feed.of(observation, arrays))).tolist()
        return action


def fitted(checkpoint: Checkpoint, contract: Contract) -> NetworkSource:
    """The checkpoint in its framework."""
    if checkpoint.contract:
        require_contract(checkpoint.path, checkpoint.contract, contract)
    family = family_of(checkpoint.algo)
    family.require(f"Running {checkpoint.algo}")
    with blamed_on(checkpoint):
        network = family.load(replace(checkpoint, contract=contract))
    return NetworkSource(network, contract, checkpoint.path)


def blank_observation(contract: Contract) -> tuple[list[float], Arrays]:
    arrays = {leaf.name: np.zeros(leaf.shape, leaf.dtype) for leaf in contract.observations if leaf.is_array}
    return [0.0] * contract.observation_size, arrays


def require_fit(network: Network, contract: Contract, path: Path) -> None:
    """As far as the file tells."""
    ranges = network.action_ranges
    bounded = ranges is not None and np.abs(ranges).min() < _ISAAC_LAB_UNBOUNDED
    if (
        not Feed(contract, network.inputs).fits
        or network.action_size not in (None, contract.action_size)
        or (bounded and not np.allclose(ranges or (), contract.action_ranges))
    ):
        raise _misfit(network, contract, path)


def _misfit(network: Network, contract: Contract, path: Path, *more: str) -> UserError:
    leaves = {leaf.name: leaf.shape for leaf in contract.observations}
    takes = in_words(network.inputs) if network.inputs else "an input of unstated size"
    lines = [
        f"{path} does not fit this env. Use a policy that was trained for it.",
        f"The policy takes {takes}, and gives {_actions(network.action_size, network.action_ranges)}.",
        f"The env gives {in_words(contract.input_shapes)}, made of {in_words(leaves)}, and takes "
        f"{_actions(contract.action_size, contract.action_ranges)}: {', '.join(contract.channel_units)}.",
    ]
    return UserError("\n  ".join([*lines, *more]))


def _actions(size: int | None, ranges: Sequence[tuple[float, float]] | None) -> str:
    spans = dict.fromkeys(f"[{low:g}, {high:g}]" for low, high in ranges or ())
    return f"{size or 'an unstated number of'} action{'s' * (size != 1)}" + (
        f" in {', '.join(spans)}" if spans else ""
    )
