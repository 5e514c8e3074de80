"""Recorded recoveries as motions, for a prior to imitate. They hold no place, heading or clock."""

import logging
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import orjson

from srb.contract.inputs import Array
from srb.datasets.reader import Dataset, open_dataset
from srb.hardware.legged.limits import down_of
from srb.settings.array_file import read_arrays
from srb.settings.errors import UserError
from srb.settings.shipped import SHIPPED
from srb.tasks import recovery
from srb.tasks.legged import legged_facts
from srb.tasks.legged_robots import LeggedRobot, legged_robot
from srb.tasks.motion import Motion
from srb.tasks.velocity import DOWN

log = logging.getLogger(__name__)

SHIPPED_MOTIONS = SHIPPED / "demonstrations" / recovery.NAME
FILE_NAME, FORMAT_VERSION = "motions.npz", 1
LONGEST_GAP_S = 0.1
_MOVING_RAD_S = 0.5
_JUMP = 0.8
"""From one row to the next, in radians."""
_LEAST_STANCE_S = 0.2


class Recovery(NamedTuple):
    motion: Motion
    period_s: float
    robot: str
    not_hardware: str
    """Why it is no evidence of a real robot, such as "the twin"; else empty."""


def recorded_motions(place: Path = SHIPPED_MOTIONS) -> list[Recovery]:
    """`place` is a dataset of `collect`, or its export as motions."""
    if (exported := place if place.suffix == ".npz" else place / FILE_NAME).is_file():
        return _load(exported)
    with open_dataset(place) as dataset:
        return recoveries_in(dataset)


def recoveries_in(dataset: Dataset) -> list[Recovery]:
    """Of each episode that goes from lying to a quiet stance: from its first movement to a second of that."""
    contract = dataset.description.contract
    if not (facts := legged_facts(contract)) or contract.scored_as != recovery.NAME:
        raise UserError(
            f"{dataset.path} is of {dataset.description.task}, and holds no recoveries. "
            "Record some with `srb real_agent collect --env recovery --collector observe`."
        )
    robot, found = legged_robot(facts.robot), []
    for number, demo in enumerate(dataset):
        try:
            motion = _motion(demo, robot, contract.period_s)
        except _Unusable as reason:
            log.warning("Leaving out episode %d: %s.", number, reason)
        else:
            found.append(Recovery(motion, contract.period_s, robot.name, str(demo.attrs["not_hardware"])))
    if not found:
        raise UserError(f"No episode of {dataset.path} is a whole recovery. Record others.")
    return found


class _Unusable(Exception):
    pass


def _motion(demo: h5py.Group, robot: LeggedRobot, period_s: float) -> Motion:
    if "raw/torques" not in demo:
        raise _Unusable("it has no low-level state, which the unitree adapter gives")
    if demo.attrs["judged_by"] != "task" and not demo.attrs["success"]:
        raise _Unusable("the operator called it a failure")
    raw, times_s = demo["raw"], demo["times/observed"][:]
    measured = Motion(
        np.column_stack(down_of(*raw["quaternion"][:].T)),
        raw["gyroscope"][:],
        raw["positions"][:] - robot.standing_pose,
        raw["velocities"][:],
        raw["torques"][:] / robot.efforts,
    )
    start, end_s = _span(demo, times_s, measured.speeds)
    if np.diff(times_s[start : np.searchsorted(times_s, end_s) + 1]).max(initial=0.0) > LONGEST_GAP_S:
        raise _Unusable(f"its recording has a gap of over {LONGEST_GAP_S:g} s")
    if np.abs(np.diff(np.hstack([measured.down, measured.angles]), axis=0)).max() > _JUMP:
        raise _Unusable("its pose jumps, as when a simulator is reset")
    # The recorder may have been late, or missed a period.
    evenly_s = np.arange(times_s[start], end_s + period_s / 100, period_s)
    down, *others = (
        np.column_stack([np.interp(evenly_s, times_s, column) for column in part.T]).astype(np.float32)
        for part in measured
    )
    return Motion(down / np.linalg.norm(down, axis=1, keepdims=True), *others)


def _span(demo: h5py.Group, times_s: Array, speeds: Array) -> tuple[int, float]:
    """The last row before it moves, and the time at which it has stood for long enough."""
    upright = -demo[f"measurements/{DOWN.name}"][:, 2]
    height_m, feet, touches, turn_rad_s = demo[f"measurements/{recovery.SUPPORT.name}"][:].T
    if recovery.is_up(upright[0], height_m[0], touches[0]):
        raise _Unusable("it begins standing")
    quiet = recovery.is_quiet_stance(upright, height_m, feet, touches, turn_rad_s)
    stands_at_s = times_s[min(np.flatnonzero(~quiet)[-1] + 1, len(quiet) - 1)]
    if times_s[-1] - stands_at_s < _LEAST_STANCE_S:
        raise _Unusable("it does not end standing")
    first_move = int(np.argmax(np.abs(speeds).max(axis=1) > _MOVING_RAD_S))
    return max(first_move - 1, 0), min(stands_at_s + recovery.HOLD_S, times_s[-1])


def export(dataset: Dataset, folder: Path, name: str) -> int:
    """The episodes follow one another along the first axis. Returns how many there are."""
    found, description = recoveries_in(dataset), dataset.description
    about = {
        "format_version": FORMAT_VERSION,
        "name": name,
        "dataset": dataset.path.name,
        **description.model_dump(include={"task", "controller", "algo", "policy_sha256"}),
        "robot": found[0].robot,
        "period_s": found[0].period_s,
        "episodes": [{"rows": len(one.motion.down), "not_hardware": one.not_hardware} for one in found],
    }
    joined = Motion(*map(np.concatenate, zip(*(one.motion for one in found), strict=True)))
    folder.mkdir()
    np.savez_compressed(folder / FILE_NAME, about=orjson.dumps(about).decode(), **joined._asdict())
    return len(found)


def _load(path: Path) -> list[Recovery]:
    way_out = "Make it with `srb dataset export --format motions`."
    file = read_arrays(path, way_out)
    try:
        about, parts = orjson.loads(file["about"].item()), [file[name] for name in Motion._fields]
        if about["format_version"] != FORMAT_VERSION:
            raise ValueError(f"its format is {about['format_version']}, not {FORMAT_VERSION}")
        found, end = [], 0
        for episode in about["episodes"]:
            start, end = end, end + episode["rows"]
            motion = Motion(*(part[start:end] for part in parts))
            found.append(Recovery(motion, about["period_s"], about["robot"], episode["not_hardware"]))
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{path} does not open as motions: {error}. {way_out}") from None
    return found
