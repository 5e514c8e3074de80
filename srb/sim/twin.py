"""The twin: a task's world as a robot on the wire."""

import logging
import time
from pkgutil import resolve_name
from typing import Any

from srb.contract import Contract
from srb.hardware.profile import Profile
from srb.hardware.simulated_time import encode_clock
from srb.safety.preflight import TWIN_TOPIC
from srb.settings.errors import UserError, require, unknown
from srb.sim.real_time_probe import why_not_real_time
from srb.sim.wire import FALL_SETTINGS, LEGGED_SETTINGS, WHEELED_SETTINGS, TwinSettings, Wire, World
from srb.tasks import recovery
from srb.tasks.legged import legged_facts
from srb.tasks.legged_bodies import legged_body
from srb.tasks.legged_robots import GO2, driven_robot, legged_robot
from srb.tasks.own import own_part
from srb.transport import unitree
from srb.transport.bus import Bus
from srb.transport.memory import MemoryBus
from srb.transport.messages import encode_bool

log = logging.getLogger(__name__)

TICK_S = 0.01
_WORLDS = {
    "waypoint_navigation": ("waypoint:WaypointWorld", "leo_rover"),
    "formation_following": ("formation:FormationWorld", "leo_rover"),
    "reach": ("reach:ReachWorld", "kinova_gen3n7"),
    "excavation": ("excavation:ExcavationWorld", "kinova_gen3n7"),
    **{
        f"terrain_landscaping{kind}": ("landscaping:LandscapingWorld", "raph_rover")
        for kind in ("", "_crater", "_mound")
    },
}
"""With their robots, which are known here without loading MuJoCo."""
_LEGGED = "legged/"  # No module's name has a slash.


def legged_twin(robot: str) -> str:
    """What stands for the task, since all of a legged robot's policies share its twin."""
    return _LEGGED + driven_robot(robot).name


def twin_of(task: str, contract: Contract) -> str:
    facts = legged_facts(contract)
    return legged_twin(facts.robot) if facts else task


def twin_defaults(contract: Contract) -> dict[str, Any]:
    """The settings that its task implies."""
    return {"fallen": True} if contract.scored_as == recovery.NAME else {}


def is_legged(task: str) -> bool:
    return task.startswith(_LEGGED)


def has_twin(task: str) -> bool:
    return is_legged(task) or task in _WORLDS or bool(own_part(task, World))


def require_twin(task: str) -> None:
    if not has_twin(task):
        raise unknown("twin for the task", task, _WORLDS)
    require("mujoco", "sim", "Simulation")
    if is_legged(task):
        legged_body(task.removeprefix(_LEGGED))


def _robot_of(task: str) -> str:
    if is_legged(task):
        return task.removeprefix(_LEGGED)
    return _WORLDS[task][1] if task in _WORLDS else _world_of(task).ROBOT


def _world_of(task: str) -> type[World]:
    kind: type[World] | None
    if is_legged(task):
        kind = resolve_name("srb.sim.worlds.legged:LeggedWorld")
    elif task in _WORLDS:
        kind = resolve_name(f"srb.sim.worlds.{_WORLDS[task][0]}")
    else:
        kind = own_part(task, World)
    assert kind, "require_twin comes first"
    return kind


def settled(task: str, settings: TwinSettings) -> TwinSettings:
    """With the clock chosen. Refuses a setting that would do nothing in this twin."""
    require_twin(task)
    changed = settings.model_dump(exclude_defaults=True).keys()
    if idle := sorted(changed & (WHEELED_SETTINGS if is_legged(task) else LEGGED_SETTINGS)):
        kind = "not for a legged robot's twin" if is_legged(task) else "only for a legged robot's twin"
        raise UserError(f"twin.{idle[0]} is {kind}. Leave it out.")
    randomisation = settings.randomisation.for_robot(_robot_of(task), "twin.randomisation")
    settings = settings.model_copy(update={"randomisation": randomisation})
    if not is_legged(task):
        if settings.clock == "simulated":
            raise UserError("twin.clock=simulated is only for a legged robot's twin. Leave it out.")
        return settings
    _check_falls(_robot_of(task), settings)
    if settings.clock != "auto":
        return settings
    if reason := _try_real_time(task, settings):
        log.warning(
            "Warning: this machine cannot keep real time (%s), so the twin publishes /clock. "
            "The run gives no evidence about timing. twin.clock=wall insists on real time.",
            reason,
        )
    return settings.model_copy(update={"clock": "simulated" if reason else "wall"})


def _check_falls(robot: str, settings: TwinSettings) -> None:
    for name in settings.about_falls:
        if legged_robot(robot).needs_gantry or settings.hung:
            raise UserError(f"twin.{name} is only for a quadruped that is not hung. Leave it out.")
        if name != "knock_over_s" and settings.randomisation.terrain_difficulty is not None:
            raise UserError(
                f"twin.{name} does not go with twin.randomisation.terrain_difficulty. Use twin.terrain."
            )
    if settings.demonstrates and robot != GO2.name:
        raise UserError("twin.demonstrates needs the scripted get-up, which only the go2 has. Leave it out.")


def _try_real_time(task: str, settings: TwinSettings) -> str | None:
    costly = {name: getattr(settings, name) for name in ("randomisation", *FALL_SETTINGS)}
    twin = Twin(MemoryBus(), TwinSettings(**costly), Profile(), task)

    def tick() -> None:
        twin.tick()
        twin.publish()

    return why_not_real_time(tick, twin.wire.tick_s)


class Twin:
    def __init__(
        self,
        bus: Bus,
        settings: TwinSettings,
        profile: Profile,
        task: str = "waypoint_navigation",
        tick_s: float | None = None,
    ) -> None:
        require_twin(task)
        self._marker = bus.writer(TWIN_TOPIC)  # First, so that whoever finds the robot has found this too.
        self._marker.write(encode_bool(True))
        self.wire = Wire(bus, settings, profile, tick_s or (unitree.PERIOD_S if is_legged(task) else TICK_S))
        self.keeps_own_time = settings.clock == "simulated"
        self.world = _world_of(task)(self.wire, task)
        self._clock = self.world.open_clock() if self.keeps_own_time else None
        self._silent_until_s = -1.0
        self.stage(settings.seed)

    def stage(self, seed: int) -> None:
        """Set the scene as the simulated env's `reset(seed=seed)` does."""
        self.wire.stage(seed)
        self.world.stage(seed)

    def tick(self) -> None:
        wire, settings = self.wire, self.wire.settings
        wire.tick()
        self.world.tick()
        if wire.time_s >= self._silent_until_s and wire.rng.random() < settings.dropout_rate_hz * wire.tick_s:
            self._silent_until_s = wire.time_s + settings.dropout_s
        wire.time_s += wire.tick_s

    def publish(self, stamp: float | None = None) -> None:
        """In its own time, it returns once the robot's controller has answered."""
        time_s, speaks = round(self.wire.time_s, 6), self.wire.time_s > self._silent_until_s
        if speaks:
            self.world.publish(time_s if self._clock else stamp or time.time())
        if self._clock:
            self._clock.write(encode_clock(time_s))
            if speaks:
                self.world.await_answer()
