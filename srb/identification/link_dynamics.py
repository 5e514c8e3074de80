"""What a legged robot's links alone ask of each joint, by MuJoCo's inverse dynamics."""

from dataclasses import dataclass
from typing import NamedTuple

import mujoco
import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation, RotationSpline

from srb.contract.inputs import Array
from srb.identification.recording import Stretch
from srb.sim.legged_model import FOOT_GROUP, robot_spec

FINE_S = 0.005
_LEAST_S = 1.0


class Motor(NamedTuple):
    stiffness: float
    damping: float
    effort: float


@dataclass(frozen=True)
class JointMotion(Stretch):
    """One joint while its target moves. The further arrays have a value for each of `times`."""

    times: Array
    angles: Array
    speeds: Array
    accelerations: Array
    link_torques: Array
    """With nothing touching the links, and with no rotor and no friction."""
    inertia: float
    """Of the links about this joint, halfway through."""


@dataclass(frozen=True)
class BodyMotion:
    """The whole robot in one stretch. The arrays are in MuJoCo's order, with a row for each of `times`."""

    stretch: Stretch
    times: Array
    qpos: Array
    qvel: Array
    qacc: Array
    link_forces: Array


class Links:
    def __init__(self, robot: str) -> None:
        self._model = model = robot_spec(robot).compile()
        self._data = mujoco.MjData(model)
        model.dof_armature[:] = 0.0
        joints = model.actuator_trnid[:, 0]
        self.angle_at, self.speed_at = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        self._feet, bodies = np.flatnonzero(model.geom_group == FOOT_GROUP), model.jnt_bodyid[joints]
        to_feet, to_joints = (
            np.array([np.isin(bodies, self._chain(body)) for body in ends])
            for ends in (model.geom_bodyid[self._feet], bodies)
        )
        self.shares_load: Array = to_joints | (to_feet.T @ to_feet)
        """Row j has the joints that a load on j goes through: those above it, and all of its leg."""

    def body_motion(self, stretch: Stretch) -> BodyMotion:
        times = np.arange(stretch.seen_at[0], stretch.seen_at[-1] - FINE_S / 2, FINE_S)
        qpos, qvel, qacc = self._states(stretch, times)
        forces = np.zeros_like(qvel)
        for row in zip(qpos, qvel, qacc, forces, strict=True):
            self._torques(*row)
        return BodyMotion(stretch, times, qpos, qvel, qacc, forces)

    def joint_motion(self, body: BodyMotion, motor: int) -> JointMotion | None:
        """None if its target stands still."""
        stretch, times, dof = body.stretch, body.times, self.speed_at[motor]
        moves = stretch.sent_at[1:][np.abs(np.diff(stretch.sent[:, motor])) > 1e-6]
        rows = np.flatnonzero((times >= moves.min(initial=np.inf)) & (times <= moves.max(initial=-np.inf)))
        if len(rows) * FINE_S < _LEAST_S:
            return None
        return JointMotion(
            *(stretch.sent_at, stretch.sent[:, motor], stretch.seen_at, stretch.seen[:, motor]),
            times=times[rows],
            angles=body.qpos[rows, self.angle_at[motor]],
            speeds=body.qvel[rows, dof],
            accelerations=body.qacc[rows, dof],
            link_torques=body.link_forces[rows, dof],
            inertia=self._inertia(body.qpos[rows[len(rows) // 2]], dof),
        )

    def footing(self, qpos: Array) -> tuple[Array, Array, Array]:
        """The feet's heights, their Jacobians (feet, 3, dofs), and that of the centre of mass (3, dofs)."""
        model, data = self._model, self._data
        data.qpos = qpos
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        soles = data.geom_xpos[self._feet] - np.outer(model.geom_size[self._feet, 0], (0, 0, 1))
        of_feet, of_centre = np.zeros((len(soles), 3, model.nv)), np.zeros((3, model.nv))
        for jacobian, sole, body in zip(of_feet, soles, model.geom_bodyid[self._feet], strict=True):
            mujoco.mj_jac(model, data, jacobian, None, sole, body)
        mujoco.mj_jacSubtreeCom(model, data, of_centre, 1)
        return soles[:, 2], of_feet, of_centre

    def _states(self, stretch: Stretch, times: Array) -> tuple[Array, Array, Array]:
        model, path = self._model, CubicSpline(stretch.seen_at, stretch.seen[:, :-4])
        turn = RotationSpline(stretch.seen_at, Rotation.from_quat(stretch.seen[:, -4:]))
        qpos, qvel, qacc = (np.zeros((len(times), size)) for size in (model.nq, model.nv, model.nv))
        qpos[:, 3:7] = turn(times).as_quat()[:, [3, 0, 1, 2]]
        qpos[:, [*self.angle_at, 0, 1, 2]] = path(times)
        for order, state in ((1, qvel), (2, qacc)):
            state[:, 3:6], state[:, [*self.speed_at, 0, 1, 2]] = turn(times, order), path(times, order)
        return qpos, qvel, qacc

    def _torques(self, qpos: Array, qvel: Array, qacc: Array, torques: Array) -> None:
        model, data = self._model, self._data
        data.qpos, data.qvel, data.qacc = qpos, qvel, qacc
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 1, torques)

    def _inertia(self, qpos: Array, dof: int) -> float:
        still, (at_rest, pushed) = np.zeros(self._model.nv), np.zeros((2, self._model.nv))
        self._torques(qpos, still, still, at_rest)
        self._torques(qpos, still, np.eye(self._model.nv)[dof], pushed)
        return float((pushed - at_rest)[dof])

    def _chain(self, body: int) -> list[int]:
        return [body, *self._chain(self._model.body_parentid[body])] if body else []
