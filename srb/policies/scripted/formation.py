"""Each rover steers for its slot, and backs up to one that is just behind it."""

import math
from collections.abc import Sequence

from srb.contract.inputs import NO_ARRAYS, Arrays
from srb.policies.scripted import Script
from srb.tasks.formation import slots_seen

_NEAR_M = 0.1


class KeepSlots(Script):
    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        action = []
        for x, y, sin_yaw, cos_yaw in slots_seen(observation):
            # Aiming a little past the slot turns the rover to the slot's heading as it arrives.
            bearing = math.atan2(y + _NEAR_M * sin_yaw, x + _NEAR_M * cos_yaw)
            action += [8.0 * x * max(math.cos(bearing), 0.3), 3.0 * bearing]
        return action
