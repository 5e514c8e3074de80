"""Lays a declaration over what an env says. It can name, split and explain, but not change the spaces."""

import math
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from srb.generate.declaration import Draft
from srb.settings.errors import UserError, suggestion

_BOUNDS = ("low", "high")
_FOR_EACH_VALUE = (*_BOUNDS, "labels", "channels", "units", "scale", "offset", "clip", "ends")
_FOR_ALL_VALUES = ("key", "dtype", "unit", "frame", "kind")
_OF_THE_SPACE = (*_BOUNDS, "dtype", "clip", "bare", "nested")


def overlay(found: Draft, declared: Draft, source: str) -> Draft:
    try:
        return _joined(found, declared) | {
            "observations": _leaves(found["observations"], declared),
            "actions": _parts(found["actions"], declared.get("actions", []), "the action"),
            "facts": found.get("facts", {}) | declared.get("facts", {}),
        }
    except UserError as error:
        raise UserError(f"{source}: {error}") from None


def size_of(part: Draft) -> int:
    """Of a leaf or a term; 0 if it does not say."""
    if "shape" in part:
        return math.prod(part["shape"])
    return int(part.get("size") or len(part.get("channels", ())))


def _leaves(found: list[Draft], declared: Draft) -> list[Draft]:
    inputs: dict[str, list[Draft]] = {}
    for leaf in found:
        inputs.setdefault(leaf.get("key", ""), []).append(leaf)
    entries: dict[str, list[Draft]] = {key: [] for key in inputs}
    homes = {leaf.get("name"): leaf.get("key", "") for leaf in found}
    for entry in declared.get("observations", []):
        only = next(iter(inputs)) if len(inputs) == 1 else None
        if (key := entry.get("key", homes.get(entry.get("name"), only))) is None:
            name = entry.get("name", "")
            raise UserError(
                f"the env has no leaf '{name}'. {suggestion(name, map(str, homes))} "
                "To rename or split an input, give its `key`."
            )
        entries[_an_input(key, inputs)].append(entry)
    for key in declared.get("exclude", []):
        entries.pop(_an_input(key, inputs), None)
    return [
        leaf
        for key in entries
        for leaf in _parts(inputs[key], entries[key], f"the input '{key}'" if key else "the observation")
    ]


def _an_input(key: str, inputs: dict[str, list[Draft]]) -> str:
    if key not in inputs:
        raise UserError(f"the env's observation has no key '{key}'. {suggestion(key, filter(None, inputs))}")
    return key


def _parts(found: list[Draft], entries: list[Draft], what: str) -> list[Draft]:
    """Entries that only use the env's own names add to those parts. Any others divide the whole anew."""
    named = {part["name"]: part for part in found if "name" in part}
    given = {entry.get("name"): entry for entry in entries}
    if len(given) == len(entries) and given.keys() <= named.keys():
        entries = [extent(part) | given.get(part.get("name"), {}) for part in found]
    total = sum(map(size_of, found))
    whole: Draft = {"shape": [total]} if "shape" in found[0] else {"size": total}
    whole = extent(found[0]) if len(found) == 1 else whole
    sized = []
    for entry in entries:
        namesake = named.get(entry.get("name"))
        if not (size_of(entry) or namesake or len(entries) == 1):
            raise UserError(f"{what} is divided into several parts, so give each its `{next(iter(whole))}`.")
        sized.append(entry if size_of(entry) else (extent(namesake) if namesake else whole) | entry)
    if (declared := sum(map(size_of, sized))) != total:
        raise UserError(
            f"{what} has {total} values in the env, but {declared} here. List all of it in order."
        )
    shapes: list[list[Any]] = [[part.get("shape", ()) for part in side] for side in (found, sized)]
    if shapes[0] != shapes[1] and any(len(shape) > 1 for side in shapes for shape in side):
        raise UserError(f"{what} has the shape {whole['shape']} in the env. An image or a map is one leaf.")
    return [_joined(_known(found, span), entry) for entry, span in _with_spans(sized)]


def extent(part: Draft) -> Draft:
    return {"shape": part["shape"]} if "shape" in part else {"size": size_of(part)}


def _with_spans(parts: list[Draft]) -> Iterator[tuple[Draft, slice]]:
    for part, stop in zip(parts, accumulate(map(size_of, parts)), strict=True):
        yield part, slice(stop - size_of(part), stop)


def _known(found: list[Draft], span: slice) -> Draft:
    """What the env says of these values."""
    touched = []
    for part, its in _with_spans(found):
        if its == span:
            return part
        if its.start < span.stop and span.start < its.stop:
            touched.append(part)
    known = {
        field: touched[0][field]
        for field in _FOR_ALL_VALUES
        if field in touched[0] and all(part.get(field) == touched[0][field] for part in touched)
    }
    for field in _FOR_EACH_VALUE:
        values = [value for part in found for value in _each(part.get(field), size_of(part))][span]
        if None not in values or (field in _BOUNDS and set(values) != {None}):
            known[field] = values[0] if field in _BOUNDS and len(set(values)) == 1 else values
    return known


def _each(value: Any, size: int) -> list[Any]:
    return value if isinstance(value, list) and value else [None if value == [] else value] * size


def _joined(known: Draft, declared: Draft) -> Draft:
    for field in _OF_THE_SPACE:
        is_open = field == "clip" and field not in known  # An unbounded action.
        if field in declared and declared[field] != known.get(field) and not is_open:
            raise UserError(f"`{field}` comes from the env's space, and cannot be declared. Remove it.")
    # `ends` are those of an action that is bounded only in part.
    for ends, clip in zip(known.get("ends", ()), declared.get("clip", ()), strict=False):
        if any(end not in (None, given) for end, given in zip(ends, clip, strict=True)):
            raise UserError(
                f"`clip` has {list(clip)} where the env has {ends}. Keep each end that the env gives."
            )
    return known | declared
