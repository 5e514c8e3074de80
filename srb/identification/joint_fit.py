"""Decides what a recording shows of each of a legged robot's joints, and fits that."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from srb.identification import estimates as stats
from srb.identification.estimates import Curves, Estimate, Fit
from srb.identification.floor_balance import delay_on_the_floor
from srb.identification.joint_simulation import JointSimulation
from srb.identification.link_dynamics import Links, Motor
from srb.identification.recording import Legs, Stretch
from srb.identification.torque_balance import Balance
from srb.tasks.legged_robots import legged_robot

_VAGUE = {"delay_s": 0.03, "gain": 0.3, "armature_kg_m2": 0.01, "damping_n_m_s": 0.3, "friction_n_m": 0.3}
"""An interval says too little if it is wider than this, and than its value."""
_MOST_S = 180.0
_HANG_IT = "Hang the robot with its feet in the air, and use --excite."


def fit_legs(legs: Legs) -> list[Fit]:
    robot, links = legged_robot(legs.robot), Links(legs.robot)
    fits = {robot.joints.index(name): Fit(name, legs.source) for name in legs.driven}
    motors = {at: Motor(legs.stiffness[at], legs.damping[at], robot.efforts[at]) for at in fits}
    bodies = [links.body_motion(one) for one in _first_minutes(legs.stretches)]
    motions = {at: [one for body in bodies if (one := links.joint_motion(body, at))] for at in fits}
    balances = {at: Balance(motors[at], motions[at]) for at in fits if motions[at] and motors[at].stiffness}
    moved = {at: balance for at, balance in balances.items() if balance.has_moved}
    pushed = links.shares_load[[at for at, balance in moved.items() if balance.is_loaded]]
    loaded = pushed.sum(axis=0) > 0
    shared = delay_on_the_floor(legs, links, bodies) if loaded.any() else None
    for at, fit in fits.items():
        motor = motors[at]
        if at not in moved:
            fit.undetermined.append("Nothing is determined: it did not move, or too briefly. Use --excite.")
        elif shared:  # Also for an arm, whose shoulder every step jolts.
            fit.undetermined.append(
                f"Under the floor's load only a delay shows, one for all joints. {_HANG_IT}"
            )
            _describe(fit, motor, {"delay_s": shared[0]}, shared[1][at])
        elif not loaded[at]:
            _describe(fit, motor, *JointSimulation(motor, motions[at], moved[at]).fit())
        else:
            cause = "torque and motion do not match, as under a load from the floor or a harness"
            fit.undetermined.append(f"Nothing is determined: {cause}. {_HANG_IT}")
            fit.curves = moved[at].curves
    return list(fits.values())


def _first_minutes(stretches: Sequence[Stretch]) -> Iterator[Stretch]:
    """Without the samples that have no orientation or are not finite."""
    left_s = _MOST_S
    for one in stretches:
        sound = np.isfinite(one.seen).all(axis=1) & one.seen[:, -4:].any(axis=1)
        if (rows := sound & (one.seen_at < one.seen_at[0] + left_s)).sum() > 3:
            left_s -= np.ptp(one.seen_at[rows])
            yield replace(one, seen_at=one.seen_at[rows], seen=one.seen[rows])


def _describe(fit: Fit, motor: Motor, found: dict[str, Estimate], curves: Curves) -> None:
    if vague := [key for key, one in found.items() if not one.width <= max(_VAGUE[key], one.value)]:
        fit.undetermined.append(f"The motion is too small or too slow to determine {', '.join(vague)}.")
    fit.estimates = {key: one.not_negative() for key, one in found.items() if key not in vague}
    if damping := fit.estimates.get("damping_n_m_s"):
        lags = ((one + motor.damping) / motor.stiffness for one in damping)
        fit.estimates["time_constant_s"] = Estimate(*map(float, lags))
    held, mean = curves.held_out, curves.measured.mean()
    fit.curves, fit.explained = (
        curves,
        stats.explained(curves.measured[held] - mean, curves.fitted[held] - mean),
    )
