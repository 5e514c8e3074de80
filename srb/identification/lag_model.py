"""The exact response of a delay and a first-order lag to commands that each hold until the next."""

from collections.abc import Sequence

import numpy as np

from srb.contract.inputs import Array
from srb.identification.recording import Stretch

_APART_S = 30.0


class Timeline:
    """Stretches one after another, so far apart that none affects the next."""

    def __init__(self, stretches: Sequence[Stretch]) -> None:
        sent_at, sent, seen_at, since, start = [], [], [], [], 0.0
        for one in stretches:
            first = one.sent_at[0]
            sent_at.append(np.append(start, start + _APART_S + one.sent_at - first))
            sent.append(np.concatenate([one.sent[:1], one.sent]))
            since.append(one.seen_at - first)
            seen_at.append(start + _APART_S + since[-1])
            start = max(sent_at[-1][-1], seen_at[-1][-1]) + _APART_S
        self.sent_at, self.sent = np.concatenate(sent_at), np.concatenate(sent)
        self.seen_at, self.seen = np.concatenate(seen_at), np.concatenate([one.seen for one in stretches])
        self.since = np.concatenate(since)
        """For each sample, the time since its stretch's first command."""
        self.stretch = np.repeat(np.arange(len(stretches)), [len(one.seen) for one in stretches])

    def without_the_gaps(self, rows: Array) -> Array:
        """The times of these samples, with the stretches drawn together."""
        steps = np.where(np.diff(self.stretch[rows]) == 0, np.diff(self.seen_at[rows]), 0.5)
        return np.append(0.0, np.cumsum(steps))


class Lagged:
    """The first command has always been in force."""

    def __init__(self, sent_at: Array, sent: Array, lag_s: float) -> None:
        self._at, self._sent, self._lag_s = sent_at, sent, max(lag_s, 1e-9)
        spans, self._numbers = np.diff(sent_at), np.arange(len(sent_at), dtype=float)
        self._travel = np.append(0.0, np.cumsum(sent[:-1] * spans))
        # How far each command finds the state behind it: behind[j] = decay[j] × behind[j - 1] + jump[j].
        decay, behind = np.append(0.0, np.exp(-spans / self._lag_s)), np.diff(sent, prepend=sent[0])
        reach = 1
        while reach < len(sent) and decay.max() > 1e-12:
            behind[reach:] = behind[reach:] + decay[reach:] * behind[:-reach]
            decay[reach:] = decay[reach:] * decay[:-reach]
            reach *= 2
        self._behind = behind

    def value(self, times: Array) -> Array:
        return self._state(times)[2]

    def integral(self, times: Array) -> Array:
        latest, age, value = self._state(times)
        travel: Array = self._travel[latest] + self._sent[latest] * age - self._lag_s * value
        return travel

    def _state(self, times: Array) -> tuple[Array, Array, Array]:
        # Unlike searchsorted, this starts from its last find, and so is linear for times that rise.
        latest = np.interp(times, self._at, self._numbers).astype(np.intp)
        age = times - self._at[latest]
        return latest, age, self._sent[latest] - self._behind[latest] * np.exp(-np.abs(age) / self._lag_s)
