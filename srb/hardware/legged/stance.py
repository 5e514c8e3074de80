"""What a quadruped rests on, estimated from its low-level state alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import cos, hypot, sin
from typing import NamedTuple

from srb.hardware.legged.limits import down_of
from srb.transport.unitree import LowState

Vector = tuple[float, float, float]
GRAVITY_M_S2 = 9.81
_LOADED_SHARE = 0.03
"""Of the robot's weight, from which a foot bears load."""
_CARRIED_SHARE = 0.5
"""If the feet together bear less, something else holds the trunk."""
_LEAST_LEVER_M = 0.02
_SIDES = ((1, -1), (1, 1), (-1, -1), (-1, 1))
"""Forward and leftward, in the order of the motors."""


class Support(NamedTuple):
    """As the `recovery` task's measurement of that name."""

    height_m: float
    loaded_feet: float
    trunk_touches: float
    turn_rad_s: float


@dataclass(frozen=True)
class Legs:
    """Four legs, each with a hip that turns about x, then a thigh and a calf that turn about y."""

    hip_forward_m: float
    hip_leftward_m: float
    thigh_leftward_m: float
    thigh_m: float
    calf_m: float
    mass_kg: float
    """Of the whole robot."""

    def feet(self, angles: Sequence[float]) -> Iterator[Vector]:
        """Their centres, in the trunk's frame."""
        for leg, (front, left) in enumerate(_SIDES):
            hip, thigh, calf = angles[3 * leg : 3 * leg + 3]
            x = -self.thigh_m * sin(thigh) - self.calf_m * sin(thigh + calf)
            z = -self.thigh_m * cos(thigh) - self.calf_m * cos(thigh + calf)
            y, c, s = left * self.thigh_leftward_m, cos(hip), sin(hip)
            yield front * self.hip_forward_m + x, left * self.hip_leftward_m + c * y - s * z, s * y + c * z

    def height_m(self, state: LowState) -> float:
        """Of the trunk, over the mean of the feet."""
        a, b, c = down_of(*state.quaternion)
        return sum(a * x + b * y + c * z for x, y, z in self.feet(state.positions)) / len(_SIDES)

    def loads(self, state: LowState) -> Iterator[float]:
        """The upward force on each foot that balances its leg's torques, as a share of the robot's weight.

        The legs count as weightless and still. A joint at its end stop hides its load.
        """
        a, b, c = down_of(*state.quaternion)
        for leg, (_, left) in enumerate(_SIDES):
            hip, thigh, calf = state.positions[3 * leg : 3 * leg + 3]
            at_hip, at_thigh, at_calf = state.torques[3 * leg : 3 * leg + 3]
            # In the frame that the hip has turned: from the knee to the foot, and from the thigh's joint.
            knee_x, knee_z = -self.calf_m * sin(thigh + calf), -self.calf_m * cos(thigh + calf)
            x, z = knee_x - self.thigh_m * sin(thigh), knee_z - self.thigh_m * cos(thigh)
            area = x * knee_z - z * knee_x
            if abs(z) < _LEAST_LEVER_M or abs(area) < _LEAST_LEVER_M**2:
                yield 0.0
                continue
            push_x = (at_calf * x - at_thigh * knee_x) / area
            push_z = (at_calf * z - at_thigh * knee_z) / area
            push_y = (left * self.thigh_leftward_m * push_z - at_hip) / z
            turned_b, turned_c = b * cos(hip) + c * sin(hip), c * cos(hip) - b * sin(hip)
            yield (a * push_x + turned_b * push_y + turned_c * push_z) / (self.mass_kg * GRAVITY_M_S2)

    def support(self, state: LowState) -> Support:
        loads = [load for load in self.loads(state) if load > _LOADED_SHARE]
        touches = sum(loads) < _CARRIED_SHARE
        return Support(self.height_m(state), float(len(loads)), float(touches), hypot(*state.gyroscope))


LEGS = {"go2": Legs(0.1934, 0.0465, 0.0955, 0.213, 0.213, 16.1)}
"""By the maker's URDF."""
