"""Markdown tables, and a settings model as one."""

import json
from collections.abc import Iterable, Iterator, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

NOTICE = "<!-- Written by `python -m scripts.generate_reference`. Edit the source, not this page. -->"
_WORDS = {
    bool: "true or false",
    int: "whole number",
    float: "number",
    str: "text",
    Any: "any",
    NoneType: "null",
}
_BOUNDS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [
        "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row) + " |"
        for row in (heads, *rows)
    ]
    return "\n".join([lines[0], "|" + "---|" * len(heads), *lines[1:]])


def settings_table(model: type[BaseModel], prefix: str = "") -> str:
    """Nested models give dotted keys, with NAME for a key of the user's and [] for a list's items."""
    return table(("Key", "Type", "Default", "Meaning"), _rows(model, prefix))


def _rows(model: type[BaseModel], prefix: str, within: Any = None) -> Iterator[tuple[str, ...]]:
    for name, field in model.model_fields.items():
        key, nested = prefix + (field.alias or name), _model_in(field.annotation)
        default = getattr(within, name) if within else field.get_default(call_default_factory=True)
        is_group = isinstance(default, BaseModel)
        if field.description or not is_group:
            shown = "" if is_group else "required" if field.is_required() and not within else _value(default)
            yield f"`{key}`", _type(field.annotation, field.metadata), shown, field.description or ""
        if nested and nested[0] is not model:
            yield from _rows(nested[0], f"{key}{nested[1]}.", default if is_group else None)


def _model_in(kind: Any) -> tuple[type[BaseModel], str] | None:
    """With the part of a key that leads to it."""
    origin = get_origin(kind)
    if origin is None:
        return (kind, "") if isinstance(kind, type) and issubclass(kind, BaseModel) else None
    step = {dict: ".NAME", tuple: "[]", list: "[]"}.get(origin, "")
    return next(((found[0], step + found[1]) for found in map(_model_in, get_args(kind)) if found), None)


def _type(kind: Any, constraints: Sequence[Any] = ()) -> str:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _type(parts[0], FieldInfo.from_annotation(kind).metadata)
    if origin in (Union, UnionType):
        return ", or ".join(dict.fromkeys(_type(part, constraints) for part in parts if part is not NoneType))
    if origin is Literal:
        return " or ".join(map(_value, parts))
    if origin is dict:
        return f"map to {_type(parts[1])}"
    if origin in (tuple, list):
        return f"list of {_type(parts[0])}" if origin is list or ... in parts else f"list of {len(parts)}"
    if _model_in(kind):
        return "keys"
    word = _WORDS.get(kind, getattr(kind, "__name__", str(kind)))
    bounds = {name: getattr(one, name) for one in constraints for name in _BOUNDS if hasattr(one, name)}
    if bounds.keys() == {"ge", "le"}:
        return f"{word}, {bounds['ge']:g} to {bounds['le']:g}"
    return f"{word} {' and '.join(f'{_BOUNDS[name]} {bound:g}' for name, bound in bounds.items())}".strip()


def _value(value: Any) -> str:
    if value in (None, "", (), [], {}):
        return "none"
    return f"`{value if isinstance(value, str) else json.dumps(to_jsonable_python(value))}`"
