"""What is in a dataset."""

from typing import Any

import h5py
import numpy as np

from srb.datasets.reader import Dataset, columns


def _demo(demo: h5py.Group) -> dict[str, Any]:
    stated = {name: np.asarray(value).item() for name, value in demo.attrs.items()}
    return stated | {
        "return": float(demo["rewards"][:].sum()),
        "intervened_steps": int(demo["intervened"][:].sum()),
        "rate_hz": stated["num_samples"] / stated["duration_s"],
    }


def summarise(dataset: Dataset) -> dict[str, Any]:
    description = dataset.description
    return {
        "dataset": str(dataset.path),
        "packed": not any(dataset.files),
        **description.model_dump(mode="json", exclude={"contract"}),
        "period_s": description.contract.period_s,
        "columns": {
            name: {"shape": column.shape[1:], "dtype": str(column.dtype)}
            for demo in dataset
            for name, column in columns(demo)
        },
        "demos": list(map(_demo, dataset)),
    }
