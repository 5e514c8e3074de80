"""Commands on their way to the motors."""

import math

import numpy as np

from srb.sim.randomisation_draws import Draws, Floats, Ids

DELAY_TERMS = {"delay_s", "bus_latency_s", "bus_jitter_s"}


class CommandBus:
    """Holds what will be in force in each coming physics step. A command is (robots, values, motors).

    A command that arrives within a step counts for its share of that step. One that is overtaken is lost.
    MuJoCo's own delay would not do: it delays no gains, and a jitter would bring old commands back.
    """

    def __init__(self, drawn: Draws, timestep_s: float, values: int = 1) -> None:
        self._drawn, self._timestep_s = drawn, timestep_s
        robots, motors = drawn["delay_s"].shape
        longest_s = sum(drawn.span(name)[1] for name in DELAY_TERMS)
        self._step_ends = np.arange(1.0, math.ceil(longest_s / timestep_s) + 2).reshape(-1, 1, 1, 1)
        self._coming = np.zeros((len(self._step_ends), robots, values, motors))

    def hold(self, ids: Ids, commands: Floats | float) -> None:
        """As if these had always been sent."""
        self._coming[:, ids] = commands

    def send(self, commands: Floats, rng: np.random.Generator) -> None:
        drawn = self._drawn
        jitter_s = drawn["bus_jitter_s"] * rng.random((len(commands), 1))
        late_s = drawn["delay_s"] + drawn["bus_latency_s"] + jitter_s
        arrived = (self._step_ends - late_s[:, None] / self._timestep_s).clip(0.0, 1.0)
        self._coming *= 1.0 - arrived
        self._coming += arrived * commands

    def take(self, steps: int) -> Floats:
        """(steps, robots, values, motors)."""
        slots = len(self._coming)
        ahead = self._coming.take(np.arange(steps + slots), axis=0, mode="clip")
        self._coming = ahead[steps:]
        return ahead[:steps]
