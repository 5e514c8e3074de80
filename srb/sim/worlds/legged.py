"""A Unitree Go2 or G1 at the low level."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from srb.contract.geometry import IDENTITY, Pose, compose, planar, relative, rotation_matrix, yaw_of
from srb.hardware.adapters.ros_odometry import ODOMETRY, encode_odometry
from srb.hardware.simulated_time import CLOCK_TOPIC
from srb.sim.factory_controller import FactoryController
from srb.sim.gantry import Gantry, add_gantry
from srb.sim.legged_model import robot_spec
from srb.sim.legged_plant import LeggedPlant
from srb.sim.onlooker import Onlooker
from srb.sim.randomisation import RESTING_C
from srb.sim.randomised_plant import RandomisedPlant
from srb.sim.terrain import add_ground
from srb.sim.wire import GROUND_TRUTH_TOPIC, Commands, TwinSettings, Wire, World
from srb.tasks.legged_bodies import legged_body
from srb.tasks.legged_robots import LEGGED_ROBOTS, LeggedRobot
from srb.tasks.velocity import FALLEN_RAD
from srb.transport import unitree
from srb.transport.seam import Topic, Writer
from srb.transport.unitree_remote import Remote, button_mask, encode_remote

if TYPE_CHECKING:
    from srb.sim.twin_falls import Mishaps

HEADINGS_DEG = (0, 90, 180, -135)
_CHARGE_PERCENT = 90
_HUNG_CLEAR_M = 0.3
_LIFTING_TERMS = {"start_height_m", "terrain_difficulty"}
_ODOMETRY_PERIOD_S, _BATTERY_PERIOD_S = 0.01, 0.05
_SILENT_AFTER_S = 0.05
_ANSWER_S, _ANSWER_SLICE_S = 3.0, 0.05


def _mishaps(robot: LeggedRobot, settings: TwinSettings) -> "Mishaps | None":
    if not settings.about_falls:
        return None
    from srb.sim.twin_falls import Mishaps  # It loads SciPy.

    return Mishaps(robot, settings)


class LeggedWorld(World):
    """It starts lying, or hung from a gantry."""

    HAS_FRAMES = False

    def __init__(self, wire: Wire, task: str) -> None:
        super().__init__(wire, task)
        self.robot = robot = LEGGED_ROBOTS[task.rpartition("/")[2]]
        settings = wire.settings
        # Every link may meet the ground in a fall, and only the feet in a walk.
        spec = robot_spec(robot.name, shapes="fitted" if settings.about_falls else "plain")
        is_hung, description = settings.hung, settings.randomisation
        if has_gantry := robot.needs_gantry or is_hung:
            add_gantry(spec, legged_body(robot.name).base if is_hung else None)
        self._mishaps = mishaps = _mishaps(robot, settings)
        if mishaps and settings.terrain != "flat":
            mishaps.ground.add_to(spec)
        else:
            add_ground(spec, description)
        self.plant = LeggedPlant(spec, wire.tick_s)
        self.gantry = Gantry(self.plant) if has_gantry else None
        self.randomised = RandomisedPlant(self.plant, robot.name, description) if description.given else None
        self.set_down(robot.lying_pose or robot.standing_pose)

        self._codec = codec = unitree.wire(robot.name)
        self._reader = wire.reader(replace(codec.command_topic, depth=10))
        self.factory = FactoryController(wire, robot, self.plant)
        if mishaps:
            mishaps.attach(self.plant, self.factory, wire.tick_s)
        self._states = wire.writer(replace(codec.state_topic, reliable=True))
        self._battery = codec.battery_topic and wire.writer(replace(codec.battery_topic, reliable=True))
        self._odometry = wire.writer(Topic(GROUND_TRUTH_TOPIC, ODOMETRY))
        self._arrived: list[bytes] = []
        # Not the wire's own, which a new scene would cancel. A controller repeats each command many times.
        self._commands = Commands(self._take_commands, lru_cache(1)(self._read_command), timeout_s=0.0)
        self._in_force: Sequence[float] | None = None
        self._onlooker = Onlooker()
        self._heard_at_s = -math.inf
        self._faults_at_s = -math.inf if wire.settings.faults_after_s is None else math.inf
        self._frozen_tick: int | None = None

    def set_down(self, angles: Sequence[float], tilted_as: Pose = IDENTITY) -> None:
        """At rest at the origin, just touching the floor."""
        self.plant.place(self._on_the_floor(angles, tilted_as), angles)

    def forget_commands(self) -> None:
        """So that those of one episode do not reach into the next."""
        self._in_force, self._onlooker = None, Onlooker()
        if self.randomised:
            self.randomised.forget_commands()

    def _on_the_floor(self, angles: Sequence[float], tilted_as: Pose, above_m: float = 0.0) -> Pose:
        orientation = tilted_as[3:]
        by_name = dict(zip(self.robot.joints, angles, strict=True))
        height_m = -legged_body(self.robot.name).clearance((0.0, 0.0, 0.0, *orientation), by_name)
        return (0.0, 0.0, height_m + above_m, *orientation)

    def stage(self, seed: int) -> None:
        """Carries the robot to the origin and turns it. One that has fallen is set on its feet."""
        plant, settings = self.plant, self.wire.settings
        if rotation_matrix(plant.pose)[8] < math.cos(FALLEN_RAD):
            self.set_down(plant.angles)
        footprint = planar(plant.pose[0], plant.pose[1], yaw_of(plant.pose))
        heading = planar(0.0, 0.0, math.radians(HEADINGS_DEG[seed % len(HEADINGS_DEG)]))
        plant.carry_to(compose(heading, relative(footprint, plant.pose)))
        if settings.hung:
            plant.carry_to(self._on_the_floor(self.robot.standing_pose, heading, _HUNG_CLEAR_M))
        elif settings.randomisation.given.keys() & _LIFTING_TERMS or settings.terrain != "flat":
            plant.carry_to(self._on_the_floor(plant.angles, plant.pose))
        if self.randomised:
            self.randomised.reset([0], [seed])
            plant.carry_to(plant.pose)  # The links follow.
        if self.gantry:
            self.gantry.take_hold()
        if self._mishaps:
            self._mishaps.stage(seed, self.wire.time_s)

    def tick(self) -> None:
        now_s, settings = self.wire.time_s, self.wire.settings
        if own_command := self.factory.tick():
            self._arrived.append(own_command)
        self._commands.tick(now_s, settings.delay_s)
        if (command := self._commands.value) is not self._in_force:
            self._in_force = command
            positions, velocities, torques, stiffness, damping = np.reshape(command or (), (5, -1))
            (self.randomised or self.plant).drive(positions, velocities, torques, stiffness, damping)
            self._onlooker.see(now_s, positions, stiffness)
        under_a_policy = self._onlooker.sees_a_policy(now_s)
        if under_a_policy and self._faults_at_s == math.inf:
            self._faults_at_s = now_s + (settings.faults_after_s or 0.0)
        if self.gantry and not settings.hung:
            rough = None if under_a_policy else self.randomised
            self.gantry.tick(slack=under_a_policy, ground_m=rough.highest_ground([0])[0] if rough else 0.0)
        if self._mishaps:
            self._mishaps.tick(now_s, under_a_policy)
        if self.randomised:
            self.randomised.step(may_push=under_a_policy)
        else:
            self.plant.step()

    def publish(self, stamp: float) -> None:
        wire, plant, state = self.wire, self.plant, self._state()
        if wire.is_due("odometry", _ODOMETRY_PERIOD_S):
            twist = (*plant.linear_velocity, *plant.angular_velocity)
            self._odometry.write(encode_odometry(stamp, ("world", "base"), wire.noisy(plant.pose), twist))
        if self._battery and wire.is_due("battery", _BATTERY_PERIOD_S):
            self._battery.write(unitree.encode_battery(state.battery or 0))
        self._states.write(self._codec.encode_state(state))

    def open_clock(self) -> Writer:
        self.wire.topics.append(CLOCK_TOPIC.name)
        beside_the_states = self.wire.bus.transport(self._codec.state_topic)  # So that they arrive in order.
        return beside_the_states.writer(replace(CLOCK_TOPIC, reliable=True))

    def await_answer(self) -> None:
        if self.wire.time_s - self._heard_at_s > _SILENT_AFTER_S:
            return
        deadline = time.monotonic() + _ANSWER_S
        while True:
            self._reader.wait(_ANSWER_SLICE_S)
            if self._fetch():
                return
            if time.monotonic() > deadline or self._reader.matched() <= 1:  # The one is the factory's.
                self._heard_at_s = -math.inf
                return

    def _fetch(self) -> bool:
        """True if a controller other than the factory's has sent anything."""
        self._arrived += (news := self._reader.take())
        if heard := not all(map(self.factory.wrote, news)):
            self._heard_at_s = self.wire.time_s
        return heard

    def _take_commands(self) -> list[bytes]:
        self._fetch()
        arrived, self._arrived = self._arrived, []
        return arrived

    def _read_command(self, data: bytes) -> Sequence[float]:
        """Positions, velocities, torques, stiffness and damping, joined. Raises if the robot ignores it."""
        command = self._codec.decode_command(data)
        if self.robot.needs_gantry and (command.mode_machine, command.mode_pr) != (unitree.G1_MACHINE, 0):
            raise ValueError("it is for another machine, or for the linkages' motors")
        values = np.array(
            [command.positions, command.velocities, command.torques, command.stiffness, command.damping]
        )
        values[3, values[0] == np.float32(unitree.IDLE_POSITION)] = 0.0
        values[4, values[1] == unitree.IDLE_VELOCITY] = 0.0
        values[2:, np.equal(command.modes, 0)] = 0.0
        if (values[3:] < 0).any():
            raise ValueError("a gain is negative")
        return tuple(values.ravel().tolist())

    def _state(self) -> unitree.LowState:
        plant, settings, pose = self.plant, self.wire.settings, self.plant.pose
        tick, randomised = round(self.wire.time_s * 1e3), self.randomised
        temperatures = randomised.temperatures_c if randomised else [int(RESTING_C)] * len(self.robot.joints)
        gyroscope, accelerometer, angles = plant.angular_velocity, plant.acceleration, plant.angles
        if randomised:
            pose, gyroscope, accelerometer, angles = randomised.sensed()
        charge, buttons = _CHARGE_PERCENT, 0
        if self.wire.time_s >= self._faults_at_s:
            temperatures[2] = temperatures[2] if settings.hot_motor_c is None else settings.hot_motor_c
            charge = charge if settings.battery_percent is None else settings.battery_percent
            buttons = button_mask(settings.buttons)
            if settings.frozen_tick:
                tick = self._frozen_tick = self._frozen_tick or tick
        forward, leftward, turning = settings.sticks
        *_, x, y, z = rotation_matrix(pose)
        return unitree.LowState(
            tick=tick,
            quaternion=(pose[6], *pose[3:6]),
            gyroscope=gyroscope,
            accelerometer=accelerometer,
            rpy=(math.atan2(y, z), math.atan2(-x, math.hypot(y, z)), yaw_of(pose)),
            positions=angles,
            velocities=plant.speeds,
            torques=plant.torques,
            temperatures=temperatures,
            remote=encode_remote(Remote(buttons, left_x=-leftward, right_x=-turning, left_y=forward)),
            battery=charge,
            mode_machine=unitree.G1_MACHINE,
        )
