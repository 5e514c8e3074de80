"""Reading NumPy's archives, whose headers may claim anything."""

from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from srb.settings.bounds import MOST_ARRAY_BYTES
from srb.settings.errors import UserError
from srb.settings.files import opened


def read_arrays(path: Path, way_out: str) -> dict[str, NDArray[Any]]:
    """A `.npz` file. A member yields no more than the size that it states, whatever its shape claims."""
    with opened(path) as file:
        try:
            archive, arrays = ZipFile(file), {}
            if sum(member.file_size for member in archive.infolist()) > MOST_ARRAY_BYTES:
                raise ValueError(f"it unpacks to over {MOST_ARRAY_BYTES >> 20} MB, which is the limit")
            for name in archive.namelist():
                with archive.open(name) as member:
                    arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
        except Exception as error:  # Between them, zipfile, its codecs and NumPy raise a dozen kinds.
            raise UserError(f"{path} does not open as arrays: {error!s:.200}. {way_out}") from None
    return arrays
