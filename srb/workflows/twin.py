"""`srb real_agent twin`."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from srb.hardware.profile import load_profile
from srb.runtime.modules import load_module, module_paths, task_name
from srb.runtime.signals import interruptible
from srb.settings.errors import UserError, require_positive
from srb.settings.model import parse
from srb.settings.overrides import parse_overrides
from srb.sim.registry import twin_hardware
from srb.sim.twin import Twin, legged_twin, settled, twin_defaults, twin_of
from srb.sim.twin_process import ticks
from srb.sim.wire import TwinSettings
from srb.transport.bus import Bus
from srb.transport.isolation import isolated

log = logging.getLogger(__name__)


def serve_twin(
    env_id: str | None,
    overrides: Sequence[str],
    on_ready: Callable[[dict[str, str], Sequence[str]], None],
    *,
    robot: str | None = None,
    profile: str | Path | None = None,
    transport: str = "auto",
    domain: int | None = None,
    duration_s: float | None = None,
) -> None:
    """`on_ready` gets the environment variables with which to join the twin, and its topics."""
    settings = parse_overrides(overrides, ("twin", "hardware"))
    require_positive("--duration", duration_s)
    (task, implied), described = _chosen(env_id, robot), load_profile(profile, settings)
    faults = settled(task, parse(TwinSettings, implied | settings["twin"], "Overrides", "twin"))
    with interruptible(), isolated(domain) as network, closing(Bus("twin", transport)) as bus:
        twin = Twin(bus, faults, described, task)
        if hardware := twin_hardware(task):
            log.info("This twin needs its own adapters: --hardware %s", " ".join(hardware))
        needed = [watch.topic for watch in described.safety.watch if not watch.optional]
        if absent := [topic for topic in needed if topic not in twin.wire.topics]:
            log.warning(
                "Warning: the twin has no %s, which the profile watches. Give a run on it 'safety.watch=[]'.",
                " and no ".join(absent),
            )
        on_ready(network, twin.wire.topics)
        for _ in ticks(twin):
            if duration_s and twin.wire.time_s >= duration_s:
                return


def _chosen(env_id: str | None, robot: str | None) -> tuple[str, dict[str, Any]]:
    """The twin, and the settings that the module implies."""
    if env_id is None:
        return "waypoint_navigation" if robot is None else legged_twin(robot), {}
    task, implied = task_name(env_id), {}
    if task in module_paths():
        contract = load_module(task).contract
        task, implied = twin_of(task, contract), twin_defaults(contract)
    if robot is not None and task != legged_twin(robot):
        raise UserError(f"'{env_id}' is not a module for the {robot}. Give either --env or --robot.")
    return task, implied
