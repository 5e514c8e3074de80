"""Solves for the joint angles that put the end effector on the target."""

from collections.abc import Sequence

import numpy as np

from srb.contract import Contract
from srb.contract.inputs import NO_ARRAYS, Arrays
from srb.policies.scripted import Script
from srb.tasks import gen3


class Reach(Script):
    def __init__(self, contract: Contract) -> None:
        (self._term,) = contract.actions

    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        angles, gap_m = observation[: len(gen3.JOINTS)], np.subtract(observation[-3:], observation[-6:-3])
        wanted = angles + gen3.joint_motion(angles, (0.8 * gap_m).tolist())
        action: list[float] = ((wanted - self._term.offsets) / self._term.scale).tolist()
        return action
