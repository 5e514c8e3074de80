"""Reach: bring an arm's end effector to a point, by joint positions."""

import math
from collections.abc import Sequence

from srb.contract import ActionFilter, ActionTerm, Contract, Leaf
from srb.contract.inputs import Arrays
from srb.tasks import gen3
from srb.tasks.scorer import TrackingScorer

RANGE_RAD = 0.8


def reach_contract(period_s: float) -> Contract:
    count = len(gen3.JOINTS)
    return Contract(
        period_s=period_s,
        observations=(
            Leaf(name="proprio/joint_pos", shape=(count,), unit="rad", labels=gen3.JOINTS),
            Leaf(name="proprio/joint_vel", shape=(count,), unit="rad/s", labels=gen3.JOINTS),
            Leaf(name="state/tf_pos_base_link_to_end_effector", shape=(3,), unit="m", frame="base_link"),
            Leaf(name="state/tf_pos_base_link_to_target", shape=(3,), unit="m", frame="base_link"),
        ),
        actions=(
            ActionTerm(
                name="robot/joint_pos",
                kind="position",
                channels=gen3.JOINTS,
                units=("rad",) * count,
                scale=(RANGE_RAD,) * count,
                offset=gen3.TOOL_DOWN,
                filter=ActionFilter(max_rate=(1.0,) * count, tau_s=0.05),
                end_stops=gen3.END_STOPS,
                max_speed=gen3.MAX_SPEEDS,
            ),
        ),
    )


class ReachScorer(TrackingScorer):
    RADIUS_M = 0.02
    SUCCESS_RULE = f"within {RADIUS_M} m of the target for the last second"

    def reward(self, time_s: float, state: Sequence[float], arrays: Arrays, change: float) -> float:
        distance = math.dist(state[-6:-3], state[-3:])
        self.track(time_s, distance, distance)
        return 1.0 - math.tanh(distance / 0.1) - distance - 0.1 * change
