"""Running a Python file of the user's, and finding the adapter, task or policy family that it defines."""

import inspect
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

from pydantic import ValidationError

from srb.settings.errors import UserError
from srb.settings.files import sha256_of

log = logging.getLogger(__name__)

T = TypeVar("T")

files_run: dict[str, str] = {}
"""The SHA-256 of each file of the user's that this process has run, by path."""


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
    files_run[str(path)] = sha256_of(path)
    spec = spec_from_file_location(f"srb_own_{len(sys.modules)}_{path.stem}", path)
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)  # pydantic looks its annotations up there.
    with their_code(str(path)):
        spec.loader.exec_module(module)
    return module


def complete(kind: type[T]) -> type[T]:
    """Refuses a class that lacks what its bases list as `REQUIRED`, or a method that we could not call."""
    where = f"{inspect.getfile(kind)}: {kind.__name__}"
    for index, base in enumerate(kind.__mro__):
        below = {name for one in kind.__mro__[:index] for name in vars(one)}
        if missing := [name for name in vars(base).get("REQUIRED", ()) if name not in below]:
            raise UserError(f"{where} has no {' and no '.join(missing)}, which a {base.__name__} needs.")
        for name, ours in vars(base).items() if base.__module__.startswith("srb.") else ():
            if not (inspect.isfunction(ours) and inspect.isfunction(theirs := vars(kind).get(name))):
                continue
            wanted = inspect.signature(ours).parameters
            try:
                if all(one.kind is one.POSITIONAL_OR_KEYWORD for one in wanted.values()):
                    inspect.signature(theirs).bind(*wanted)
            except TypeError:
                raise UserError(f"{where}.{name} must take ({', '.join(wanted)}).") from None
    return kind


def in_words(error: BaseException) -> str:
    if isinstance(error, ValidationError):
        problems = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())
        return f"{error.title}: {'; '.join(problems)}"
    return f"{type(error).__name__}: {str(error).rstrip('.')}".removesuffix(": ")


def own_place(error: BaseException) -> str | None:
    """The last line of the user's that it came through, if any."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.filename in files_run:
            return f"{frame.filename}, line {frame.lineno}, in {frame.name}"
    return None


def own_mistake(error: BaseException) -> str | None:
    return f"{place}: {in_words(error)}." if (place := own_place(error)) else None


@contextmanager
def their_code(source: str) -> Iterator[None]:
    """Turns its exception into a message with the line."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise UserError(own_mistake(error) or f"{source} failed to load: {in_words(error)}.") from None
