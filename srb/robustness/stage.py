"""The simulated robot and episode that an env's name stands for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from srb.contract import Contract
from srb.runtime.modules import load_module, task_name
from srb.settings.errors import UserError
from srb.settings.model import Number, Settings, parse
from srb.sim.randomisation import Randomisation, terms_of
from srb.sim.registry import make_sim_env, sim_env_class
from srb.tasks import scorer_of, velocity
from srb.tasks.legged import COMMAND, legged_facts

SPEED_M_S = 0.5
_UNLIKE_STARTS = {"start_joint_rad": (-0.05, 0.05), "start_height_m": (0.0, 0.02)}
"""Without them every seed would give the same walk, and the intervals would mean nothing."""


class _Walk(Settings):
    episode_length_s: Annotated[float, Field(strict=True, gt=velocity.UNDER_WAY_S)] = 6.0
    velocity: tuple[Number, Number, Number] | None = None
    randomisation: Randomisation = Field(default_factory=Randomisation)


@dataclass(frozen=True)
class Stage:
    task: str
    robot: str
    contract: Contract
    length_s: float
    background: Randomisation
    """What holds at every level."""
    env_settings: dict[str, Any]
    velocity: list[float] | None = None

    @property
    def metric(self) -> str:
        return "velocity_error" if self.velocity else next(iter(scorer_of(self.task, self.contract).METRICS))


def stage_of(env_id: str, settings: Mapping[str, Any]) -> Stage:
    task = task_name(env_id)
    if not sim_env_class(task):
        contract = load_module(env_id).contract
        if not legged_facts(contract):
            raise UserError(f"{task} has no simulator here. Sweep a rover's task, or a legged robot's.")
        return _walking(task, contract, settings)
    env = make_sim_env(task, settings)
    if not terms_of(robot := env.settings.robot):
        raise UserError(f"The {robot} has no randomisation to sweep. Only rovers and legged robots do.")
    if legged_facts(env.contract):
        return _walking(
            task, env.contract, {key: settings[key] for key in _Walk.model_fields if key in settings}
        )
    # The env's own delays would come on top of the swept one.
    own = env.undisturbed | dict(settings)
    return Stage(task, robot, env.contract, env.settings.episode_length_s, env.settings.randomisation, own)


def _walking(task: str, contract: Contract, settings: Mapping[str, Any]) -> Stage:
    walk, facts = parse(_Walk, settings, task, "env"), legged_facts(contract)
    assert facts
    low, high = facts.command_ranges[0] if facts.command_ranges else (SPEED_M_S, SPEED_M_S)
    is_steered = COMMAND in contract.observation_slices
    if walk.velocity and not is_steered:
        raise UserError(f"The policy of {task} takes no velocity command. Leave out env.velocity.")
    command = walk.velocity or (min(max(SPEED_M_S, low), high) * is_steered, 0.0, 0.0)
    given = walk.randomisation.for_robot(facts.robot, "env.randomisation").given
    background = Randomisation().changed(_UNLIKE_STARTS | given)
    return Stage(task, facts.robot, contract, walk.episode_length_s, background, {}, list(command))
