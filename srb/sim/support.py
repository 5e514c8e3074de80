"""What a simulated quadruped rests on."""

import mujoco
import numpy as np

from srb.sim.legged_model import FOOT_GROUP
from srb.sim.randomisation_draws import Floats
from srb.sim.simulations import Simulations

LOADED_SHARE = 0.03
"""Of the robot's weight, from which a foot bears load."""
_FOUND, _FORCE, _NET = 1, 2, 3  # The contact sensor's fields, and its reduction to one force.


def add_support_sensors(spec: mujoco.MjSpec, base: str) -> None:
    kinds, objects = mujoco.mjtSensor, mujoco.mjtObj
    feet = [geom for geom in spec.geoms if geom.group == FOOT_GROUP]
    feet.sort(key=lambda geom: [joint.target for joint in spec.actuators].index(geom.parent.joints[0].name))
    for index, foot in enumerate(feet):
        foot.name = foot.name or f"foot_{index}"
    for name, sensor, kind, target, options in (
        ("trunk_contact", kinds.mjSENS_CONTACT, objects.mjOBJ_BODY, base, (_FOUND | _FORCE, _NET, 1)),
        *((f"at_{foot.name}", kinds.mjSENS_FRAMEPOS, objects.mjOBJ_GEOM, foot.name, ()) for foot in feet),
        *(
            (f"on_{foot.name}", kinds.mjSENS_CONTACT, objects.mjOBJ_GEOM, foot.name, (_FORCE, _NET, 1))
            for foot in feet
        ),
    ):
        added = spec.add_sensor(name=name, type=sensor, objtype=kind, objname=target)
        added.intprm[: len(options)] = options


class Support:
    """Arrays have a row for each robot, and the feet in the order of the motors."""

    def __init__(self, simulations: Simulations) -> None:
        model = simulations.model
        self._qpos, self._at = simulations.bind("qpos"), int(model.sensor("trunk_contact").adr[0])
        self._read = simulations.bind("sensordata")[:, self._at :]
        self.weight_n = model.body_mass.sum() * np.linalg.norm(model.opt.gravity)

    @property
    def trunk_touches(self) -> Floats:
        return (self._read[:, 0] > 0).astype(float)

    def trunk_force_n(self, sensordata: Floats) -> Floats:
        return np.asarray(np.linalg.norm(sensordata[..., self._at + 1 : self._at + 4], axis=-1))

    @property
    def feet(self) -> Floats:
        """The centres: (robots, 4, 3)."""
        return self._read[:, 4:16].reshape(-1, 4, 3)

    @property
    def height_m(self) -> Floats:
        """Of the trunk, over the feet."""
        return np.asarray(self._qpos[:, 2] - self._read[:, 6:16:3].mean(axis=1))

    @property
    def loads(self) -> Floats:
        """The vertical force on each foot, as a share of the weight."""
        return np.asarray(np.abs(self._read[:, 18:28:3]) / self.weight_n)
