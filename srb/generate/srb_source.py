"""Reads the `Env` class of a module that SRB generated. Its source is parsed, and never run."""

import ast
import json
import math
from pathlib import Path
from typing import Any

from srb.runtime.modules import parse_python
from srb.settings.errors import UserError

_NUMBERS = {"inf": math.inf, "min": -math.inf, "max": math.inf}  # The last two are a dtype's extremes.
_BOX_ARGUMENTS = ("low", "high", "shape", "dtype")


class Box(dict[str, Any]):
    """The arguments of a `gymnasium.spaces.Box`."""


def read_attributes(path: Path, names: tuple[str, ...]) -> dict[str, Any]:
    """Those of `names` that the class sets. A Dict space becomes a dict, and an enum's member its name."""
    classes = [one for one in parse_python(path).body if isinstance(one, ast.ClassDef) and one.name == "Env"]
    if not classes:
        raise UserError(f"{path} has no class Env. Give a module from SRB's srb/interfaces/sim_to_real/env/.")
    attributes: dict[str, Any] = {}
    for statement in classes[-1].body:
        match statement:
            case ast.AnnAssign(ast.Name(name), _, ast.expr() as node) | ast.Assign([ast.Name(name)], node):
                try:
                    attributes |= {name: _value(node)} if name in names else {}
                except (ValueError, TypeError, RecursionError):
                    raise UserError(
                        f"{path}, line {node.lineno}: {name} is not as SRB writes it. Write it out in full."
                    ) from None
    return attributes


def _value(node: ast.expr) -> Any:
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return [_value(item) for item in items]
        case ast.Dict(keys, values):
            return {key and _value(key): _value(item) for key, item in zip(keys, values, strict=True)}
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.Attribute(_, name):
            return _NUMBERS.get(name, name)
        case ast.Call(ast.Attribute(_, name) | ast.Name(name), arguments, keywords):
            options = {str(keyword.arg): _value(keyword.value) for keyword in keywords}
            return _call(name, [_value(argument) for argument in arguments], options)
    return ast.literal_eval(node)


def _call(name: str, arguments: list[Any], options: dict[str, Any]) -> Any:
    match name, arguments:
        case "Box", _:
            return Box(zip(_BOX_ARGUMENTS, arguments, strict=False), **options)
        case "Dict" | "OrderedDict", [dict() as entries]:
            return dict(sorted(entries.items())) if name == "Dict" else entries  # As Gymnasium orders them.
        case "Dict" | "OrderedDict", _:
            return dict(*arguments)
        case "slice", [start, stop, *_]:
            return slice(start, stop)
        case "model_validate_json", [text]:
            return json.loads(text)
        case "float", [text]:
            return float(text)
        case "full", [_, fill]:
            return fill
        case "array" | "asarray" | "frozenset" | "model_validate" | "dtype", _:
            return next(iter(arguments), [])
    raise ValueError(name)
