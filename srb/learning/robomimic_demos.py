"""A collected dataset for robomimic: the check that it can be learned from, and its batches."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import torch

from srb.checkpoints.robomimic_file import RobomimicModel, quietly
from srb.contract import Contract
from srb.datasets.reader import demo_name, open_dataset
from srb.settings.errors import UserError


@dataclass(frozen=True)
class Demos:
    path: Path
    env_args: dict[str, Any]
    lowest_action: float
    highest_action: float


def checked_demos(place: Path, contract: Contract, *, rewards: bool) -> Demos:
    with open_dataset(place) as dataset:
        path, description = dataset.path, dataset.description
        if differences := "; ".join(description.contract.differences(contract)):
            raise UserError(
                f"{path} does not fit this env: {differences.replace('for the policy', 'for the dataset')}. "
                f"Train with the module of {description.task} that collected it, or collect again."
            )
        if not len(dataset):
            raise UserError(f"{path} has no demonstrations. Add some with `srb real_agent collect --resume`.")
        inputs = [name for name, leaves in contract.inputs.items() if leaves[0].dtype != "uint8"]
        needed = ["actions", *(f"obs/{name}" for name in inputs)]
        needed += ["rewards", *(f"next_obs/{name}" for name in inputs)] if rewards else []
        ends = []
        for number, demo in enumerate(dataset):
            if bad := next((name for name in needed if not np.isfinite(demo[name]).all()), None):
                unheard = ", ".join(description.unheard_terms)
                cause = f" Its collector could not hear the commands of {unheard}." if unheard else ""
                raise UserError(
                    f"{path} cannot be learned from: {demo_name(number)} has NaN or infinity in {bad}."
                    f"{cause} Collect again."
                )
            ends += [float(np.min(demo["actions"])), float(np.max(demo["actions"]))]
        return Demos(path, orjson.loads(dataset.data.attrs["env_args"]), min(ends), max(ends))


class Batches:
    """Drawn evenly from every demonstration, in the form that the model's `train_on_batch` takes."""

    def __init__(self, demos: Demos, model: RobomimicModel, contract: Contract) -> None:
        self._model, train = model, model.config.train
        own = list(contract.inputs)
        # Like the loader, this takes a model's only key for the env's only input.
        self._columns = {key: own[0] if len(own) == 1 else key for key in model.inputs}
        names = list(self._columns.values())
        if not set(names) <= set(own):
            raise UserError(f"The model takes {names}, and {demos.path} has {own}. Train a new one.")
        small = all(len(shape) == 1 for shape in model.inputs.values())
        with quietly():
            from robomimic.utils.dataset import SequenceDataset

            sequences = SequenceDataset(
                str(demos.path),
                names,
                ("actions", "rewards", "terminated"),
                frame_stack=model.frames,
                seq_length=train.seq_length,
                # Its cache cannot hold a key with a slash.
                hdf5_cache_mode="low_dim" if small and "/" not in "".join(names) else None,
                hdf5_use_swmr=False,
                load_next_obs=model.config.algo_name != "bc",
            )
        self._count = len(sequences)
        self._sequence = cache(sequences.get_item) if small else sequences.get_item

    def draw(self) -> dict[str, Any]:
        model = self._model
        rows = torch.randint(self._count, (model.config.train.batch_size,)).tolist()
        batch = torch.utils.data.default_collate([self._sequence(row) for row in rows])
        # `dones` also marks where time ran out, after which the return would have gone on.
        batch["dones"] = batch.pop("terminated")
        batch["actions"] = (batch["actions"] - model.offset) / model.scale
        for group in batch.keys() & {"obs", "next_obs"}:
            batch[group] = model.prepared({key: batch[group][name] for key, name in self._columns.items()})
        processed: dict[str, Any] = model.algo.process_batch_for_training(batch)
        return processed
