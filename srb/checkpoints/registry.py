"""The policy families: ours, and the user's own in `./srb_families/<algo>.py`."""

import pkgutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from srb.checkpoints import families
from srb.checkpoints.family import Checkpoint, Family, Network
from srb.settings.errors import UserError, unknown
from srb.settings.files import python_files
from srb.settings.own_code import complete, own_place, subclasses_in

FOLDER = "srb_families"


class OwnFamily(Family):
    """A file with a `Network` that is made from a checkpoint. It runs only when its algo is asked for."""

    def __init__(self, algo: str, file: Path) -> None:
        self.TITLE, self.ALGOS, self.file = str(file), (algo,), file

    def recognise(self, path: Path) -> Collection[str]:
        return self.ALGOS if path.is_file() else ()

    def load(self, checkpoint: Checkpoint) -> Network:
        if not (kind := self.part(Network)):
            raise UserError(f"{self.file} has no policy. Subclass srb.checkpoints.family.Network in it.")
        network: Network = kind(checkpoint)
        return network

    def way_out(self, error: Exception) -> str:
        return f"Check the checkpoint, and {own_place(error) or self.file}."

    def part(self, base: type) -> Any:
        """The file's subclass of `base`, or None."""
        found: dict[str, Any] = subclasses_in(self.file, base)
        if len(found) > 1:
            raise UserError(f"{self.file} defines {' and '.join(found)}. Keep one {base.__name__} in it.")
        return next(map(complete, found.values()), None)


@cache
def all_families() -> dict[str, Family]:
    """Ours, by the name of the family's file."""
    names = [module.name for module in pkgutil.iter_modules(families.__path__)]
    return {name: import_module(f"{families.__name__}.{name}").FAMILY for name in names}


def family_of(algo: str) -> Family:
    ours = {name: family for family in all_families().values() for name in family.ALGOS}
    own = {name.lower(): file for name, file in python_files(Path(FOLDER)).items()}
    if algo in own and algo in ours:
        raise UserError(f"{own[algo]} has the name of an algo of srb-real. Give it another.")
    if algo in own:
        return OwnFamily(algo, own[algo])
    if algo not in ours:
        raise UserError(f"{unknown('algo', algo, ours | own)} One of your own is a file in {FOLDER}/.")
    return ours[algo]


@contextmanager
def blamed_on(checkpoint: Checkpoint, verb: str = "load") -> Iterator[None]:
    """Frameworks meet a damaged file, or one of another version, with errors of any kind."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        family = family_of(checkpoint.algo)
        raise UserError(
            f"{family.TITLE} cannot {verb} {checkpoint.path} as {checkpoint.algo}: "
            f"{type(error).__name__}: {str(error).strip():.400}\n{family.way_out(error)}"
        ) from None
