"""A dataset in Minari's format."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import h5py
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer

from srb.contract import Contract
from srb.contract.spaces import action_space, arranged, observation_space
from srb.datasets.reader import Dataset, steps_of

_PIECE_BYTES = 16 << 20


def _pieces(contract: Contract, number: int, demo: h5py.Group) -> Iterator[EpisodeBuffer]:
    """Minari joins the buffers that have one id, so an episode with images need not fit in memory."""
    seen, steps = {key: demo["obs"][key] for key in contract.inputs}, demo.attrs["num_samples"]
    infos = {"time": demo["times/observed"][:]}
    # Minari has an info for each observation, so what belongs to a step goes with the one that it led to.
    for name, column in (("sent", "commands/sent"), ("intervened", "intervened")):
        infos[name] = np.insert(demo[column][:], 0, 0, axis=0)
    for name in ("success", "missed_rate"):
        infos[name] = np.insert(demo["dones"][:] & demo.attrs[name], 0, False)
    size = 1 + _PIECE_BYTES * steps // sum(column.nbytes for column in seen.values())
    for first in range(0, steps, size):
        rows, is_last = slice(first, first + size), first + size >= steps
        observed = {key: column[rows] for key, column in seen.items()}
        if is_last:
            observed = {
                key: np.concatenate([one, demo["next_obs"][key][-1:]]) for key, one in observed.items()
            }
        observations: Any = arranged(contract, observed)
        yield EpisodeBuffer(
            id=number,
            observations=observations,
            actions=demo["actions"][rows],
            rewards=demo["rewards"][rows],
            terminations=demo["terminated"][rows],
            truncations=demo["truncated"][rows],
            infos={name: values[first : rows.stop + is_last] for name, values in infos.items()},
        )


def export(dataset: Dataset, folder: Path, name: str) -> None:
    """`folder` becomes a root of Minari's."""
    description, contract = dataset.description, dataset.description.contract
    pieces: Any = (piece for number, demo in enumerate(dataset) for piece in _pieces(contract, number, demo))
    with patch.dict(os.environ, MINARI_DATASETS_PATH=str(folder)), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # It asks for an author, an address and a simulator.
        made = minari.create_dataset_from_buffers(
            name,
            pieces,
            algorithm_name=description.algo or description.controller,
            action_space=action_space(contract),
            observation_space=observation_space(contract),
            description=description.model_dump_json(),
            jpeg_encoding=False,
        )
        # It notes only the last piece's length as an episode's.
        lengths = [{"total_steps": steps_of(dataset.data, number)} for number in range(len(dataset))]
        made.storage.update_episode_metadata(lengths)
