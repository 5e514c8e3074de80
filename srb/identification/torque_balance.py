"""The balance of a joint's torques, which is quick to solve and shows whether something else pushes on it.

    stiffness × (delayed target − angle) − gain of damping × speed
        = the links' torque + armature × acceleration + damping × speed + friction × sign(speed) + offset

Every term passes through the same short window, which keeps the balance and drops what sampling missed.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.ndimage import convolve1d, minimum_filter1d
from scipy.optimize import minimize_scalar

from srb.contract.inputs import Array
from srb.identification import estimates as stats
from srb.identification.estimates import Curves
from srb.identification.lag_model import Lagged
from srb.identification.link_dynamics import FINE_S, JointMotion, Motor
from srb.identification.recording import Stretch

LONGEST_DELAY_S = 0.3
WINDOW = np.hanning(17)[1:-1] / np.hanning(17).sum()
# The window's mean of the targets, as a sum over their integral at the edges of its cells.
_EDGES_S = (np.arange(len(WINDOW) + 1) - len(WINDOW) / 2) * FINE_S
_EDGE_WEIGHTS = -np.diff(WINDOW, prepend=0.0, append=0.0) / FINE_S
EVERY = 4
_LONGEST_GAP_S, _SLIDING_RAD_S = 0.05, 0.05
_LEAST_MOTION_RAD, _LEAST_SAMPLES = 0.002, 60
_LOADED_OFFSET, _LOADED_MISFIT = 0.03, 0.4
"""As shares of the motor's greatest torque, and of the torque's variance."""


class Balance:
    def __init__(self, motor: Motor, motions: Sequence[JointMotion]) -> None:
        self._motor = motor
        rows = [sound_rows(motion, motion.times) for motion in motions]
        self._parts = [
            (Lagged(motion.sent_at, motion.sent, 0.0), motion.times[at, None] + _EDGES_S)
            for motion, at in zip(motions, rows, strict=True)
        ]
        terms = np.concatenate([_terms(motion)[at] for motion, at in zip(motions, rows, strict=True)])
        angles, self._links, self._own = terms[:, 0], terms[:, 1], terms[:, 2:]
        self._holding = motor.stiffness * angles + motor.damping * self._own[:, 1]
        self._times = np.arange(len(angles)) * EVERY * FINE_S
        self._windows = np.arange(len(angles)) * 2 * stats.LEAST_WINDOWS // max(len(angles), 1)
        self._used = ~stats.is_held_out(self._windows)
        self.has_moved = len(angles) >= _LEAST_SAMPLES and np.std(angles) >= _LEAST_MOTION_RAD
        if self.has_moved:
            self.delay_s = best_delay(self._loss)
            self._measured, values = self._solve(self.delay_s)
            self._fitted = self._links + self._own @ values
            self.armature, self.damping, self.friction, self.offset = values.tolist()

    @property
    def is_loaded(self) -> bool:
        misfit = np.var(self._measured - self._fitted) / (np.var(self._measured) + 1e-12)
        return bool(abs(self.offset) > _LOADED_OFFSET * self._motor.effort or misfit > _LOADED_MISFIT)

    @property
    def curves(self) -> Curves:
        return Curves("N m", self._times, None, self._measured, self._fitted, ~self._used)

    def _torque(self, delay_s: float) -> Array:
        targets = [lagged.integral(edges - delay_s) @ _EDGE_WEIGHTS for lagged, edges in self._parts]
        torque: Array = self._motor.stiffness * np.concatenate(targets) - self._holding
        return torque

    def _solve(self, delay_s: float) -> tuple[Array, Array]:
        torque, used = self._torque(delay_s), self._used
        return torque, np.linalg.lstsq(self._own[used], (torque - self._links)[used], rcond=None)[0]

    def _loss(self, delay_s: float) -> float:
        torque, values = self._solve(delay_s)
        return float(np.sum((torque - self._links - self._own @ values)[self._used] ** 2))


def _terms(motion: JointMotion) -> Array:
    terms = (motion.angles, motion.link_torques, motion.accelerations, motion.speeds)
    return smoothed(np.column_stack([*terms, directions(motion.speeds), np.ones(len(motion.times))]))


def directions(speeds: Array) -> Array:
    return np.tanh(speeds / _SLIDING_RAD_S)


def smoothed(values: Array) -> Array:
    smooth: Array = convolve1d(values, WINDOW, axis=0)
    return smooth


def sound_rows(stretch: Stretch, times: Array) -> Array:
    """Some of those whose window has no gap in the samples, and no command from before the stretch."""
    gaps = np.diff(stretch.seen_at)[stretch.seen_at.searchsorted(times, "right") - 1]
    sound = (gaps < _LONGEST_GAP_S) & (times > stretch.sent_at[0] + LONGEST_DELAY_S)
    return np.flatnonzero(minimum_filter1d(sound, len(WINDOW), mode="constant")[::EVERY]) * EVERY


def best_delay(loss: Callable[[float], float]) -> float:
    rough = min(np.arange(0.0, LONGEST_DELAY_S, 0.02).tolist(), key=loss)
    bounds = (max(rough - 0.02, -0.01), rough + 0.02)
    return float(minimize_scalar(loss, bounds=bounds, options={"xatol": 2e-4}).x)
