"""Legged robots as a randomisation describes them: a batch of them, or the twin's one."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from srb.sim import terrain
from srb.sim.command_bus import CommandBus
from srb.sim.motors import MOTOR_TERMS, Motors
from srb.sim.randomisation import Randomisation
from srb.sim.randomisation_draws import Draws, Floats, Ids, Share, stream
from srb.sim.randomised_body import RandomisedBody
from srb.sim.simulations import Simulations
from srb.tasks.legged_robots import legged_robot

_UNDER_THE_FEET_M = np.mgrid[-0.4:0.41:0.1, -0.4:0.41:0.1].reshape(2, -1).T


class RandomisedRobots:
    """All but the stepping. Arrays are (robots, ...), with joints in the order of the motors."""

    def __init__(self, simulations: Simulations, robot: str, description: Randomisation) -> None:
        description, model = description.for_robot(robot), simulations.model
        self._robot, self._given = legged_robot(robot), description.given.keys()
        self._qpos, self._qvel = simulations.bind("qpos"), simulations.bind("qvel")
        joints, count = model.actuator_trnid[:, 0], len(self._qpos)
        self._angle_at, self._speed_at = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        self._body = RandomisedBody(simulations, description)
        self.drawn = Draws(description, robot, count, self._body.own_figures(model))
        self.motors = Motors(simulations, self._robot, self.drawn) if self._given & MOTOR_TERMS else None
        self._tiles: Floats | None = None
        if "terrain_difficulty" in self._given:
            self._tiles = simulations.bind("mocap_pos")[:, model.body(terrain.TERRAIN).mocapid[0], :2]
        self.noise = stream("noise")
        self._pushes = [stream("pushes")] * count
        self.next_push_s = np.full(count, math.inf)

    def reset(
        self, ids: ArrayLike, seeds: ArrayLike, *, difficulty: ArrayLike | None = None, share: Share = 1.0
    ) -> None:
        """Begin an episode for each of `ids`, which stand as they would on a flat floor.

        For a curriculum, `difficulty` takes the place of the drawn one, and `share` narrows all ranges.
        """
        rows, episodes = np.ravel(ids).astype(np.intp), np.ravel(seeds).tolist()
        if not len(rows):
            return
        self.drawn.redraw(rows, episodes, share)
        if difficulty is not None:
            self.drawn["terrain_difficulty"][rows, 0] = difficulty
        self.noise = stream("noise", *episodes)
        self._body.apply(rows, self.drawn)
        if self.motors:
            self.motors.reset(rows)
        if "push_speed_m_s" in self._given:
            for row, seed in zip(rows, episodes, strict=True):
                self._pushes[row] = stream("pushes", seed)
                self.next_push_s[row] = self._pushes[row].uniform(*self.drawn.span("push_interval_s"))
        self._push_share = share if isinstance(share, float) else share.get("push_speed_m_s", 1.0)
        self._move_start(rows, episodes)

    def control(self, nominal: Floats, kp: Floats) -> Floats:
        """An actuator's `ctrl`. A motor's board believes its encoder, and so misses the angle by the bias."""
        return self.drawn["motor_strength"] * (nominal - kp * self.drawn["encoder_bias_rad"])

    def limit_motors(self) -> None:
        if self.motors:
            self.motors.limit(self._qvel[:, self._speed_at])

    def push(self, after_s: float) -> None:
        """Let time pass, and push those that are due. Each push draws its speed and the time to the next."""
        self.next_push_s -= after_s
        for row in np.flatnonzero(self.next_push_s <= 1e-9):
            rng = self._pushes[row]
            speed = self._push_share * rng.uniform(*self.drawn.span("push_speed_m_s"))
            direction = rng.uniform(-math.pi, math.pi)
            self._qvel[row, :2] += speed * math.cos(direction), speed * math.sin(direction)
            self.next_push_s[row] += rng.uniform(*self.drawn.span("push_interval_s"))

    def angles(self) -> Floats:
        """As the encoders read them."""
        angles: Floats = self._qpos[:, self._angle_at] + self.drawn["encoder_bias_rad"]
        return angles

    def gyroscope(self) -> Floats:
        return self.noisy(self._qvel[:, 3:6], "gyro_noise_rad_s")

    def orientation(self) -> Floats:
        """As the IMU has it: w, x, y, z."""
        true: Floats = self._qpos[:, 3:7]
        if "tilt_noise_rad" not in self._given:
            return true
        w, x, y, z = true.T
        roll, pitch = self.noisy(np.zeros((len(true), 2)), "tilt_noise_rad").T / 2
        turned = true + np.column_stack(
            [-x * roll - y * pitch, w * roll - z * pitch, w * pitch + z * roll, x * pitch - y * roll]
        )
        return np.asarray(turned / np.linalg.norm(turned, axis=1, keepdims=True))

    def gravity(self) -> Floats:
        """Its direction in the base's frame, by the IMU."""
        w, x, y, z = self.orientation().T
        return np.column_stack([2 * (w * y - x * z), -2 * (w * x + y * z), 2 * (x * x + y * y) - 1])

    def noisy(self, readings: Floats, term: str) -> Floats:
        if term not in self._given:
            return readings.copy()
        return readings + self.drawn[term] * self.noise.standard_normal(readings.shape)

    def ground_height(self) -> Floats:
        """Under the base."""
        if self._tiles is None:
            return np.zeros(len(self._qpos))
        return terrain.height_at(self._qpos[:, :2] - self._tiles)

    def highest_ground(self, rows: Ids | list[int]) -> Floats:
        """Within reach of the feet."""
        if self._tiles is None:
            return np.zeros(len(rows))
        around = (self._qpos[rows, :2] - self._tiles[rows])[:, None] + _UNDER_THE_FEET_M
        return np.asarray(terrain.height_at(around).max(axis=1))

    def _move_start(self, rows: Ids, seeds: Sequence[int]) -> None:
        qpos, drawn = self._qpos, self.drawn
        qpos[rows, :2] += drawn["start_position_m"][rows]
        qpos[rows, 2] += drawn["start_height_m"][rows, 0]
        half_turn, before = drawn["start_yaw_rad"][rows] / 2, qpos[rows, 3:7]
        qpos[rows, 3:7] = np.cos(half_turn) * before + np.sin(half_turn) * before[:, ::-1] * (-1, -1, 1, 1)
        if "start_joint_rad" in self._given:
            angles = np.ix_(rows, self._angle_at)
            moved = qpos[angles] + drawn["start_joint_rad"][rows]
            qpos[angles] = moved.clip(self._robot.lower, self._robot.upper)
        if self._tiles is not None:
            # One level alone is a test of that level, which a flat tile would pass for nothing.
            low, high = drawn.span("terrain_difficulty")
            first = terrain.FLAT_COLUMNS if low == high else 0
            columns = np.array([stream("tile", seed).integers(first, terrain.COLUMNS) for seed in seeds])
            self._tiles[rows] = -terrain.tile_centres(drawn["terrain_difficulty"][rows, 0], columns)
            qpos[rows, 2] += self.highest_ground(rows)


class RandomisedLegs(RandomisedRobots):
    """The robots of a `mujoco.batch.Batch`, under a PD law with steady gains."""

    records: Sequence[str] = ()
    """The fields of MuJoCo's data that `recorded` has, for each physics step of the last control step."""

    def __init__(self, batch: Any, robot: str, description: Randomisation) -> None:
        super().__init__(batch, robot, description)
        self._batch, self._timestep_s = batch, batch.model.opt.timestep
        self._bus = CommandBus(self.drawn, self._timestep_s)
        self._bias = batch.expand("actuator_biasprm")
        self.set_gains(self._robot.stand_stiffness, self._robot.stand_damping)

    def set_gains(self, kp: ArrayLike, kd: ArrayLike) -> None:
        """Before the first reset."""
        self._gains = np.column_stack(np.broadcast_arrays(kp, kd, self._angle_at)[:2]).astype(float)

    def reset(
        self, ids: ArrayLike, seeds: ArrayLike, *, difficulty: ArrayLike | None = None, share: Share = 1.0
    ) -> None:
        """Until a command arrives, the motors hold the angles that the robot was given."""
        rows = np.ravel(ids).astype(np.intp)
        self._bus.hold(rows, self._qpos[rows][:, None, self._angle_at])
        super().reset(rows, seeds, difficulty=difficulty, share=share)
        self._bias[rows, :, 1:3] = -self._gains * self.drawn["motor_strength"][rows, :, None]

    def step(self, targets: Floats, substeps: int) -> None:
        """One control step, towards the angles `targets`."""
        self._bus.send(targets[:, None], self.noise)
        in_force = self._bus.take(substeps)[:, :, 0]
        control = self.control(self._gains[:, 0] * in_force, self._gains[:, 0])
        self.limit_motors()
        self.recorded = self._batch.rollout(substeps, control.swapaxes(0, 1), record=self.records)
        if self.motors:
            self.motors.warm(substeps * self._timestep_s)
        self.push(substeps * self._timestep_s)
