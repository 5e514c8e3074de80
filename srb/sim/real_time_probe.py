"""Whether this machine can keep real time for a twin, its controller and their policy."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from srb.runtime.pacer import Pacer

_PACED_S, _FLAT_OUT_S = 0.3, 0.15
_LONGEST_GAP_S = 0.008
"""A walker may already stumble on a delay of 20 ms, and three processes can each add this much."""
_MOST_OF_A_TICK = 0.2
_LEAST_OF_A_CORE = 0.85
_LEAST_IDLE_CORES = 0.5
"""For the controller and the policy, which are not running yet."""


def _idle_s() -> float:
    """Of the cores that this process may use, together."""
    ours = {f"cpu{number}" for number in os.sched_getaffinity(0)}
    rows = map(str.split, Path("/proc/stat").read_text().splitlines())
    return sum(int(row[4]) + int(row[5]) for row in rows if row[0] in ours) / os.sysconf("SC_CLK_TCK")


def why_not_real_time(
    tick: Callable[[], None],
    tick_s: float,
    clock: Callable[[], float] = time.monotonic,
    cpu_clock: Callable[[], float] = time.thread_time,
    sleep: Callable[[float], None] = time.sleep,
    idle_clock: Callable[[], float] = _idle_s,
) -> str | None:
    """Runs `tick` on time, and then flat out, which shows a quota that sleeping would hide."""
    idle_started_s = idle_clock()
    pacer, longest_s, before = Pacer(tick_s, clock, sleep), 0.0, clock()
    pacer.start()
    while pacer.tick * tick_s < _PACED_S:
        now = pacer.wait()
        longest_s, before = max(longest_s, now - before), now
        tick()
    if longest_s > _LONGEST_GAP_S:
        return f"a tick of {tick_s * 1e3:g} ms came after {longest_s * 1e3:.0f} ms"
    if (idle := (idle_clock() - idle_started_s) / _PACED_S) < _LEAST_IDLE_CORES:
        return f"only {idle:.0%} of a core is idle"
    started, cpu_started, count = clock(), cpu_clock(), 0
    while (elapsed_s := clock() - started) < _FLAT_OUT_S:
        tick()
        count += 1
    if (share := (cpu_clock() - cpu_started) / elapsed_s) < _LEAST_OF_A_CORE:
        return f"other work leaves it {share:.0%} of a core"
    if elapsed_s / count > _MOST_OF_A_TICK * tick_s:
        return f"a tick of {tick_s * 1e3:g} ms takes {elapsed_s / count * 1e3:.1f} ms to compute"
    return None
