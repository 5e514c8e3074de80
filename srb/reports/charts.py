"""Charts as data, for templates/chart.html.j2 to draw. Places are percentages, so text keeps its size."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from srb.contract.inputs import Array


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    style: str = "g"
    """A format for the ticks. With "d" they fall on whole numbers."""

    @classmethod
    def around(cls, values: Iterable[float], style: str = "g") -> "Axis":
        finite = [value for value in values if math.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        margin = max(0.08 * (high - low), 0.01 * abs(high)) or 1.0
        return cls(low - margin, high + margin, style)

    def place(self, value: Any) -> Any:
        return np.round(100 * (value - self.low) / (self.high - self.low), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        rough = max((self.high - self.low) / 6, float(self.style == "d"))
        decade = 10 ** math.floor(math.log10(rough))
        step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= rough)
        values = [step * n for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        return [(self.place(value), format(value, self.style.replace("d", ".0f"))) for value in values]


@dataclass
class Chart:
    """`role` arguments name CSS classes, and `hint` ones are shown on hovering."""

    title: str
    x: Axis
    y: Axis | None
    x_label: str = ""
    shape: str = "wide"
    lines: list[dict[str, Any]] = field(default_factory=list)
    boxes: list[dict[str, Any]] = field(default_factory=list)
    rules: list[dict[str, Any]] = field(default_factory=list)
    dots: list[dict[str, Any]] = field(default_factory=list)

    def line(self, x: Array, y: Array, role: str) -> None:
        known = np.isfinite(x) & np.isfinite(y)
        points = zip(self.x.place(x[known]).tolist(), self._down(y[known]).tolist(), strict=True)
        self.lines.append({"points": " ".join(f"{x:g},{y:g}" for x, y in points), "role": role})

    def dot(self, x: float, y: float, role: str, hint: str = "") -> None:
        self.dots.append({"x": self.x.place(x), "y": self._down(y), "role": role, "hint": hint})

    def level(self, y: float, role: str) -> None:
        self.rules.append({"x": (0, 100), "y": (self._down(y),) * 2, "role": role})

    def upright(self, x: float, role: str, between: Sequence[float] | None = None) -> None:
        ends = [self._down(end) for end in between] if between else (0, 100)
        self.rules.append({"x": (self.x.place(x),) * 2, "y": ends, "role": role})

    def box(self, x: tuple[float, float], y: tuple[float, float], role: str, hint: str = "") -> None:
        (left, right), (bottom, top) = self.x.place(np.array(x)), self._down(np.array(y))
        size = {"width": round(right - left, 2), "height": round(bottom - top, 2)}
        self.boxes.append({"x": left, "y": top, **size, "role": role, "hint": hint})

    def _down(self, y: Any) -> Any:
        """With no y axis, values run from 0 to 1."""
        return np.round(100 - (self.y or Axis(0, 1)).place(y), 2)
