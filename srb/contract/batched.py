"""The pipeline and the action's shaping for many robots at once, with a row for each."""

import numpy as np

from srb.contract.inputs import Array
from srb.contract.pipeline import Pipeline
from srb.contract.terms import ActionTerm, Contract


class BatchPipeline:
    """Each row is what a `Pipeline` of its own would give."""

    def __init__(self, contract: Contract, size: int) -> None:
        single = Pipeline(contract)
        self._offset, self._scale, self._low, self._high = np.transpose(single.shaping)
        width = len(single.shaping)
        self._frames = np.zeros((size, single.depth, width), np.float32)
        self._places = np.concatenate([age * width + np.r_[part] for age, part in single.layout])
        self._fills_with_zero = contract.history_fill == "zero"
        self._fresh = np.ones(size, bool)

    def reset(self, rows: Array) -> None:
        self._fresh[rows] = True

    def push(self, readings: Array) -> Array:
        frames, fresh = self._frames, self._fresh
        frames[:, 1:] = frames[:, :-1]
        frames[:, 0] = ((readings - self._offset) * self._scale).clip(self._low, self._high)
        if fresh.any():
            frames[fresh, 1:] = 0.0 if self._fills_with_zero else frames[fresh, :1]
            fresh[:] = False
        return frames.reshape(len(frames), -1).take(self._places, axis=1)


class BatchShaper:
    """For a term that has no filter."""

    def __init__(self, term: ActionTerm, size: int) -> None:
        self._term, self._offset, self._scale = term, np.array(term.offsets), np.array(term.scale)
        self._low, self._high = np.transpose(term.ranges)
        self._before = np.tile(self._offset, (size, 1))

    def reset(self, rows: Array) -> None:
        self._before[rows] = self._offset

    def shape(self, actions: Array) -> tuple[Array, Array]:
        """The clipped actions, and the commands."""
        clipped = actions.clip(self._low, self._high)
        command = self._offset + clipped * self._scale
        if self._term.blend == 1.0:
            return clipped, command
        blended = self._before + self._term.blend * (command - self._before)
        self._before[:] = blended if self._term.blend_with == "command" else command
        return clipped, blended
