"""The cost of a process, and of a call in this one."""

import json
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from statistics import median
from typing import Any, NamedTuple

from benchmarks.harness import SRB, BenchmarkError

# A child's peak memory starts at its parent's, so a small process starts it and reports.
_LAUNCHER = """
import os, subprocess, sys, time
started = time.monotonic()
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
cost = [time.monotonic() - started, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6]
print([os.waitstatus_to_exitcode(status), *cost])
"""
_BRIEF_S = 0.6

Row = dict[str, str]
Floor = tuple[str, str | list[str]]
"""Its name, and its Python program or its command."""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    """With that of its children."""
    peak_mb: float
    """Of its largest process."""


def python(program: str, interpreter: object = sys.executable) -> list[str]:
    return [str(interpreter), "-c", program]


def process_cost(
    command: Sequence[str], codes: Sequence[int] = (0,), before: Callable[[], object] = str
) -> Cost:
    """The least of three for a brief one. `codes` are the exit codes that it may give."""
    costs: list[Cost] = []
    while len(costs) < (3 if not costs or costs[0].cpu_s < _BRIEF_S else 1):
        before()
        done = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER, *command], capture_output=True, text=True
        )
        code, *cost = json.loads(done.stdout)
        if code not in codes:
            raise BenchmarkError(f"`{' '.join(command)}` gave {code}:\n{done.stderr}")
        costs.append(Cost(*cost))
    return min(costs, key=lambda cost: cost.cpu_s)


def call_cost(work: Callable[[], object], calls: int, before: Callable[[], object] = str) -> float:
    """The median CPU seconds of a call. `before` each is not counted."""
    costs = []
    for _ in range(calls):
        before()
        started = time.process_time()
        work()
        costs.append(time.process_time() - started)
    return median(costs)


def cell(values: Sequence[float], style: str, unit: str = "") -> str:
    """For the small input, then the large one."""
    return f"{' / '.join(format(value, style) for value in values)} {unit}".strip()


def ratios(ours: Sequence[float], theirs: Sequence[float]) -> str:
    return cell([one / other for one, other in zip(ours, theirs, strict=True)], ".1f", "×")


def clear_out(*_: object) -> None:
    shutil.rmtree("out", ignore_errors=True)


_floor_cost = cache(process_cost)


def timed(
    name: str,
    words: str | list[str],
    floor: Floor,
    sizes: dict[str, Any] | None = None,
    function: Callable[[Any], object] | None = None,
    codes: tuple[int, ...] = (0,),
    before: Callable[[Any], object] = str,
) -> Row:
    """`words` follow `srb`. Each of `sizes` takes the place of {} in them and in the floor.

    `function` does the same work in this process. It gets the small input, and its second call counts.
    """
    title, program = floor
    command = [SRB, *shlex.split(words)] if isinstance(words, str) else words
    other, ours, theirs = python(program) if isinstance(program, str) else program, [], []
    for given in (sizes := sizes or {"": ""}).values():
        own, others = (tuple(word.replace("{}", str(given)) for word in line) for line in (command, other))
        ours.append(process_cost(own, codes, partial(before, given)))
        theirs.append(_floor_cost(others, codes))
    small = next(iter(sizes.values()))
    warm_s = function and [call_cost(partial(function, small), 1, partial(before, small)) for _ in range(2)]
    wall_s, cpu_s, peak_mb = zip(*ours, strict=True)
    _, floor_s, floor_mb = zip(*theirs, strict=True)
    return {
        "Command": name,
        "Input": " / ".join(sizes),
        "Wall, s": cell(wall_s, ".2f"),
        "CPU, s": cell(cpu_s, ".2f"),
        "Function, ms": f"{1e3 * warm_s[1]:,.0f}" if warm_s else "",
        "Peak, MB": cell(peak_mb, ".0f"),
        "Beside": title,
        "Its peak": cell(floor_mb, ".0f"),
        "CPU ratio": ratios(cpu_s, floor_s),
    }
