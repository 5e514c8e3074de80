"""Opens a dataset, packed or not."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import h5py

from srb.datasets.description import DESCRIPTION_ATTRIBUTE, FORMAT_VERSION, VERSION_ATTRIBUTE, Description
from srb.settings.errors import UserError
from srb.settings.json_dialect import parse_json
from srb.settings.model import parse


def demo_name(number: int) -> str:
    return f"demo_{number}"


def steps_of(data: h5py.Group, number: int) -> int:
    """Zero for a demonstration that does not open, or was never finished."""
    try:
        return int(data[demo_name(number)].attrs["num_samples"])
    except (KeyError, OSError, RuntimeError):
        return 0


def columns(group: h5py.Group, prefix: str = "") -> Iterator[tuple[str, h5py.Dataset]]:
    """Every array under the group, by its path from there."""
    for name, member in group.items():
        if isinstance(member, h5py.Group):
            yield from columns(member, f"{prefix}{name}/")
        else:
            yield prefix + name, member


@dataclass(frozen=True)
class Dataset:
    path: Path
    description: Description
    data: h5py.Group

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[h5py.Group]:
        """One at a time, since each may be an open file."""
        for number in range(len(self)):
            if not steps_of(self.data, number):
                raise self.loss(number)
            yield self.data[demo_name(number)]

    def loss(self, number: int) -> UserError:
        lost = f"{self.path} has lost {demo_name(number)}"
        if not (file := self.files[number]):
            return UserError(f"{lost}. Restore the file from a copy.")
        if not (part := self.path.parent / file).parent.is_dir():
            return UserError(
                f"{lost}. Until `srb dataset pack` has made it one file, "
                f"it must stay beside its folder {part.parent.name}."
            )
        return UserError(
            f"{lost}: {part} is damaged or missing. Restore it, or keep the other episodes "
            f"with `srb dataset pack --skip-damaged {self.path}`."
        )

    @property
    def files(self) -> list[str | None]:
        """Where each demonstration is, from the dataset's folder; None for one in the file itself."""
        links = (self.data.get(demo_name(number), getlink=True) for number in range(len(self)))
        return [link.filename if isinstance(link, h5py.ExternalLink) else None for link in links]


def _find(place: Path) -> Path:
    """`place` is the file, or the folder of its run."""
    if place.is_file():
        return place
    if len(found := [*place.glob("*.hdf5"), *place.glob("datasets/*.hdf5")]) != 1:
        if not found and any(place.glob("datasets/*.parts")):
            raise UserError(
                f"{place} has only its dataset's parts. "
                f"`srb real_agent collect --resume {place}` links them again."
            )
        if runs := sorted(place.glob("*/datasets")):
            raise UserError(f"{place} holds runs. Name one, such as the latest: {runs[-1].parent}")
        raise UserError(f"{place} is not one dataset. Give an .hdf5 file of `collect`, or its run's folder.")
    return found[0]


@contextmanager
def open_dataset(place: Path) -> Iterator[Dataset]:
    path = _find(place)
    try:
        file = h5py.File(path, "r")
    except OSError as error:
        raise UserError(f"{path} does not open as HDF5: {error}. Give an .hdf5 file of `collect`.") from None
    with file:
        if "data" not in file or file["data"].attrs.get(VERSION_ATTRIBUTE) != FORMAT_VERSION:
            raise UserError(
                f"{path} is not a dataset of format {FORMAT_VERSION}. Open it with the program that wrote it."
            )
        data = file["data"]
        described = parse_json(
            str(data.attrs.get(DESCRIPTION_ATTRIBUTE)).encode(), f"The description in {path}"
        )
        yield Dataset(path, parse(Description, described, str(path)), data)
