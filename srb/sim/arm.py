"""The Gen3 in MuJoCo: stiff joint servos that carry their own weight, with nothing to collide with."""

from collections.abc import Sequence

import mujoco
import numpy as np

from srb.contract.geometry import Pose
from srb.hardware.adapters.ros_joint_state import JOINT_STATE
from srb.sim.wire import Wire
from srb.tasks import gen3
from srb.transport.codec import encode
from srb.transport.seam import Topic

_MASSES_KG = (1.38, 1.16, 1.16, 0.93, 0.68, 0.68, 0.5)
_TORQUES_N_M = (39,) * 4 + (9,) * 3
_SUBSTEPS = 2
_LOWEST, _HIGHEST = np.transpose(gen3.END_STOPS)


def _model_xml(timestep_s: float) -> str:
    bodies = motors = ""
    for name, (x, y, z, qx, qy, qz, qw), mass, torque in reversed(
        list(zip(gen3.JOINTS, gen3.MOUNTS, _MASSES_KG, _TORQUES_N_M, strict=True))
    ):
        bodies = f"""<body pos="{x} {y} {z}" quat="{qw} {qx} {qy} {qz}" gravcomp="1">
            <joint name="{name}" armature="0.3"/>
            <geom size="0.045" mass="{mass}" contype="0" conaffinity="0"/>
            {bodies}</body>"""
        servo = f'kp="{30 * torque}" dampratio="1" forcerange="-{torque} {torque}"'
        motors = f'<position joint="{name}" {servo}/>{motors}'
    return f"""<mujoco model="gen3"><option timestep="{timestep_s}" integrator="implicitfast"/>
        <worldbody>{bodies}</worldbody><actuator>{motors}</actuator></mujoco>"""


class Arm:
    def __init__(self, wire: Wire) -> None:
        self._model = mujoco.MjModel.from_xml_string(_model_xml(wire.tick_s / _SUBSTEPS))
        self._data = mujoco.MjData(self._model)
        self._most_steps = np.multiply(gen3.MAX_SPEEDS, wire.tick_s)
        settings = wire.settings_of("ros_joint_state")
        self.joint_names: list[str] = [*map(settings.joint, gen3.JOINTS)]
        self._states = wire.writer(Topic(settings.topic, JOINT_STATE, depth=10))

    def place(self, angles: Sequence[float]) -> None:
        mujoco.mj_resetData(self._model, self._data)
        self._data.qpos[:] = self._data.ctrl[:] = angles
        self._tool: Pose | None = None

    @property
    def setpoint(self) -> list[float]:
        angles: list[float] = self._data.ctrl.tolist()
        return angles

    @property
    def tool(self) -> Pose:
        self._tool = self._tool or gen3.frames(self._data.qpos.tolist())[-1]
        return self._tool

    def move_towards(self, angles: Sequence[float]) -> None:
        """For one tick, within the joints' speeds and end stops."""
        setpoint = self._data.ctrl
        setpoint += (angles - setpoint).clip(-self._most_steps, self._most_steps)
        setpoint.clip(_LOWEST, _HIGHEST, out=setpoint)
        mujoco.mj_step(self._model, self._data, _SUBSTEPS)
        self._tool = None

    def publish(self, stamp: float) -> None:
        order = [0, 1, 3, 4, 2, 5, 6]  # As real drivers do, it has an order of its own.
        columns = {
            "position": self._data.qpos,
            "velocity": self._data.qvel,
            "effort": self._data.actuator_force,
        }
        fields = {"header": {"stamp": stamp}, "name": [self.joint_names[index] for index in order]}
        self._states.write(
            encode(JOINT_STATE, fields | {key: values[order] for key, values in columns.items()})
        )
