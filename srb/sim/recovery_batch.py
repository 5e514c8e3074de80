"""The `recovery` task as a learner steps it: many robots, each of which falls again once it has stood."""

import math

import numpy as np

from srb.contract.inputs import Array
from srb.contract.mirror import AXIAL, POLAR, Mirror, joined, same, swapped_legs
from srb.sim.curriculum import AXES, Curriculum
from srb.sim.env import Ended
from srb.sim.recovery_env import RecoveryEnv
from srb.sim.recovery_reward import recovery_reward
from srb.sim.recovery_robots import RecoveryRobots
from srb.sim.recovery_starts import upright_of
from srb.sim.start_pool import StartPool, training_ground
from srb.tasks import recovery
from srb.tasks.motion import Motion

_PUSHES = {"push_interval_s": (1.5, 6.0), "push_speed_m_s": (0.0, 0.8)}
_ACTUATORS = ("motor_strength", "delay_s", "joint_damping_scale", "joint_friction_n_m", "armature_kg_m2")
_SCAN_M = np.mgrid[-0.36:0.37:0.18, -0.3:0.31:0.15].reshape(2, -1)
_STANDS_FOR_S, _SHARE_THAT_STAYS, _SHARE_RETRIED = 1.2, 0.1, 0.5


class RecoveryBatch:
    """`ended` is told each episode's outcome. Its success is getting up: exploring is never quiet."""

    velocity_size = 3
    terrain_size = _SCAN_M.shape[1] + 7
    """`privileged` begins with the body's velocity, and then with these figures of its support."""

    def __init__(self, env: RecoveryEnv, size: int, ended: Ended) -> None:
        given, self._ended, self.curriculum = env.settings, ended, Curriculum()
        terms = given.randomisation
        terms = terms if terms.push_speed_m_s is not None else terms.changed(_PUSHES)
        ground = training_ground(given.terrain)
        self.robots = RecoveryRobots(
            env.contract, size, terms, ground, shapes=given.shapes, threads=given.threads
        )
        self._length_s, self._hard = given.episode_length_s, np.zeros((size, len(AXES)), bool)
        self._starts, self._got_up = np.zeros((size, self.robots.model.nq)), np.ones(size, bool)
        self._returns, self._work_j, self._up_s, self._stand_s, self._ends_s = np.zeros((5, size))
        self.seen = np.zeros((size, env.contract.observation_size), np.float32)
        self.privileged = np.zeros((size, len(self.privileged_mirror.order)), np.float32)

    def __len__(self) -> int:
        return len(self.robots)

    def reset(self, seed: int) -> None:
        self._rng, robots = np.random.default_rng(seed), self.robots
        self._pool, self._got_up[:] = StartPool(robots.dropper, robots.ground, len(self), self._rng), True
        self._begin(np.arange(len(self)))
        self._ends_s *= self._rng.random(len(self))  # So that they do not all end in one rollout.
        self._look()

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        robots, period_s, before = self.robots, self.robots.contract.period_s, self.robots.last_action.copy()
        first = robots.time_s == 0
        self.motion_before = self._motion()
        robots.step(actions)
        self.motion_after = self._motion()
        rewards = recovery_reward(robots, (robots.last_action - before) * ~first[:, None])
        up = recovery.is_up(-robots.down[:, 2], robots.support[:, 0], robots.support[:, 2])
        self._up_s = (self._up_s + period_s) * up
        self._returns += rewards
        self._work_j += robots.strain[:, 0] * period_s * ~self._got_up
        self._got_up |= self._up_s >= recovery.HOLD_S
        over = (self._up_s >= self._stand_s) | (robots.time_s >= self._ends_s - 1e-9)
        if len(rows := np.flatnonzero(over)):
            for row, length_s in zip(rows, robots.time_s[rows], strict=True):
                got_up, metrics = bool(self._got_up[row]), {"length_s": length_s, "work_j": self._work_j[row]}
                self.curriculum.record(dict(zip(AXES, self._hard[row], strict=True)), got_up)
                self._ended(self._returns[row], {"success": got_up, "episode_metrics": metrics})
            self._begin(rows)
        self._look()
        return rewards, np.zeros(len(self), bool), over

    def _begin(self, rows: Array) -> None:
        robots, rng, levels = self.robots, self._rng, self.curriculum.levels
        tiles, starts = self._pool.take(len(rows), levels["terrain"], levels["pose"])
        again = ~self._got_up[rows] & (rng.random(len(rows)) < _SHARE_RETRIED)
        tiles[again], starts[again] = robots.tiles[rows[again]], self._starts[rows[again]]
        shares = dict.fromkeys(_ACTUATORS, levels["actuators"])
        shares |= {"ground_friction": levels["friction"], "push_speed_m_s": levels["disturbance"]}
        robots.begin(rows, rng.integers(2**31, 2**32, len(rows)).tolist(), tiles, starts, shares)
        drawn = robots.legs.drawn
        self._hard[rows] = np.column_stack(
            [
                upright_of(starts) < math.cos(0.7 * math.pi * levels["pose"]),
                [robots.ground.tiles[tile].terrain not in ("flat", "moving") for tile in tiles],
                robots.friction[rows] <= np.median(robots.friction),
                robots.legs.next_push_s[rows] < self._length_s / 2,
                drawn["motor_strength"][rows].mean(axis=1) <= 1.0,
            ]
        )
        self._starts[rows], self._got_up[rows], self._ends_s[rows] = starts, False, self._length_s
        self._returns[rows] = self._work_j[rows] = self._up_s[rows] = 0.0
        self._stand_s[rows] = np.where(rng.random(len(rows)) < _SHARE_THAT_STAYS, np.inf, _STANDS_FOR_S)

    def _motion(self) -> Motion:
        robots, robot = self.robots, self.robots.robot
        angles, torques = robots.angles - robot.standing_pose, robots.torques / robot.efforts
        return Motion(robots.down, robots.angular_velocity.copy(), angles, robots.speeds, torques)

    def _look(self) -> None:
        robots, motion = self.robots, self._motion()
        poses, drawn = robots.poses, robots.legs.drawn
        x, y, z, w = poses[:, 3:].T
        heading = np.exp(1j * np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)))
        around = heading[:, None] * (_SCAN_M[0] + 1j * _SCAN_M[1])
        heights = robots.ground.heights(
            robots.tiles, poses[:, None, :2] + np.dstack([around.real, around.imag])
        )
        middle = heights.mean(axis=1, keepdims=True)
        parts = (
            *(2 * robots.linear_velocity, 15 * (heights - middle)),
            *(
                3 * robots.contacts.loads.clip(0, 0.5),
                robots.support[:, 2],
                8 * (poses[:, 2:3] - middle) - 1.5,
            ),
            3 * (robots.friction - 0.8),
            *(
                2 * motion.down,
                0.5 * motion.angular_velocity,
                motion.angles,
                0.15 * motion.speeds,
                3 * motion.torques,
            ),
            *(5 * robots.support[:, 0], 0.5 * drawn["payload_kg"], 50 * robots.delay_s, self._up_s > 0),
        )
        self.seen, self.privileged = robots.observe(), np.column_stack(parts).astype(np.float32)

    @property
    def privileged_mirror(self) -> Mirror:
        scan = Mirror(np.arange(_SCAN_M.shape[1]).reshape(5, -1)[:, ::-1].ravel(), np.ones(_SCAN_M.shape[1]))
        joints = swapped_legs()
        return joined(
            POLAR, scan, swapped_legs((1.0,)), same(3), POLAR, AXIAL, joints, joints, joints, same(4)
        )
