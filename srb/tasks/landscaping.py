"""Terrain landscaping: a rover with a blade grades a bed of soil to a mission's target."""

import json
import math
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from srb.contract import ActionFilter, ActionTerm, CommandMapping, Contract, Leaf
from srb.contract.inputs import NO_ARRAYS, Array, Arrays
from srb.tasks.mission import CELL_M, CENTRES_M, FIXED_MISSIONS, ROI, Mission
from srb.tasks.scorer import Scorer, Sources

DRIVE_TAGS = ("raph.drive_velocity", "raph.shovel_prismatic_velocity")
MAP_TAGS = ("landscaping.external_heightmap_batch", "landscaping.observable_task_evaluator")
GRADE = "measured/grade"
LOWEST_M, HIGHEST_M = -0.3, 0.5
BLADE_AHEAD_M, BLADE_WIDTH_M = 0.4, 0.6
GLOBAL_CENTRES_M = CENTRES_M[ROI[0]].reshape(16, -1).mean(axis=1)
_LOCAL_X_M, _LOCAL_Y_M = np.meshgrid(
    np.linspace(0.425, 1.575, 24), np.linspace(-0.375, 0.375, 16), indexing="ij"
)


def landscaping_contract(period_s: float, task: str) -> Contract:
    drive = ActionTerm(
        name="robot/cmd_vel",
        kind="velocity",
        channels=("linear", "angular"),
        units=("m/s", "rad/s"),
        scale=(0.4, math.pi / 3),
        filter=ActionFilter(max_rate=(0.8, 2.0), tau_s=0.15),
    )
    blade = ActionTerm(
        name="payload/joint_vel", kind="velocity", channels=("blade",), units=("m/s",), scale=(0.04,)
    )
    mapping = {
        "operation": {
            "kind": "concat",
            "parts": [{"kind": "select", "indices": [0, 5]}, {"kind": "select", "indices": [2]}],
        },
        "destinations": [
            {"name": drive.name, "start": 0, "stop": 2},
            {"name": blade.name, "start": 2, "stop": 3},
        ],
    }
    maps = (
        Leaf(
            name=f"proprio_dyn/heightmap_{which}_{view}",
            shape=shape,
            unit="m",
            frame=frame,
            low=LOWEST_M,
            high=HIGHEST_M,
        )
        for which in ("current", "target")
        for view, shape, frame in (("global", (16, 16), "mission"), ("local", _LOCAL_X_M.shape, "robot"))
    )
    return Contract(
        period_s=period_s,
        observations=(
            Leaf(name="proprio_dyn/heightmap_age_s", shape=(1,), unit="s", low=0.0, high=0.5),
            Leaf(name="proprio/base_velocity", shape=(3,), unit="m/s, m/s, rad/s", frame="robot"),
            Leaf(name="proprio/mission_pose", shape=(3,), unit="m, m, rad", frame="mission"),
            *maps,
        ),
        actions=(drive, blade),
        command_mapping=CommandMapping.model_validate(mapping),
        measurements=(Leaf(name=GRADE, shape=(len(Grade._fields),), unit="", labels=Grade._fields),),
        requirements=(*DRIVE_TAGS, *MAP_TAGS),
        facts={"mission": json.loads(json.dumps(FIXED_MISSIONS[task]))} if task in FIXED_MISSIONS else {},
    )


def global_view(heights: Array) -> Array:
    return np.asarray(heights[ROI].reshape(16, 5, 16, 5).mean(axis=(1, 3)).clip(LOWEST_M, HIGHEST_M))


def local_view(heights: Array, x: float, y: float, yaw: float) -> Array:
    """Ahead of the rover: rows run forward, and columns to its left."""
    from scipy.ndimage import map_coordinates

    cos, sin = math.cos(yaw), math.sin(yaw)
    places = np.array([x + cos * _LOCAL_X_M - sin * _LOCAL_Y_M, y + sin * _LOCAL_X_M + cos * _LOCAL_Y_M])
    view = map_coordinates(heights, (places - CENTRES_M[0]) / CELL_M, order=1, mode="nearest")
    return np.asarray(view.clip(LOWEST_M, HIGHEST_M))


class Grade(NamedTuple):
    """How near a map is to the target, and how near the mission wants it."""

    mae_m: float
    excess_m3: float
    within_tolerance: float
    tolerance_m: float
    wanted_within: float
    wanted_frames: float

    @classmethod
    def of(cls, errors_m: Array, mission: Mission) -> "Grade":
        """`errors_m` are those of the graded cells."""
        wanted = mission.success
        return cls(
            float(abs(errors_m).mean()),
            float(errors_m.clip(0).sum()) * CELL_M**2,
            float((abs(errors_m) <= wanted.success_tolerance_m).mean()),
            wanted.success_tolerance_m,
            wanted.fraction_within_tolerance,
            wanted.sustained_frames,
        )


class LandscapingScorer(Scorer):
    METRICS: ClassVar[Sources] = {
        "final_grading_mae_m": "inputs",
        "final_excess_volume_m3": "inputs",
        "final_fraction_within_tolerance": "inputs",
        "map_age_s": "inputs",
    }
    SUCCESS_RULE = "the mission's share of cells within its tolerance, and a quarter of the error gone"

    def __init__(self, contract: Contract, arrays: Arrays = NO_ARRAYS) -> None:
        super().__init__(contract, arrays)
        self._grade, self._good_frames, self._age_sum_s = Grade(*arrays[GRADE]), 0, 0.0
        self._first_mae_m = self._grade.mae_m

    def reward(self, time_s: float, state: Sequence[float], arrays: Arrays, change: float) -> float:
        grade = self._grade = Grade(*arrays[GRADE])
        self._good_frames = self._good_frames + 1 if grade.within_tolerance >= grade.wanted_within else 0
        self._age_sum_s += state[0]
        return 1 / (1 + grade.mae_m / grade.tolerance_m)

    def succeeded(self) -> bool:
        # By SRB's rule alone, a mound is small enough for doing nothing to succeed.
        improved = self._grade.mae_m <= 0.75 * self._first_mae_m + 1e-6
        return improved and self._good_frames >= self._grade.wanted_frames

    def own_metrics(self) -> dict[str, float]:
        return {
            "final_grading_mae_m": self._grade.mae_m,
            "final_excess_volume_m3": self._grade.excess_m3,
            "final_fraction_within_tolerance": self._grade.within_tolerance,
            "map_age_s": self._age_sum_s / self.steps,
        }
