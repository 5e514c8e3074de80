"""Says in words how a module's constants have changed, and what follows from that."""

from collections.abc import Iterator, Mapping
from typing import Any

_NO_FIT = "trained policies no longer fit"
_RESULTS = "results are no longer comparable"
_MEANINGS = {
    "ACTION_RATE": ("period", _NO_FIT),
    "OBSERVATIONS": ("input", _NO_FIT),
    "ACTIONS": ("action", _NO_FIT),
    "BARE": ("observation as a plain array", _NO_FIT),
    "NESTED": ("observation as a nested dictionary", _NO_FIT),
    "HISTORY_LAYOUT": ("history layout", _NO_FIT),
    "HISTORY_FILL": ("history fill", _NO_FIT),
    "FACTS": ("fact", _NO_FIT),
    "MEASUREMENTS": ("measurement", _RESULTS),
    "EPISODE_LENGTH_S": ("episode length", _RESULTS),
    "COMMAND_MAPPING": ("command mapping", "a hand-held device moves the robot differently"),
    "REQUIREMENTS": ("capability tags", "the adapters must claim these"),
    "HARDWARE": ("adapters", "a run reaches the robot another way"),
    "SIM_ROBOT": ("robot", "check that the profile is this robot's"),
}


def explain_drift(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    if "MODULE_FORMAT" not in before:
        return ["the file is damaged, or is not one that `gen` wrote"]
    lines = []
    for name in {**after, **before}:
        old, new = before.get(name), after.get(name)
        subject, consequence = _MEANINGS.get(name, (name.lower().replace("_", " "), ""))
        if name == "GAPS" and isinstance(old, list) and isinstance(new, list):
            old, new = len(old), len(new)
        unit = " s" if name in ("ACTION_RATE", "EPISODE_LENGTH_S") and new else ""
        # Nothing has run on a module with gaps, so nothing follows from filling them.
        ending = unit + (f": {consequence}" if consequence and not before.get("GAPS") else "")
        lines += [change + ending for change in _changes(subject, old, new)]
    return lines or ["only the text differs, and not what it states: trained policies still fit"]


def _changes(subject: str, old: Any, new: Any) -> Iterator[str]:
    if old == new:
        return
    if (old_parts := _by_name(old)) is not None and (new_parts := _by_name(new)) is not None:
        yield from (f"{subject} {name} is gone" for name in old_parts if name not in new_parts)
        yield from (f"{subject} {name} is new" for name in new_parts if name not in old_parts)
        kept = [name for name in old_parts if name in new_parts]
        if kept != (order := [name for name in new_parts if name in old_parts]):
            yield f"{subject} order {', '.join(kept)} → {', '.join(order)}"
        for name in kept:
            yield from _changes(f"{subject} {name}", old_parts[name], new_parts[name])
    elif isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _changes(f"{subject} {key}", old.get(key), new.get(key))
    else:
        yield f"{subject} {_shown(old)} → {_shown(new)}"


def _by_name(parts: Any) -> dict[str, Any] | None:
    parts = [] if parts is None else parts
    if not (isinstance(parts, list) and all(isinstance(part, dict) and "name" in part for part in parts)):
        return None
    return {str(part["name"] or f"[{index}]"): part for index, part in enumerate(parts)}


def _shown(value: Any) -> str:
    text = "none" if value is None else repr(list(value) if isinstance(value, tuple) else value)
    return text if len(text) <= 80 else f"{text[:77]}..."
