"""Waypoint navigation: stay on a moving target, facing its way."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from math import atan2, hypot, tanh
from typing import ClassVar, Literal

from srb.contract import ActionFilter, ActionTerm, CommandMapping, Contract, Leaf
from srb.contract.geometry import POSE_FEATURES, Pose

SUCCESS_RADIUS_M = 0.15
SUCCESS_WINDOW_S = 1.0
_WINDOW_S = SUCCESS_WINDOW_S - 1e-9  # Times are multiples of the period, give or take rounding.


def waypoint_contract(period_s: float) -> Contract:
    drive = ActionTerm(
        name="robot/cmd_vel",
        kind="velocity",
        channels=("linear", "angular"),
        units=("m/s", "rad/s"),
        scale=(0.4, math.pi / 4),
        filter=ActionFilter(max_rate=(2.0, 2.0), tau_s=0.1),
    )
    mapping = {
        "operation": {"kind": "concat", "parts": [{"kind": "select", "indices": [0, 5]}]},
        "destinations": [{"name": drive.name, "start": 0, "stop": 2}],
    }
    return Contract(
        period_s=period_s,
        observations=(
            Leaf(name="state/tf_pos2d_robot_to_target", size=2, unit="m", frame="robot"),
            Leaf(name="state/tf_rot2dtrigyaw_robot_to_target", size=2, unit="sin, cos", frame="robot"),
        ),
        actions=(drive,),
        command_mapping=CommandMapping.model_validate(mapping),
    )


def waypoint_state(target_in_robot: Pose) -> list[float]:
    return [*POSE_FEATURES["pos2d"](target_in_robot), *POSE_FEATURES["rot2dtrigyaw"](target_in_robot)]


class WaypointScorer:
    """The reward is SRB's."""

    METRICS: ClassVar[Mapping[str, Literal["inputs", "actions"]]] = {
        "tracking_error": "inputs",
        "final_tracking_error": "inputs",
        "action_smoothness": "actions",
    }
    SUCCESS_RULE: ClassVar[str | None] = f"within {SUCCESS_RADIUS_M} m of the target for the last second"

    def __init__(self) -> None:
        self._previous: Sequence[float] = (0.0, 0.0)
        self._steps = 0
        self._distance_sum = 0.0
        self._change_sum = 0.0
        self._recent: deque[tuple[float, float]] = deque()

    def step(self, time_s: float, state: Sequence[float], action: Sequence[float]) -> float:
        x, y, sin_yaw, cos_yaw = state
        distance = hypot(x, y)
        linear, angular = action[0] - self._previous[0], action[1] - self._previous[1]
        change = (linear * linear + angular * angular) / 2
        self._previous = action
        self._steps += 1
        self._distance_sum += distance
        self._change_sum += change
        recent = self._recent
        recent.append((time_s, distance))
        # Keep the sample at or before the window's start, so that the samples span the whole window.
        while len(recent) > 1 and time_s - recent[1][0] >= _WINDOW_S:
            recent.popleft()

        near = 1.0 - tanh(distance / 0.05)
        aligned = near * (1.0 - tanh(abs(atan2(sin_yaw, cos_yaw)) / 0.2618))
        facing = 1.0 - tanh(abs(atan2(y, x)) / 0.7854)
        # SRB caps 0.1 × change at 4, which clipped actions cannot reach.
        penalty = 0.1 * change + (distance * distance if distance < 2.0 else 4.0)
        return facing + 4.0 * near + aligned * (8.0 + 16.0 * (1.0 - tanh(change / 0.1))) - penalty

    def succeeded(self) -> bool:
        recent = self._recent
        lasted = bool(recent) and recent[-1][0] >= _WINDOW_S
        return lasted and all(distance <= SUCCESS_RADIUS_M for _, distance in recent)

    def metrics(self) -> dict[str, float]:
        if not self._steps:
            return {}
        return {
            "tracking_error": self._distance_sum / self._steps,
            "final_tracking_error": sum(distance for _, distance in self._recent) / len(self._recent),
            "action_smoothness": self._change_sum / self._steps,
        }
