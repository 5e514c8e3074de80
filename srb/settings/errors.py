"""Errors that users are meant to read, and the exit codes."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from enum import IntEnum
from importlib.util import find_spec


class Exit(IntEnum):
    """Exit codes of every command that gives no verdict. A signal gives 128 plus its number."""

    OK = 0
    FAILED = 1
    BAD_INPUT = 2


class Verdict(IntEnum):
    """Exit codes of `validate`, `rehearse` and `rebuild-summary`."""

    PASS = 0
    THRESHOLDS = 1
    CRASHES = 2
    DRIFT = 3
    INVALID = 4


class UserError(Exception):
    """Something that the user can put right. The message holds the cause and the way out."""


class Fault(Exception):
    """The robot was stopped. `reason` is the episode's `term_reason`."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def nearest(name: str, known: Iterable[str]) -> str:
    by_lower = {choice.lower(): choice for choice in known}
    close = get_close_matches(name[:200].lower(), by_lower, n=1)
    return f"Did you mean '{by_lower[close[0]]}'? " if close else ""


def suggestion(name: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    return f"{nearest(name, choices)}Available: {', '.join(choices) or 'none'}."


def unknown(kind: str, name: str, known: Iterable[str]) -> UserError:
    return UserError(f"No {kind} '{name}'. {suggestion(name, known)}")


def require_positive(option: str, value: float | None) -> None:
    if value is not None and not 0 < value < math.inf:
        raise UserError(f"{option} is {value:g}. Give a number above zero.")


def require(module: str, extra: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise UserError(
            f"{purpose} needs {module}, which the '{extra}' extra installs: "
            f"run `pip install '.[{extra}]'` in a checkout of srb-real, or add [{extra}] to the wheel's name."
        )
