"""A gantry that holds a humanoid upright by its torso, with its feet just off the floor."""

import mujoco

from srb.contract.geometry import planar, yaw_of
from srb.sim.legged_plant import LeggedPlant

_GAP_M = 0.003
_NAME, _HARNESS = "gantry", "torso_link"
_WINCH_M_S, _EASING = 0.3, 0.01
_LOWEST_M = 0.65
"""Of the waist. A robot that has fallen is hoisted this far, whatever its feet do."""


def add_gantry(spec: mujoco.MjSpec, clamped: str | None = None) -> None:
    """A harness gives a little. The link `clamped` is held rigidly instead."""
    spec.worldbody.add_body(name=_NAME, mocap=True)
    weld = spec.add_equality(
        type=mujoco.mjtEq.mjEQ_WELD, objtype=mujoco.mjtObj.mjOBJ_BODY, name1=_NAME, name2=clamped or _HARNESS
    )
    weld.data[:11] = (0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1)  # The two frames coincide.
    weld.solref = (0.005 if clamped else 0.05, 1.0)
    if clamped:
        weld.solimp[:2] = 0.999


class Gantry:
    def __init__(self, plant: LeggedPlant) -> None:
        self._plant, self._harness = plant, plant.data.body(plant.model.eq_obj2id[0])
        self._hook, self._most_m = plant.data.mocap_pos[0], _WINCH_M_S * plant.model.opt.timestep

    @property
    def holds(self) -> bool:
        return bool(self._plant.data.eq_active[0])

    def take_hold(self) -> None:
        """Where the robot is now."""
        data, (*_, z, w) = self._plant.data, planar(0.0, 0.0, yaw_of(self._plant.pose))
        self._hook[:], data.mocap_quat[0], data.eq_active[0] = self._harness.xpos, (w, 0.0, 0.0, z), True

    def tick(self, *, slack: bool, ground_m: float = 0.0) -> None:
        if slack:
            self._plant.data.eq_active[0] = False
        elif not self.holds:
            self.take_hold()
        else:
            lift_m = _EASING * max(ground_m + _GAP_M - self._plant.foot_clearance, _LOWEST_M - self._hook[2])
            self._hook[2] += min(max(lift_m, -self._most_m), self._most_m)
