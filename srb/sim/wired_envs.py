"""The simulated envs that are made of their twin and its adapters."""

from typing import Any, ClassVar, Literal

from srb.contract import Contract, spaces
from srb.settings.model import Positive, parse
from srb.sim.env import BaseSettings, Period, SimSettings, WiredEnv
from srb.tasks.excavation import excavation_contract
from srb.tasks.formation import formation_contract
from srb.tasks.landscaping import landscaping_contract
from srb.tasks.mission import Mission, load_mission
from srb.tasks.reach import reach_contract


class FormationEnv(WiredEnv):
    class SETTINGS(BaseSettings):
        robot: Literal["leo_rover"] = "leo_rover"
        agent_rate: Period = 0.04
        episode_length_s: Positive = 60.0

    task = "formation_following"
    undisturbed: ClassVar[dict[str, Any]] = {"randomisation": "none"}
    default_hardware = ("ros_cmd_vel", "ros_tf", "ros_formation_following_observation", "ros_mw")

    def make_contract(self, period_s: float) -> Contract:
        return formation_contract(period_s)


class ReachEnv(WiredEnv):
    class SETTINGS(SimSettings):
        robot: Literal["kinova_gen3n7"] = "kinova_gen3n7"
        agent_rate: Period = 0.04
        episode_length_s: Positive = 5.0

    task = "reach"
    default_hardware = ("ros2_control", "ros_joint_state", "ros_tf", "ros_mw")

    def make_contract(self, period_s: float) -> Contract:
        return reach_contract(period_s)


class ExcavationEnv(WiredEnv):
    class SETTINGS(SimSettings):
        robot: Literal["kinova_gen3n7"] = "kinova_gen3n7"
        agent_rate: Period = 0.02
        episode_length_s: Positive = 12.0

    task = "excavation"
    default_hardware = (
        "ros_kortex_cartesian",
        "ros_joint_state",
        "ros_tf",
        "ros_imu",
        "ros_optitrack",
        "ros_depth_heightmap",
        "ros_scoop_target",
        "ros_mw",
    )

    def make_contract(self, period_s: float) -> Contract:
        return excavation_contract(period_s)


class _FixedLandscapingEnv(WiredEnv):
    class SETTINGS(BaseSettings):
        robot: Literal["raph_rover"] = "raph_rover"
        agent_rate: Period = 0.1
        episode_length_s: Positive = 30.0

    undisturbed: ClassVar[dict[str, Any]] = {"randomisation": "none"}
    default_hardware = ()
    twin_hardware = ("twin_raph", "twin_grading_map", "ros_mw")

    def make_contract(self, period_s: float) -> Contract:
        return landscaping_contract(period_s, self.task)


class CraterEnv(_FixedLandscapingEnv):
    task = "terrain_landscaping_crater"


class MoundEnv(_FixedLandscapingEnv):
    task = "terrain_landscaping_mound"


class LandscapingEnv(_FixedLandscapingEnv):
    class SETTINGS(_FixedLandscapingEnv.SETTINGS):
        episode_length_s: Positive = 60.0
        missions: tuple[str, ...] = ()

    task = "terrain_landscaping"

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[spaces.Observation, dict[str, Any]]:
        """`options["mission"]` is this episode's manifest, or its path."""
        world, given = self.world, (options or {}).get("mission")
        usual = world.missions
        if given is not None:
            world.missions = [
                parse(Mission, given, "The mission") if isinstance(given, dict) else load_mission(given)
            ]
        try:
            return super().reset(seed=seed)
        finally:
            world.missions = usual
