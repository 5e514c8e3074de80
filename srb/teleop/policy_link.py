"""The topics of a policy that runs elsewhere: observations out, raw actions in."""

import math
import re
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from srb.contract import Contract
from srb.contract.inputs import Arrays
from srb.transport.bus import Bus
from srb.transport.codec import decode, encode
from srb.transport.definitions import typestore
from srb.transport.seam import Topic

VECTOR, ARRAY = "std_msgs/msg/Float64MultiArray", "std_msgs/msg/Float32MultiArray"
ACTION_TOPIC = Topic("/srb/action/raw", VECTOR, reliable=False)
OBSERVATION_TOPIC = Topic("/srb/observation", VECTOR)
EPISODE_TOPIC = Topic("/srb/episode", "std_msgs/msg/UInt32", latched=True)


class Action(NamedTuple):
    received_at: float
    values: list[float]
    took_s: float = 0.0
    """Since the oldest observation that had no answer: the policy is no slower than this."""


class PolicyLink:
    """Actions arrive on another thread, so that each has the time of its receipt."""

    def __init__(self, contract: Contract, bus: Bus) -> None:
        typestore()  # Slow to load, which must not fall into a step.
        self._ranges, self._names = contract.action_ranges, list(contract.channel_units)
        self.latest = Action(-math.inf, [])
        self.problem: str | None = None
        """What was wrong with the first bad message."""
        self.arrived = threading.Event()
        self.unanswered: deque[float] = deque(maxlen=64)
        """When each went out. An action does not name its observation, so we can only count."""
        self._vector, self._episode = bus.writer(OBSERVATION_TOPIC), bus.writer(EPISODE_TOPIC)
        self._arrays = {
            leaf.name: bus.writer(Topic(f"{OBSERVATION_TOPIC.name}/{_ros_name(leaf.name)}", ARRAY))
            for leaf in contract.observations
            if leaf.is_array
        }
        bus.listen(ACTION_TOPIC, self._receive)

    def announce(self, episode: int) -> None:
        self._episode.write(encode(EPISODE_TOPIC.type, {"data": episode}))

    def subscribers(self) -> int:
        return self._vector.matched()

    def publish(self, observation: Sequence[float], arrays: Arrays) -> None:
        for name, writer in self._arrays.items():
            if writer.matched():  # An image is costly to encode for nobody.
                array = arrays[name]
                sizes = [
                    {"size": size, "stride": math.prod(array.shape[axis:])}
                    for axis, size in enumerate(array.shape)
                ]
                writer.write(encode(ARRAY, {"layout": {"dim": sizes}, "data": array.ravel()}))
        self.unanswered.append(time.monotonic())
        self._vector.write(encode(VECTOR, {"data": np.asarray(observation, float)}))

    def _receive(self, data: bytes) -> None:
        now = asked_at = time.monotonic()
        with suppress(IndexError):
            asked_at = self.unanswered.popleft()
        try:
            self.latest = Action(now, self._checked(decode(data, VECTOR).data.tolist()), now - asked_at)
        except ValueError as error:
            self.problem = self.problem or f"An action on {ACTION_TOPIC.name} is unusable: {error}."
        self.arrived.set()

    def _checked(self, values: list[float]) -> list[float]:
        if len(values) != len(self._names):
            raise ValueError(f"it has {len(values)} values; send one for each of {', '.join(self._names)}")
        for name, value, (low, high) in zip(self._names, values, self._ranges, strict=True):
            if not low <= value <= high:  # NaN is outside too.
                raise ValueError(f"{name} is {value:g}; keep it from {low:g} to {high:g}")
        return values


def _ros_name(leaf: str) -> str:
    return re.sub(r"^(?=\d)|\W", "_", leaf, flags=re.ASCII)
