"""What a legged robot's links alone ask of each joint, by MuJoCo's inverse dynamics."""

from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation, RotationSpline

from srb.contract.inputs import Array
from srb.identification.recording import Stretch
from srb.sim.legged_model import FOOT_GROUP, robot_spec

FINE_S = 0.005


@dataclass(frozen=True)
class Motion:
    """One stretch, on a grid of `FINE_S`. All but `times` have a column for each motor."""

    times: Array
    angles: Array
    speeds: Array
    accelerations: Array
    link_torques: Array
    """With nothing touching the links, and with no rotor and no friction."""
    lifts: Array
    """How far the joint's foot is above the lowest foot; infinite where it has none."""


class Links:
    def __init__(self, robot: str) -> None:
        self._model = model = robot_spec(robot).compile()
        self._data = mujoco.MjData(model)
        model.dof_armature[:] = 0.0
        joints = model.actuator_trnid[:, 0]
        self._angle_at, self._speed_at = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        self._feet = np.flatnonzero(model.geom_group == FOOT_GROUP)
        bodies = model.jnt_bodyid[joints]
        self._carries_foot = np.array(
            [np.isin(bodies, self._chain(body)) for body in model.geom_bodyid[self._feet]]
        ).T
        carries = np.array([np.isin(bodies, self._chain(body)) for body in bodies])
        self.shares_load: Array = carries | (self._carries_foot @ self._carries_foot.T)
        """Row j has the joints that a load on j goes through: those above it, and all of its leg."""

    def motion(self, stretch: Stretch) -> Motion:
        model, data, seen_at = self._model, self._data, stretch.seen_at
        times = np.arange(seen_at[0], seen_at[-1], FINE_S)
        path = CubicSpline(seen_at, stretch.seen[:, :-4])
        turn = RotationSpline(seen_at, Rotation.from_quat(stretch.seen[:, -4:]))
        qpos, qvel, qacc = (np.zeros((len(times), size)) for size in (model.nq, model.nv, model.nv))
        qpos[:, 3:7] = turn(times).as_quat()[:, [3, 0, 1, 2]]
        qvel[:, 3:6], qacc[:, 3:6] = turn(times, 1), turn(times, 2)
        for order, (state, at) in enumerate(
            [(qpos, self._angle_at), (qvel, self._speed_at), (qacc, self._speed_at)]
        ):
            state[:, [*at, 0, 1, 2]] = path(times, order)
        torques, heights = np.zeros_like(qvel), np.zeros((len(times), len(self._feet)))
        for row in range(len(times)):
            data.qpos, data.qvel, data.qacc = qpos[row], qvel[row], qacc[row]
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            mujoco.mj_comVel(model, data)
            mujoco.mj_rne(model, data, 1, torques[row])
            heights[row] = data.geom_xpos[self._feet, 2]
        heights -= heights.min(axis=1, keepdims=True)
        lifts = np.where(self._carries_foot, heights[:, None, :], np.inf).min(axis=2)
        at = self._speed_at
        return Motion(times, qpos[:, self._angle_at], qvel[:, at], qacc[:, at], torques[:, at], lifts)

    def _chain(self, body: int) -> list[int]:
        return [body, *self._chain(self._model.body_parentid[body])] if body else []
