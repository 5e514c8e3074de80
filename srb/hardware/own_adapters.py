"""A user's own adapter: `path/to/file.py`, `path/to/file.py:Class`, or an installed entry point."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from srb.hardware.adapter import Adapter
from srb.settings.errors import UserError, unknown
from srb.settings.files import expanded
from srb.settings.model import Settings
from srb.settings.own_code import complete, subclasses_in, their_code

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINTS = "srb_real.adapters"


def is_file(name: str) -> bool:
    return name.partition(":")[0].endswith(".py")


def beside(folder: Path, name: str) -> str:
    """A file that a spec or a profile names is looked for in that one's folder first."""
    path, colon, member = name.partition(":")
    return (
        f"{(folder / path).resolve()}{colon}{member}" if is_file(name) and (folder / path).is_file() else name
    )


def installed() -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group=ENTRY_POINTS)}


def from_entry_point(point: "EntryPoint") -> type[Adapter]:
    source = f"The entry point {point.name} ({point.value})"
    with their_code(source):
        adapter = _checked(point.load(), source)
    if point.name != adapter.NAME:
        raise UserError(f"{source} has the NAME '{adapter.NAME}'. Give both the same name.")
    return adapter


def from_file(name: str) -> type[Adapter]:
    path, _, member = name.partition(":")
    if not expanded(path).is_file():
        raise UserError(f"There is no adapter file {path}. Check the path.")
    found = subclasses_in(expanded(path), Adapter)
    if not found:
        raise UserError(f"{path} defines no adapter. Subclass srb.hardware.adapter.Adapter in it.")
    if member and member not in found:
        raise unknown(f"adapter in {path} named", member, found)
    if not member and len(found) > 1:
        raise UserError(f"{path} defines {' and '.join(found)}. Choose one, as in {path}:{min(found)}.")
    return _checked(found[member or min(found)], name)


def _checked(adapter: Any, source: str) -> type[Adapter]:
    if not (isinstance(adapter, type) and issubclass(adapter, Adapter)):
        raise UserError(f"{source} is not an adapter. Name a subclass of srb.hardware.adapter.Adapter.")
    if not str(vars(adapter).get("NAME", "")).isidentifier():
        raise UserError(f'{source} needs a name of its own for its settings, such as NAME = "my_arm".')
    if not issubclass(adapter.SETTINGS, Settings):
        raise UserError(f"{source} has SETTINGS of another kind. Subclass srb.settings.model.Settings.")
    return complete(adapter)
