"""Many fallen robots on the same ground, with what the `recovery` task measures of them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from srb.contract import Contract
from srb.contract.inputs import Array
from srb.settings.errors import UserError
from srb.sim.legged_batch import LeggedBatch
from srb.sim.legged_model import FOOT_GROUP
from srb.sim.obstacles import SLOPE_FRICTION, SLOPE_SOFTNESS_S, Ground, draw_sway, sway_acceleration
from srb.sim.randomisation import Randomisation
from srb.sim.randomisation_draws import stream
from srb.sim.recovery_starts import Dropper, fallen_spec
from srb.sim.support import LOADED_SHARE, Support
from srb.tasks import recovery
from srb.tasks.velocity import DOWN

_USUAL_FRICTION = 0.8


class RecoveryRobots(LeggedBatch):
    support: Array
    strain: Array
    """These two are the task's measurements."""

    def __init__(
        self,
        contract: Contract,
        size: int,
        randomisation: Randomisation,
        ground: Ground,
        *,
        shapes: str = "fitted",
        threads: int = 0,
    ) -> None:
        name = str(contract.facts["robot"])
        spec = fallen_spec(name, shapes, ground)
        for foot in (geom for geom in spec.geoms if geom.group == FOOT_GROUP):
            foot.friction[0] = _USUAL_FRICTION
        super().__init__(contract, size, randomisation, spec=spec, threads=threads)
        if self.standing_height_m < 1.2 * recovery.LEAST_HEIGHT_M:
            raise UserError(
                f"The {name} stands only {self.standing_height_m:.2f} m high, and a recovery must reach "
                f"{recovery.LEAST_HEIGHT_M:g} m over its feet. Give it a taller standing_pose."
            )
        self.legs.records = ("actuator_force", "actuator_velocity", "sensordata")
        self.ground, self.contacts = ground, Support(self.physics)
        self.dropper = Dropper(self.model, self.robot, ground, threads)
        self.tiles, self.friction = np.zeros(size, np.intp), np.zeros(size)
        self._sway, self._sway_phase_s = np.zeros((size, 3)), np.zeros(size)
        self.torques, self.strain = np.zeros((size, len(self.robot.joints))), np.zeros((size, 4))

    def begin(
        self,
        rows: Array,
        seeds: Sequence[int],
        tiles: NDArray[np.intp],
        starts: Array,
        share: float | Mapping[str, float] = 1.0,
    ) -> None:
        """`rows` rise. `starts` are the dropper's, on `tiles`. `share` narrows the randomisation."""
        self.reset(rows, seeds, starts, share)
        self.tiles[rows], self.torques[rows], self.strain[rows] = tiles, 0.0, 0.0
        softness_s = self.legs.drawn["contact_time_constant_s"][:, 0].copy()
        self.friction[rows], self._sway[rows] = self.legs.drawn["ground_friction"][rows, 0], 0.0
        for row, seed, tile in zip(rows, seeds, tiles, strict=True):
            terrain = self.ground.tiles[tile].terrain
            if terrain == "slope":
                self.friction[row] = stream(terrain, seed).uniform(*SLOPE_FRICTION)
                softness_s[row] = SLOPE_SOFTNESS_S
            elif terrain == "moving":
                self._sway[row], self._sway_phase_s[row] = draw_sway(seed)
        self.physics.expand("geom_friction")[rows, :, 0] = self.friction[rows, None]
        self.physics.expand("geom_solref")[rows, :, 0] = softness_s[rows, None]

    def step(self, actions: Array) -> None:
        sway = self._sway * sway_acceleration(self.time_s + self._sway_phase_s)[:, None]
        self.physics.expand("opt.gravity")[:] = self.model.opt.gravity - sway
        super().step(actions)
        torques, speeds, sensors = (self.legs.recorded[name] for name in self.legs.records)
        self.torques = torques[:, -1]
        self.strain = np.column_stack(
            [
                np.abs(torques * speeds).sum(axis=2).mean(axis=1),
                np.abs(torques).max(axis=(1, 2)),
                self.contacts.trunk_force_n(sensors).max(axis=1),
                (np.abs(speeds) / self.robot.speeds).max(axis=(1, 2)),
            ]
        )

    def measurements(self, row: int) -> dict[str, Any]:
        arrays = {
            DOWN.name: self.down,
            recovery.SUPPORT.name: self.support,
            recovery.STRAIN.name: self.strain,
        }
        return {name: values[row].tolist() for name, values in arrays.items()}

    def _measure(self) -> None:
        super()._measure()
        contacts, turn = self.contacts, np.linalg.norm(self.angular_velocity, axis=1)
        feet = (contacts.loads > LOADED_SHARE).sum(axis=1)
        self.support = np.column_stack([contacts.height_m, feet, contacts.trunk_touches, turn])
