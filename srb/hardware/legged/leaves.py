"""A policy's inputs, from a robot's low-level state."""

from collections.abc import Callable, Sequence
from operator import attrgetter

from srb.contract import Leaf
from srb.hardware.legged.limits import down_of
from srb.hardware.legged.modes import is_lying
from srb.hardware.legged.settings import motors_of
from srb.settings.errors import UserError
from srb.tasks import legged
from srb.tasks.legged_robots import LeggedRobot
from srb.tasks.velocity import DOWN, LYING
from srb.transport.unitree import LowState

Reading = Callable[[LowState], Sequence[float]]
MAKERS_ORDER = "wxyz"
_VECTORS = {
    legged.ANGULAR_VELOCITY: "gyroscope",
    legged.ROLL_PITCH_YAW: "rpy",
    legged.ACCELERATION: "accelerometer",
}
_BY_JOINT = {
    legged.JOINT_POSITIONS: "positions",
    legged.JOINT_VELOCITIES: "velocities",
    legged.JOINT_TORQUES: "torques",
}


def reading_of(leaf: Leaf, robot: LeggedRobot, order: str) -> Reading | None:
    """`order` is the one in which the state's quaternion is taken to be."""
    if leaf.name in _BY_JOINT:
        if not leaf.labels:
            raise UserError(f"{leaf.name} needs labels that name its joints. Import the policy again.")
        return _picked(_BY_JOINT[leaf.name], motors_of(robot, leaf.labels))
    if leaf.name == legged.ORIENTATION:
        if sorted(leaf.labels) != sorted(order):
            raise UserError(f"{leaf.name} needs the labels w, x, y and z, in the policy's order.")
        return quaternion(order, leaf.labels)
    if leaf.name == LYING.name:
        lying, standing = robot.lying_pose, robot.standing_pose
        return lambda state: (float(is_lying(state.positions, lying, standing)) if lying else 0.0,)
    if leaf.shape != (3,):
        return None
    if leaf.name in (legged.GRAVITY, DOWN.name):
        read = quaternion(order if leaf.name == legged.GRAVITY else MAKERS_ORDER, MAKERS_ORDER)
        return lambda state: down_of(*read(state))
    return attrgetter(_VECTORS[leaf.name]) if leaf.name in _VECTORS else None


def quaternion(order: str, wanted: Sequence[str]) -> Reading:
    return _picked("quaternion", [order.index(part) for part in wanted])


def _picked(field: str, indices: Sequence[int]) -> Reading:
    at = LowState._fields.index(field)

    def read(state: LowState) -> list[float]:
        values: Sequence[float] = state[at]  # type: ignore[assignment]
        return [values[index] for index in indices]

    return read
