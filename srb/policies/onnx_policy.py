"""A policy in ONNX with one input and one output."""

import os
import struct
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from srb.contract import Contract
from srb.settings.errors import UserError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, on import.
import onnxruntime

_DTYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}


class OnnxPolicy:
    def __init__(self, path: Path, contract: Contract) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # Its errors are raised; it need not print them too.
        try:
            session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise UserError(
                f"{path} is not an ONNX model that can be run. Export it again. ({error})"
            ) from None
        inputs, outputs = session.get_inputs(), session.get_outputs()
        if len(inputs) != 1 or len(outputs) != 1:
            raise UserError(
                f"{path} has the inputs {[port.name for port in inputs]} and the outputs "
                f"{[port.name for port in outputs]}. Export it with one of each: observation and action."
            )
        leaves = ", ".join(f"{leaf.name} ({leaf.size})" for leaf in contract.observations)
        terms = ", ".join(f"{term.name} ({len(term.channels)})" for term in contract.actions)
        self._input = _buffer(path, "input", inputs[0], contract.observation_size, leaves)
        output = _buffer(path, "output", outputs[0], contract.action_size, terms)
        self._output = output.reshape(-1)
        self._fill = struct.Struct(f"{self._input.size}{self._input.dtype.char}").pack_into
        # Bound once to our own arrays, a run allocates and converts nothing.
        self._binding = session.io_binding()
        self._binding.bind_input(inputs[0].name, *_location(self._input))
        self._binding.bind_output(outputs[0].name, *_location(output))
        # Past the Python wrapper, whose checks for GPUs cost as much as a small network does.
        self._run = partial(session._sess.run_with_iobinding, self._binding._iobinding, None)
        try:
            self.act([0.0] * contract.observation_size)
        except Exception as error:
            raise UserError(
                f"{path} does not turn {contract.observation_size} values into {contract.action_size}. "
                f"Use a policy that was trained for this env. ({error})"
            ) from None

    def reset(self) -> None:
        pass

    def act(self, observation: Sequence[float]) -> list[float]:
        self._fill(self._input, 0, *observation)
        self._run()
        action: list[float] = self._output.tolist()
        return action


def _buffer(path: Path, role: str, port: Any, size: int, parts: str) -> Any:
    if port.type not in _DTYPES:
        raise UserError(f"The {role} of {path} is a {port.type}. Export it with float32 values.")
    shape = [1] * (len(port.shape) - 1) + [size]
    if any(
        isinstance(fixed, int) and fixed != wanted for fixed, wanted in zip(port.shape, shape, strict=False)
    ):
        raise UserError(
            f"The {role} of {path} has the shape {port.shape}, but the env needs {shape}: {parts}. "
            "Use a policy that was trained for this env."
        )
    return np.zeros(shape, _DTYPES[port.type])


def _location(array: Any) -> tuple[Any, ...]:
    return "cpu", 0, array.dtype.type, array.shape, array.ctypes.data
