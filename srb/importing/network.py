"""The network that comes with a description: ONNX, or TorchScript."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from srb.checkpoints.family import FLAT, Checkpoint, Network
from srb.checkpoints.registry import blamed_on, family_of
from srb.contract.inputs import Array, Arrays
from srb.policies.onnx_policy import open_session
from srb.settings.errors import UserError, require
from srb.settings.files import read_bytes

TORCHSCRIPT = "torchscript"
_AFFIX = r"(in|out|input|output|next|new|prev|previous|last|updated|init|initial|final)"
_ACTIONS = ("actions", "action", "continuous_actions", "mu", "mean")
_DTYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}


def is_network(path: Path) -> bool:
    return path.suffix.lower() == ".onnx" or bool(path.is_file() and family_of(TORCHSCRIPT).recognise(path))


def onnx_metadata(path: Path) -> dict[str, str]:
    return dict(_session(path).get_modelmeta().custom_metadata_map)


def load_network(path: Path) -> Network:
    if path.suffix.lower() == ".onnx":
        return ForeignOnnx(path)
    read_bytes(path)
    if not is_network(path):
        raise UserError(
            f"{path} is neither ONNX nor TorchScript. Give the exported policy, and not a checkpoint of "
            "its training. If Git LFS holds it, run `git lfs pull`."
        )
    family, checkpoint = family_of(TORCHSCRIPT), Checkpoint(path, TORCHSCRIPT)
    family.require("Converting TorchScript")
    with blamed_on(checkpoint):
        return family.load(checkpoint)


class ForeignOnnx(Network):
    """Run as it came, whatever it calls its memory, to hold the artifact's copy against."""

    def __init__(self, path: Path) -> None:
        self._path, self._session = path, _session(path)
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        self._memory = [(port, answer) for port in inputs if (answer := _answer_to(port, outputs))]
        paired = {port.name for pair in self._memory for port in pair}
        self._observations = [port for port in inputs if port.name not in paired]
        others = [port for port in outputs if port.name not in paired]
        actions = others if len(others) == 1 else [port for port in others if port.name in _ACTIONS]
        if len(actions) != 1 or not self._observations or any(port.type not in _DTYPES for port in inputs):
            raise UserError(
                f"{path} has the inputs {[port.name for port in inputs]} and the outputs "
                f"{[port.name for port in outputs]}. Export it with inputs of floats, with its action "
                "called `actions`, and with any memory as X_in and X_out."
            )
        self._action, self._has_more_outputs = actions[0], len(others) > 1
        widths = {port.name: _width(port) for port in self._observations}
        names = [FLAT] if len(widths) == 1 else list(widths)
        pairs = zip(names, widths.values(), strict=True)
        self.inputs = {name: (width,) for name, width in pairs if width} if all(widths.values()) else None
        self.action_size = _width(self._action)
        self.facts = {"memory": [port.name for port, _ in self._memory]}
        self.reset()

    def reset(self) -> None:
        self._state = {port.name: np.zeros(_shape(port), _DTYPES[port.type]) for port, _ in self._memory}

    def act(self, inputs: Arrays) -> Array:
        feed = dict(self._state)
        for port in self._observations:
            values = inputs[FLAT if len(self._observations) == 1 else port.name]
            feed[port.name] = np.asarray(values, _DTYPES[port.type]).reshape(*_shape(port)[:-1], -1)
        action, *state = self._session.run([self._action.name, *(out.name for _, out in self._memory)], feed)
        self._state = dict(zip(self._state, state, strict=True))
        return np.asarray(action).ravel()

    def export(self, path: Path, inputs: Any) -> None:
        shutil.copyfile(self._path, path)
        renames = {
            port.name: f"memory_{index}{ending}"
            for index, pair in enumerate(self._memory)
            if pair[0].name.removesuffix("_in") + "_out" != pair[1].name or not pair[0].name.endswith("_in")
            for port, ending in zip(pair, ("_in", "_out"), strict=True)
        }
        stacked = [port.name for port in self._observations if np.prod(_shape(port)[:-1]) > 1]
        if renames or stacked or self._has_more_outputs or not _stands_alone(path):
            require("onnx", "sim", f"Making one self-contained file of {self._path}")
            from srb.importing.onnx_rewrite import rewrite

            kept = [self._action.name, *(answer.name for _, answer in self._memory)]
            rewrite(self._path, path, renames, stacked, kept)


def _session(path: Path) -> Any:
    if read_bytes(path).startswith(b"version https://git-lfs"):
        raise UserError(f"{path} is only a pointer of Git LFS. Run `git lfs pull`.")
    return open_session(path)


def _stands_alone(copy: Path) -> bool:
    try:
        open_session(copy)
    except UserError:  # Its weights are in another file.
        return False
    return True


def _shape(port: Any) -> list[int]:
    return [size if isinstance(size, int) else 1 for size in port.shape]


def _width(port: Any) -> int | None:
    return int(np.prod(_shape(port))) if port.shape and isinstance(port.shape[-1], int) else None


def _answer_to(port: Any, outputs: Sequence[Any]) -> Any:
    """The output that carries this input's memory on, such as hn for h0, or next_state for state."""
    alike = [one for one in outputs if one.name not in _ACTIONS and _shape(one) == _shape(port)]
    found = [one for one in alike if _stem(one.name) == _stem(port.name)]
    return found[0] if len(found) == 1 and len(outputs) > 1 else None


def _stem(name: str) -> str:
    stem = re.sub(rf"^{_AFFIX}_|_{_AFFIX}(?=$|_?\d+$)|\.\d+$", "", name.lower())
    return re.sub(r"^([hc])_?[0n]$", r"\1", stem)
