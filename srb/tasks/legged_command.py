"""Reads a walker's command back out of what its policy saw."""

from collections.abc import Callable, Sequence

from srb.contract import Contract
from srb.tasks.legged import COMMAND


def command_reader(contract: Contract) -> Callable[[Sequence[float]], list[float]]:
    """Gives the newest velocity command that an observation holds, in m/s and rad/s."""
    leaves = [leaf for leaf in contract.observations if not leaf.is_array]
    if not (leaf := next((leaf for leaf in leaves if leaf.name == COMMAND), None)):
        return lambda _: [0.0, 0.0, 0.0]
    newest, start = leaf.ages.index(min(leaf.ages)), contract.observation_slices[COMMAND].start
    if contract.history_layout == "frame":
        start = (start + newest * contract.observation_size) // len(leaf.ages)
    else:
        start += newest * leaf.size
    shaping = list(
        enumerate(zip(leaf.each(leaf.scale or (1.0,)), leaf.each(leaf.offset or (0.0,)), strict=True), start)
    )
    return lambda seen: [scale and seen[index] / scale + offset for index, (scale, offset) in shaping]
