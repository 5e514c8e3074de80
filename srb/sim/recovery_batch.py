"""The `recovery` task as a learner steps it: many robots, each of which falls again once it has stood."""

import numpy as np

from srb.contract.inputs import Array
from srb.sim.curriculum import AXES, Curriculum
from srb.sim.env import Ended
from srb.sim.recovery_env import RecoveryEnv
from srb.sim.recovery_privileged import PRIVILEGED_MIRROR, TERRAIN_SIZE, privileged
from srb.sim.recovery_reward import recovery_reward
from srb.sim.recovery_robots import RecoveryRobots
from srb.sim.recovery_starts import upright_of
from srb.sim.start_pool import StartPool, training_ground
from srb.tasks import recovery
from srb.tasks.motion import Motion

_PUSHES = {"push_interval_s": (1.5, 6.0), "push_speed_m_s": (0.0, 0.8)}
_ACTUATORS = ("motor_strength", "delay_s", "joint_damping_scale", "joint_friction_n_m", "armature_kg_m2")
_STANDS_FOR_S, _SHARE_THAT_STAYS, _SHARE_RETRIED = 1.2, 0.1, 0.5
_IMPATIENT_S, _LEAST_PATIENCE = (2.5, 4.0), 0.15


class RecoveryBatch:
    """`ended` is told each episode's outcome. Its success is getting up: exploring is never quiet."""

    motion: Motion
    """After the last step, and before any robot fell again."""
    patience: Array
    """With it, the share of a prior's weight. It shrinks for a robot that is stuck, and must try harder."""
    terrain_size, privileged_mirror = TERRAIN_SIZE, PRIVILEGED_MIRROR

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
        robots.step(actions)
        self.motion, self.patience = self._motion(), self._patience()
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
        self._starts[rows], self._got_up[rows] = starts, False
        # A beginner soon lies where it learns nothing more, so its episodes are short.
        self._ends_s[rows] = self._length_s * min(1.0, 0.25 + levels["pose"])
        drawn = robots.legs.drawn
        self._hard[rows] = np.column_stack(
            [
                upright_of(starts) <= np.median(upright_of(self._starts)),
                [robots.ground.tiles[tile].terrain not in ("flat", "moving") for tile in tiles],
                robots.friction[rows] <= np.median(robots.friction),
                robots.legs.next_push_s[rows] < self._length_s / 2,
                drawn["motor_strength"][rows].mean(axis=1) <= 1.0,
            ]
        )
        self._returns[rows] = self._work_j[rows] = self._up_s[rows] = 0.0
        self._stand_s[rows] = np.where(rng.random(len(rows)) < _SHARE_THAT_STAYS, np.inf, _STANDS_FOR_S)

    def _patience(self) -> Array:
        return np.where(
            self._got_up, 1.0, np.interp(self.robots.time_s, _IMPATIENT_S, (1.0, _LEAST_PATIENCE))
        )

    def _motion(self) -> Motion:
        robots, robot = self.robots, self.robots.robot
        angles, torques = robots.angles - robot.standing_pose, robots.torques / robot.efforts
        return Motion(robots.down, robots.angular_velocity.copy(), angles, robots.speeds, torques)

    def _look(self) -> None:
        self.seen, self.privileged = (
            self.robots.observe(),
            privileged(self.robots, self._motion(), self._patience(), self._up_s > 0),
        )
