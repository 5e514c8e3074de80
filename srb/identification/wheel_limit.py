"""A wheel's top speed. Commands that ask for more would otherwise pass for a lower gain."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from srb.contract.inputs import Array
from srb.identification.lag_fit import Problem
from srb.identification.lag_model import Timeline
from srb.identification.motion import BASE_CHANNELS
from srb.identification.recording import Channel

_LEVERS_M = (0.08, 0.15, 0.22, 0.3, 0.4, 0.55)
_SHARES = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_LOSS_LEFT = 0.6
"""Of the linear channel's. A limit that explains less is not believed."""
_LEAST_FREE = 0.05
"""Of the commands to move. With fewer under the limit, it cannot be told from the gain."""


class WheelLimit(NamedTuple):
    """Each side is asked for linear ± lever × angular, and cut to the top speed."""

    top_speed_m_s: float
    lever_m: float

    def cut(self, twists: Array) -> Array:
        linear, turn = twists[:, 0], twists[:, 1] * self.lever_m
        left, right = np.clip([linear - turn, linear + turn], -self.top_speed_m_s, self.top_speed_m_s)
        return np.column_stack([(left + right) / 2, (right - left) / (2 * self.lever_m)])

    def bites(self, twists: Array) -> Array:
        bites: Array = np.abs(twists) @ (1.0, self.lever_m) > self.top_speed_m_s
        return bites

    def applied_to(self, channel: Channel) -> Channel:
        index = [*BASE_CHANNELS].index(channel.name)
        return replace(
            channel, stretches=[replace(one, sent=self.cut(both)[:, index]) for one, both in channel.pairs]
        )


def find_wheel_limit(base: Sequence[Channel], problems: Sequence[Problem]) -> WheelLimit | None:
    if len(base) < len(BASE_CHANNELS) or not all(problem.is_enough for problem in problems):
        return None
    twists = [Timeline([replace(one, sent=both) for one, both in channel.pairs]).sent for channel in base]
    if not (fastest := float(np.abs(twists[0][:, 0]).max())):
        return None
    roughs = [problem.scan[0] for problem in problems]
    points = [
        problem.best_with(rough.lag_s, rough.delay_s + rough.lag_s)[0]
        for problem, rough in zip(problems, roughs, strict=True)
    ]

    def losses(values: Sequence[float]) -> Array:
        """`values` are the limit, and then each channel's delay."""
        limit = WheelLimit(*values[:2])
        return np.array(
            [
                problem.loss(problem.lagged(point.lag_s, limit.cut(twists[at])[:, at]), values[2 + at])
                for at, (problem, point) in enumerate(zip(problems, points, strict=True))
            ]
        )

    def badness(values: Sequence[float]) -> float:
        return float(np.log(losses(values) + 1e-12).sum())

    delays = [point.delay_s for point in points]
    start = min(
        ([share * fastest, lever, *delays] for share, lever in product(_SHARES, _LEVERS_M)), key=badness
    )
    bounds = [(fastest / 4, None), (0.02, 2.0), *((0.0, delay + 0.2) for delay in delays)]
    best = minimize(badness, start, method="Nelder-Mead", bounds=bounds, options={"fatol": 1e-3}).x.tolist()
    limit, moving = WheelLimit(*best[:2]), twists[0][np.abs(twists[0][:, 0]) > fastest / 10]
    helps = losses(best)[0] < _LOSS_LEFT * losses([np.inf, 1.0, *delays])[0]
    return limit if helps and np.mean(~limit.bites(moving)) > _LEAST_FREE else None
