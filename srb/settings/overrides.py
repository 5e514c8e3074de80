"""Bare `key=value` words of the command line."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from srb.settings.bounds import MOST_LEVELS
from srb.settings.errors import UserError, nearest
from srb.settings.files import parse_yaml

_HAS_PRESETS = "randomisation"
"""A name or a file under this key is what the keys below it are laid over."""


def parse_overrides(words: Iterable[str], groups: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Nested settings for each of `groups`, the first parts of the keys that a command accepts.

    A later word wins, so that a program can lay its own over a user's or over stored ones.
    """
    tree: dict[str, Any] = {group: {} for group in groups}
    for word in words:
        key, equals, text = word.partition("=")
        group, *path = key.split(".")
        if not equals:
            raise UserError(f"Unexpected word '{word}'. A setting is written key=value; see --help.")
        if group not in groups or not path:
            near = nearest(key, [".".join([name, *path]) for name in get_close_matches(group, groups)])
            raise UserError(
                f"This command has no key '{key}'. {near if path else ''}"
                f"Its keys are like {', '.join(f'{name}.KEY' for name in groups)}."
            )
        if not all(path) or len(path) > MOST_LEVELS:
            raise UserError(f"'{key:.80}' is not a key. Join its parts with single dots.")
        if not text.strip():
            raise UserError(f"{key}= has no value. Give one; for none at all, write {key}=null.")
        if text.lstrip().startswith("#"):
            raise UserError(f"{word}: a # starts a comment. For text, write \"{key}='{text}'\".")
        value = parse_yaml(text, f"The value of {key}", blanks=False)
        if path[-1] == _HAS_PRESETS and isinstance(value, str):
            value = {"preset": value}
        if _HAS_PRESETS in path[:-1]:
            _refuse_whole_and_part(key, flattened(tree))
        for part in reversed(path):
            value = {part: value}
        tree = merge(tree, {group: value})
    return tree


def latest_words(words: Iterable[str]) -> tuple[str, ...]:
    """The last for each key."""
    return tuple({word.partition("=")[0]: word for word in words}.values())


def refuse_repeats(words: Iterable[str]) -> None:
    """For the words of one command line, where a key with two values is a slip."""
    first: dict[str, str] = {}
    for word in words:
        key, equals, _ = word.partition("=")
        if equals and first.setdefault(key, word) != word:
            raise UserError(f"'{key}' is given twice: {first[key]} and {word}. Keep one.")


def _refuse_whole_and_part(key: str, earlier: Iterable[str]) -> None:
    for whole, part in (sorted((key, other), key=len) for other in earlier):
        if part.startswith(f"{whole}."):
            raise UserError(f"Of {whole} and {part}, one would undo the other. Write {whole}.others=...")


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_nest = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both_nest else value
    return merged


def flattened(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """By the dotted keys that overrides use."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat
