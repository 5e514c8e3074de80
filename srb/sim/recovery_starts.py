"""Where a recovery starts: a robot is dropped in any attitude, and left to settle with limp legs."""

import math
import os
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass

import mujoco
import numpy as np
from mujoco.batch import Batch
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from srb.settings.errors import UserError
from srb.sim.legged_model import FOOT_GROUP, robot_spec
from srb.sim.obstacles import HALF_M, Ground
from srb.sim.randomisation_draws import Floats, stream
from srb.sim.support import Support, add_support_sensors
from srb.tasks.legged_bodies import legged_body
from srb.tasks.legged_robots import LeggedRobot
from srb.tasks.recovery import is_up

SETTLE_S = 1.5
_MOST_DRAWS = 300
_DROP_M, _SPREAD_M, _ROOM_M = (0.0, 0.1), 0.4, 0.6
_AROUND_M = np.mgrid[-0.3:0.31:0.1, -0.3:0.31:0.1].reshape(2, -1).T


def fallen_spec(robot: str, shapes: str, ground: Ground) -> mujoco.MjSpec:
    """The robot on the ground, with the sensors of its support."""
    spec = robot_spec(robot, shapes=shapes)
    # A trunk on the ground has many contacts, which this cone solves much faster.
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_PYRAMIDAL, 1.0
    for foot in (geom for geom in spec.geoms if geom.group == FOOT_GROUP):
        foot.condim = 3
    add_support_sensors(spec, legged_body(robot).base)
    ground.add_to(spec)
    return spec


def upright_of(qpos: Floats) -> Floats:
    """The cosine of the tilt."""
    upright: Floats = 1 - 2 * np.square(qpos[..., 4:6]).sum(axis=-1)
    return upright


@dataclass(frozen=True)
class Falls:
    """Which ones are drawn. By default, any attitude and any angles."""

    most_upright: float = 1.0
    """The cosine of the least tilt, once it has settled."""
    scatter: float = 1.0
    """Under 1, attitude and legs are that much nearer to lying on the belly."""
    walkers: float = 0.0
    """The share whose legs are about as a walker's, and so nearly alike on both sides."""


ANY_FALL = Falls()


class Dropper:
    """`model` has the robot, the ground and the sensors of `support`. A start depends on its seed alone."""

    def __init__(self, model: mujoco.MjModel, robot: LeggedRobot, ground: Ground, threads: int = 0) -> None:
        self._model, self._robot, self._ground = copy(model), robot, ground
        self._model.actuator_biasprm[:, 1:3] = 0.0, -robot.damping
        self._data, self._threads = mujoco.MjData(self._model), threads or len(os.sched_getaffinity(0))
        self._angle_at = model.jnt_qposadr[model.actuator_trnid[:, 0]]
        self._own = model.geom_bodyid > 0

    def fallen(self, tiles: NDArray[np.intp], seeds: Sequence[int], falls: Falls = ANY_FALL) -> Floats:
        """Each one's `qpos`. One that stands, or that has rolled off its terrain, is drawn again."""
        rngs = [stream("drop", seed) for seed in seeds]
        starts, wanted = np.zeros((len(rngs), self._model.nq)), np.arange(len(rngs))
        for _ in range(_MOST_DRAWS):
            batch = Batch(self._model, len(wanted), min(len(wanted), self._threads))
            support, qpos = Support(batch), batch.bind("qpos")
            qpos[:] = [self._in_the_air(tiles[row], rngs[row], falls) for row in wanted]
            batch.step(nstep=round(SETTLE_S / self._model.opt.timestep))
            starts[wanted], upright = qpos, upright_of(qpos)
            away_m = np.abs(qpos[:, :2] - self._ground.centres[tiles[wanted], :2]).max(axis=1)
            stands = is_up(upright, support.height_m, support.trunk_touches)
            wanted = wanted[stands | (away_m > HALF_M - _ROOM_M) | (upright > falls.most_upright)]
            if not len(wanted):
                return starts
        raise UserError(f"The {self._robot.name} never comes to rest in such a fall. Check its shapes.")

    def _in_the_air(self, tile: int, rng: np.random.Generator, falls: Falls) -> Floats:
        model, data, robot = self._model, self._data, self._robot
        qpos, place = data.qpos, self._ground.centres[tile, :2] + rng.uniform(-_SPREAD_M, _SPREAD_M, 2)
        attitude, usual, scatter = Rotation.random(rng=rng), np.array(robot.lying_pose), falls.scatter
        if scatter < 1:
            attitude = Rotation.from_euler("z", rng.uniform(0, math.tau)) * attitude**scatter
        if falls.walkers and rng.random() < falls.walkers:
            usual, scatter = np.array(robot.standing_pose), rng.uniform(0, 0.3)
        qpos[:3], qpos[3:7] = (*place, 10.0), attitude.as_quat(scalar_first=True)
        for _ in range(_MOST_DRAWS):  # Until no leg passes through another part.
            qpos[self._angle_at] = usual + scatter * (rng.uniform(robot.lower, robot.upper) - usual)
            mujoco.mj_kinematics(model, data)
            mujoco.mj_collision(model, data)
            if not data.ncon:
                break
        else:
            raise UserError(f"The {self._robot.name}'s shapes overlap in every pose. Fit them again.")
        centres, reach = data.geom_xpos[self._own], model.geom_rbound[self._own]
        near = centres[:, None, :2] + reach[:, None, None] * _AROUND_M / _AROUND_M.max()
        below = self._ground.heights(np.full(len(near), tile), near).max(axis=1)
        qpos[2] += rng.uniform(*_DROP_M) - (centres[:, 2] - reach - below).min()
        return np.array(qpos)
