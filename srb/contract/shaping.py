"""From a policy's action to a physical command, in the simulator and on the robot alike.

Plain floats, here and in the rest of the cycle: on a few values, NumPy's calls cost more than the sums.
"""

import math
from collections.abc import Collection, Sequence

from srb.contract.terms import ActionTerm, Contract


def clip_action(action: Sequence[float], ranges: Sequence[tuple[float, float]]) -> list[float]:
    return [
        low if value < low else high if value > high else value
        for value, (low, high) in zip(action, ranges, strict=True)
    ]


class Shaper:
    """Scales one term's clipped action and passes it through the term's filter."""

    def __init__(self, term: ActionTerm, period_s: float) -> None:
        self._scale, self._offset = term.scale, term.offsets
        self._period_s, self._blend = period_s, term.blend
        self._blends_commands = term.blend_with == "command"
        self._max_steps = [rate * period_s for rate in term.filter.max_rate] if term.filter else []
        self._tau_s = term.filter.tau_s if term.filter else math.inf
        self._decay = math.exp(-period_s / self._tau_s)
        self.reset(term.offsets)

    def reset(self, rest: Sequence[float]) -> None:
        # For each channel: the rate-limited target, the smoothed value and that value's slope.
        self._blended: Sequence[float] = self._offset  # As in training, where the action before is zero.
        self._state = [(value, value, 0.0) for value in rest]

    def action_for(self, command: Sequence[float]) -> list[float]:
        return [
            (value - offset) / scale
            for value, scale, offset in zip(command, self._scale, self._offset, strict=True)
        ]

    def shape(self, action: Sequence[float]) -> list[float]:
        if not self._max_steps:
            command = [
                offset + value * scale
                for value, scale, offset in zip(action, self._scale, self._offset, strict=True)
            ]
            if self._blend < 1.0:
                pairs = zip(command, self._blended, strict=True)
                blended = [old + self._blend * (new - old) for new, old in pairs]
                self._blended = blended if self._blends_commands else command
                return blended
            return command
        period, tau, decay, state = self._period_s, self._tau_s, self._decay, self._state
        command = []
        for channel, most in enumerate(self._max_steps):
            target, value, slope = state[channel]
            step = self._offset[channel] + action[channel] * self._scale[channel] - target
            target += most if step > most else -most if step < -most else step
            error = value - target
            pull = (slope + error / tau) * period
            value = target + (error + pull) * decay
            state[channel] = (target, value, (slope - pull / tau) * decay)
            command.append(value)
        return command


class ActionShaper:
    """All of a contract's terms. `unfiltered` names those to leave the filter out of."""

    def __init__(self, contract: Contract, unfiltered: Collection[str] = ()) -> None:
        self._ranges = contract.action_ranges
        self._shapers = [
            (
                Shaper(
                    term.model_copy(update={"filter": None}) if term.name in unfiltered else term,
                    contract.period_s,
                ),
                part,
            )
            for term, part in zip(contract.actions, contract.action_slices.values(), strict=True)
        ]

    def reset(self, rest: Sequence[float]) -> None:
        for shaper, part in self._shapers:
            shaper.reset(rest[part])

    def action_for(self, command: Sequence[float]) -> list[float]:
        """The action in range that comes nearest to asking for this command."""
        action = [value for shaper, part in self._shapers for value in shaper.action_for(command[part])]
        return clip_action(action, self._ranges)

    def shape(self, action: Sequence[float]) -> tuple[list[float], list[float]]:
        """The clipped action, and the command."""
        clipped, command = clip_action(action, self._ranges), []
        for shaper, part in self._shapers:
            command += shaper.shape(clipped[part])
        return clipped, command
