"""The simulated envs, by name."""

from collections.abc import Mapping
from typing import Any

import gymnasium

from srb.settings.errors import UserError, unknown
from srb.sim.env import SimEnv
from srb.sim.locomotion_env import LocomotionEnv
from srb.sim.recovery_env import RecoveryEnv
from srb.sim.waypoint_env import WaypointEnv
from srb.sim.wired_envs import CraterEnv, ExcavationEnv, FormationEnv, LandscapingEnv, MoundEnv, ReachEnv
from srb.tasks.own import own_part, own_tasks, refuse_to_replace

SHIPPED_ENVS: dict[str, type[SimEnv]] = {
    env.task: env
    for env in (
        *(WaypointEnv, FormationEnv, ReachEnv, ExcavationEnv),
        *(LandscapingEnv, CraterEnv, MoundEnv, LocomotionEnv, RecoveryEnv),
    )
}


def sim_env_class(task: str) -> type[SimEnv] | None:
    if task in SHIPPED_ENVS:
        refuse_to_replace(task)
        return SHIPPED_ENVS[task]
    if kind := own_part(task, SimEnv):
        kind.task = task
    return kind


def twin_hardware(task: str) -> tuple[str, ...]:
    return (sim_env_class(task) or SimEnv).twin_hardware


def sim_tasks() -> list[str]:
    """Without running the user's files, of which some may hold only a score."""
    return sorted({*SHIPPED_ENVS, *own_tasks()})


def register_sim_envs() -> None:
    for name in sim_tasks():
        gymnasium.register(f"srb/{name}", f"{__name__}:_make", kwargs={"task": name})


def _make(task: str, **settings: Any) -> SimEnv:
    return make_sim_env(task, settings)


def make_sim_env(env_id: str, settings: Mapping[str, Any]) -> SimEnv:
    if kind := sim_env_class(name := env_id.removeprefix("srb/")):
        return kind(**settings)
    if path := own_tasks().get(name):
        raise UserError(f"{path} defines no simulated env. Subclass srb.sim.env.WiredEnv in it.")
    raise unknown("env", env_id, sim_tasks())
