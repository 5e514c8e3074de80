"""Which file describes the policy at a path, and in which format."""

from pathlib import Path
from types import ModuleType
from typing import Any

from srb.importing.draft import Data, known
from srb.importing.files import Files, run_folders
from srb.importing.formats import isaac_env, isaac_io, legged_gym, mjlab, own, rl_lab, rl_sar
from srb.importing.network import is_network
from srb.settings.errors import UserError

_FORMATS = (own, rl_lab, rl_sar, legged_gym, isaac_io, mjlab, isaac_env)
"""Where a run has several, the earlier ones tell more."""
_TITLES = "; ".join(format.TITLE for format in _FORMATS)


def find_files(path: Path, policy: Path | None) -> Files:
    """`path` is a description, a network with one beside it, or a folder with both."""
    if not path.exists():
        raise UserError(f"There is no {path}. Give a policy's folder, or the file that describes it.")
    if path.is_file() and not is_network(path):
        return Files(path, policy)
    folder, policy = (path, policy) if path.is_dir() else (path.parent, policy or path)
    found: dict[Path, int] = {}
    unreadable = []
    for candidate in _candidates(folder, policy):
        try:
            if format := _format_of(Files(candidate).read(candidate)):
                found[candidate] = _FORMATS.index(format)
        except UserError as error:
            unreadable.append(error)
    # A damaged description must not give way to one that tells less.
    if unreadable and min(found.values(), default=len(_FORMATS)) >= _FORMATS.index(mjlab):
        raise unreadable[0]
    best = [candidate for candidate, rank in found.items() if rank == min(found.values())]
    if len(best) > 1:
        raise UserError(f"{folder} has several descriptions: {', '.join(map(str, best))}. Give one of them.")
    if not best:
        inside = sorted({*folder.glob("*/config.yaml"), *folder.glob("*/params")})
        others = "".join(f" Did you mean {one.parent}?" for one in inside[:5])
        raise UserError(f"Nothing in {folder} describes a policy.{others} These do: {_TITLES}.")
    return Files(best[0], policy)


def read_draft(files: Files) -> tuple[str, Data]:
    """The format's title, and what the files say."""
    data = files.read(files.main)
    if not (format := _format_of(data)):
        raise UserError(f"{files.main} does not describe a policy. These do: {_TITLES}.")
    return format.TITLE, _as_saved(known(format.read(data, files)))


def _candidates(folder: Path, policy: Path | None) -> list[Path]:
    paths = [path for one in run_folders(folder) for path in sorted(one.iterdir()) if path.is_file()]
    descriptions = [path for path in paths if path.suffix.lower() in (".yaml", ".yml")]
    networks = [path for path in ([policy] if policy else paths) if path.suffix.lower() == ".onnx"]
    return [path for path in (*descriptions, *networks) if not path.name.startswith(".")]


def _format_of(data: Any) -> ModuleType | None:
    return next((one for one in _FORMATS if isinstance(data, dict) and one.recognises(data)), None)


def _as_saved(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_saved(item) for key, item in value.items()}
    return [_as_saved(item) for item in value] if isinstance(value, list | tuple) else value
