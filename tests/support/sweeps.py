"""Sweeps without the cost of starting workers."""

from contextlib import contextmanager
from types import SimpleNamespace

ROVER = {"env_id": "waypoint_navigation", "model": "waypoint_navigation"}


@contextmanager
def in_this_process(function, shared, *_):
    """In place of `cluster.workers`."""
    yield SimpleNamespace(run=lambda jobs, on_done: [function(shared, job) for job in jobs])
