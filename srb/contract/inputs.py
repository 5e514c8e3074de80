"""An observation in the cycle's form and in the policy's.

The cycle has the plain leaves joined as one list of floats, and the images and maps by their leaves' names.
"""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from srb.contract.terms import Contract, shape_of

Array = np.ndarray[Any, np.dtype[Any]]
Arrays = Mapping[str, Array]
NO_ARRAYS: Arrays = MappingProxyType({})


class Inputs:
    def __init__(self, contract: Contract) -> None:
        slices, self._size = contract.observation_slices, contract.observation_size
        self._arrays = {leaf.input_name: leaf for leaf in contract.observations if leaf.is_array}
        self._joined = {
            name: (
                np.r_[tuple(slices[leaf.name] for leaf in leaves)].reshape(shape_of(leaves)),
                leaves[0].dtype,
            )
            for name, leaves in contract.inputs.items()
            if name not in self._arrays
        }

    def of(self, values: Sequence[float], arrays: Arrays) -> dict[str, Array]:
        """New arrays, by the name of each of the policy's inputs."""
        joined = np.array(values)
        inputs = {name: np.asarray(joined[places], dtype) for name, (places, dtype) in self._joined.items()}
        for name, leaf in self._arrays.items():
            inputs[name] = np.array(arrays[leaf.name], leaf.dtype)
        return inputs

    def split(self, inputs: Mapping[str, Array]) -> tuple[list[float], Arrays]:
        joined = np.empty(self._size)
        for name, (places, _) in self._joined.items():
            joined[places] = inputs[name]
        return joined.tolist(), {leaf.name: inputs[name] for name, leaf in self._arrays.items()}
