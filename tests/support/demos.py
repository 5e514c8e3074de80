"""Collecting, and reading what was collected with h5py alone."""

from pathlib import Path

import h5py

from tests.support.run import PATIENT

COLLECT = ("real_agent", "collect", "--env", "waypoint_navigation", "--yes", *PATIENT)


def dataset_path():
    (path,) = Path("logs").glob("*/collect/*/datasets/*.hdf5")
    return path


def read_demos(path=None):
    """Each as a dictionary of its columns and attributes."""
    demos = []
    with h5py.File(path or dataset_path()) as file:
        for number in range(file["data"].attrs["num_demos"]):
            group, names = file[f"data/demo_{number}"], []
            group.visit(names.append)
            arrays = {name: group[name][:] for name in names if isinstance(group[name], h5py.Dataset)}
            demos.append(arrays | dict(group.attrs))
    return demos


def collect_pictures(episodes=2, horizon=5):
    """From the dummy adapter, in the working directory. Returns the file."""
    from benchmarks.collect import write_camera_module
    from srb.workflows.collect import collect
    from srb.workflows.collect_plan import CollectOptions
    from srb.workflows.options import RobotOptions

    write_camera_module(Path(), (48, 64, 3))
    robot = RobotOptions(hardware=["dummy"], transport="cyclone", yes=True)
    result = collect("cameras", robot, CollectOptions("random", num_episodes=episodes, horizon=horizon))
    return Path(result["dataset"])
