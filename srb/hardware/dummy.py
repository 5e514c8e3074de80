"""Stands in for a whole robot, with no ROS: random observations, and commands that go nowhere."""

import random

from srb.contract import ActionTerm, Leaf
from srb.hardware.adapter import Adapter, LeafReader, Output


class Dummy(Adapter):
    """It claims every leaf and term, so it cannot be combined with a real actuator and steer it."""

    NAME = "dummy"
    IS_HARDWARE = False

    def supply(self, leaf: Leaf) -> LeafReader:
        rng = random.Random(leaf.name)
        return lambda: [rng.uniform(-1.0, 1.0) for _ in range(leaf.size)]

    def drive(self, term: ActionTerm) -> Output:
        return Output(term, None, lambda command: b"")
