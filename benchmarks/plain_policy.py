"""An ONNX policy, as the loops that ours is compared with run it."""

import os
from collections.abc import Callable

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read at import.

import numpy as np
import onnxruntime

Policy = Callable[[np.ndarray], np.ndarray]  # (1, inputs) float32 -> (1, actions) float32


def load_policy(path: str) -> Policy:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    name, outputs = session.get_inputs()[0].name, [session.get_outputs()[0].name]
    return lambda observation: session.run(outputs, {name: observation})[0]
