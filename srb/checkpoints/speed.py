"""Whether a policy can keep up with the control period."""

import logging
import time
from collections.abc import Callable

from srb.checkpoints.feed import blank_observation
from srb.contract import Contract
from srb.policies.sources import Source
from srb.settings.errors import UserError

log = logging.getLogger(__name__)

_TRIALS = 9
_MOST_S = 1.0
_SHARE_FOR_THE_POLICY = 0.8


def require_quick(
    source: Source, contract: Contract, name: object, clock: Callable[[], float] = time.perf_counter
) -> None:
    """Also gets compilation over with, before the robot moves."""
    observation, arrays = blank_observation(contract)
    for _ in range(2):  # A first step and a later one may be compiled apart.
        source.act(observation, arrays)
    times_s: list[float] = []
    while len(times_s) < _TRIALS and (len(times_s) < 3 or sum(times_s) < _MOST_S):
        source.reset()  # So that a policy which holds its action has to work one out.
        started = clock()
        source.act(observation, arrays)
        times_s.append(clock() - started)
    source.reset()
    usual_s = sorted(times_s)[len(times_s) // 2]
    took = f"{name} takes {usual_s * 1e3:.1f} ms for an action, in a period of "
    took += f"{contract.period_s * 1e3:g} ms"
    if usual_s > _SHARE_FOR_THE_POLICY * contract.period_s:
        raise UserError(
            f"{took}, so the robot would not get its commands in time. Free this computer of other work, "
            "use a smaller policy, or if it is not a planner, export it with `srb model export`."
        )
    if usual_s > contract.period_s / 2:
        log.warning("Warning: %s. Other work on this computer will cost periods.", took)
