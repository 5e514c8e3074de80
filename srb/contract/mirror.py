"""How a quadruped's figures change when left and right are swapped."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from srb.contract.inputs import Array


class Mirror(NamedTuple):
    """The image of `values` is `values[..., order] × signs`."""

    order: Array
    signs: Array


POLAR = Mirror(np.arange(3), np.array([1.0, -1.0, 1.0]))
"""Of a direction or a velocity."""
AXIAL = Mirror(np.arange(3), -POLAR.signs)
"""Of a rate of turn."""


def same(size: int) -> Mirror:
    return Mirror(np.arange(size), np.ones(size))


def swapped_legs(signs: Sequence[float] = (-1.0, 1.0, 1.0)) -> Mirror:
    """The legs are FR, FL, RR and RL. `signs` are of one leg's values: by default its hip, thigh and calf."""
    return Mirror(np.arange(4 * len(signs)).reshape(2, 2, -1)[:, ::-1].ravel(), np.tile(signs, 4))


def joined(*parts: Mirror) -> Mirror:
    starts = np.cumsum([0, *(len(part.order) for part in parts)])
    order = np.concatenate([start + part.order for start, part in zip(starts, parts, strict=False)])
    return Mirror(order, np.concatenate([part.signs for part in parts]))
