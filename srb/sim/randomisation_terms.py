"""What one term of a randomisation is, and the ways in which it can be written."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

from pydantic import GetCoreSchemaHandler
from pydantic_core import core_schema

from srb.settings.errors import suggestion

Span = tuple[float, float]
Value = float | Span | dict[str, float | Span] | None
"""None leaves the robot as it is."""
Kind = Literal["legs", "base"]
OTHERS = "others"
CHANNELS = ("linear", "angular")


@dataclass(frozen=True)
class Term:
    meaning: str
    unit: str
    physical: Span
    """No robot has a value outside this."""
    nominal: float = 0.0
    """What holds where the term is not given. NaN stands for a figure of the robot's own model."""
    parts: tuple[str, ...] | Literal["motors"] = ()
    """Those that can be named. The motors are a legged robot's joints, or a base's channels."""
    kinds: tuple[Kind, ...] = ("legs",)

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> Any:
        return core_schema.no_info_before_validator_function(self._checked, handler(source))

    def _checked(self, value: Any) -> Value:
        if value is None:
            return None
        if not isinstance(value, Mapping):
            return self._span(value)
        if not self.parts:
            raise ValueError("it has no parts; give a number or [low, high]")
        for part in value:
            if self.parts != "motors" and part not in (*self.parts, OTHERS):
                raise ValueError(f"it has no part '{part}'. {suggestion(str(part), self.parts)}"[:-1])
        return {str(part): self._span(span, f"for {part}, ") for part, span in value.items()} or None

    def _span(self, value: Any, where: str = "") -> float | Span:
        is_range = isinstance(value, list | tuple) and len(value) == 2
        ends = value if is_range else (value, value)
        if not all(
            isinstance(end, Real) and not isinstance(end, bool) and math.isfinite(end) for end in ends
        ):
            raise ValueError(f"{where}give a number or [low, high], not {value!r:.60}")
        (low, high), (least, most) = map(float, ends), self.physical
        if low > high:
            raise ValueError(f"{where}give the lower end first: [{high:g}, {low:g}]")
        if low < least or high > most:
            raise ValueError(
                f"{where}{low if low < least else high:g} cannot be physical; "
                f"keep it from {least:g} to {most:g} {self.unit}".rstrip()
            )
        return (low, high) if is_range else low


def overlaid(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    """A term that names only some of its parts leaves the others as they were."""
    terms = dict(below)
    for name, value in above.items():
        if isinstance(value, Mapping) and OTHERS not in value and (before := terms.get(name)) is not None:
            terms[name] = {**(before if isinstance(before, Mapping) else {OTHERS: before}), **value}
        else:
            terms[name] = value
    return terms
