"""Stands in for a whole robot, with no ROS: random observations, and commands that go nowhere."""

import random

import numpy as np

from srb.contract import ActionTerm, Leaf
from srb.hardware.adapter import Adapter, LeafReader, Output


class Dummy(Adapter):
    """Stands in for a whole robot, with random observations and no ROS.

    It claims every leaf and term, so it cannot be combined with a real actuator and steer it.
    """

    NAME = "dummy"
    IS_HARDWARE = False

    def supply(self, leaf: Leaf) -> LeafReader:
        if leaf.is_array:
            pixels = np.random.default_rng(list(leaf.name.encode()))
            return lambda: pixels.uniform(0, 255 if leaf.dtype == "uint8" else 1, leaf.shape).astype(
                leaf.dtype
            )
        rng = random.Random(leaf.name)
        return lambda: [rng.uniform(-1.0, 1.0) for _ in range(leaf.size)]

    def drive(self, term: ActionTerm) -> Output:
        return Output(term, None, lambda command: b"", rest=term.offsets)
