"""What makes a quadruped's twin fall, and what it falls on."""

import math
from collections.abc import Iterator, Sequence
from itertools import count, cycle

import numpy as np

from srb.contract.geometry import yaw_of
from srb.hardware.legged.limits import down_of
from srb.sim.factory_controller import FactoryController
from srb.sim.legged_model import FOOT_GROUP
from srb.sim.legged_plant import LeggedPlant
from srb.sim.obstacles import Ground, Tile, draw_sway, sway_acceleration
from srb.sim.randomisation_draws import Floats, stream
from srb.sim.recovery_starts import Dropper, fallen_spec
from srb.sim.wire import TwinSettings
from srb.tasks.legged_robots import LeggedRobot
from srb.tasks.recovery import MOST_TILT_RAD

_DROP_STEP_S = 0.005
_FIRST_TILE = np.zeros(1, np.intp)
_UNDER_THE_ROBOT_M = np.mgrid[-0.35:0.36:0.05, -0.35:0.36:0.05].reshape(1, 2, -1).swapaxes(1, 2)
_SHOVE_ABOVE_M, _SHOVE_RAD_S, _SHOVE_S, _TOPPLED_RAD = 0.4, 4.0, 1.5, math.radians(100)
_POSTURES = ((0, 0, 1), (0, 1, 0), (0, 0, 1), (0, -1, 0), (0, 0, -1))
"""Gravity's direction on the back, the left, the back, the right and the belly."""
_LIKE_A_POSTURE = math.cos(math.radians(25))
_LIES_S, _STANDS_S, _GIVES_UP_S, _DROP_EVERY_S = 1.5, 3.5, 15.0, 0.04


class Mishaps:
    """All that the settings about falls do. The terrain is one tile from the middle of its range."""

    def __init__(self, robot: LeggedRobot, settings: TwinSettings) -> None:
        self._settings, self.ground = settings, Ground([Tile(settings.terrain)], settings.seed)
        self._falls = Falls(robot, self.ground)

    def attach(self, plant: LeggedPlant, factory: FactoryController, tick_s: float) -> None:
        settings, self._plant, self._factory = self._settings, plant, factory
        self._knock = KnockOver(plant, settings.knock_over_s)
        self._demonstrations = demonstrations(plant, factory, self._falls, settings.seed, tick_s)

    def stage(self, seed: int, now_s: float) -> None:
        """The robot is at the origin as it would be on a flat floor, and randomised."""
        plant = self._plant
        if self._settings.fallen:
            plant.lay(self._falls.draw(seed))
        elif self._settings.terrain != "flat":
            x, y, z, *orientation = plant.pose
            ground_m = self.ground.heights(_FIRST_TILE, np.add(_UNDER_THE_ROBOT_M, (x, y))).max()
            plant.carry_to((x, y, z + float(ground_m), *orientation))
        self._share_the_feets_surface()
        self._knock.stage(seed)
        self._sway, phase_s = draw_sway(seed)
        self._sway_phase_s = phase_s - now_s

    def tick(self, now_s: float, under_a_policy: bool) -> None:
        if self._settings.terrain == "moving":
            self._plant.carry_the_ground(self._sway * sway_acceleration(np.array(now_s + self._sway_phase_s)))
        if self._settings.knock_over_s:
            self._knock.tick(now_s, under_a_policy)
        if self._settings.demonstrates and self._factory.is_running:
            next(self._demonstrations)

    def _share_the_feets_surface(self) -> None:
        """A randomisation sets it on the feet, but the trunk and a terrain must have it too."""
        model, given = self._plant.model, self._settings.randomisation.given
        foot = np.argmax(model.geom_group == FOOT_GROUP)
        if given.keys() & {"foot_friction", "ground_friction"}:
            model.geom_friction[:, 0] = model.geom_friction[foot, 0]
        if "contact_time_constant_s" in given:
            model.geom_solref[:, 0] = model.geom_solref[foot, 0]


class Falls:
    """The starts of the `recovery` task."""

    def __init__(self, robot: LeggedRobot, ground: Ground) -> None:
        spec = fallen_spec(robot.name, "fitted", ground)
        spec.option.timestep = _DROP_STEP_S  # The twin is silent meanwhile, so a drop has to be quick.
        self._dropper = Dropper(spec.compile(), robot, ground, threads=1)

    def draw(self, seed: int) -> Floats:
        """A settled robot's `qpos`."""
        return np.asarray(self._dropper.fallen(_FIRST_TILE, [seed])[0])


class KnockOver:
    """A sideways shove above the trunk, of at most the robot's weight. It lasts until the robot topples."""

    def __init__(self, plant: LeggedPlant, times_s: Sequence[float]) -> None:
        self._plant, self._times_s = plant, sorted(times_s)
        self.stage(0)

    def stage(self, seed: int) -> None:
        self._rng, self._left_s = stream("knock", seed), list(self._times_s)
        self._driven_since_s, self._was_idle, self._until_s = math.inf, False, -math.inf
        self._plant.shove(np.zeros(3), np.zeros(3))

    def tick(self, now_s: float, under_a_policy: bool) -> None:
        # The last scene's policy may still seem to drive.
        self._was_idle |= not under_a_policy
        if under_a_policy and self._was_idle:
            self._driven_since_s = min(self._driven_since_s, now_s)
        if self._left_s and now_s >= self._driven_since_s + self._left_s[0]:
            self._left_s.pop(0)
            self._until_s, self._side = now_s + _SHOVE_S, float(self._rng.choice((-1, 1)))
        if now_s < self._until_s:
            self._shove(now_s)

    def _shove(self, now_s: float) -> None:
        """It eases off as the robot rolls, which would otherwise go all the way round."""
        plant = self._plant
        if -plant.down[2] < math.cos(_TOPPLED_RAD) or now_s + plant.model.opt.timestep >= self._until_s:
            self._until_s, force_n = -math.inf, 0.0
        else:
            lag = 1.0 - self._side * plant.angular_velocity[0] / _SHOVE_RAD_S
            force_n = self._side * plant.weight_n * min(max(lag, 0.0), 1.0)
        yaw = yaw_of(plant.pose)
        force = force_n * np.array([math.sin(yaw), -math.cos(yaw), 0.0])
        plant.shove(force, np.cross((0.0, 0.0, _SHOVE_ABOVE_M), force))


def demonstrations(
    plant: LeggedPlant, factory: FactoryController, falls: Falls, seed: int, tick_s: float
) -> Iterator[None]:
    """Yields once a tick. The robot lies, its factory controller gets it up, and it is laid down anew."""

    def wait(seconds: float) -> Iterator[None]:
        yield from [None] * round(seconds / tick_s)

    seeds = count(seed << 32)
    for posture in cycle(_POSTURES):
        # Few drops end on a side, so it may take many. One at a time, they hold up no state for long.
        while np.dot(down_of(*(fall := falls.draw(next(seeds)))[3:7]), posture) < _LIKE_A_POSTURE:
            yield from wait(_DROP_EVERY_S)
        factory.go_limp()
        yield from wait(_DROP_EVERY_S)  # Until the motors have heard of it.
        plant.lay(fall)
        yield from wait(_LIES_S)
        factory.get_up()
        upright_s = 0.0
        for _ in wait(_GIVES_UP_S):
            upright_s = upright_s + tick_s if -plant.down[2] > math.cos(MOST_TILT_RAD) else 0.0
            if upright_s > _STANDS_S:
                break
            yield
