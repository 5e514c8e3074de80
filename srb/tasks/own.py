"""A user's own task: `./srb_tasks/<name>.py`, which runs only when a command names that task."""

from pathlib import Path
from typing import TypeVar

from srb.settings.errors import UserError
from srb.settings.files import python_files, sha256_of
from srb.settings.own_code import complete, subclasses_in

FOLDER = "srb_tasks"
T = TypeVar("T")


def own_tasks() -> dict[str, Path]:
    return python_files(Path(FOLDER))


def own_part(task: str, base: type[T]) -> type[T] | None:
    """The task's subclass of `base`, if it has a file with one. Classes that it builds on do not count."""
    if not (path := own_tasks().get(task)):
        return None
    found = subclasses_in(path, base)
    last = [name for name, kind in found.items() if not set(kind.__subclasses__()) & set(found.values())]
    if len(last) > 1:
        raise UserError(
            f"{path} defines {' and '.join(last)}, but a task has one {base.__name__}. Remove one."
        )
    return complete(found[last[0]]) if last else None


def own_task_sha256(task: str) -> str | None:
    return sha256_of(path) if (path := own_tasks().get(task)) else None


def refuse_to_replace(shipped: str) -> None:
    if path := own_tasks().get(shipped):
        raise UserError(f"{path} has the name of a task of srb-real. Give it another.")
