"""`srb real_agent twin`."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from srb.hardware.profile import load_profile
from srb.runtime.signals import interruptible
from srb.settings.errors import require_positive
from srb.settings.model import parse
from srb.settings.overrides import parse_overrides
from srb.sim.registry import SIM_ENVS
from srb.sim.twin import Twin, require_twin
from srb.sim.twin_process import ticks
from srb.sim.wire import TwinSettings
from srb.transport.bus import Bus
from srb.transport.isolation import isolated

log = logging.getLogger(__name__)


def serve_twin(
    env_id: str,
    overrides: Sequence[str],
    on_ready: Callable[[dict[str, str], Sequence[str]], None],
    *,
    profile: str | Path | None = None,
    transport: str = "auto",
    domain: int | None = None,
    duration_s: float | None = None,
) -> None:
    """`on_ready` gets the environment variables with which to join the twin, and its topics."""
    settings = parse_overrides(overrides, ("twin", "hardware"))
    faults = parse(TwinSettings, settings["twin"], "Overrides", "twin")
    require_twin(task := env_id.rpartition("/")[2])
    require_positive("--duration", duration_s)
    robot = load_profile(profile, settings)
    with interruptible(), isolated(domain) as network, closing(Bus("twin", transport)) as bus:
        twin = Twin(bus, faults, robot, task)
        if hardware := SIM_ENVS[task].twin_hardware:
            log.info("This twin needs its own adapters: --hardware %s", " ".join(hardware))
        on_ready(network, twin.wire.topics)
        for _ in ticks(twin):
            if duration_s and twin.wire.time_s >= duration_s:
                return
