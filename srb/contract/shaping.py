"""From a policy's action to a physical command, in the simulator and on the robot alike.

Plain floats, here and in the rest of the cycle: on a few values, NumPy's calls cost more than the sums.
"""

import math
from collections.abc import Sequence

from srb.contract.terms import ActionTerm


def clip_action(action: Sequence[float]) -> list[float]:
    return [-1.0 if value < -1.0 else 1.0 if value > 1.0 else value for value in action]


class Shaper:
    """Scales one term's clipped action and passes it through the term's filter."""

    def __init__(self, term: ActionTerm, period_s: float) -> None:
        self._scale = term.scale
        self._period_s = period_s
        self._max_steps = [rate * period_s for rate in term.filter.max_rate] if term.filter else []
        self._tau_s = term.filter.tau_s if term.filter else math.inf
        self._decay = math.exp(-period_s / self._tau_s)
        self.reset([0.0] * len(term.scale))

    def reset(self, rest: Sequence[float]) -> None:
        # For each channel: the rate-limited target, the smoothed value and that value's slope.
        self._state = [(value, value, 0.0) for value in rest]

    def shape(self, action: Sequence[float]) -> list[float]:
        if not self._max_steps:
            return [value * scale for value, scale in zip(action, self._scale, strict=True)]
        period, tau, decay, state = self._period_s, self._tau_s, self._decay, self._state
        command = []
        for channel, most in enumerate(self._max_steps):
            target, value, slope = state[channel]
            step = action[channel] * self._scale[channel] - target
            target += most if step > most else -most if step < -most else step
            error = value - target
            pull = (slope + error / tau) * period
            value = target + (error + pull) * decay
            state[channel] = (target, value, (slope - pull / tau) * decay)
            command.append(value)
        return command
