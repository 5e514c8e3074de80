"""How hard a recovery is, along axes that each get harder once the robots cope with them."""

from collections import deque
from collections.abc import Mapping

AXES = ("pose", "terrain", "friction", "disturbance", "actuators")
_FIRST = {"pose": 0.2, "terrain": 0.4, "friction": 0.2, "disturbance": 0.2, "actuators": 0.2}
_RISE, _TRIALS, _COPES_FROM = 0.2, 100, 0.5
_RECENT, _MASTERS_FROM = 200, 0.9
_MOST_ROUNDS_ALONE = 6
"""After these, the last axis rises anyway. Its short episodes may be what keeps a robot from coping."""


class Curriculum:
    """A level is the share of its axis's whole range. Only episodes that were hard on an axis move it."""

    def __init__(self) -> None:
        self.levels = dict(_FIRST)
        self._outcomes: dict[str, list[bool]] = {axis: [] for axis in AXES}
        self._rounds_alone = 0
        self._recent: deque[bool] = deque(maxlen=_RECENT)

    @property
    def is_mastered(self) -> bool:
        """Whether nearly all of the latest episodes got up, with every level at its top."""
        return sum(self._recent) >= _MASTERS_FROM * _RECENT

    def record(self, hard: Mapping[str, bool], got_up: bool) -> None:
        self._recent.append(got_up and min(self.levels.values()) == 1)
        for axis in (axis for axis in AXES if hard[axis] and self.levels[axis] < 1):
            outcomes = self._outcomes[axis]
            outcomes.append(got_up)
            if len(outcomes) == _TRIALS:
                self._rounds_alone += sum(level < 1 for level in self.levels.values()) == 1
                if sum(outcomes) >= _COPES_FROM * _TRIALS or self._rounds_alone > _MOST_ROUNDS_ALONE:
                    self.levels[axis] = min(1.0, round(self.levels[axis] + _RISE, 3))
                outcomes.clear()
