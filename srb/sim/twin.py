"""The twin: a task's world as a robot on the wire."""

import time
from pkgutil import resolve_name

import numpy as np

from srb.hardware.profile import Profile
from srb.safety.preflight import TWIN_TOPIC
from srb.settings.errors import require, unknown
from srb.sim.wire import TwinSettings, Wire, World
from srb.transport.bus import Bus
from srb.transport.messages import encode_bool

TICK_S = 0.01
_WORLDS = {
    "waypoint_navigation": "waypoint:WaypointWorld",
    "formation_following": "formation:FormationWorld",
    "reach": "reach:ReachWorld",
    "excavation": "excavation:ExcavationWorld",
    **{f"terrain_landscaping{kind}": "landscaping:LandscapingWorld" for kind in ("", "_crater", "_mound")},
}


def require_twin(task: str) -> None:
    if task not in _WORLDS:
        raise unknown("twin for the task", task, _WORLDS)
    require("mujoco", "sim", "Simulation")


class Twin:
    def __init__(
        self,
        bus: Bus,
        settings: TwinSettings,
        profile: Profile,
        task: str = "waypoint_navigation",
        tick_s: float = TICK_S,
    ) -> None:
        require_twin(task)
        self._marker = bus.writer(TWIN_TOPIC)  # First, so that whoever finds the robot has found this too.
        self._marker.write(encode_bool(True))
        self.wire = Wire(bus, settings, profile, tick_s)
        self.world: World = resolve_name(f"srb.sim.worlds.{_WORLDS[task]}")(self.wire, task)
        self._silent_until_s = -1.0
        self.stage(settings.seed)

    def stage(self, seed: int) -> None:
        """Set the scene as the simulated env's `reset(seed=seed)` does."""
        self.wire.stage(np.random.default_rng(seed))
        self.world.stage(seed)

    def tick(self) -> None:
        wire, settings = self.wire, self.wire.settings
        wire.tick()
        self.world.tick()
        if wire.time_s >= self._silent_until_s and wire.rng.random() < settings.dropout_rate_hz * wire.tick_s:
            self._silent_until_s = wire.time_s + settings.dropout_s
        wire.time_s += wire.tick_s

    def publish(self, stamp: float | None = None) -> None:
        if self.wire.time_s > self._silent_until_s:
            self.world.publish(stamp or time.time())
