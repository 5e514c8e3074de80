"""A dataset on disk, which opens at every moment.

While it grows, its file only links to a file for each episode. Replacing it is what commits an episode.
"""

import logging
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import h5py

from srb.datasets.description import Description, training_count
from srb.datasets.reader import demo_name, open_dataset
from srb.recording.run_log import RESERVE_BYTES, free_bytes
from srb.settings.errors import UserError
from srb.settings.files import locked, replacing, write_json

log = logging.getLogger(__name__)

_EARLIER = "earlier.hdf5"


def _parts(path: Path) -> Path:
    return path.with_suffix(".parts")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _write(
    path: Path, description: Description, lengths: Sequence[int], put: Callable[[h5py.Group, int], object]
) -> None:
    """Replace the dataset's file, in a way that outlasts a power cut. `put` adds a demonstration."""
    with replacing(path) as partial:
        with h5py.File(partial, "w") as file:
            data = file.create_group("data")
            data.attrs.update(description.attributes(len(lengths), sum(lengths)))
            for number in range(len(lengths)):
                put(data, number)
            names, split = [demo_name(n).encode() for n in range(len(lengths))], training_count(len(lengths))
            for mask, members in (("train", names[:split]), ("valid", names[split:])):
                file.create_dataset(f"mask/{mask}", data=members, dtype="S16")
        _sync(partial)
    _sync(path.parent)


class Store:
    def __init__(self, path: Path, description: Description) -> None:
        self._path, self._description, self._folder = path, description, _parts(path)
        self._files: list[str] = []
        self._lengths: list[int] = []
        self._folder.mkdir(exist_ok=True)
        if path.exists():
            self._take_over()
        self._link()

    def __len__(self) -> int:
        return len(self._files)

    @property
    def next_part(self) -> Path:
        """Where the open episode goes. Until it is committed, nothing links to it."""
        return self._folder / f"{demo_name(len(self))}.hdf5"

    def commit(self, length: int) -> None:
        _sync(self.next_part)
        _sync(self._folder)
        self._files.append(f"{self._folder.name}/{self.next_part.name}")
        self._lengths.append(length)
        self._link()

    def _take_over(self) -> None:
        with open_dataset(self._path) as dataset:
            files, self._lengths = dataset.files, [int(demo.attrs["num_samples"]) for demo in dataset]
        if None in files:  # It was packed, and now becomes a part itself.
            (self._folder / _EARLIER).unlink(missing_ok=True)
            os.link(self._path, self._folder / _EARLIER)
            _sync(self._folder)
        self._files = [file or f"{self._folder.name}/{_EARLIER}" for file in files]

    def _link(self) -> None:
        def put(data: h5py.Group, number: int) -> None:
            data[demo_name(number)] = h5py.ExternalLink(self._files[number], f"/data/{demo_name(number)}")

        _write(self._path, self._description, self._lengths, put)


@contextmanager
def growing(path: Path, description: Description) -> Iterator[Store]:
    """Waits for the writer of a run that was just killed, which may be committing its last episode."""
    path.parent.mkdir(exist_ok=True)
    with locked(path.parent):
        yield Store(path, description)


def pack(path: Path) -> None:
    """Make it one file, with SRB's manifest beside it. The parts go only once that file is on the disk."""
    with locked(path.parent):
        with open_dataset(path) as dataset:
            lengths = [int(demo.attrs["num_samples"]) for demo in dataset]
            if parts := {path.parent / file for file in dataset.files if file}:
                _drop_unlinked(_parts(path), parts)
                _require_room(path, size := sum(part.stat().st_size for part in parts))
                log.info("Packing %.1f MB into one file.", size / 1e6)
                _write(
                    path,
                    dataset.description,
                    lengths,
                    lambda data, number: data.copy(dataset.data[demo_name(number)], demo_name(number)),
                )
        if _parts(path).exists():
            shutil.rmtree(_parts(path))
        manifest = dataset.description.sidecar(path.name, len(lengths), sum(lengths))
        write_json(path.with_suffix(".srb.json"), manifest)


def _drop_unlinked(folder: Path, linked: set[Path]) -> None:
    for part in set(folder.glob("demo_*.hdf5")) - linked:
        part.unlink()


def _require_room(path: Path, size: int) -> None:
    if (lacking := size + RESERVE_BYTES - free_bytes(path)) > 0:
        raise UserError(
            f"The disk lacks {lacking / 1e6:.1f} MB to make {path} one file. It opens as it is, beside "
            f"{_parts(path).name}. Free some room, then run `srb dataset pack {path}`."
        )
