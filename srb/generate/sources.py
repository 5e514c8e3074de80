"""The known envs: our own, Gymnasium's registry and the project's declarations."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import gymnasium

from srb.contract import Contract
from srb.generate.declaration import Draft, declared_tasks, parse_declaration, read_declaration
from srb.generate.description import Description, describe_draft, state
from srb.generate.inspection import inspect_env
from srb.generate.overlay import overlay, size_of
from srb.runtime.modules import FOLDER, declaration_path, task_name
from srb.settings.errors import UserError
from srb.sim.registry import make_sim_env, sim_env_class, sim_tasks


@dataclass(frozen=True)
class Source:
    task: str
    env_id: str
    python: str | None = None
    declaration: Draft | None = None

    @property
    def is_ours(self) -> bool:
        return self.env_id == f"srb/{self.task}" and bool(sim_env_class(self.task)) and not self.python

    @property
    def directions(self) -> Draft:
        """What its declaration lacks, for the env to be found again by the task's name alone."""
        declared = self.declaration or {}
        needed = {"env": self.env_id} if self.env_id != _known_id(self.task) else {}
        needed |= {"sim_python": self.python} if self.python else {}
        is_simulated = declared.get("simulator", True)
        return {key: value for key, value in needed.items() if key not in declared and is_simulated}


def known_tasks() -> set[str]:
    return {*_registered(), *sim_tasks(), *declared_tasks()}


def _registered() -> dict[str, str]:
    return {
        task_name(name): name for name in gymnasium.registry if not name.startswith((f"{FOLDER}/", "srb/"))
    }


def _known_id(task: str) -> str | None:
    return f"srb/{task}" if sim_env_class(task) else _registered().get(task)


def find_source(asked: str, python: str | None = None) -> Source:
    asked = asked.removeprefix("srb.envs:")
    task = task_name(asked)
    declaration = read_declaration(task) if task else None
    declared, known = declaration or {}, _known_id(task)
    by_name = asked.removeprefix(f"{FOLDER}/") == task
    env_id = declared.get("env") or ((known or task) if by_name else asked)
    if not by_name and asked not in (env_id, env_id.rpartition(":")[2]):
        raise UserError(
            f"'{asked}' would be called {task}, but {declaration_path(task)} has `env: {env_id}`. "
            "Correct that, or declare this env in a file of another name."
        )
    is_findable = env_id == known or ":" in env_id or python or declaration is not None
    if not (task and is_findable):
        nearest = "".join(f"Did you mean '{name}'? " for name in get_close_matches(task, known_tasks(), n=1))
        raise UserError(
            f"No env '{asked}'. {nearest}Give one of {', '.join(sorted({*sim_tasks(), *declared_tasks()}))}, "
            "an id in Gymnasium's registry, or package.module:ID."
        )
    if env_id.startswith((f"{FOLDER}.", f"{FOLDER}:")):
        raise UserError(f"'{env_id}' is a hardware env. Give the simulated env that it comes from.")
    return Source(task, env_id, python or declared.get("sim_python"), declaration)


def describe(source: Source, settings: Mapping[str, Any]) -> tuple[Description, list[str]]:
    """With notes for the user."""
    declared, path = source.declaration or {}, str(declaration_path(source.task))
    notes: list[str] = []
    if not declared.get("simulator", True):
        if settings:
            raise UserError(f"{source.task} has no simulator to take env.* settings. Edit {path} instead.")
        terms = [{"clip": [[-1.0, 1.0]] * size_of(term)} | term for term in declared.get("actions", [])]
        description = describe_draft(declared | {"actions": terms}, None, path)
    elif source.is_ours:
        if declared:
            raise UserError(
                f"srb/{source.task} says everything itself. Remove {path}, and use env.* settings."
            )
        return _describe_ours(source.task, settings), notes
    else:
        answer = inspect_env(source.env_id, settings, source.python)
        on_env = f"The srb_declaration of {source.env_id}"
        draft = overlay(answer["found"], parse_declaration(answer["declared"], on_env), on_env)
        notes += answer["notes"]
        if (said := draft.get("period_s")) and said != declared.get("period_s", said):
            notes.append(f"The env's period is {said:g} s, but {path} makes it {declared['period_s']:g} s.")
        blamed = path if declared else source.env_id
        description = describe_draft(overlay(draft, declared, path), source.env_id, blamed)
    if sim_env_class(source.task) and not is_task(description.contract, source.task):
        raise UserError(
            f"{source.task} is the name of a task of srb-real with other leaves or terms, whose score would "
            f"not fit. Declare this env under another name, such as {declaration_path('my_' + source.task)}"
            f" with `env: {source.env_id}`, and give that name to --env."
        )
    return description, notes


def is_task(contract: Contract, task: str) -> bool:
    """Whether one of our tasks can score it."""

    def layout(one: Contract) -> object:
        leaves = {leaf.name: leaf.shape for leaf in (*one.observations, *one.measurements)}
        return leaves, one.observation_slices, one.action_slices, one.facts.keys()

    return layout(contract) == layout(make_sim_env(task, {}).contract)


def _describe_ours(task: str, settings: Mapping[str, Any]) -> Description:
    env = make_sim_env(task, settings)
    robot, length_s = env.settings.robot, env.settings.episode_length_s
    return Description(
        f"srb/{task}", robot, tuple(env.default_hardware), length_s, env.contract, state(env.contract)
    )
