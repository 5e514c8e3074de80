"""Many randomised legged robots under one contract, stepped together on MuJoCo's thread pool."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch
from numpy.typing import ArrayLike

from srb.contract import Contract, Leaf
from srb.contract.batched import BatchPipeline, BatchShaper
from srb.contract.geometry import IDENTITY
from srb.contract.inputs import Array
from srb.hardware.legged.leaves import MAKERS_ORDER, reading_of
from srb.hardware.legged.settings import UnitreeSettings, make_plan, motors_of
from srb.settings.errors import UserError
from srb.sim import terrain
from srb.sim.legged_model import FOOT_GROUP, robot_spec
from srb.sim.randomisation import Randomisation
from srb.sim.randomised_legs import RandomisedLegs
from srb.tasks import legged
from srb.tasks.legged_bodies import legged_body
from srb.tasks.legged_robots import legged_robot
from srb.tasks.velocity import FALLEN_RAD
from srb.transport.unitree import LowState

STEP_S = 0.005
_SOLVER_TOLERANCE = 1e-4
_NO_STATE = LowState._make([None] * len(LowState._fields))


class LeggedBatch:
    """Arrays have a row for each robot. Call `observe` once after each `reset` or `step`."""

    velocity: Array
    """Forward, leftward and turning, in a frame that has the robot's heading and is level."""
    down: Array
    """The true direction of gravity, in the base's frame."""

    def __init__(
        self,
        contract: Contract,
        size: int,
        randomisation: Randomisation,
        *,
        step_s: float = STEP_S,
        self_collision: bool = False,
        spec: mujoco.MjSpec | None = None,
        threads: int = 0,
    ) -> None:
        """`spec` is the robot on other ground than the usual. `threads` of 0 is one for each core."""
        facts, (term, *others) = legged.legged_facts(contract), contract.actions
        if not facts or others or term.filter:
            raise UserError("A batch drives only a legged robot's joints, with no action filter.")
        self.contract, self.robot = contract, legged_robot(facts.robot)
        self._substeps = max(1, round(contract.period_s / step_s))
        if not spec:
            spec = robot_spec(facts.robot, self_collision=self_collision)
            terrain.add_ground(spec, randomisation)
        spec.option.timestep, spec.option.tolerance = contract.period_s / self._substeps, _SOLVER_TOLERANCE
        self.model = model = spec.compile()
        self.physics = Batch(model, size, min(size, threads or len(os.sched_getaffinity(0))))
        self.legs = RandomisedLegs(self.physics, facts.robot, randomisation)
        self._pose, *gains = make_plan(self.robot, facts, term, UnitreeSettings()).walking
        self.legs.set_gains(*gains)

        joints = model.actuator_trnid[:, 0]
        self._angle_at, self._speed_at = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        self._qpos: Array = self.physics.bind("qpos")
        self._qvel: Array = self.physics.bind("qvel")
        self._standing = model.qpos0.copy()
        self._standing[self._angle_at] = self._pose
        by_name = dict(zip(self.robot.joints, self._pose, strict=True))
        self._standing[2] = self.standing_height_m = -legged_body(facts.robot).clearance(IDENTITY, by_name)
        self._soles = np.flatnonzero(model.geom_group == FOOT_GROUP)
        self._geoms = self.physics.bind("geom_xpos")

        self._driven, self._targets = motors_of(self.robot, term.channels), np.tile(self._pose, (size, 1))
        self._pipeline, self._shaper = BatchPipeline(contract, size), BatchShaper(term, size)
        self.commands, self._steps = np.zeros((size, 3)), np.zeros(size, int)
        self.last_action, self._last_raw_action = np.zeros((2, size, contract.action_size))
        self._readers = [self._reader(leaf) for leaf in contract.observations]
        names = contract.observation_slices
        self._sensors = self.physics.bind("sensordata") if legged.ACCELERATION in names else None
        self._torques = self.physics.bind("actuator_force") if legged.JOINT_TORQUES in names else None

    def __len__(self) -> int:
        return len(self._steps)

    def reset(
        self,
        rows: ArrayLike,
        seeds: ArrayLike,
        starts: Array | None = None,
        share: float | Mapping[str, float] = 1.0,
    ) -> None:
        """`rows` rise. Each robot is drawn anew from its seed. Without a `qpos` in `starts`, it stands."""
        ids = np.ravel(rows)
        self.physics.reset(ids, stage=mujoco.mjtStage.mjSTAGE_NONE)
        self._qpos[ids] = self._standing if starts is None else starts
        self.legs.reset(ids, seeds, share=share)
        self.physics.forward(ids)
        self._steps[ids] = self.last_action[ids] = self._last_raw_action[ids] = 0
        self._pipeline.reset(ids)
        self._shaper.reset(ids)
        self._measure()

    def step(self, actions: Array) -> None:
        self._last_raw_action = np.array(actions, float)
        self.last_action, targets = self._shaper.shape(self._last_raw_action)
        self._targets[:, self._driven] = targets
        self.legs.step(self._targets.clip(self.robot.lower, self.robot.upper), self._substeps)
        self._steps += 1
        self._measure()

    def observe(self) -> Array:
        """What each policy sees, in float32."""
        return self._pipeline.push(self.readings())

    def readings(self) -> Array:
        """The leaves joined, before the pipeline."""
        legs, quaternion = self.legs, self.legs.orientation().T
        # With the robots along the last axis, the adapter's own readers serve.
        fields: dict[str, Any] = {
            "quaternion": quaternion,
            "gyroscope": legs.gyroscope().T,
            "rpy": _roll_pitch_yaw(*quaternion),
            "positions": legs.angles().T,
            "velocities": self.speeds.T,
        }
        if self._sensors is not None:
            fields["accelerometer"] = legs.noisy(self._sensors[:, 3:6], "accelerometer_noise_m_s2").T
        if self._torques is not None:
            fields["torques"] = self._torques.T
        state = _NO_STATE._replace(**fields)
        return np.concatenate([read(state) for read in self._readers]).T

    @property
    def time_s(self) -> Array:
        return self._steps * self.contract.period_s

    @property
    def fallen(self) -> Array:
        fallen: Array = -self.down[:, 2] <= np.cos(FALLEN_RAD)
        return fallen

    @property
    def poses(self) -> Array:
        """Of the bases: x, y, z, and a quaternion as x, y, z, w."""
        return self._qpos[:, [0, 1, 2, 4, 5, 6, 3]]

    @property
    def angles(self) -> Array:
        """The true ones, in the order of the motors."""
        return self._qpos[:, self._angle_at]

    @property
    def speeds(self) -> Array:
        return self._qvel[:, self._speed_at]

    @property
    def angular_velocity(self) -> Array:
        return self._qvel[:, 3:6]

    @property
    def climb(self) -> Array:
        return self._qvel[:, 2]

    @property
    def delay_s(self) -> Array:
        """The mean time that a command takes."""
        drawn = self.legs.drawn
        return drawn["delay_s"][:, 0] + drawn["bus_latency_s"][:, 0] + drawn["bus_jitter_s"][:, 0] / 2

    @property
    def sole_heights(self) -> Array:
        """Over the ground under the base."""
        radii = self.model.geom_size[self._soles, 0]
        heights: Array = self._geoms[:, self._soles, 2] - radii - self.legs.ground_height()[:, None]
        return heights

    def soles_of(self, link: str) -> Array:
        """Its columns of `sole_heights`."""
        return np.flatnonzero(self.model.geom_bodyid[self._soles] == self.model.body(link).id)

    def _measure(self) -> None:
        w, x, y, z = self._qpos[:, 3:7].T
        up = np.column_stack([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)])
        yaw = self.heading_rad = _roll_pitch_yaw(w, x, y, z)[2]
        cos, sin, (east, north) = np.cos(yaw), np.sin(yaw), self._qvel[:, :2].T
        turn = (up * self.angular_velocity).sum(axis=1)
        self.down, self.velocity = (
            -up,
            np.column_stack([east * cos + north * sin, north * cos - east * sin, turn]),
        )

    def _reader(self, leaf: Leaf) -> Callable[[LowState], ArrayLike]:
        """It gives (values, robots)."""
        if read := reading_of(leaf, self.robot, MAKERS_ORDER):
            return read
        own: dict[str, Callable[[LowState], ArrayLike]] = {
            legged.COMMAND: lambda _: self.commands.T,
            legged.GAIT_PHASE: lambda _: self._phase(leaf),
            legged.PREVIOUS_ACTION: lambda _: self.last_action.T,
            legged.PREVIOUS_RAW_ACTION: lambda _: self._last_raw_action.T,
            legged.LINEAR_VELOCITY: lambda _: self.linear_velocity.T,
        }
        if leaf.name not in own:
            raise UserError(f"The simulator cannot give the policy its {leaf.name}.")
        return own[leaf.name]

    def _phase(self, leaf: Leaf) -> Array:
        cycles = (
            (self._steps + leaf.params.get("first_step", 0))
            * self.contract.period_s
            / leaf.params["period_s"]
        )
        walking = np.linalg.norm(self.commands, axis=1) >= leaf.params.get("rest_below", 0.0)
        waves = {"sin": np.sin, "cos": np.cos}
        return np.array([waves[label](2 * np.pi * cycles) * walking for label in leaf.labels])

    @property
    def linear_velocity(self) -> Array:
        """In the base's frame."""
        w, axis, velocity = self._qpos[:, 3:4], -self._qpos[:, 4:7], self._qvel[:, :3]
        twice = 2 * np.cross(axis, velocity)
        turned: Array = velocity + w * twice + np.cross(axis, twice)
        return turned


def _roll_pitch_yaw(w: Array, x: Array, y: Array, z: Array) -> Array:
    roll, pitch = np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)), 2 * (w * y - x * z)
    yaw = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    return np.array([roll, np.arcsin(pitch.clip(-1.0, 1.0)), yaw])
