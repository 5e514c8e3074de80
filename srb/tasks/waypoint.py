"""Waypoint navigation: stay on a moving target, facing its way."""

import math
from collections.abc import Sequence
from math import atan2, hypot, tanh

from srb.contract import ActionFilter, ActionTerm, CommandMapping, Contract, Leaf
from srb.contract.geometry import POSE_FEATURES, Pose
from srb.contract.inputs import Arrays
from srb.tasks.scorer import TrackingScorer


def rover_drive(robot: str = "robot") -> ActionTerm:
    return ActionTerm(
        name=f"{robot}/cmd_vel",
        kind="velocity",
        channels=("linear", "angular"),
        units=("m/s", "rad/s"),
        scale=(0.4, math.pi / 4),
        filter=ActionFilter(max_rate=(2.0, 2.0), tau_s=0.1),
    )


def waypoint_contract(period_s: float, action_history: int = 0) -> Contract:
    """The policy also sees its last `action_history` actions, the oldest first."""
    drive, ages = rover_drive(), tuple(reversed(range(action_history)))
    actions = [Leaf(name="state/prev_action", shape=(2,), unit="", history=ages)] if ages else []
    mapping = {
        "operation": {"kind": "concat", "parts": [{"kind": "select", "indices": [0, 5]}]},
        "destinations": [{"name": drive.name, "start": 0, "stop": 2}],
    }
    return Contract(
        period_s=period_s,
        observations=(
            Leaf(name="state/tf_pos2d_robot_to_target", shape=(2,), unit="m", frame="robot"),
            Leaf(name="state/tf_rot2dtrigyaw_robot_to_target", shape=(2,), unit="sin, cos", frame="robot"),
            *actions,
        ),
        actions=(drive,),
        command_mapping=CommandMapping.model_validate(mapping),
    )


def waypoint_state(target_in_robot: Pose) -> list[float]:
    return [*POSE_FEATURES["pos2d"](target_in_robot), *POSE_FEATURES["rot2dtrigyaw"](target_in_robot)]


def waypoint_reward(x: float, y: float, sin_yaw: float, cos_yaw: float, change: float) -> float:
    """SRB's."""
    distance = hypot(x, y)
    near = 1.0 - tanh(distance / 0.05)
    aligned = near * (1.0 - tanh(abs(atan2(sin_yaw, cos_yaw)) / 0.2618))
    facing = 1.0 - tanh(abs(atan2(y, x)) / 0.7854)
    # SRB caps 0.1 × change at 4, which clipped actions cannot reach.
    penalty = 0.1 * change + (distance * distance if distance < 2.0 else 4.0)
    return facing + 4.0 * near + aligned * (8.0 + 16.0 * (1.0 - tanh(change / 0.1))) - penalty


class WaypointScorer(TrackingScorer):
    RADIUS_M = 0.15
    # Reaching the target is the hard part, and a full episode spends most of its minute just following it.
    TRAINING_EPISODE_S = 10.0
    SUCCESS_RULE = f"within {RADIUS_M} m of the target for the last second"

    def reward(self, time_s: float, state: Sequence[float], arrays: Arrays, change: float) -> float:
        x, y, sin_yaw, cos_yaw = state[:4]
        distance = hypot(x, y)
        self.track(time_s, distance, distance)
        return waypoint_reward(x, y, sin_yaw, cos_yaw, change)
