"""Looking into a checkpoint with no framework, and without running its pickle."""

import pickletools
import zipfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path


def members(path: Path) -> list[str]:
    """Of a zip file, which is what torch and Stable-Baselines3 save. Empty for anything else."""
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return archive.namelist()
    return []


def pickled_names(path: Path) -> frozenset[str]:
    """The keys, class names and other text in a file from `torch.save`. Empty for anything else."""
    return _pickled_names(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _pickled_names(path: Path, modified: int) -> frozenset[str]:
    names = members(path)
    if any(name.endswith("/constants.pkl") for name in names):
        return frozenset()  # TorchScript
    for name in names:
        if name.split("/")[1:] == ["data.pkl"]:
            with suppress(ValueError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
                operations = pickletools.genops(archive.read(name))
                return frozenset(value for _, value, _ in operations if isinstance(value, str))
    return frozenset()
