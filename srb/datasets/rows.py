"""What the loop hands to the process that writes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from srb.contract.inputs import Array


class Row(NamedTuple):
    observation: Sequence[float]
    arrays: dict[str, Array]
    state: dict[str, Any]
    """The other columns of the moment of this observation."""
    step: dict[str, Any]
    """The columns of the step that led to it."""


class Ending(NamedTuple):
    terminated: bool
    """Otherwise it was cut off."""
    attributes: dict[str, Any]


Order = list[Row] | Ending | None
"""Append these, commit the open episode, or drop it."""
