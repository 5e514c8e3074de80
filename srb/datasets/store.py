"""A dataset on disk, which opens at every moment.

While it grows, its file only links to a file for each episode. Replacing it is what commits an episode.
"""

import logging
import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import h5py

from srb.datasets.description import Description, training_count
from srb.datasets.episode_file import view_next
from srb.datasets.reader import columns, demo_name, open_dataset, steps_of
from srb.recording.run_log import RESERVE_BYTES, free_bytes
from srb.settings.errors import UserError
from srb.settings.files import locked, replacing, sync, write_json

log = logging.getLogger(__name__)

_EARLIER = "earlier.hdf5"


def _parts(path: Path) -> Path:
    return path.with_suffix(".parts")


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
        sync(partial)
    sync(path.parent)


class Store:
    def __init__(self, path: Path, description: Description) -> None:
        self._path, self._description, self._folder = path, description, _parts(path)
        self._files: list[str] = []
        self._lengths: list[int] = []
        self._folder.mkdir(exist_ok=True)
        if path.exists():
            self._take_over()
        else:
            self._adopt_parts()
        self._link()

    def __len__(self) -> int:
        return len(self._files)

    @property
    def next_part(self) -> Path:
        """Where the open episode goes. Until it is committed, nothing links to it."""
        return self._folder / f"{demo_name(len(self))}.hdf5"

    def commit(self, length: int) -> None:
        sync(self.next_part, self._folder)
        self._add(length)
        self._link()

    def _take_over(self) -> None:
        with open_dataset(self._path) as dataset:
            files, self._lengths = dataset.files, [int(demo.attrs["num_samples"]) for demo in dataset]
        if None in files:  # It was packed, and now becomes a part itself.
            (self._folder / _EARLIER).unlink(missing_ok=True)
            os.link(self._path, self._folder / _EARLIER)
            sync(self._folder)
        self._files = [file or f"{self._folder.name}/{_EARLIER}" for file in files]

    def _adopt_parts(self) -> None:
        """Whatever is there must be linked, or it would be written over."""
        if (earlier := self._folder / _EARLIER).exists():
            with open_dataset(earlier) as dataset:
                self._lengths = [steps_of(dataset.data, number) for number in range(len(dataset))]
            self._files = [f"{self._folder.name}/{_EARLIER}"] * len(self._lengths)
        numbers = (part.stem.removeprefix("demo_") for part in self._folder.glob("demo_*.hdf5"))
        last = max(map(int, filter(str.isdecimal, numbers)), default=-1)
        for number in range(len(self), last + 1):
            steps = _steps_in(self.next_part, number)
            if steps or number < last:
                self._add(steps)
            else:  # Most likely the episode that was open.
                _set_aside(self.next_part)

    def _add(self, length: int) -> None:
        self._files.append(f"{self._folder.name}/{self.next_part.name}")
        self._lengths.append(length)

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


def relink(path: Path, description: Description) -> None:
    """If the file of links is missing, make it anew from the parts."""
    if _parts(path).exists():
        with locked(path.parent):
            if not path.exists():
                Store(path, description)
    elif not path.exists() and path.with_suffix(".srb.json").exists():
        raise UserError(f"{path} is missing. Put it back, or leave out --resume for a new dataset.")


def pack(path: Path, *, skip_damaged: bool = False) -> None:
    """Make it one file, with SRB's manifest beside it. The parts go only once that file is on the disk."""
    with locked(path.parent):
        with open_dataset(path) as dataset:
            files = dataset.files
            steps = [steps_of(dataset.data, number) for number in range(len(dataset))]
            kept, damaged = [number for number, count in enumerate(steps) if count], set()
            for number, file in enumerate(files):
                if not steps[number]:
                    if not (skip_damaged and file and _parts(path).exists()):
                        raise dataset.loss(number)
                    damaged.add(path.parent / file)
                    log.warning("Leaving out %s, which is damaged or missing.", demo_name(number))
            lengths = [steps[number] for number in kept]
            if parts := {path.parent / file for file in files if file}:
                _drop_unlinked(_parts(path), parts)
                _require_room(path, size := sum(part.stat().st_size for part in parts if part.exists()))
                log.info("Packing %.1f MB into one file.", size / 1e6)
                _write(
                    path, dataset.description, lengths, lambda data, n: _copy(dataset.data, kept[n], data, n)
                )
        for part in filter(Path.exists, damaged):
            _set_aside(part)
        if _parts(path).exists():
            shutil.rmtree(_parts(path))
        manifest = dataset.description.sidecar(path.name, len(lengths), sum(lengths))
        write_json(path.with_suffix(".srb.json"), manifest)


def _copy(source: h5py.Group, old: int, data: h5py.Group, new: int) -> None:
    data.copy(source[demo_name(old)], demo_name(new))
    if new != old and "final_obs" in (demo := data[demo_name(new)]):
        for key, _ in columns(demo["final_obs"]):
            del demo[f"next_obs/{key}"]
            view_next(demo, key)


def _set_aside(part: Path) -> None:
    """Someone may yet get something out of it."""
    (folder := part.parent.with_suffix(".damaged")).mkdir(exist_ok=True)
    kept = part.rename(folder / f"{time.time_ns()}_{part.name}")
    log.warning("%s is not whole, and is set aside as %s.", part.name, kept)


def _steps_in(part: Path, number: int) -> int:
    with suppress(KeyError, OSError, RuntimeError), h5py.File(part, "r") as file:
        return steps_of(file["data"], number)
    return 0


def _drop_unlinked(folder: Path, linked: set[Path]) -> None:
    for part in set(folder.glob("demo_*.hdf5")) - linked:
        part.unlink()


def _require_room(path: Path, size: int) -> None:
    if (lacking := size + RESERVE_BYTES - free_bytes(path)) > 0:
        raise UserError(
            f"The disk lacks {lacking / 1e6:.1f} MB to make {path} one file. It opens as it is, beside "
            f"{_parts(path).name}. Free some room, then run `srb dataset pack {path}`."
        )
