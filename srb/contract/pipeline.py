"""From what the sensors read to what the policy sees: offsets, scales, clips and history."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import accumulate, chain

from srb.contract.terms import Contract


class Pipeline:
    """Takes the plain leaves joined, once a period."""

    def __init__(self, contract: Contract) -> None:
        leaves = [leaf for leaf in contract.observations if not leaf.is_array]
        unclipped = (-math.inf, math.inf)
        self.shaping = [
            (offset, scale, low, high)
            for leaf in leaves
            for offset, scale, (low, high) in zip(
                leaf.each(leaf.offset or (0.0,)),
                leaf.each(leaf.scale or (1.0,)),
                leaf.each(leaf.clip or (unclipped,)),
                strict=True,
            )
        ]
        """The offset, scale and clip of each reading."""
        ends = accumulate(leaf.size for leaf in leaves)
        parts = [(leaf.ages, slice(end - leaf.size, end)) for leaf, end in zip(leaves, ends, strict=True)]
        if contract.history_layout == "frame":
            self.layout = [(age, part) for age in leaves[0].ages for _, part in parts]
        else:
            self.layout = [(age, part) for ages, part in parts for age in ages]
        self.depth = 1 + max((age for age, _ in self.layout), default=0)
        self._frames: deque[list[float]] = deque(maxlen=self.depth)
        self._fills_with_zero = contract.history_fill == "zero"
        self._does_nothing = not any(
            leaf.offset or leaf.scale or leaf.clip or leaf.history for leaf in leaves
        )

    def reset(self) -> None:
        self._frames.clear()

    def push(self, readings: list[float]) -> list[float]:
        if self._does_nothing:
            return readings
        frame = [
            low if (value := (reading - offset) * scale) < low else high if value > high else value
            for reading, (offset, scale, low, high) in zip(readings, self.shaping, strict=True)
        ]
        frames = self._frames
        if not frames:
            frames.extend([[0.0] * len(frame) if self._fills_with_zero else frame] * self.depth)
        frames.appendleft(frame)
        return list(chain.from_iterable([frames[age][part] for age, part in self.layout]))

    def newest_readings(self, observation: Sequence[float]) -> list[float]:
        """Undoes `push`, but for the clips. NaN for a leaf whose history leaves out the present."""
        frame, at = [math.nan] * len(self.shaping), 0
        for age, part in self.layout:
            end = at + part.stop - part.start
            if age == 0:
                frame[part] = observation[at:end]
            at = end
        return [
            seen / scale + offset for seen, (offset, scale, _, _) in zip(frame, self.shaping, strict=True)
        ]
