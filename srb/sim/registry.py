"""The simulated envs, by name."""

from collections.abc import Mapping
from typing import Any

import gymnasium

from srb.settings.errors import unknown
from srb.sim.env import SimEnv
from srb.sim.locomotion_env import LocomotionEnv
from srb.sim.recovery_env import RecoveryEnv
from srb.sim.waypoint_env import WaypointEnv
from srb.sim.wired_envs import CraterEnv, ExcavationEnv, FormationEnv, LandscapingEnv, MoundEnv, ReachEnv

SIM_ENVS: dict[str, type[SimEnv]] = {
    env.task: env
    for env in (
        *(WaypointEnv, FormationEnv, ReachEnv, ExcavationEnv),
        *(LandscapingEnv, CraterEnv, MoundEnv, LocomotionEnv, RecoveryEnv),
    )
}


def register_sim_envs() -> None:
    for name, env in SIM_ENVS.items():
        gymnasium.register(f"srb/{name}", f"{env.__module__}:{env.__name__}")


def make_sim_env(env_id: str, settings: Mapping[str, Any]) -> SimEnv:
    name = env_id.removeprefix("srb/")
    if name not in SIM_ENVS:
        raise unknown("env", env_id, SIM_ENVS)
    return SIM_ENVS[name](**settings)
