"""One legged robot's physics, driven as its motors' boards drive it."""

from collections.abc import Sequence

import mujoco
import numpy as np
from numpy.typing import NDArray

from srb.contract.geometry import Pose
from srb.hardware.legged.limits import down_of
from srb.sim.legged_model import FOOT_GROUP

Values = Sequence[float] | NDArray[np.float64]


class LeggedPlant:
    """Everything about joints is in the order of the motors."""

    def __init__(self, spec: mujoco.MjSpec, timestep_s: float) -> None:
        spec.option.timestep = timestep_s
        self.model = model = spec.compile()
        self.data = data = mujoco.MjData(model)
        joints = model.actuator_trnid[:, 0]
        self._angle_at, self._speed_at = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        self._qpos, self._qvel, self._ctrl = data.qpos, data.qvel, data.ctrl
        self._bias, self._sensed, self._torques = model.actuator_biasprm, data.sensordata, data.actuator_force
        self._feet = np.flatnonzero(model.geom_group == FOOT_GROUP)
        self._gravity, self._shove = model.opt.gravity.copy(), data.xfrc_applied[model.jnt_bodyid[0]]

    def place(self, pose: Pose, angles: Values) -> None:
        """At rest."""
        self._qpos[self._angle_at], self._qvel[:] = angles, 0.0
        self.carry_to(pose)

    def lay(self, qpos: Values) -> None:
        """At rest, as another simulation of this robot has left it."""
        self._qpos[:], self._qvel[:] = qpos, 0.0
        mujoco.mj_forward(self.model, self.data)

    def carry_to(self, pose: Pose) -> None:
        """The joints stay as they are, and so does the velocity in the robot's own frame."""
        velocity = self.linear_velocity
        self._qpos[:7] = (*pose[:3], pose[6], *pose[3:6])
        mujoco.mju_rotVecQuat(self._qvel[:3], np.array(velocity), self._qpos[3:7])
        mujoco.mj_forward(self.model, self.data)

    def drive(self, angles: Values, speeds: Values, torques: Values, kp: Values, kd: Values) -> None:
        """Stays in force until the next call."""
        self.actuate(np.multiply(kp, angles) + np.multiply(kd, speeds) + torques, kp, kd)

    def actuate(self, torques: Values, kp: Values, kd: Values) -> None:
        """`torques` are those at rest at the angle zero."""
        self._ctrl[:] = torques
        self._bias[:, 1], self._bias[:, 2] = np.negative(kp), np.negative(kd)

    def shove(self, force: Values, torque: Values) -> None:
        """On the base, in the world's frame. Stays in force until the next call."""
        self._shove[:3], self._shove[3:] = force, torque

    def carry_the_ground(self, acceleration: Values) -> None:
        """Poses stay relative to the ground."""
        self.model.opt.gravity[:] = self._gravity - acceleration

    def step(self) -> None:
        mujoco.mj_step(self.model, self.data)

    @property
    def pose(self) -> Pose:
        x, y, z, w, *vector = self._qpos[:7].tolist()
        return (x, y, z, *vector, w)

    @property
    def down(self) -> Sequence[float]:
        return down_of(*self._qpos[3:7].tolist())

    @property
    def weight_n(self) -> float:
        return float(self.model.body_subtreemass[self.model.jnt_bodyid[0]] * np.linalg.norm(self._gravity))

    @property
    def linear_velocity(self) -> list[float]:
        """Of the base, in its own frame; and likewise the next two."""
        velocity = np.empty(3)
        mujoco.mju_rotVecQuat(velocity, self._qvel[:3], self._qpos[3:7] * (1.0, -1.0, -1.0, -1.0))
        return list(velocity.tolist())

    @property
    def angular_velocity(self) -> list[float]:
        return list(self._qvel[3:6].tolist())

    @property
    def acceleration(self) -> list[float]:
        """As the accelerometer reads it."""
        return list(self._sensed[3:6].tolist())

    @property
    def angles(self) -> list[float]:
        return list(self._qpos[self._angle_at].tolist())

    @property
    def speeds(self) -> list[float]:
        return list(self._qvel[self._speed_at].tolist())

    @property
    def torques(self) -> list[float]:
        return list(self._torques.tolist())

    @property
    def foot_clearance(self) -> float:
        """The height of the lowest point of any foot."""
        return float((self.data.geom_xpos[self._feet, 2] - self.model.geom_size[self._feet, 0]).min())
