"""Fits a free joint by simulating it in MuJoCo, which also has the moments in which friction holds it still.

The rest of the robot acts on it only through the torque that its recorded motion gives. So each joint is
fitted by itself, and the variants that a step of the fit needs are hinges of one small model.
"""

from collections.abc import Sequence
from functools import lru_cache

import mujoco
import numpy as np
from mujoco import rollout
from scipy.optimize import least_squares

from srb.contract.inputs import Array
from srb.identification import estimates as stats
from srb.identification.estimates import Curves, Estimate
from srb.identification.lag_model import Lagged
from srb.identification.link_dynamics import JointMotion, Motor
from srb.identification.torque_balance import LONGEST_DELAY_S, Balance
from srb.transport.unitree import PERIOD_S

_KEYS = ("delay_s", "friction_n_m", "damping_n_m_s", "armature_kg_m2", "gain")
_NUDGES = np.array([0.0005, 0.005, 0.005, 0.0002, 0.005])
_TIMING_DOUBT_S, _LINK_DOUBT = 0.0015, 0.02
_SIMULATED_S = 40.0


class JointSimulation:
    def __init__(self, motor: Motor, motions: Sequence[JointMotion], balance: Balance) -> None:
        spans = np.cumsum([0.0, *(np.ptp(motion.times) for motion in motions)])
        self._motions = [motion for motion, at in zip(motions, spans, strict=False) if at < _SIMULATED_S]
        self._motor, self._offset = motor, balance.offset
        self._inertia = float(np.mean([motion.inertia for motion in self._motions]))
        self._model = _hinges(motor, self._inertia, 1 + len(_KEYS))
        self._data = mujoco.MjData(self._model)
        self._rows = [
            (one.seen_at > one.times[0] + LONGEST_DELAY_S)
            & (one.seen_at < min(one.times[-1], one.times[0] + _SIMULATED_S) - 2 * PERIOD_S)
            for one in self._motions
        ]
        pairs = list(zip(self._motions, self._rows, strict=True))
        seen_at = np.concatenate([one.seen_at[rows] for one, rows in pairs])
        self._measured = np.concatenate([one.seen[rows] for one, rows in pairs])
        self._targets = np.concatenate(
            [Lagged(one.sent_at, one.sent, 0.0).value(one.seen_at[rows]) for one, rows in pairs]
        )
        self._times = np.append(0.0, np.cumsum(np.minimum(np.abs(np.diff(seen_at)), 0.2)))
        self._windows = stats.windows_of(self._times, np.zeros(len(seen_at)))
        self._used = ~stats.is_held_out(self._windows)
        self._start = np.maximum([balance.delay_s, balance.friction, balance.damping, balance.armature], 1e-3)

    def fit(self) -> tuple[dict[str, Estimate], Curves]:
        used, simulate = self._used, lru_cache(2)(self._simulate)

        def slopes(values: Array) -> Array:
            angles = simulate(tuple(values))[used]
            return np.asarray((angles[:, 1:] - angles[:, :1]) / _NUDGES)

        best = least_squares(
            lambda values: (simulate(tuple(values))[:, 0] - self._measured)[used],
            self._start,
            lambda values: slopes(values)[:, :-1],
            bounds=((-0.01, 0.0, 0.0, 0.0), np.inf),
            method="dogbox",
            x_scale=_NUDGES[:-1],
            ftol=3e-3,
            gtol=None,
            max_nfev=12,
        )
        found, blocks = slopes(best.x), stats.blocks_of(self._windows[used])
        # The motor's board closes the loop, so the gain should be one. It is freed only to check that.
        values = [*best.x, 1 - np.linalg.lstsq(found, best.fun, rcond=None)[0][-1]]
        margins = [
            *stats.margins(found[:, :-1], best.fun, blocks),
            stats.margins(found, best.fun, blocks)[-1],
        ]
        estimates = map(Estimate.around, values, np.hypot(margins, self._steady_doubts()))
        curves = Curves(
            "rad", self._times, self._targets, self._measured, simulate(tuple(best.x))[:, 0], ~used
        )
        return dict(zip(_KEYS, estimates, strict=True)), curves

    def _steady_doubts(self) -> tuple[float, ...]:
        """What no residual shows: the links' torque comes from a model, and from a spline through samples.

        A slip in timing passes for damping through the stiffness, and for armature through the damping.
        """
        motor = self._motor
        armature = 0.0005 + _TIMING_DOUBT_S * motor.damping + _LINK_DOUBT * self._inertia
        return _TIMING_DOUBT_S, 0.02, 0.02 + _TIMING_DOUBT_S / 2 * motor.stiffness, armature, 0.005

    def _simulate(self, values: tuple[float, ...]) -> Array:
        """(samples, variants): with these values, then with each one nudged; all at the measured mean."""
        model = self._model
        delays, *own, gains = (np.array([*values, 1.0]) + np.vstack([0 * _NUDGES, np.diag(_NUDGES)])).T
        model.dof_frictionloss, model.dof_damping, model.dof_armature = own
        mujoco.mj_setConst(model, self._data)
        parts = []
        for motion, rows in zip(self._motions, self._rows, strict=True):
            edges = np.arange(
                motion.times[0], min(motion.times[-1], motion.times[0] + _SIMULATED_S), PERIOD_S
            )
            travel = Lagged(motion.sent_at, motion.sent, 0.0).integral(edges[:, None] - delays)
            targets = np.diff(travel, axis=0) / PERIOD_S
            targets += (gains - 1) * (targets - targets.mean())
            others = motion.link_torques - self._inertia * motion.accelerations + self._offset
            load = np.interp(edges[:-1] + PERIOD_S / 2, motion.times, others)[:, None].repeat(
                model.nv, axis=1
            )
            start = np.repeat([0.0, motion.angles[0], motion.speeds[0]], [1, model.nv, model.nv])
            control = np.hstack([self._motor.stiffness * targets, -load])
            angles = rollout.rollout(model, self._data, start, control)[0][0, :, 1 : 1 + model.nv]
            parts.append(
                np.column_stack([np.interp(motion.seen_at[rows], edges[1:], one) for one in angles.T])
            )
        joined = np.concatenate(parts)
        return np.asarray(joined - joined[self._used].mean(axis=0) + self._measured[self._used].mean())


def _hinges(motor: Motor, inertia: float, count: int) -> mujoco.MjModel:
    """Driven as the twin's joints are, and each with a second actuator for its load."""
    body = f'<inertial pos="0 0 0" mass="1" diaginertia="{inertia} {inertia} {inertia}"/>'
    drive = (
        f'biastype="affine" biasprm="0 {-motor.stiffness} {-motor.damping}" '
        f'forcerange="{-motor.effort} {motor.effort}"'
    )
    bodies, drives, loads = (
        "".join(text.format(f"hinge{number}") for number in range(count))
        for text in (
            f'<body>{body}<joint name="{{}}" frictionloss="1"/></body>',
            f'<general joint="{{}}" {drive}/>',
            '<motor joint="{}"/>',
        )
    )
    return mujoco.MjModel.from_xml_string(
        f"""<mujoco>
          <option timestep="{PERIOD_S}" integrator="implicitfast" gravity="0 0 0">
            <flag contact="disable" island="disable" sensor="disable"/>
          </option>
          <worldbody>{bodies}</worldbody>
          <actuator>{drives}{loads}</actuator>
        </mujoco>"""
    )
