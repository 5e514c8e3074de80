"""The delay of a robot on its feet, from what is left of its balance of forces whatever the floor does.

Nothing measures the feet's forces, nor perhaps the base's path. So at each moment, all that those could
explain is projected out. Too little is left for each joint's own values, and enough for one delay.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import minimum_filter1d

from srb.contract.inputs import Array
from srb.identification import estimates as stats
from srb.identification.estimates import Curves, Estimate
from srb.identification.lag_model import Lagged
from srb.identification.link_dynamics import FINE_S, BodyMotion, Links
from srb.identification.recording import Legs
from srb.identification.torque_balance import EVERY, WINDOW, best_delay, directions, smoothed, sound_rows

_LIFTED_M = 0.01
"""Above the lowest foot, for the whole of a window."""
_MOST_ROWS, _LEAST_ROWS = round(20 / FINE_S), round(1 / FINE_S)
_MISFIT = 0.25
_DOUBT_S = 0.006
"""Feet roll and slide, which no residual tells from a delay."""


class _Part:
    """Of one stretch. A balance has a row for each sound moment, and a column for each degree of freedom."""

    def __init__(self, legs: Legs, links: Links, body: BodyMotion, most_rows: int) -> None:
        stretch, dofs, cut = body.stretch, links.speed_at, slice(most_rows)
        self._times, self._stiffness = body.times[cut], legs.stiffness
        self.rows = sound_rows(stretch, self._times)
        self._targets = [Lagged(stretch.sent_at, sent, 0.0) for sent in stretch.sent.T]
        heights, of_feet, of_centre = map(np.array, zip(*map(links.footing, body.qpos[cut]), strict=True))
        lifts = minimum_filter1d(heights - heights.min(axis=1, keepdims=True), len(WINDOW) // 2, axis=0)
        of_feet[lifts > _LIFTED_M] = 0.0
        unknown = np.concatenate([of_feet.reshape(len(lifts), -1, body.qvel.shape[1]), of_centre], axis=1)
        sizes, axes = np.linalg.eigh(unknown.transpose(0, 2, 1) @ unknown)
        axes *= sizes[:, None, :] < 1e-9
        left = axes @ axes.transpose(0, 2, 1)
        self._of_motors, speeds = left[:, :, dofs], body.qvel[cut, dofs]
        self._holding = legs.stiffness * body.qpos[cut, links.angle_at] + legs.damping * speeds
        self.links = self._kept(left @ body.link_forces[cut, :, None])[..., 0]
        own = np.stack([body.qacc[cut, dofs], speeds, directions(speeds)], axis=2)
        self.free = self._kept(np.concatenate([self._of_motors @ own, left[:, :, :6]], axis=2))
        """What is fitted besides: one armature, damping and friction, and a steady load on the base."""

    def motors(self, delay_s: float) -> Array:
        edges = np.append(self._times, self._times[-1] + FINE_S) - FINE_S / 2 - delay_s
        targets = np.diff([lagged.integral(edges) for lagged in self._targets]).T / FINE_S
        return self._kept(self._of_motors @ (self._stiffness * targets - self._holding)[..., None])[..., 0]

    def _kept(self, values: Array) -> Array:
        kept: Array = smoothed(values)[self.rows]
        return kept


def delay_on_the_floor(
    legs: Legs, links: Links, bodies: Sequence[BodyMotion]
) -> tuple[Estimate, list[Curves]] | None:
    """With each motor's curves. None where it does not balance, as in a harness or with no foot lifted."""
    parts, left = [], _MOST_ROWS
    for body in bodies:
        if min(left, len(body.times)) >= _LEAST_ROWS:
            parts.append(_Part(legs, links, body, left))
            left -= len(body.times)
    times = np.arange(sum(len(part.rows) for part in parts)) * EVERY * FINE_S
    if len(times) * EVERY < 3 * _LEAST_ROWS:
        return None
    windows = stats.windows_of(times, np.zeros(len(times)))
    used = ~stats.is_held_out(windows)
    of_links, free = (np.concatenate([getattr(part, name) for part in parts]) for name in ("links", "free"))
    slopes = free[used].reshape(-1, free.shape[2])
    inverse = np.linalg.pinv(slopes, 1e-6)

    def balance(delay_s: float) -> tuple[Array, Array]:
        measured = np.concatenate([part.motors(delay_s) for part in parts])
        return measured, of_links + free @ (inverse @ (measured - of_links)[used].ravel())

    def residuals(delay_s: float) -> Array:
        return np.asarray(np.subtract(*balance(delay_s))[used].ravel())

    delay_s = best_delay(lambda one: float(np.sum(residuals(one) ** 2)))
    measured, fitted = balance(delay_s)
    if np.var(measured - fitted, axis=0).sum() > _MISFIT * np.var(measured, axis=0).sum():
        return None
    later = (residuals(delay_s + FINE_S / 2) - residuals(delay_s - FINE_S / 2)) / FINE_S
    blocks = stats.blocks_of(windows[used]).repeat(measured.shape[1])
    margin = stats.margins(later[:, None], residuals(delay_s), blocks)[0]
    curves = [Curves("N m", times, None, measured[:, dof], fitted[:, dof], ~used) for dof in links.speed_at]
    return Estimate.around(delay_s, margin + _DOUBT_S), curves
