"""Formation following: three rovers keep their slots around a wandering centre."""

from collections.abc import Sequence
from math import hypot

from srb.contract import CommandMapping, Contract, Leaf
from srb.contract.inputs import Arrays
from srb.tasks.scorer import TrackingScorer
from srb.tasks.waypoint import rover_drive, waypoint_reward

CENTRE = "formation_center"
SLOTS = {"robot": (1.5, 0.0), "robot_1": (-0.75, 1.3), "robot_2": (-0.75, -1.3)}
"""Each robot's place in the centre's frame, in metres."""


def formation_contract(period_s: float) -> Contract:
    drives, size = [rover_drive(robot) for robot in SLOTS], 2 * len(SLOTS)
    mapping = {
        "operation": {"kind": "concat", "parts": [{"kind": "select", "indices": [0, 5]}] * len(SLOTS)},
        "destinations": [
            {"name": drive.name, "start": 2 * n, "stop": 2 * n + 2} for n, drive in enumerate(drives)
        ],
    }
    return Contract(
        period_s=period_s,
        observations=(
            Leaf(name="state/formation_center_vel_2d", shape=(2,), unit="m/s", frame="world"),
            Leaf(name="state/tf_pos2d_robots_to_targets", shape=(size,), unit="m", frame="each robot"),
            Leaf(
                name="state/tf_rot2dtrigyaw_robots_to_targets",
                shape=(size,),
                unit="sin, cos",
                frame="each robot",
            ),
            Leaf(name="state_dyn/robot_vel_xy", shape=(size,), unit="m/s", frame="world"),
        ),
        actions=tuple(drives),
        command_mapping=CommandMapping.model_validate(mapping),
        facts={"formation": [{"robot": robot, "slot": list(slot)} for robot, slot in SLOTS.items()]},
    )


def slots_seen(state: Sequence[float]) -> list[tuple[float, float, float, float]]:
    """For each robot, its slot as the waypoint task sees its target: x, y, and the yaw's sine and cosine."""
    places, turns = state[2 : 2 + 2 * len(SLOTS)], state[2 + 2 * len(SLOTS) : 2 + 4 * len(SLOTS)]
    return list(zip(places[::2], places[1::2], turns[::2], turns[1::2], strict=True))


class FormationScorer(TrackingScorer):
    RADIUS_M = 0.15
    TRAINING_EPISODE_S = 10.0
    SUCCESS_RULE = f"every rover within {RADIUS_M} m of its slot for the last second"

    def reward(self, time_s: float, state: Sequence[float], arrays: Arrays, change: float) -> float:
        slots = slots_seen(state)
        distances = [hypot(x, y) for x, y, _, _ in slots]
        self.track(time_s, sum(distances) / len(slots), max(distances))
        return sum(waypoint_reward(*slot, change) for slot in slots) / len(slots)
