"""Fits each leg joint's delay, friction, damping and armature, from the balance of its torques.

    stiffness × (delayed target − angle) − gain of damping × speed
        = the links' torque + armature × acceleration + damping × speed + friction × sign(speed) + offset

Every term passes through the same short window, which keeps the balance and drops what sampling missed.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import convolve1d, minimum_filter1d
from scipy.optimize import minimize_scalar

from srb.contract.inputs import Array
from srb.identification import estimates as stats
from srb.identification.estimates import Curves, Estimate, Fit
from srb.identification.lag_model import Lagged, Timeline
from srb.identification.link_dynamics import FINE_S, Links, Motion
from srb.identification.recording import Legs, Stretch
from srb.tasks.legged_robots import legged_robot

LONGEST_DELAY_S = 0.3
_WINDOW = np.hanning(17)[1:-1] / np.hanning(17).sum()
_EVERY = 4
_LONGEST_GAP_S = 0.05
_SLIDING_RAD_S = 0.05
_LIFTED_M = 0.01
_LEAST_MOTION_RAD = 0.002
_LEAST_SAMPLES = 60
_LOADED_OFFSET, _LOADED_MISFIT, _SATURATED = 0.03, 0.3, 0.9
"""The first and last are shares of the motor's greatest torque; the second, of the torque's variance."""
_ECHOES_S = np.arange(-0.04, 0.13, 0.02)
_LEAST_MARGINS = {
    "delay_s": 0.002,
    "gain": 0.005,
    "armature_kg_m2": 0.0003,
    "damping_n_m_s": 0.02,
    "friction_n_m": 0.02,
}
_VAGUE = {"delay_s": 0.03, "gain": 0.3, "armature_kg_m2": 0.01, "damping_n_m_s": 0.3, "friction_n_m": 0.3}
"""An interval says too little if it is wider than this and than its value."""
_HANG_IT = "Hang the robot with its feet in the air, and use --excite."


@dataclass(frozen=True)
class _Terms:
    """Through the window, for all stretches. Each but the first three has a column for each motor."""

    line: Timeline
    times: Array
    stretch: Array
    angles: Array
    speeds: Array
    accelerations: Array
    directions: Array
    link_torques: Array
    lifts: Array


class _Joint:
    """One joint's balance, over some of the rows."""

    def __init__(self, legs: Legs, terms: _Terms, motor: int, rows: Array) -> None:
        self.stiffness, self.damping = legs.stiffness[motor], legs.damping[motor]
        self.effort = legged_robot(legs.robot).efforts[motor]
        self.times, self.stretch = terms.times[rows], terms.stretch[rows]
        self._targets = Lagged(terms.line.sent_at, terms.line.sent[:, motor], 0.0)
        self._holding = self.stiffness * terms.angles[rows, motor] + self.damping * terms.speeds[rows, motor]
        self._links = terms.link_torques[rows, motor]
        own = (terms.accelerations, terms.speeds, terms.directions)
        self._own = np.column_stack([*(term[rows, motor] for term in own), np.ones(len(rows))])
        self.rows, self.windows = rows, stats.windows_of(self.times, self.stretch)
        self.used = ~stats.is_held_out(self.windows)
        # The window's mean of the targets, as a sum over their integral at its cells' edges.
        self._offsets = (np.arange(len(_WINDOW) + 1) - len(_WINDOW) / 2) * FINE_S
        self._weights = -np.diff(_WINDOW, prepend=0.0, append=0.0) / FINE_S

    def pull(self, delay_s: float) -> Array:
        """Stiffness × the delayed target."""
        travel = self._targets.integral(self.times[:, None] + self._offsets - delay_s)
        pull: Array = self.stiffness * (travel @ self._weights)
        return pull

    def torque(self, delay_s: float) -> Array:
        torque: Array = self.pull(delay_s) - self._holding
        return torque

    def solve(self) -> None:
        used, delays = self.used, np.arange(0.0, LONGEST_DELAY_S, 0.02)
        plain = _basis(self._own[used])
        rough = min(delays, key=lambda one: _left_over(plain, (self.torque(one) - self._links)[used]))
        # Noise in the angles would shrink the armature. Only the part that the commands explain is used.
        echoes = [self.pull(rough + by) for by in _ECHOES_S]
        self._trusted = _basis(np.column_stack([*echoes, self._own[:, 2:]])[used])
        own = _basis(self._trusted.T @ self._own[used])

        def rest(delay_s: float) -> Array:
            seen: Array = self._trusted.T @ (self.torque(delay_s) - self._links)[used]
            return seen

        bounds = (max(rough - 0.04, -0.01), rough + 0.04)
        found = minimize_scalar(
            lambda one: _left_over(own, rest(one)), bounds=bounds, options={"xatol": 1e-4}
        )
        self.delay_s = float(found.x)
        self.values = np.linalg.lstsq(self._trusted.T @ self._own[used], rest(self.delay_s), rcond=None)[0]
        self.measured, self.fitted = self.torque(self.delay_s), self._links + self._own @ self.values

    @property
    def is_loaded(self) -> bool:
        misfit = np.var(self.measured - self.fitted) / (np.var(self.measured) + 1e-12)
        return bool(abs(self.values[3]) > _LOADED_OFFSET * self.effort or misfit > _LOADED_MISFIT)

    def estimates(self) -> dict[str, Estimate]:
        used, delay_s = self.used, self.delay_s
        later = (self.pull(delay_s - FINE_S / 2) - self.pull(delay_s + FINE_S / 2)) / FINE_S
        slopes = np.column_stack([self._own, later, -self.pull(delay_s)])[used]
        slopes, residuals = self._trusted @ (self._trusted.T @ slopes), (self.measured - self.fitted)[used]
        blocks = stats.blocks_of(self.windows[used])
        margins = stats.margins(slopes[:, :-1], residuals, blocks)
        # The motor's board closes the loop, so the gain should be one. It is freed only to check that.
        gain = 1 + np.linalg.lstsq(slopes, residuals, rcond=None)[0][-1]
        pairs = {
            "gain": (gain, stats.margins(slopes, residuals, blocks)[-1]),
            "delay_s": (delay_s, margins[4]),
            "armature_kg_m2": (self.values[0], margins[0]),
            "damping_n_m_s": (self.values[1], margins[1]),
            "friction_n_m": (self.values[2], margins[2]),
        }
        return {
            key: Estimate.around(value, np.hypot(margin, _LEAST_MARGINS[key]))
            for key, (value, margin) in pairs.items()
        }


def fit_legs(legs: Legs) -> list[Fit]:
    links, names = Links(legs.robot), legged_robot(legs.robot).joints
    fits = {names.index(name): Fit(name, legs.source) for name in legs.driven}
    terms = _terms(legs, links)
    free: dict[int, _Joint] = {}
    for motor, fit in fits.items():
        if joint := _solved(legs, terms, motor, lifted_m=-1.0):
            free[motor] = joint
        else:
            fit.undetermined.append("Nothing is determined: it was not moved, or too briefly. Use --excite.")
    loaded = links.shares_load[[motor for motor, joint in free.items() if joint.is_loaded]].any(axis=0)
    for motor, joint in free.items():
        swung = _solved(legs, terms, motor, _LIFTED_M) if loaded[motor] else None
        if not loaded[motor]:
            _describe(fits[motor], joint, in_swing=False)
        elif swung and not swung.is_loaded:
            _describe(fits[motor], swung, in_swing=True)
        else:
            problem = (
                "its torque does not match its motion, as under an unknown load from the floor or a harness"
            )
            fits[motor].undetermined.append(f"Nothing is determined: {problem}. {_HANG_IT}")
            _draw(fits[motor], joint)
    return list(fits.values())


def _solved(legs: Legs, terms: _Terms | None, motor: int, lifted_m: float) -> _Joint | None:
    if terms is None or not legs.stiffness[motor]:
        return None
    sent, sent_at = terms.line.sent[:, motor], terms.line.sent_at
    changes = np.append(-np.inf, sent_at[1:][np.abs(np.diff(sent)) > 1e-6])
    driven = terms.times - changes[changes.searchsorted(terms.times) - 1] < LONGEST_DELAY_S
    rows = np.flatnonzero(driven & (terms.lifts[:, motor] > lifted_m))
    for _ in range(2):  # The second time, without the moments in which the motor was at its limit.
        if len(rows) < _LEAST_SAMPLES or np.std(terms.angles[rows, motor]) < _LEAST_MOTION_RAD:
            return None
        joint = _Joint(legs, terms, motor, rows)
        if joint.windows[-1] < stats.LEAST_WINDOWS - 1:
            return None
        joint.solve()
        if (within := np.abs(joint.measured) < _SATURATED * joint.effort).all():
            break
        rows = rows[within]
    return joint


def _describe(fit: Fit, joint: _Joint, *, in_swing: bool) -> None:
    found = joint.estimates()
    if in_swing:
        # Steps shake the base, and the policy answers the shaking: errors that no interval here allows for.
        found = {"delay_s": Estimate.around(found["delay_s"].value, found["delay_s"].width / 2 + 0.005)}
        fit.undetermined.append(
            f"Only the delay shows: the leg bore a load, and was only briefly in swing. {_HANG_IT}"
        )
    vague = [key for key, one in found.items() if one.width > max(_VAGUE[key], one.value) or one.high < 0]
    if vague:
        fit.undetermined.append(f"The motion is too small or too slow to determine {', '.join(vague)}.")
    fit.estimates = {key: one.not_negative() for key, one in found.items() if key not in vague}
    if damping := fit.estimates.get("damping_n_m_s"):
        fit.estimates["time_constant_s"] = Estimate(
            *((one + joint.damping) / joint.stiffness for one in damping)
        )
    _draw(fit, joint)


def _draw(fit: Fit, joint: _Joint) -> None:
    held, mean = ~joint.used, joint.measured.mean()
    fit.explained = stats.explained(joint.measured[held] - mean, joint.fitted[held] - mean)
    times = np.append(0.0, np.cumsum(np.minimum(np.diff(joint.times), 0.2)))
    fit.curves = Curves("N m", times, None, joint.measured, joint.fitted, held)


def _terms(legs: Legs, links: Links) -> _Terms | None:
    stretches = [one for one in legs.stretches if np.isfinite(one.seen).all() and np.ptp(one.seen_at) > 1.0]
    if not stretches:
        return None
    line, parts = Timeline(stretches), []
    for number, stretch in enumerate(stretches):
        motion = links.motion(stretch)
        rows, shift = (
            _sound_rows(stretch, motion),
            line.seen_at[line.stretch == number][0] - stretch.seen_at[0],
        )
        directions = np.tanh(motion.speeds / _SLIDING_RAD_S)
        terms = (motion.angles, motion.speeds, motion.accelerations, directions, motion.link_torques)
        parts.append(
            (
                *(motion.times[rows] + shift, np.full(len(rows), number)),
                *(convolve1d(term, _WINDOW, axis=0)[rows] for term in terms),
                minimum_filter1d(motion.lifts, len(_WINDOW), axis=0)[rows],
            )
        )
    return _Terms(line, *map(np.concatenate, zip(*parts, strict=True)))


def _sound_rows(stretch: Stretch, motion: Motion) -> Array:
    """Those whose window has no gap in the samples, and no command from before the stretch."""
    gaps = np.diff(stretch.seen_at)
    dense = gaps[stretch.seen_at.searchsorted(motion.times, "right") - 1] < _LONGEST_GAP_S
    dense &= motion.times > stretch.sent_at[0] + LONGEST_DELAY_S
    return np.flatnonzero(minimum_filter1d(dense, len(_WINDOW) + 2, mode="constant")[::_EVERY]) * _EVERY


def _basis(columns: Array) -> Array:
    left, sizes, _ = np.linalg.svd(columns / (np.linalg.norm(columns, axis=0) + 1e-30), full_matrices=False)
    basis: Array = left[:, sizes > 1e-7 * sizes[0]]
    return basis


def _left_over(basis: Array, values: Array) -> float:
    return float(np.sum((values - basis @ (basis.T @ values)) ** 2))
