"""A dataset in LeRobot's format."""

import math
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset

from srb.contract import Contract
from srb.contract.spaces import input_boxes
from srb.contract.terms import VECTOR
from srb.datasets.reader import Dataset
from srb.settings.errors import UserError

_SCALARS = {
    "next.reward": ("rewards", "float32"),
    "next.done": ("dones", "bool"),
    "intervened": ("intervened", "bool"),
    "measured_time": ("times/observed", "float64"),  # LeRobot's own `timestamp` is the nominal one.
}
_FLAGS = {"next.success": "success", "missed_rate": "missed_rate"}
_EMBED_IMAGES = "lerobot.datasets.dataset_writer.embed_images"
"""It goes through a table row by row even where there is no image, which is most of an export's time."""


def _feature(dtype: object, shape: tuple[int, ...], names: list[str] | None = None) -> dict[str, Any]:
    return {"dtype": str(dtype), "shape": shape or (1,), "names": names}


def _features(contract: Contract) -> dict[str, tuple[str, dict[str, Any]]]:
    """By LeRobot's name: our column, and how LeRobot describes it."""
    action = _feature("float32", (contract.action_size,), list(contract.channel_units))
    features = {"action": ("actions", action), "command": ("commands/sent", dict(action))}
    for key, box in input_boxes(contract).items():
        name, feature = "state" if key == VECTOR else key.replace("/", "."), _feature(box.dtype, box.shape)
        if box.dtype == np.uint8 and box.shape[2:] == (3,):
            name = "images." + name.removeprefix("image_")
            feature = _feature("image", box.shape, ["height", "width", "channels"])
        features[f"observation.{name}"] = (f"obs/{key}", feature)
    return features | {name: (column, _feature(dtype, ())) for name, (column, dtype) in _SCALARS.items()}


def export(dataset: Dataset, folder: Path, name: str) -> None:
    description = dataset.description
    rate_hz = 1 / description.contract.period_s
    if not math.isclose(rate_hz, round(rate_hz), rel_tol=2e-3):
        raise UserError(f"LeRobot takes only whole rates, and this is {rate_hz:g} Hz. Export to Minari.")
    features = _features(description.contract)
    stated = {key: one for key, (_, one) in features.items()} | {key: _feature("bool", ()) for key in _FLAGS}
    out = LeRobotDataset.create(name, round(rate_hz), stated, root=folder, use_videos=False)
    has_images = any(one["dtype"] == "image" for one in stated.values())
    for demo in dataset:
        columns = {key: _cells(demo[column], feature) for key, (column, feature) in features.items()}
        columns |= {key: demo["dones"][:][:, None] & demo.attrs[flag] for key, flag in _FLAGS.items()}
        for step in range(len(demo["dones"])):
            out.add_frame({key: cells[step] for key, cells in columns.items()} | {"task": description.task})
        with nullcontext() if has_images else patch(_EMBED_IMAGES, lambda table: table, create=True):
            out.save_episode()
    out.finalize()


def _cells(column: Any, feature: dict[str, Any]) -> Any:
    """Images stay on the disk until their step."""
    if feature["dtype"] == "image":
        return column
    return np.asarray(column, feature["dtype"]).reshape(-1, *feature["shape"])
