"""The text of a module. Whatever an env or a user wrote goes into it only as a literal."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from srb.generate.description import Description
from srb.runtime.modules import CONSTANTS, MODULE_FORMAT
from srb.settings.files import read_bytes
from srb.settings.shipped import render

_WIDTH = 110
_INDENT = " " * 4


def module_constants(env: Description, overrides: Sequence[str], hardware: Sequence[str]) -> dict[str, Any]:
    return {
        "MODULE_FORMAT": MODULE_FORMAT,
        "ENV_ID": env.env_id,
        "OVERRIDES": tuple(overrides),
        "HARDWARE": tuple(hardware),
        "SIM_ROBOT": env.robot,
        "GAPS": env.gaps,
        "EPISODE_LENGTH_S": env.episode_length_s,
        **{name: env.stated[field] for field, name in CONSTANTS.items() if field in env.stated},
    }


def render_module(constants: Mapping[str, Any]) -> str:
    return render("module.py.j2", {"python": python_literal}, constants=constants)


def read_generated(path: Path) -> str:
    """A checkout that Git gave CRLF has not drifted."""
    return read_bytes(path).decode("utf-8-sig", "replace").replace("\r\n", "\n")


def python_literal(value: Any, column: int = 0, indent: str = "") -> str:
    """On one line where it fits after `column`. Unlike `pprint`'s, the layout is the same in every Python."""
    line = _one_line(value)
    if column + len(line) < _WIDTH or not (value and isinstance(value, dict | list | tuple)):
        return line
    inner = indent + _INDENT
    if all(item is None or isinstance(item, int | float) for item in value) and not isinstance(value, dict):
        rows = textwrap.wrap(line[1:-1].rstrip(",") + ",", _WIDTH - len(inner), break_on_hyphens=False)
    else:
        rows = [
            f"{label}{python_literal(item, len(inner + label), inner)}," for label, item in _entries(value)
        ]
    return "\n".join([line[0], *(inner + row for row in rows), indent + line[-1]])


def _entries(value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, dict):
        return [(f"{_one_line(key)}: ", item) for key, item in value.items()]
    return [("", item) for item in value]


def _one_line(value: Any) -> str:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else ascii(value)
    if not isinstance(value, dict | list | tuple):
        return repr(value)
    items = ", ".join(label + _one_line(item) for label, item in _entries(value))
    if isinstance(value, tuple):
        return f"({items},)" if len(value) == 1 else f"({items})"
    return f"{{{items}}}" if isinstance(value, dict) else f"[{items}]"
