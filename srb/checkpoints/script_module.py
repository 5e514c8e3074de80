"""A TorchScript policy: running it with its memory, and turning that memory into inputs and outputs."""

import copy
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from srb.checkpoints.family import FLAT, Network, NotExportable
from srb.checkpoints.torch_tools import Tensors, export_onnx
from srb.contract.inputs import Array, Arrays
from srb.settings.errors import UserError

_RESETS = ("reset", "reset_memory")


class ScriptNetwork(Network):
    """Each episode runs a new copy of the module, so nothing that it keeps can outlast one."""

    def __init__(self, path: Path) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # torch has deprecated the format.
            module = torch.jit.load(path, map_location="cpu").eval()  # type: ignore[no-untyped-call]
        _require_one_in_one_out(path, module)
        with _as_written():
            for name in _RESETS:  # It may have been saved in the middle of an episode.
                if hasattr(module, name) and not _required_arguments(getattr(module, name)):
                    getattr(module, name)()
        self._path, self._at_start = path, module
        self.inputs, self.action_size = self._sizes()
        self.reset()

    def reset(self) -> None:
        self._module = copy.deepcopy(self._at_start)

    def act(self, inputs: Arrays) -> Array:
        with _as_written():
            action: Array = self._module(torch.tensor(inputs[FLAT])[None]).numpy().flatten()
        return action

    def _sizes(self) -> tuple[dict[str, tuple[int, ...]] | None, int | None]:
        """The format states none. They are known if just one of the weights' widths is taken."""
        weights = [value for value in _attributes(self._at_start).values() if torch.is_tensor(value)]
        widths = {weight.shape[-1] for weight in weights if weight.ndim == 2} - {1}  # One broadcasts.
        taken = {width: size for width in widths if (size := self._action_size_for(width))}
        if len(taken) != 1 or self._action_size_for(max(taken) + 1):
            return None, None
        width, size = taken.popitem()
        return {FLAT: (width,)}, size

    def _action_size_for(self, width: int) -> int | None:
        self.reset()
        try:
            return len(self.act({FLAT: np.zeros(width, np.float32)}))
        except (RuntimeError, torch.jit.Error):
            return None

    def export(self, path: Path, inputs: Mapping[str, tuple[int, ...]]) -> None:
        observation = torch.ones(1, *inputs[FLAT])
        start, module = self._memory(observation), copy.deepcopy(self._at_start)

        def explicit(observation: torch.Tensor, *memory: torch.Tensor) -> tuple[torch.Tensor, ...]:
            # Memory in ONNX starts at zero, so it is the change since the start.
            for (name, first), change in zip(start.items(), memory, strict=True):
                setattr(*_owner(module, name), (first.float() + change).to(first.dtype))
            action = module(observation).reshape(1, -1).float()
            return action, *(getattr(*_owner(module, name)).float() - start[name].float() for name in start)

        def step(tensors: Tensors) -> tuple[torch.Tensor, ...]:
            return tuple(traced(*tensors.values()))

        state = {re.sub(r"\W", "_", name): tuple(first.shape) for name, first in start.items()}
        try:
            # The exporter takes no TorchScript, so its operations are recorded. oneDNN's have no ONNX.
            with _as_written(), torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
                traced = make_fx(explicit)(observation, *(torch.zeros(shape) for shape in state.values()))
            export_onnx(path, step, [traced], inputs, state)
        except RuntimeError as error:
            raise self._not_exportable(
                "it branches on a tensor, or has an operation that ONNX lacks"
            ) from error

    def _memory(self, observation: torch.Tensor) -> Tensors:
        """The attributes that a step writes, as they are at the start of an episode."""
        module, start = copy.deepcopy(self._at_start), _attributes(self._at_start)
        before = _attributes(module)
        writes = {name: value._version for name, value in before.items() if torch.is_tensor(value)}
        with _as_written():
            module(observation.clone())
        memory = {}
        for name, value in _attributes(module).items():
            if name in writes and torch.is_tensor(value) and value.shape == start[name].shape:
                if value is not before[name] or value._version != writes[name] or _differ(value, start[name]):
                    memory[name] = start[name].detach()
            elif _differ(value, start[name]):
                raise self._not_exportable(f"its memory '{name}' is not a tensor of one shape")
        return memory

    def _not_exportable(self, cause: str) -> NotExportable:
        return NotExportable(f"{self._path} cannot become ONNX: {cause}. Run the file itself, with --model.")


@contextmanager
def _as_written() -> Iterator[None]:
    """The optimiser would recompile during the first steps, when the robot is moving."""
    with torch.no_grad(), torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
        yield


def _required_arguments(method: Any) -> list[Any]:
    return [argument for argument in method.schema.arguments[1:] if not argument.has_default_value()]


def _require_one_in_one_out(path: Path, module: Any) -> None:
    if not module._c._has_method("forward"):
        raise UserError(f"{path} has no forward method. Export a module that turns observations to actions.")
    taken, (given,) = _required_arguments(module.forward), module.forward.schema.returns
    if [str(port.type) for port in (*taken, given)] != ["Tensor", "Tensor"]:
        arguments = ", ".join(f"{argument.name}: {argument.type}" for argument in taken)
        raise UserError(
            f"{path} takes ({arguments}) and gives {given.type}. Export a module that takes one tensor of "
            "observations, gives one of actions, and keeps any memory in its buffers."
        )


def _attributes(module: Any) -> dict[str, Any]:
    """Parameters, buffers and plain values, by their dotted names."""
    return {
        f"{prefix}.{name}".lstrip("."): getattr(part, name)
        for prefix, part in module.named_modules()
        for name in part._concrete_type.get_attributes()
    }


def _owner(module: Any, name: str) -> tuple[Any, str]:
    prefix, _, attribute = name.rpartition(".")
    return dict(module.named_modules())[prefix], attribute


def _differ(one: Any, other: Any) -> bool:
    if torch.is_tensor(one) and torch.is_tensor(other):
        return not torch.equal(one, other)
    if type(one) is not type(other):
        return True
    if isinstance(one, dict):
        return _differ(list(one.items()), list(other.items()))
    if isinstance(one, list | tuple):
        return len(one) != len(other) or any(map(_differ, one, other))
    return bool(one != other)
