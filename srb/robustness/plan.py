"""Which terms are swept, and over which levels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from srb.settings.errors import UserError, suggestion
from srb.sim.randomisation import TERMS, Randomisation, parts_of, terms_of
from srb.sim.randomisation_sweeps import Sweep, sweepable
from srb.sim.randomisation_terms import Span

CHOSEN_DIGITS = 3
"""Of a level that nobody asked for."""
_ONLY_IN_THE_WHOLE = ("start_position_m", "start_yaw_rad", "push_interval_s")
"""By themselves they change nothing on a flat floor."""


@dataclass(frozen=True)
class Line:
    """One term's sweep. The other terms stay as `background` has them."""

    sweep: Sweep
    background: Randomisation
    own: Span
    """What the robot has before the term is changed. NaN where only its model knows."""
    own_is_nominal: bool
    levels: tuple[float, ...]
    """Those that the ranking is over. The robot's own are tried as well."""

    @property
    def centre(self) -> float:
        return tidy(sum(self.own) / 2)

    @property
    def first_levels(self) -> list[float]:
        return sorted({level for level in (*self.levels, *self.own, self.centre) if math.isfinite(level)})

    def at(self, level: float) -> Randomisation:
        return self.background if level == self.centre else self.background.changed(self.sweep.at(level))


def tidy(level: float, digits: int = 5) -> float:
    """So that a level is the number that is printed for it."""
    return float(f"{level:.{digits}g}")


def plan_lines(
    robot: str, asked: Sequence[str], per_side: int, background: Randomisation, ranges: Randomisation | None
) -> list[Line]:
    """Each of `asked` is a term, or `TERM=A,B,C` with its levels. None asked means all."""
    usual = {sweep.key: sweep for sweep in sweepable(robot)}
    chosen: dict[str, list[float]] = {}
    for word in asked:
        name, has_levels, levels = word.partition("=")
        for key in _keys(name, robot, usual):
            chosen[key] = _numbers(word, levels) if has_levels else []
    if not asked:
        given = [name for name in (ranges or background).given if name not in _ONLY_IN_THE_WHOLE]
        keys = [*(() if ranges else usual), *(key for name in given for key in _keys(name, robot, usual))]
        chosen = {key: [] for key in keys}
    lines = []
    for key, values in chosen.items():
        sweep = usual.get(key) or _other_sweep(key)
        own = _span_in(background, sweep, robot)
        line = Line(sweep, background, own or (sweep.nominal,) * 2, not own, tuple(map(tidy, values)))
        extent = _span_in(ranges, sweep, robot) if ranges else _usual_extent(sweep, own)
        if extent and not values:
            line = replace(line, levels=_spread(extent, line.centre, per_side))
        if line.levels:
            for level in line.first_levels:
                line.at(level).for_robot(robot, "--term")
            lines.append(line)
        elif asked:
            where = "in --ranges" if ranges else "of its own"
            raise UserError(f"{key} has no range {where} to sweep. Give its levels: --term {key}=A,B,C.")
    return lines


def _keys(name: str, robot: str, usual: dict[str, Sweep]) -> list[str]:
    """A term whose parts are usually swept apart stands for each of them."""
    term, _, part = name.partition(".")
    if term not in terms_of(robot):
        raise UserError(f"The {robot} has no term '{term}'. {suggestion(term, terms_of(robot))}")
    if part and part not in parts_of(term, robot):
        raise UserError(f"{term} has no part '{part}'. {suggestion(part, parts_of(term, robot))}")
    return [key for key in usual if key.startswith(f"{name}.")] or [name]


def _numbers(word: str, levels: str) -> list[float]:
    try:
        values = sorted({float(level) for level in levels.split(",")})
    except ValueError:
        values = [math.nan]
    if not all(map(math.isfinite, values)):
        raise UserError(f"--term {word}: give numbers with commas between, such as delay_s=0.02,0.04.")
    return values


def _other_sweep(key: str) -> Sweep:
    term = TERMS[key.partition(".")[0]]
    nominal = term.nominal if math.isfinite(term.nominal) else math.nan
    return Sweep(key, term.unit, nominal, nominal, nominal, term.meaning)


def _span_in(description: Randomisation, sweep: Sweep, robot: str) -> Span | None:
    """Over all the parts that `sweep` sets."""
    name, _, part = sweep.key.partition(".")
    parts = (part,) if part else parts_of(name, robot) or ("",)
    if not (ends := [tidy(end) for span in description.spans(name, parts) for end in span or ()]):
        return None
    is_size = sweep.at(1.0)[sweep.key] != 1.0  # Of an error either way.
    return (max(map(abs, ends)),) * 2 if is_size else (min(ends), max(ends))


def _usual_extent(sweep: Sweep, own: Span | None) -> Span | None:
    """It reaches past a robot that is near its end, or there would be no margin to find."""
    if not own:
        return (sweep.low, sweep.high) if sweep.low < sweep.high else None
    least, most = TERMS[sweep.key.partition(".")[0]].physical
    low, high = np.fmin(sweep.low, own[0] - abs(own[0]) / 2), np.fmax(sweep.high, own[1] + abs(own[1]))
    return max(float(low), least), min(float(high), most)


def _spread(extent: Span, centre: float, per_side: int) -> tuple[float, ...]:
    """Evenly from the centre to each end, and never outside `extent`."""
    low, high = extent
    if low <= centre <= high:
        inner = np.linspace(centre, extent, per_side + 1)[1:-1].ravel()
    else:
        inner = np.linspace(low, high, per_side)[1:-1]
    levels = {tidy(level, CHOSEN_DIGITS) for level in inner if level != centre}
    return tuple(sorted({tidy(low), tidy(high), *(one for one in levels if low < one < high)} - {centre}))
