"""What every task provides."""

from collections import deque
from collections.abc import Mapping, Sequence
from math import dist, inf, isfinite
from typing import ClassVar, Literal

from srb.contract import Contract
from srb.contract.inputs import NO_ARRAYS, Arrays
from srb.settings.errors import Fault

_WINDOW_S = 1.0 - 1e-9  # Times are multiples of the period, give or take rounding.
WALL_SECONDS = "wall_seconds"
"""The length of an episode, which every task has among its metrics."""


Sources = Mapping[str, Literal["inputs", "actions"]]


class Scorer:
    """Scores one episode. As it stands, it is for a user's task, which only an operator can judge."""

    METRICS: ClassVar[Sources] = {"action_smoothness": "actions"}
    """What each is computed from."""
    SUCCESS_RULE: ClassVar[str | None] = None
    """In words. None where the inputs cannot show success."""
    TRAINING_EPISODE_S: ClassVar[float] = inf
    """The longest episode that training takes by default."""

    def __init_subclass__(cls) -> None:
        if not (isinstance(cls.METRICS, Mapping) and set(cls.METRICS.values()) <= {"inputs", "actions"}):
            raise TypeError('METRICS says what each metric is computed from, as in {"gap_m": "inputs"}')
        cls.METRICS = {**cls.METRICS, **Scorer.METRICS}

    def __init__(self, contract: Contract, arrays: Arrays = NO_ARRAYS) -> None:
        """`arrays` are those at the start."""
        self._previous: Sequence[float] = [0.0] * contract.action_size
        self.steps = 0
        self._change_sum = 0.0

    def step(
        self, time_s: float, state: Sequence[float], action: Sequence[float], arrays: Arrays = NO_ARRAYS
    ) -> float:
        """The reward for the clipped `action` that led to the observation at `time_s`."""
        change = dist(action, self._previous) ** 2 / len(action)
        self._previous = action
        self.steps += 1
        self._change_sum += change
        reward = self.reward(time_s, state, arrays, change)
        try:
            if isfinite(reward):
                return reward
        except TypeError:
            pass
        raise Fault("hardware_event", f"The task's reward is {reward}. Its scorer must give a finite number.")

    def reward(self, time_s: float, state: Sequence[float], arrays: Arrays, change: float) -> float:
        """`change` is the mean squared change of the action."""
        return 0.0

    def succeeded(self) -> bool:
        """Whether the episode is a success if it ends now."""
        return False

    def metrics(self) -> dict[str, float]:
        """The episode's `METRICS` so far; empty before its first step."""
        if not self.steps:
            return {}
        own = self.own_metrics()
        try:
            numbers = {name: float(value) for name, value in own.items()}
        except (AttributeError, TypeError, ValueError):
            raise Fault(
                "hardware_event", f"The task's metrics are {own}. `own_metrics` must give one number by name."
            ) from None
        return numbers | {"action_smoothness": self._change_sum / self.steps}

    def own_metrics(self) -> dict[str, float]:
        return {}


class TrackingScorer(Scorer):
    """For a task with a distance to keep small. Success is keeping within `RADIUS_M` for the last second."""

    METRICS: ClassVar[Sources] = {
        "tracking_error": "inputs",
        "final_tracking_error": "inputs",
    }
    REQUIRED: ClassVar[tuple[str, ...]] = ("RADIUS_M", "reward")
    RADIUS_M: ClassVar[float]

    def __init__(self, contract: Contract, arrays: Arrays = NO_ARRAYS) -> None:
        super().__init__(contract, arrays)
        self._distance_sum = 0.0
        self._recent: deque[tuple[float, float, float]] = deque()

    def track(self, time_s: float, distance: float, worst: float) -> None:
        """With several robots, `distance` is their mean and `worst` the largest."""
        self._distance_sum += distance
        recent = self._recent
        recent.append((time_s, distance, worst))
        # Keep the sample at or before the window's start, so that the samples span the whole window.
        while len(recent) > 1 and time_s - recent[1][0] >= _WINDOW_S:
            recent.popleft()

    def succeeded(self) -> bool:
        recent = self._recent
        return bool(recent) and recent[-1][0] >= _WINDOW_S and all(row[2] <= self.RADIUS_M for row in recent)

    def own_metrics(self) -> dict[str, float]:
        if not self._recent:
            raise Fault("hardware_event", "The task's scorer tracked nothing. Call `track` in its `reward`.")
        return {
            "tracking_error": self._distance_sum / self.steps,
            "final_tracking_error": sum(row[1] for row in self._recent) / len(self._recent),
        }
