"""What pydantic finds wrong with a file, in its author's terms."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from srb.settings.errors import nearest, suggestion

_MOST_SHOWN = 8
_VERSION_KEYS = ("format_version", "schema_version")
_UNION_MEMBER = re.compile(r"(constrained-)?(bool|float|int|str)|.*\[.*\]")
_NUMBER = r"[-+−]?[0-9.]+(e[-+]?[0-9]+)?"
_NOT_A_NUMBER = {
    r".*,.*": "Write one number, with a point before its decimals and nothing between its thousands.",
    r"[0-9:.]*:[0-9.]+": "Write one number, in the key's unit: 90 for a minute and a half in seconds.",
    r"[-+]?[0-9]{20,}|[-+]?[0-9.]+e\+?[0-9]{3,}": "It is too large.",
    r"−.*": "Write the minus as a hyphen.",
    _NUMBER: "Write it without quotes. (In a spec, ${oc.decode:${oc.env:NAME}} makes a variable a number.)",
    _NUMBER + r" ?%": "Write a share as a fraction: 0.5 for 50%.",
    _NUMBER + r" ?[^0-9]+": "Write the number alone, in the key's own unit.",
}


def explain(model: type[BaseModel], error: ValidationError, prefix: str) -> str:
    found: list[Any] = error.errors(include_url=False)
    for problem in found:
        # The keys of another version are not faults.
        is_version = problem["loc"] and problem["loc"][-1] in _VERSION_KEYS
        if is_version and problem["type"] == "literal_error" and isinstance(problem["input"], int):
            return (
                f"'{_key(problem['loc'], prefix)}' is {problem['input']!r:.20}, and this srb reads "
                f"{problem['ctx']['expected']}. For a later format, install a later srb-real."
            )
    # A misspelt key also shows up as a missing one, so the misspelling goes first.
    found.sort(key=lambda problem: problem["type"] != "extra_forbidden")
    shown = dict.fromkeys(_explain(model, problem, prefix) for problem in found[:_MOST_SHOWN])
    return " ".join(shown) + f" And {len(found) - _MOST_SHOWN} more." * (len(found) > _MOST_SHOWN)


def _key(path: Sequence[int | str], prefix: str) -> str:
    return ".".join(f"{part!s:.80}" for part in (prefix, *path) if part != "")


def _explain(model: type[BaseModel], problem: Any, prefix: str) -> str:
    kind, path, given = problem["type"], problem["loc"], problem["input"]
    if kind == "extra_forbidden":
        return f"Unknown key '{_key(path, prefix)}'. {_in_place_of(model, path, prefix)}"
    key = _key([part for part in path if not _UNION_MEMBER.fullmatch(str(part))], prefix)
    if kind == "missing":
        return f"'{key}' is required."
    subject = f"'{key}': " if key else ""
    if given is None and not key:
        return "it is empty. It should hold keys and values."
    if kind == "value_error":
        return f"{subject}{problem['ctx']['error']}."
    if kind == "union_tag_invalid":
        tag, choices = problem["ctx"]["tag"], re.findall("'(.*?)'", problem["ctx"]["expected_tags"])
        return f"{subject}there is no '{tag:.60}'. {suggestion(tag, choices)}"
    if kind == "too_long" and isinstance(given, list):
        return f"{subject}it takes {problem['ctx']['max_length']} items at most, not {given!r:.60}."
    expected = {
        "model_type": "Input should be keys and values",
        "dict_type": "Input should be keys and values",
        "bool_parsing": "Input should be true or false",
        "tuple_type": "Input should be a list",
    }.get(kind, problem["msg"])
    return f"{subject}{expected}, not {given!r:.60}. {_way_out(problem)}".rstrip()


def _way_out(problem: Any) -> str:
    kind, given = problem["type"], problem["input"]
    wants_text = kind == "string_type"
    if given is None:
        advice = "A blank, ~ and null are no value: give one, or remove the key."
        return f"{advice} If ~ is meant as text, put it in quotes." if wants_text else advice
    if wants_text and isinstance(given, bool):
        return "Put it in quotes: without them yes, no, on and off are true or false."
    if wants_text and isinstance(given, int | float):
        return "Put it in quotes: without them it is a number."
    if kind == "literal_error":
        return nearest(str(given), re.findall("'(.*?)'", problem["ctx"]["expected"]))
    if kind == "tuple_type" and not isinstance(given, dict):
        return "Write it in brackets, with commas: [a, b]."
    if kind == "int_type" and isinstance(given, float):
        return "Write a whole number, with no point."
    if kind in ("int_type", "float_type") and isinstance(given, str):
        return next(
            (hint for form, hint in _NOT_A_NUMBER.items() if re.fullmatch(form, given[:60], re.I)), ""
        )
    return ""


def _in_place_of(model: type[BaseModel], path: Sequence[int | str], prefix: str) -> str:
    """A key that is spelt as one elsewhere in the file is most often indented wrongly."""
    name = str(path[-1])
    for key in _all_keys(model):
        if ".".join(key) == name:
            return "In a file, nest the parts of a key, each on its own line, in place of the dots."
        if key[-1] == name:
            return f"Did you mean '{_key(key, prefix)}'? Check how it is indented."
    for part in path[:-1]:
        if part in model.model_fields:
            model = _model_in(model.model_fields[str(part)].annotation) or model
    return suggestion(name, model.model_fields)


def _all_keys(model: type[BaseModel]) -> Iterator[tuple[str, ...]]:
    """Those that no list or chosen name is on the way to."""
    for name, field in model.model_fields.items():
        yield (name,)
        if isinstance(inner := field.annotation, type) and _model_in(inner):
            yield from ((name, *key) for key in _all_keys(inner))


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if not get_args(annotation):
        return annotation if isinstance(annotation, type) and issubclass(annotation, BaseModel) else None
    return next(filter(None, map(_model_in, get_args(annotation))), None)
