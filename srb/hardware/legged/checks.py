"""What a legged robot's state must show before it is armed."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from srb.hardware.adapter import Finding
from srb.hardware.gravity import gravity_problem
from srb.hardware.legged.leaves import MAKERS_ORDER, quaternion
from srb.hardware.legged.limits import Limits
from srb.hardware.legged.remote import asks_to_stop
from srb.transport.unitree import LowState
from srb.transport.unitree_remote import decode_remote

BEYOND_END_STOPS_RAD = 0.3
"""A measurement further out is of another robot, or of a motor that has lost its zero."""


def check_states(
    topic: str, states: Sequence[LowState], battery: float | None, limits: Sequence[Limits], order: str
) -> Iterator[Finding]:
    """`states` are the latest few, since one reading of the accelerometer may be a jolt."""
    state = states[-1]
    force = [fmean(axis) for axis in zip(*(one.accelerometer for one in states), strict=True)]
    if problem := gravity_problem(quaternion(order, "xyzw")(state), force):
        remedy = (
            "Keep the robot still, and check its IMU"
            if order == MAKERS_ORDER
            else f"Unitree's robots send {MAKERS_ORDER}, so leave out hardware.unitree.quaternion_order"
        )
        yield Finding("gravity", "error", topic, problem, remedy)
    if breach := next(filter(None, (one.breach(state, battery) for one in limits)), None):
        yield Finding("latched", "error", topic, breach, "Put that right, or see hardware.unitree.limits")
    if asks_to_stop(decode_remote(state.remote).buttons):
        yield Finding("latched", "error", topic, "the remote's stop is pressed", "Let go of it")
    for name, joint, angle in zip(limits[0].names, limits[0].joints, state.positions, strict=True):
        if not joint.low - BEYOND_END_STOPS_RAD <= angle <= joint.high + BEYOND_END_STOPS_RAD:
            problem = (
                f"{name} reads {angle:.2f} rad, far outside its range of {joint.low:g} to {joint.high:g}"
            )
            remedy = "Check that this is the policy's robot, and restart it in the maker's pose"
            yield Finding("latched", "error", topic, problem, remedy)
    for name, code in zip(limits[0].names, state.motor_errors, strict=False):
        if code:
            problem = f"the motor of {name} reports the state {code:#x}"
            yield Finding("motor_state", "warning", topic, problem, "Look it up in the maker's app")
