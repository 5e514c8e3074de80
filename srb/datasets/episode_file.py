"""One episode in a file of its own, written as it comes."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from srb.contract import Contract
from srb.contract.inputs import Array, Inputs
from srb.datasets.reader import columns
from srb.datasets.rows import Ending, Row

_CHUNK_BYTES = 2048


class EpisodeFile:
    """The first row has only an observation; each later one also has the step that led to its own."""

    def __init__(self, path: Path, contract: Contract) -> None:
        self._path, self._contract, self._inputs = path, contract, Inputs(contract)
        self._file = h5py.File(path, "w")
        self._demo = self._file.create_group(f"data/{path.stem}")
        self._columns: dict[str, h5py.Dataset] = {}
        self._rows = 0

    def append(self, rows: Sequence[Row]) -> None:
        cells: dict[str, dict[int, Array]] = defaultdict(dict)
        for at, row in enumerate(rows, self._rows):
            for key, value in self._inputs.of(row.observation, row.arrays).items():
                cells[f"obs/{key}"][at] = value
            for leaf in self._contract.measurements:
                cells[f"measurements/{leaf.name}"][at] = np.asarray(row.arrays[leaf.name], leaf.dtype)
            for name, value in row.state.items():
                cells[name][at] = np.asarray(value, float)
            for name, value in row.step.items():
                cells[name][at - 1] = np.asarray(value, np.float32 if name.endswith("actions") else None)
        for name, values in cells.items():
            self._put(name, values)
        self._rows += len(rows)
        # Starts the writing now, so that gigabytes of cache neither pile up nor push out the loop's memory.
        os.posix_fadvise(self._file.id.get_vfd_handle(), 0, 0, os.POSIX_FADV_DONTNEED)

    def finish(self, ending: Ending) -> int:
        """Close the file, and return the number of steps."""
        demo, steps = self._demo, self._rows - 1
        for key, observed in list(columns(demo["obs"])):
            self._split_off_next(key, observed, steps)
        for name, column in self._columns.items():
            if name.startswith(("raw/", "input_ages/")):
                column.resize(self._rows, axis=0)
        last = np.arange(steps) == steps - 1
        demo["dones"], demo["terminated"] = last, last & ending.terminated
        demo["truncated"] = last & (not ending.terminated)
        duration_s = float(demo["times/observed"][-1])
        period_s = self._contract.period_s
        # The pacer makes a step at once if it is under a period late, so the duration can hide a gap.
        in_gaps = np.maximum(np.diff(demo["times/sent"]) // period_s - 1, 0).sum()
        missed = max(int(in_gaps), int(duration_s / period_s) - steps)
        timing = {"duration_s": duration_s, "missed_periods": missed, "missed_rate": missed > 0}
        demo.attrs.update({"num_samples": steps, **timing, **ending.attributes})
        self._file.flush()
        self._file.close()
        return steps

    def abandon(self) -> None:
        self._path.unlink()
        self._file.close()

    def _put(self, name: str, values: Mapping[int, Array]) -> None:
        places, first = list(values), next(iter(values.values()))
        if name not in self._columns:
            self._columns[name] = self._demo.create_dataset(
                name,
                (0, *first.shape),
                first.dtype,
                maxshape=(None, *first.shape),
                chunks=(max(1, _CHUNK_BYTES // first.nbytes), *first.shape),
                fillvalue=np.nan if first.dtype.kind == "f" else None,  # A raw input may come and go.
            )
        column = self._columns[name]
        column.resize(places[-1] + 1, axis=0)
        unbroken = places[-1] - places[0] + 1 == len(places)
        column[slice(places[0], None) if unbroken else places] = np.stack(list(values.values()))

    def _split_off_next(self, key: str, observed: Any, steps: int) -> None:
        demo = self._demo
        if observed.ndim <= 2:
            demo[f"next_obs/{key}"] = observed[1:]
            observed.resize(steps, axis=0)
            return
        # A view, since a copy would double the size of a dataset with images.
        demo.create_dataset(f"final_obs/{key}", data=observed[steps:])
        observed.resize(steps, axis=0)
        view_next(demo, key)


def view_next(demo: h5py.Group, key: str) -> None:
    """The view goes by path, so it must be made anew for a demonstration with another name."""
    observed, final = demo[f"obs/{key}"], demo[f"final_obs/{key}"]
    view = h5py.VirtualLayout(observed.shape, observed.dtype)
    if len(observed) > 1:
        view[:-1] = h5py.VirtualSource(".", observed.name, observed.shape)[1:]
    view[-1:] = h5py.VirtualSource(".", final.name, final.shape)
    demo.create_virtual_dataset(f"next_obs/{key}", view)
