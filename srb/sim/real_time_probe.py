"""Whether this machine can keep real time for a twin, its controller and their policy."""

import time
from collections.abc import Callable

from srb.runtime.pacer import Pacer

_PACED_S, _FLAT_OUT_S = 0.3, 0.15
_LONGEST_GAP_S = 0.008
"""A walker may already stumble on a delay of 20 ms, and three processes can each add this much."""
_MOST_OF_A_TICK = 0.2
_LEAST_OF_A_CORE = 0.85


def why_not_real_time(
    tick: Callable[[], None],
    tick_s: float,
    clock: Callable[[], float] = time.monotonic,
    cpu_clock: Callable[[], float] = time.thread_time,
    sleep: Callable[[float], None] = time.sleep,
) -> str | None:
    """Runs `tick` on time, and then flat out: a process that mostly sleeps does not notice a busy machine."""
    pacer, longest_s, before = Pacer(tick_s, clock, sleep), 0.0, clock()
    pacer.start()
    while pacer.tick * tick_s < _PACED_S:
        now = pacer.wait()
        longest_s, before = max(longest_s, now - before), now
        tick()
    if longest_s > _LONGEST_GAP_S:
        return f"a tick of {tick_s * 1e3:g} ms came after {longest_s * 1e3:.0f} ms"
    started, cpu_started, count = clock(), cpu_clock(), 0
    while (elapsed_s := clock() - started) < _FLAT_OUT_S:
        tick()
        count += 1
    if (share := (cpu_clock() - cpu_started) / elapsed_s) < _LEAST_OF_A_CORE:
        return f"other work leaves it {share:.0%} of a core"
    if elapsed_s / count > _MOST_OF_A_TICK * tick_s:
        return f"a tick of {tick_s * 1e3:g} ms takes {elapsed_s / count * 1e3:.1f} ms to compute"
    return None
