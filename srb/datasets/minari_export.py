"""A dataset in Minari's format."""

import os
import warnings
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import h5py
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer

from srb.contract import Contract
from srb.contract.spaces import action_space, arranged, observation_space
from srb.datasets.reader import Dataset


def _episode(contract: Contract, demo: h5py.Group) -> EpisodeBuffer:
    observed = {
        key: np.concatenate([demo["obs"][key], demo["next_obs"][key][-1:]]) for key in contract.inputs
    }
    infos = {"time": demo["times/observed"][:]}
    # Minari has an info for each observation, so what belongs to a step goes with the one that it led to.
    for name, column in (("sent", "commands/sent"), ("intervened", "intervened")):
        infos[name] = np.insert(demo[column][:], 0, 0, axis=0)
    for name in ("success", "missed_rate"):
        infos[name] = np.insert(demo["dones"][:] & demo.attrs[name], 0, False)
    observations: Any = arranged(contract, observed)
    return EpisodeBuffer(
        observations=observations,
        actions=demo["actions"][:],
        rewards=demo["rewards"][:],
        terminations=demo["terminated"][:],
        truncations=demo["truncated"][:],
        infos=infos,
    )


def export(dataset: Dataset, folder: Path, name: str) -> None:
    """`folder` becomes a root of Minari's."""
    description, contract = dataset.description, dataset.description.contract
    episodes: Any = map(partial(_episode, contract), dataset)  # One in memory at a time.
    with patch.dict(os.environ, MINARI_DATASETS_PATH=str(folder)), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # It asks for an author, an address and a simulator.
        minari.create_dataset_from_buffers(
            name,
            episodes,
            algorithm_name=description.algo or description.controller,
            action_space=action_space(contract),
            observation_space=observation_space(contract),
            description=description.model_dump_json(),
            jpeg_encoding=False,
        )
