"""Excavation: an arm with a scoop digs a pit where it is told to."""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from srb.contract import ActionFilter, ActionTerm, CommandMapping, Contract, Leaf
from srb.contract.inputs import NO_ARRAYS, Array, Arrays
from srb.tasks import gen3
from srb.tasks.scorer import Scorer, Sources

BASE = "kinova_base_link"
HEIGHTS, VALID = "proprio_dyn/heightmap", "proprio_dyn/heightmap_valid_mask"
SCOOP_LENGTH_M = 0.1
"""From the end effector, along its z, to the scoop's lip."""
PIT_DEPTH_M, PIT_RADIUS_M, TOLERANCE_M = 0.04, 0.06, 0.01
_CELLS, _CELL_M, _NEAR_EDGE_M = 16, 0.0375, 0.25
_NORMAL_RANGES = (math.pi, 2.41, math.pi, 2.66, math.pi, 2.23, math.pi)  # Those that SRB normalises by.


def excavation_contract(period_s: float) -> Contract:
    def leaf(name: str, size: int, unit: str, frame: str = "") -> Leaf:
        return Leaf(
            name=name, shape=(size,), unit=unit, frame=frame, labels=gen3.JOINTS if "joint" in name else ()
        )

    twist = ActionTerm(
        name="robot/delta_twist",
        kind="velocity",
        channels=("x", "y", "z", "rx", "ry", "rz"),
        units=("m/s",) * 3 + ("rad/s",) * 3,
        scale=(0.25,) * 3 + (0.5,) * 3,
        filter=ActionFilter(max_rate=(1.0,) * 3 + (2.0,) * 3, tau_s=0.08),
    )
    mapping = {
        "task_family": "manipulation",
        "operation": {"kind": "concat", "parts": [{"kind": "select", "indices": [0, 1, 2, 3, 4, 5]}]},
        "destinations": [{"name": twist.name, "start": 0, "stop": 6}],
    }
    return Contract(
        period_s=period_s,
        # In the order of SRB's simulator, which its checkpoints expect and its own module does not keep.
        observations=(
            leaf("proprio/base_pose_world_optitrack", 3, "m, m, rad", "world"),
            leaf("proprio/fk_pos_end_effector_base", 3, "m", BASE),
            leaf("proprio/fk_rot6d_end_effector_base", 6, "1", BASE),
            leaf("proprio/imu_ang_vel", 3, "rad/s", "imu"),
            leaf("proprio/imu_lin_acc", 3, "m/s²", "imu"),
            leaf("proprio/joint_pos_normalized", 7, "1"),
            leaf("proprio/joint_vel", 7, "rad/s"),
            leaf("proprio_dyn/prev_action", 6, "1"),
            leaf("command/scoop_target_xy", 2, "m", BASE),
            leaf("command/scoop_target_yaw_sin_cos", 2, "sin, cos", BASE),
            leaf("state/ee_pose_world", 9, "m, 1", "world"),
            Leaf(name=HEIGHTS, shape=(_CELLS, _CELLS), unit="m", frame=BASE),
            Leaf(name=VALID, shape=(_CELLS, _CELLS), unit="1", frame=BASE),
        ),
        actions=(twist,),
        command_mapping=CommandMapping.model_validate(mapping),
        facts={
            "heightmap": {
                "nx": _CELLS,
                "ny": _CELLS,
                "cell_size_m": _CELL_M,
                "forward_offset_m": _NEAR_EDGE_M,
                "lateral_offset_m": 0.0,
                "dead_zone_m": 0.0,
                "frame": BASE,
                "max_range_m": 1.5,
            },
            "joint_ranges": {
                joint: [-most, most] for joint, most in zip(gen3.JOINTS, _NORMAL_RANGES, strict=True)
            },
        },
    )


def pit_cells(target_xy: Sequence[float]) -> Array:
    """A mask of the height map, whose rows run along x and columns along y."""
    centres = (np.arange(_CELLS) + 0.5) * _CELL_M
    x, y = _NEAR_EDGE_M + centres[:, None], centres[None, :] - _CELLS * _CELL_M / 2
    return np.asarray(np.hypot(x - target_xy[0], y - target_xy[1]) <= PIT_RADIUS_M)


class ExcavationScorer(Scorer):
    METRICS: ClassVar[Sources] = {"final_dig_error_m": "inputs"}
    SUCCESS_RULE = (
        f"a pit {PIT_DEPTH_M} m deep within {PIT_RADIUS_M} m of the target, on average to {TOLERANCE_M} m"
    )

    def __init__(self, contract: Contract, arrays: Arrays = NO_ARRAYS) -> None:
        super().__init__(contract, arrays)
        self._target = contract.observation_slices["command/scoop_target_xy"]
        self._first = self._heights = np.where(arrays[VALID], arrays[HEIGHTS], np.nan)
        self._error_m = PIT_DEPTH_M

    def reward(self, time_s: float, state: Sequence[float], arrays: Arrays, change: float) -> float:
        # A cell that is hidden keeps the height at which it was last seen; one never seen counts as undug.
        self._heights = np.where(arrays[VALID], arrays[HEIGHTS], self._heights)
        self._first = np.where(np.isnan(self._first), self._heights, self._first)
        dug = np.nan_to_num(self._first - self._heights)[pit_cells(state[self._target])]
        self._error_m = float(np.maximum(PIT_DEPTH_M - dug, 0.0).mean()) if dug.size else PIT_DEPTH_M
        return 1.0 - self._error_m / PIT_DEPTH_M - 0.1 * change

    def succeeded(self) -> bool:
        return self._error_m <= TOLERANCE_M

    def own_metrics(self) -> dict[str, float]:
        return {"final_dig_error_m": self._error_m}
