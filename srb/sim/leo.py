"""The Leo Rover in MuJoCo, built from its published figures and driven as its firmware drives it."""

from collections.abc import Sequence

import mujoco

from srb.contract.geometry import Pose, planar

WHEEL_RADIUS_M = 0.0625
TRACK_M = 0.358
WHEELBASE_M = 0.3052
SKID_FACTOR = 1.76  # The firmware turns the wheels this much faster, as they skid sideways.
WHEEL_SPEED_MAX = 6.4  # rad/s, the top speed of 0.4 m/s
MAX_TIMESTEP_S = 0.01
SETTLING_S = 0.2

_WHEELS = [(front, left) for left in (1, -1) for front in (1, -1)]


def _model_xml(timestep_s: float, radius_m: float) -> str:
    wheels = "".join(
        f"""<body pos="{front * WHEELBASE_M / 2} {left * TRACK_M / 2} {radius_m}">
              <joint name="wheel{index}" axis="0 1 0" armature="0.1"/>
              <geom type="sphere" size="{radius_m}" mass="0.3" contype="1"/>
            </body>"""
        for index, (front, left) in enumerate(_WHEELS)
    )
    motors = "".join(
        f'<velocity joint="wheel{index}" kv="10" forcerange="-2 2"/>' for index in range(len(_WHEELS))
    )
    return f"""
    <mujoco model="leo_rover">
      <option timestep="{timestep_s}" integrator="implicitfast" cone="elliptic"/>
      <!-- Soft tyres: on hard contacts the rover hops as it skids. -->
      <default>
        <geom contype="0" conaffinity="0" friction="0.7" solref="0.04 1" solimp="0.5 0.9 0.003"/>
      </default>
      <worldbody>
        <geom type="plane" size="0 0 1" conaffinity="1"/>
        <body>
          <freejoint/>
          <geom type="box" size="0.17 0.12 0.05" pos="0 0 0.16" mass="5.3"/>
          <site name="imu" pos="0 0 0.16"/>
          {wheels}
        </body>
      </worldbody>
      <actuator>{motors}</actuator>
      <sensor><gyro site="imu"/><accelerometer site="imu"/></sensor>
    </mujoco>"""


class LeoRover:
    """The body frame is on the ground under the rover's centre, with x forward and z up."""

    def __init__(self, timestep_s: float, wheel_radius_m: float = WHEEL_RADIUS_M) -> None:
        self.model = mujoco.MjModel.from_xml_string(_model_xml(timestep_s, wheel_radius_m))
        self.data = mujoco.MjData(self.model)
        self._qpos, self._ctrl = self.data.qpos, self.data.ctrl

    def place(self, x: float, y: float, yaw: float) -> None:
        mujoco.mj_resetData(self.model, self.data)
        _, _, _, qx, qy, qz, qw = planar(x, y, yaw)
        self._qpos[:7] = (x, y, 0.0, qw, qx, qy, qz)
        self.step(round(SETTLING_S / self.model.opt.timestep))

    def drive(self, linear: float, angular: float, slip: float = 0.0) -> None:
        """`slip` is the share of the wheels' speed that never reaches the ground."""
        turn = SKID_FACTOR * angular * TRACK_M / 2
        left, right = (
            (1.0 - slip) * min(max(speed / WHEEL_RADIUS_M, -WHEEL_SPEED_MAX), WHEEL_SPEED_MAX)
            for speed in (linear - turn, linear + turn)
        )
        self._ctrl[:] = (left, left, right, right)

    def step(self, timesteps: int) -> None:
        mujoco.mj_step(self.model, self.data, timesteps)

    @property
    def pose(self) -> Pose:
        x, y, z, qw, qx, qy, qz = self._qpos[:7].tolist()
        return (x, y, z, qx, qy, qz, qw)

    @property
    def imu(self) -> Sequence[float]:
        """Angular velocity in rad/s, then specific force in m/s², in the body frame."""
        readings: list[float] = self.data.sensordata.tolist()
        return readings
