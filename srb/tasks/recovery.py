"""The `recovery` task: a fallen quadruped gets back on its feet."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, get_args

from srb.contract import ActionTerm, Contract, Leaf
from srb.contract.inputs import NO_ARRAYS, Arrays
from srb.tasks import legged
from srb.tasks.legged_robots import legged_robot
from srb.tasks.scorer import Scorer, Sources
from srb.tasks.velocity import DOWN

NAME = "recovery"
Terrain = Literal["flat", "rough", "slope", "stairs", "pipes", "plates", "moving"]
TERRAINS: tuple[Terrain, ...] = get_args(Terrain)
SUPPORT = Leaf(
    name="measured/support",
    shape=(4,),
    unit="m, feet, 0 or 1, rad/s",
    labels=("height", "loaded_feet", "trunk_touches", "turn_rate"),
)
"""The height is the trunk's over the mean of the feet's centres. A robot has to estimate the first three."""
STRAIN = Leaf(
    name="measured/strain",
    shape=(4,),
    unit="W, N m, N, 1",
    labels=("power", "torque", "impact", "speed_share"),
)
"""Of the last period: the mean of Σ|torque × speed|, and the greatest torque of a joint, force on the trunk,
and speed of a joint over its rated one. NaN where there is none."""
MEASUREMENTS = (DOWN, SUPPORT, STRAIN)

WITHIN_S, HOLD_S = 6.0, 1.0
LEAST_HEIGHT_M, MOST_TILT_RAD, LEAST_FEET, MOST_TURN_RAD_S = 0.22, math.radians(25), 3, 0.5
AGES = (15, 10, 6, 3, 1, 0)
"""Of the frames that the policy sees, in periods."""
_STIFFNESS_PER_EFFORT, _DAMPING_S = 1.7, 0.04
_EPSILON_S = 1e-9


def is_up(upright: Any, height_m: Any, trunk_touches: Any) -> Any:
    """`upright` is the cosine of the tilt. For numbers, or arrays of them."""
    return (upright >= math.cos(MOST_TILT_RAD)) & (height_m >= LEAST_HEIGHT_M) & (trunk_touches == 0)


def is_quiet_stance(upright: Any, height_m: Any, feet: Any, trunk_touches: Any, turn_rad_s: Any) -> Any:
    return is_up(upright, height_m, trunk_touches) & (feet >= LEAST_FEET) & (turn_rad_s < MOST_TURN_RAD_S)


def recovery_contract(robot_name: str, period_s: float) -> Contract:
    """An action is each joint's target less its standing angle, as are the angles that the policy sees."""
    robot = legged_robot(robot_name)
    names, pose, count = robot.joints, robot.standing_pose, len(robot.joints)
    stiffness = round(_STIFFNESS_PER_EFFORT * min(robot.efforts), 0)
    by_joint: dict[str, Any] = {"shape": (count,), "labels": names, "history": AGES}
    leaves = (
        Leaf(name=legged.ANGULAR_VELOCITY, shape=(3,), unit="rad/s", scale=(0.5,), history=AGES),
        Leaf(name=legged.GRAVITY, shape=(3,), unit="", scale=(2.0,), history=AGES),
        Leaf(name=legged.JOINT_POSITIONS, unit="rad", offset=pose, **by_joint),
        Leaf(name=legged.JOINT_VELOCITIES, unit="rad/s", scale=(0.15,), **by_joint),
        Leaf(name=legged.PREVIOUS_ACTION, shape=(count,), unit="rad", history=AGES),
    )
    targets = ActionTerm(
        name=legged.JOINT_TARGETS,
        kind="position",
        channels=names,
        units=("rad",) * count,
        scale=(1.0,) * count,
        offset=pose,
        clip=tuple(
            (round(low - angle, 4), round(high - angle, 4))
            for low, angle, high in zip(robot.lower, pose, robot.upper, strict=True)
        ),
        stiffness=(stiffness,) * count,
        damping=(round(stiffness * _DAMPING_S, 2),) * count,
    )
    facts = legged.LeggedFacts(robot=robot.name, start_pose=dict(zip(names, pose, strict=True)))
    return Contract(
        period_s=period_s,
        observations=leaves,
        history_layout="frame",
        actions=(targets,),
        scored_as=NAME,
        measurements=MEASUREMENTS,
        facts=facts.model_dump(mode="json", exclude_defaults=True),
    )


class RecoveryScorer(Scorer):
    """The strain counts up to the end of the second that makes the success."""

    METRICS: ClassVar[Sources] = {
        "recovery_s": "inputs",
        "work_j": "inputs",
        "peak_torque_n_m": "inputs",
        "impact_n": "inputs",
        "overspeed_s": "inputs",
    }
    SUCCESS_RULE = (
        f"within {WITHIN_S:g} s, and then for a second, the trunk touches nothing, is {LEAST_HEIGHT_M:g} m "
        f"above the feet and within {math.degrees(MOST_TILT_RAD):g}° of upright, at least three feet bear "
        f"load, and it turns at under {MOST_TURN_RAD_S:g} rad/s"
    )

    def __init__(self, contract: Contract, arrays: Arrays = NO_ARRAYS) -> None:
        super().__init__(contract, arrays)
        self._period_s, self._quiet_since_s, self._recovered = contract.period_s, math.inf, False
        self._strain = {"work_j": 0.0, "peak_torque_n_m": 0.0, "overspeed_s": 0.0}

    def reward(self, time_s: float, state: Sequence[float], arrays: Arrays, change: float) -> float:
        upright = -arrays[DOWN.name][2]
        quiet = is_quiet_stance(upright, *arrays[SUPPORT.name])
        if not self._recovered:
            self._add_strain(*arrays[STRAIN.name])
            since_s = self._quiet_since_s = min(self._quiet_since_s, time_s) if quiet else math.inf
            self._recovered = since_s <= min(WITHIN_S, time_s - HOLD_S) + _EPSILON_S
        return float((1 + upright) / 2 + quiet)

    def _add_strain(self, power_w: float, torque_n_m: float, impact_n: float, speed_share: float) -> None:
        strain = self._strain
        strain["work_j"] += power_w * self._period_s
        strain["peak_torque_n_m"] = max(strain["peak_torque_n_m"], torque_n_m)
        strain["overspeed_s"] += self._period_s * (speed_share > 1)
        if not math.isnan(impact_n):
            strain["impact_n"] = max(strain.get("impact_n", 0.0), impact_n)

    def succeeded(self) -> bool:
        return self._recovered

    def own_metrics(self) -> dict[str, float]:
        return self._strain | ({"recovery_s": self._quiet_since_s} if self._recovered else {})
