"""What becomes of a base's command before its wheels turn: delay, lag, gain and slip."""

from collections.abc import Sequence

import numpy as np

from srb.sim.command_bus import CommandBus
from srb.sim.randomisation import BASES, Randomisation
from srb.sim.randomisation_draws import Draws, stream

_ONLY = np.array([0])


class BaseResponse:
    def __init__(self, description: Randomisation, timestep_s: float) -> None:
        self.drawn, self._timestep_s = Draws(description, BASES[0], 1), timestep_s
        self._bus = CommandBus(self.drawn, timestep_s)
        self.reset(0)

    def reset(self, seed: int) -> None:
        """At rest."""
        self.drawn.redraw(_ONLY, [seed])
        self._bus.hold(_ONLY, 0.0)
        self._jitter, self._speeds = stream("noise", seed), np.zeros(2)
        with np.errstate(divide="ignore"):
            self._kept = np.exp(-self._timestep_s / np.abs(self.drawn["time_constant_s"][0]))
        self.slip = float(self.drawn["slip"][0, 0])

    def send(self, command: Sequence[float]) -> None:
        """Linear and angular speed. It stays in force until the next arrives."""
        self._bus.send(np.reshape(command, (1, 1, 2)) * self.drawn["gain"], self._jitter)

    def step(self) -> list[float]:
        """The linear and angular speed that the wheels are asked for in the next physics step."""
        wanted = self._bus.take(1).ravel()
        self._speeds = wanted + self._kept * (self._speeds - wanted)
        return list(self._speeds.tolist())
