"""A policy in ONNX, from some of the contract's inputs by name, or all of them as one, to the action.

An input `X_in` with an output `X_out` is memory, which is zero at the start of an episode. The inputs
`noise_normal` and `noise_exponential` get new standard draws at every step.
"""

import os
import struct
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from srb.contract import Contract, Leaf
from srb.contract.inputs import NO_ARRAYS, Arrays, Inputs
from srb.settings.errors import UserError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, on import.
import onnxruntime

_DTYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(uint8)": np.uint8}
NOISES = {"noise_normal": "standard_normal", "noise_exponential": "standard_exponential"}


def open_session(path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # Its errors are raised; it need not print them too.
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no other base.
        raise UserError(f"{path} is not an ONNX model that can be run. Export it again. ({error})") from None


class Ports:
    """A model's inputs and outputs, by what they are for."""

    def __init__(self, session: Any) -> None:
        inputs, outputs = session.get_inputs(), {port.name: port for port in session.get_outputs()}
        self.memory = [
            (port, outputs.pop(answer))
            for port in inputs
            if port.name.endswith("_in") and (answer := port.name.removesuffix("_in") + "_out") in outputs
        ]
        self.noise = [port for port in inputs if port.name in NOISES]
        others = {port.name for port, _ in self.memory} | NOISES.keys()
        self.observations = [port for port in inputs if port.name not in others]
        self.actions = list(outputs.values())


class OnnxPolicy:
    def __init__(self, path: Path, contract: Contract) -> None:
        session = open_session(path)
        ports = Ports(session)
        inputs, outputs = ports.observations, ports.actions
        joins = not {port.name for port in inputs} <= contract.inputs.keys()
        if len(outputs) != 1 or not inputs or (joins and len(inputs) > 1):
            raise UserError(
                f"{path} has the inputs {[port.name for port in inputs]} and the outputs "
                f"{[port.name for port in outputs]}. Export it with one of each: observation and action. "
                "Memory is an input X_in with an output X_out."
                + f" It may also have the inputs {list(contract.inputs)}."
                * (len(contract.inputs) > 1)
            )
        self._names = [contract.input_order] if joins else [[port.name] for port in inputs]
        self._buffers = [
            _buffer(path, "input", port, [leaf for name in names for leaf in contract.inputs[name]])
            for port, names in zip(inputs, self._names, strict=True)
        ]
        terms = [Leaf(name=term.name, shape=(len(term.channels),), unit="") for term in contract.actions]
        output = _buffer(path, "output", outputs[0], terms)
        self._input, self._output = self._buffers[0], output.reshape(-1)
        plain = len(contract.inputs) == 1 and not contract.observations[0].is_array
        self._inputs = None if plain else Inputs(contract)
        self._fill = struct.Struct(f"{self._input.size}{self._input.dtype.char}").pack_into
        # Bound once to our own arrays, a run allocates and converts nothing.
        self._binding = session.io_binding()
        for port, buffer in zip(inputs, self._buffers, strict=True):
            self._binding.bind_input(port.name, *_location(buffer))
        self._binding.bind_output(outputs[0].name, *_location(output))
        self._memory = [(_zeros(path, port), _zeros(path, port)) for port, _ in ports.memory]
        for (given, answer), (before, after) in zip(ports.memory, self._memory, strict=True):
            self._binding.bind_input(given.name, *_location(before))
            self._binding.bind_output(answer.name, *_location(after))
        self._noise = {port.name: _zeros(path, port) for port in ports.noise}
        for name, buffer in self._noise.items():
            self._binding.bind_input(name, *_location(buffer))
        self._rng = np.random.default_rng(0) if self._noise else None
        # Past the Python wrapper, whose checks for GPUs cost as much as a small network does.
        self._run = partial(session._sess.run_with_iobinding, self._binding._iobinding, None)
        try:
            self._run()
        except Exception as error:
            raise UserError(
                f"{path} does not turn {sum(b.size for b in self._buffers)} values into {output.size}. "
                f"Use a policy that was trained for this env. ({error})"
            ) from None

    def reset(self) -> None:
        for before, _ in self._memory:
            before.fill(0)

    def act(
        self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS, noise: Arrays = NO_ARRAYS
    ) -> list[float]:
        """`noise` takes the place of new draws."""
        if self._rng:
            for name, buffer in self._noise.items():
                buffer[...] = noise[name] if noise else getattr(self._rng, NOISES[name])(buffer.shape)
        if self._inputs:
            inputs = self._inputs.of(observation, arrays)
            for buffer, names in zip(self._buffers, self._names, strict=True):
                buffer.flat = np.concatenate([inputs[name].ravel() for name in names])
        else:
            self._fill(self._input, 0, *observation)
        self._run()
        for before, after in self._memory:
            before[...] = after
        action: list[float] = self._output.tolist()
        return action


def _buffer(path: Path, role: str, port: Any, leaves: Sequence[Leaf]) -> Any:
    image = len(leaves) == 1 and leaves[0].is_array and len(port.shape) >= len(leaves[0].shape)
    if port.type not in _DTYPES or (
        port.type == "tensor(uint8)" and not (image and leaves[0].dtype == "uint8")
    ):
        raise UserError(f"The {role} of {path} is a {port.type}. Export it with float32 values.")
    own = list(leaves[0].shape) if image else [sum(leaf.seen_size for leaf in leaves)]
    shape = [1] * (len(port.shape) - len(own)) + own
    parts = ", ".join(f"{leaf.name} ({'×'.join(map(str, leaf.shape))})" for leaf in leaves)
    if any(
        isinstance(fixed, int) and fixed != wanted for fixed, wanted in zip(port.shape, shape, strict=False)
    ):
        raise UserError(
            f"The {role} of {path} has the shape {port.shape}, but the env needs {shape}: {parts}. "
            "Use a policy that was trained for this env."
        )
    return np.zeros(shape, _DTYPES[port.type])


def _zeros(path: Path, port: Any) -> Any:
    if port.type != "tensor(float)":
        raise UserError(f"The input {port.name} of {path} is a {port.type}. Export it with float32 values.")
    return np.zeros([size if isinstance(size, int) else 1 for size in port.shape], np.float32)


def _location(array: Any) -> tuple[Any, ...]:
    return "cpu", 0, array.dtype.type, array.shape, array.ctypes.data
