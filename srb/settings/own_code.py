"""Running a Python file of the user's, and finding the adapter, task or policy family that it defines."""

import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from srb.settings.errors import UserError

log = logging.getLogger(__name__)

T = TypeVar("T")


def subclasses_in(path: Path, base: type[T]) -> dict[str, type[T]]:
    """Those that the file itself defines, by name. It runs once in a process, which says so."""
    module = _run(path.resolve())
    return {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, base) and value.__module__ == module.__name__
    }


@cache
def _run(path: Path) -> ModuleType:
    log.info("Your code: %s", path)
    spec = spec_from_file_location(f"srb_own_{len(sys.modules)}_{path.stem}", path)
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)  # pydantic looks its annotations up there.
    with their_code(str(path)):
        spec.loader.exec_module(module)
    return module


@contextmanager
def their_code(source: str) -> Iterator[None]:
    """Turns its exception into a message with the line."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == source
        ]
        where = f"{source}, line {lines[-1]}," if lines else source
        raise UserError(f"{where} failed to load: {type(error).__name__}: {error}. Put that right.") from None
