"""A framework's network under a contract: the check that they fit, and the network as a source."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from srb.checkpoints.family import FLAT, Network
from srb.contract import Contract
from srb.contract.inputs import NO_ARRAYS, Array, Arrays, Inputs
from srb.contract.spaces import input_boxes
from srb.settings.errors import UserError

Shapes = Mapping[str, tuple[int, ...]]
_ISAAC_LAB_UNBOUNDED = 100.0


def shapes_of(contract: Contract) -> Shapes:
    return {name: box.shape for name, box in input_boxes(contract).items()}


def flat_size(contract: Contract) -> int:
    return sum(leaf.size for leaf in contract.observations)


def in_words(shapes: Shapes) -> str:
    return ", ".join(f"{name} ({'×'.join(map(str, shape))})" for name, shape in shapes.items())


class Feed:
    """A network has the contract's inputs by name, or one input of any name with all of them joined."""

    def __init__(self, contract: Contract, inputs: Shapes | None = None) -> None:
        self._inputs, self._own, self._order = Inputs(contract), shapes_of(contract), contract.input_order
        self.shapes = dict(inputs or {FLAT: (flat_size(contract),)})
        self._by_name = self.shapes == self._own
        only = list(self.shapes.values())
        self.fits = self._by_name or (
            len(only) == 1 and only in ([(flat_size(contract),)], list(self._own.values()))
        )

    def of(self, values: Sequence[float], arrays: Arrays) -> dict[str, Array]:
        inputs = self._inputs.of(values, arrays)
        if self._by_name:
            return inputs
        ((name, shape),) = self.shapes.items()
        return {name: self.joined(inputs) if len(shape) == 1 else inputs[self._order[0]]}

    def joined(self, inputs: Arrays) -> Array:
        """The contract's inputs as one float32 vector."""
        return np.concatenate([inputs[name].ravel() for name in self._order], dtype=np.float32)

    def unjoined(self, vectors: Array) -> dict[str, Array]:
        """The network's inputs, from such vectors with any axes in front."""
        names = self._order if self._by_name else list(self.shapes)
        ends = np.cumsum([math.prod(self.shapes[name]) for name in names])[:-1]
        return {
            name: part.reshape(*vectors.shape[:-1], *self.shapes[name])
            for name, part in zip(names, np.split(vectors, ends, axis=-1), strict=True)
        }


class NetworkSource:
    """Refuses a network that does not fit. It acts once, since some files do not tell their sizes."""

    def __init__(self, network: Network, contract: Contract, path: Path) -> None:
        self.network, self.feed = network, Feed(contract, network.inputs)
        action_size, problem = network.action_size, ""
        if self.feed.fits:
            try:
                action_size = len(self.act(*blank_observation(contract)))
            except Exception as error:  # Each framework has errors of its own.
                problem = f"\n  On the env's observation it fails: {str(error).strip().splitlines()[-1:]}"
            self.reset()
        ranges = network.action_ranges
        if ranges is not None and np.abs(ranges).min() >= _ISAAC_LAB_UNBOUNDED:
            ranges = None
        if (
            problem
            or not self.feed.fits
            or action_size != contract.action_size
            or (ranges is not None and not np.allclose(ranges, contract.action_ranges))
        ):
            leaves = {leaf.name: leaf.shape for leaf in contract.observations}
            takes = in_words(network.inputs) if network.inputs else "an input whose size it does not state"
            raise UserError(
                f"{path} does not fit this env. Use a policy that was trained for it.\n"
                f"  The policy takes {takes}, and gives {_actions(action_size, ranges)}.\n"
                f"  The env gives {in_words(shapes_of(contract))}, made of {in_words(leaves)}, and takes "
                f"{_actions(contract.action_size, contract.action_ranges)}: "
                f"{', '.join(contract.channel_units)}.{problem}"
            )

    def reset(self) -> None:
        self.network.reset()

    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        action: list[float] = self.network.act(self.feed.of(observation, arrays)).tolist()
        return action


def blank_observation(contract: Contract) -> tuple[list[float], Arrays]:
    arrays = {leaf.name: np.zeros(leaf.shape, leaf.dtype) for leaf in contract.observations if leaf.is_array}
    return [0.0] * contract.observation_size, arrays


def _actions(size: int | None, ranges: Sequence[tuple[float, float]] | None) -> str:
    spans = dict.fromkeys(f"[{low:g}, {high:g}]" for low, high in ranges or ())
    return f"{size or 'an unstated number of'} action{'s' * (size != 1)}" + (
        f" in {', '.join(spans)}" if spans else ""
    )
