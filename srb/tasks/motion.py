"""How a quadruped moves, with nothing of where it is, which way it faces or what time it is."""

from typing import NamedTuple

from srb.contract.inputs import Array


class Motion(NamedTuple):
    """A row for each moment, or for each robot."""

    down: Array
    angular_velocity: Array
    angles: Array
    """Less the standing pose."""
    speeds: Array
    torques: Array
    """As a share of each motor's greatest."""
