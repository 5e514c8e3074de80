"""The torque that a legged robot's motors have left, at their speed and their temperature."""

import math

import numpy as np

from srb.sim.randomisation import RESTING_C
from srb.sim.randomisation_draws import Draws, Floats, Ids
from srb.sim.simulations import Simulations
from srb.tasks.legged_robots import LeggedRobot

MOTOR_TERMS = {"motor_strength", "no_load_speed_scale", "motor_temperature_c", "motor_heating_c_s"}
COOLING_S = 120.0


class Motors:
    def __init__(self, simulations: Simulations, robot: LeggedRobot, drawn: Draws) -> None:
        self._drawn, self._efforts, self._rated_speeds = (
            drawn,
            np.array(robot.efforts),
            np.array(robot.speeds),
        )
        self._limits, self._torques = (
            simulations.expand("actuator_forcerange"),
            simulations.bind("actuator_force"),
        )
        self.temperatures_c = drawn["motor_temperature_c"].copy()

    def reset(self, ids: Ids) -> None:
        self.temperatures_c[ids] = self._drawn["motor_temperature_c"][ids]

    def limit(self, speeds: Floats) -> None:
        """The limit holds up to half the no-load speed, then falls evenly to nothing. Braking keeps it."""
        drawn = self._drawn
        lost = drawn["torque_loss_per_c"] * (self.temperatures_c - RESTING_C)
        most = self._efforts * drawn["motor_strength"] * (1.0 - lost).clip(0.0, 1.0)
        pace = 2.0 * speeds / (self._rated_speeds * drawn["no_load_speed_scale"])
        self._limits[..., 0] = -most * (2.0 + pace).clip(0.0, 1.0)
        self._limits[..., 1] = most * (2.0 - pace).clip(0.0, 1.0)

    def warm(self, duration_s: float) -> None:
        """By the square of the torque, as the current heats a winding."""
        heating = self._drawn["motor_heating_c_s"] * np.square(self._torques / self._efforts)
        settles_at_c = RESTING_C + heating * COOLING_S
        self.temperatures_c += (settles_at_c - self.temperatures_c) * -math.expm1(-duration_s / COOLING_S)
