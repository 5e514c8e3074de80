"""What the frameworks on torch share: reading weights, and writing ONNX."""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import torch

from srb.settings.errors import UserError, require

Tensors = dict[str, torch.Tensor]

# Quicker for one action at a time, leaves a core to the robot's loop, and gives the same sums every time.
torch.set_num_threads(1)


def load_weights(path: Path) -> Any:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        found = ", ".join(torch.serialization.get_unsafe_globals_in_checkpoint(path))
        raise UserError(
            f"{path} holds more than weights, and loading it would run code: {found}. "
            "Save its state dictionaries alone, in the framework that made it."
        ) from None


class _Step(torch.nn.Module):
    def __init__(self, step: Callable[..., Any], parts: Iterable[Any], names: list[str]) -> None:
        super().__init__()
        self._step, self._names, self.parts = step, names, torch.nn.ModuleList(parts)

    def forward(self, *tensors: torch.Tensor) -> Any:
        return self._step(dict(zip(self._names, tensors, strict=True)))


def export_onnx(
    path: Path,
    step: Callable[[Tensors], tuple[torch.Tensor, ...]],
    parts: Iterable[torch.nn.Module],
    inputs: Mapping[str, tuple[int, ...]],
    state: Mapping[str, tuple[int, ...]] | None = None,
    noise: Mapping[str, tuple[int, ...]] | None = None,
) -> None:
    """`step` takes inputs, state and noise by name, and gives the action and then the new state.

    `parts` are the modules that it calls. Inputs and action have a batch axis of one; state and noise have
    the shapes given. State starts at zero.
    """
    require("onnxscript", "train", "Exporting to ONNX")
    state, noise = state or {}, noise or {}
    shapes = {name: (1, *shape) for name, shape in inputs.items()} | dict(state) | dict(noise)
    for library in ("torch.onnx", "torch.export", "onnxscript", "onnx_ir"):
        logging.getLogger(library).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch warns about its own internals.
        program = torch.onnx.export(
            _Step(step, parts, list(shapes)).eval(),
            tuple(torch.ones(shape) for shape in shapes.values()),
            input_names=[*inputs, *(f"{name}_in" for name in state), *noise],
            output_names=["actions", *(f"{name}_out" for name in state)],
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # Stack traces, with the paths of this computer.
    program.save(path, external_data=False)
