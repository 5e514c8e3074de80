"""From a recording to the fit of each of its channels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from srb.identification.bag import is_bag, read_bag
from srb.identification.estimates import Fit
from srb.identification.lag_fit import fit_lag, settled_problem
from srb.identification.loop_records import read_dataset, read_run
from srb.identification.recording import Channel, Recording
from srb.identification.wheel_limit import WheelLimit, find_wheel_limit
from srb.recording.run_log import LOG_NAME
from srb.settings.errors import UserError


@dataclass(frozen=True)
class Analysis:
    fits: list[Fit]
    wheel_limit: WheelLimit | None = None


def read_recording(place: Path, command: str | None = None, response: str | None = None) -> Recording:
    if not place.exists():
        raise UserError(f"There is no {place}. Give a run's folder, a dataset or a ROS 2 bag.")
    if is_bag(place):
        return read_bag(place, command, response)
    # A dataset before its run's log: it has the time of each reading, and commands that were only observed.
    if place.suffix in (".hdf5", ".h5") or any(place.glob("*.hdf5")) or any(place.glob("datasets/*.hdf5")):
        return read_dataset(place, command, response)
    if place.suffix == ".jsonl" or (place / LOG_NAME).is_file():
        return read_run(place, command, response)
    raise UserError(
        f"{place} is no run (a folder with {LOG_NAME}), no dataset (.hdf5) and no ROS 2 bag "
        "(a folder with metadata.yaml, or an .mcap or .db3 file). Give one of these."
    )


def analyse(recording: Recording) -> Analysis:
    if recording.legs:
        from srb.identification.joint_fit import fit_legs

        return Analysis(fit_legs(recording.legs))
    return analyse_base(recording.base) if recording.base else Analysis([*map(fit_lag, recording.joints)])


def analyse_base(base: Sequence[Channel]) -> Analysis:
    problems = [settled_problem(channel) for channel in base]
    if limit := find_wheel_limit(base, problems):
        return Analysis([fit_lag(limit.applied_to(channel)) for channel in base], limit)
    return Analysis([*map(fit_lag, base, problems)])
