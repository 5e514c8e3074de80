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
    """One joint while its target moves. The further arrays have a value for each of `times`, `FINE_S` apart."""

    times: Array
    angles: Array
    speeds: Array
    accelerations: Array
    link_torques: Array
    """With nothing touching the links, and with no rotor and no friction."""
    lifts: Array
    """How far the joint's foot is above the lowest foot; infinite where it has none."""
    inertia: float
    """Of the links about this joint, halfway through."""


class Links:
    def __init__(self, robot: str) -> None:
        self._model = model = robot_spec(robot).compile()
        self._data = mujoco.MjData(model)
        model.dof_armature[:] = 0.0
        joints = model.actuator_trnid[:, 0]
        self._angle_at, self._speed_at = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        self._feet, bodies = np.flatnonzero(model.geom_group == FOOT_GROUP), model.jnt_bodyid[joints]
        to_feet, to_joints = (
            np.array([np.isin(bodies, self._chain(body)) for body in ends])
            for ends in (model.geom_bodyid[self._feet], bodies)
        )
        self._carries_foot = to_feet.T
        self.shares_load: Array = to_joints | (to_feet.T @ to_feet)
        """Row j has the joints that a load on j goes through: those above it, and all of its leg."""

    def motions(self, stretch: Stretch) -> dict[int, JointMotion]:
        """By motor, of those that are driven in it."""
        seen_at, at = stretch.seen_at, self._speed_at
        times = np.arange(seen_at[0], seen_at[-1], FINE_S)
        qpos, qvel, qacc = self._states(stretch, times)
        torques, heights = np.zeros_like(qvel), np.zeros((len(times), len(self._feet)))
        for row in range(len(times)):
            self._torques(qpos[row], qvel[row], qacc[row], torques[row])
            heights[row] = self._data.geom_xpos[self._feet, 2]
        heights -= heights.min(axis=1, keepdims=True)
        motions = {}
        for motor, sent in enumerate(stretch.sent.T):
            moves = stretch.sent_at[1:][np.abs(np.diff(sent)) > 1e-6]
            rows = (times >= moves[0]) & (times <= moves[-1]) if len(moves) else np.zeros(len(times), bool)
            if rows.sum() * FINE_S > _LEAST_S:
                lifts = heights[rows][:, self._carries_foot[motor]].min(axis=1, initial=np.inf)
                motions[motor] = JointMotion(
                    *(stretch.sent_at, sent, seen_at, stretch.seen[:, motor], times[rows]),
                    qpos[rows, self._angle_at[motor]],
                    *(values[rows, at[motor]] for values in (qvel, qacc, torques)),
                    lifts=lifts,
                    inertia=self._inertia(qpos[rows][rows.sum() // 2], at[motor]),
                )
        return motions

    def _states(self, stretch: Stretch, times: Array) -> tuple[Array, Array, Array]:
        model, path = self._model, CubicSpline(stretch.seen_at, stretch.seen[:, :-4])
        turn = RotationSpline(stretch.seen_at, Rotation.from_quat(stretch.seen[:, -4:]))
        qpos, qvel, qacc = (np.zeros((len(times), size)) for size in (model.nq, model.nv, model.nv))
        qpos[:, 3:7] = turn(times).as_quat()[:, [3, 0, 1, 2]]
        qpos[:, [*self._angle_at, 0, 1, 2]] = path(times)
        for order, state in ((1, qvel), (2, qacc)):
            state[:, 3:6], state[:, [*self._speed_at, 0, 1, 2]] = turn(times, order), path(times, order)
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
