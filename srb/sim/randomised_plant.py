"""The twin's legged robot under a randomisation."""

import numpy as np

from srb.contract.geometry import Pose
from srb.sim.command_bus import CommandBus
from srb.sim.legged_plant import LeggedPlant
from srb.sim.randomisation import Randomisation
from srb.sim.randomisation_draws import Floats
from srb.sim.randomised_legs import RandomisedRobots
from srb.sim.simulations import OneSimulation

_ONLY = np.array([0])
_HOTTEST_REPORTED_C = 127


class RandomisedPlant(RandomisedRobots):
    """Unlike a batch, it takes gains with each command, and is stepped by one physics step at a time."""

    def __init__(self, plant: LeggedPlant, robot: str, description: Randomisation) -> None:
        super().__init__(OneSimulation(plant.model, plant.data), robot, description)
        self._plant, self._timestep_s = plant, plant.model.opt.timestep
        self._bus = CommandBus(self.drawn, self._timestep_s, values=3)
        self._skips_the_bus = False

    def forget_commands(self) -> None:
        """The next one counts as if it had always been in force."""
        self._skips_the_bus = True

    def drive(self, angles: Floats, speeds: Floats, torques: Floats, kp: Floats, kd: Floats) -> None:
        command = np.array([[kp * angles + kd * speeds + torques, kp, kd]])
        if self._skips_the_bus:
            self._bus.hold(_ONLY, command)
        else:
            self._bus.send(command, self.noise)
        self._skips_the_bus = False

    def step(self, *, may_push: bool) -> None:
        torques, kp, kd = self._bus.take(1)[0, 0]
        strength = self.drawn["motor_strength"][0]
        self._plant.actuate(self.control(torques, kp)[0], strength * kp, strength * kd)
        self.limit_motors()
        self._plant.step()
        if self.motors:
            self.motors.warm(self._timestep_s)
        if may_push:
            self.push(self._timestep_s)

    @property
    def temperatures_c(self) -> list[int]:
        each = self.motors.temperatures_c if self.motors else self.drawn["motor_temperature_c"]
        return [min(max(round(value), 0), _HOTTEST_REPORTED_C) for value in each[0].tolist()]

    def sensed(self) -> tuple[Pose, list[float], list[float], list[float]]:
        """The IMU's orientation, angular velocity and acceleration, and the encoders' angles."""
        w, x, y, z = self.orientation()[0].tolist()
        acceleration = self.noisy(np.array([self._plant.acceleration]), "accelerometer_noise_m_s2")
        gyroscope, angles = self.gyroscope()[0].tolist(), self.angles()[0].tolist()
        return (0.0, 0.0, 0.0, x, y, z, w), gyroscope, acceleration[0].tolist(), angles
