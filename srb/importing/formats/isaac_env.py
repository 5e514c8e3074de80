"""An Isaac Lab run's env.yaml. It lacks the simulator's joint order, and a direct env's terms."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from srb.importing.draft import Data
from srb.importing.files import Files, Foreign, Real, Whole
from srb.importing.formats.isaac_parts import (
    HISTORY,
    POSITION_ACTION,
    Action,
    ByJoint,
    Command,
    Params,
    Patterns,
    Shaping,
    Term,
    action_clip,
    command_ranges,
    history_layout,
    last_name,
    not_positions,
    or_else,
)
from srb.importing.gaps import HISTORY_QUESTIONS
from srb.settings.errors import UserError
from srb.settings.model import parse

TITLE = "Isaac Lab's env.yaml"
_DIRECT_SCALES = {
    "base_lin_vel": r"lin_vel|linear",
    "base_ang_vel": r"ang_vel|angular",
    "joint_pos_rel": r"(joint|dof)_pos",
    "joint_vel": r"(joint|dof)_vel",
}


class _Actuator(Foreign):
    joint_names_expr: Patterns
    stiffness: ByJoint = None
    damping: ByJoint = None


class _Start(Foreign):
    joint_pos: dict[str, Real] = Field(default_factory=dict)


class _Robot(Foreign):
    init_state: _Start
    actuators: dict[str, _Actuator]


class _Action(Action):
    class_type: str
    scale: ByJoint = 1.0


class _Term(Term):
    func: str
    modifiers: list[Any] | None = None


class _Sim(Foreign):
    dt: Real


class _Env(Foreign):
    sim: _Sim
    decimation: Whole
    scene: dict[str, Any] = Field(default_factory=dict)
    actions: dict[str, _Action | None] | None = None
    observations: dict[str, Shaping | None] | None = None
    """A group's other keys are its terms."""
    commands: dict[str, Command | None] | None = None


def recognises(data: dict[str, Any]) -> bool:
    return "decimation" in data and isinstance(sim := data.get("sim"), dict) and "dt" in sim


def read(data: dict[str, Any], files: Files) -> Data:
    env = files.parse(_Env, data)
    said = surroundings(data, files.main, files)
    return said | (_managed(env, files) if env.observations else _direct(env, files))


def surroundings(data: Any, path: Path, files: Files) -> Data:
    """All but the observation and the action."""
    env = parse(_Env, data, str(path))
    parts = {**(env.model_extra or {}), **env.scene}
    robots = {name: part for name, part in parts.items() if isinstance(part, dict) and part.get("actuators")}
    if not robots or (len(robots) > 1 and "robot" not in robots):
        raise UserError(f"{path} has no one robot with actuators: it has {', '.join(robots) or 'none'}.")
    name = "robot" if "robot" in robots else next(iter(robots))
    robot = parse(_Robot, robots[name], str(path), name)
    return {
        "period_s": round(env.sim.dt * env.decimation, 9),
        "default_pose": or_else(robot.init_state.joint_pos, 0.0),
        "stiffness": dict(_gains(robot, "stiffness")) or None,
        "damping": dict(_gains(robot, "damping")) or None,
        "action_clip": action_clip(files),
        "command_ranges": command_ranges(env.commands),
    }


def _gains(robot: _Robot, key: str) -> Iterator[tuple[str, float]]:
    """An actuator's patterns count only among its own joints. A learnt actuator has no gains."""
    for actuator in robot.actuators.values():
        given, own = getattr(actuator, key), actuator.joint_names_expr or []
        for pattern, gain in given.items() if isinstance(given, dict) else [(".*", given)]:
            if gain is not None and pattern == ".*":
                yield from ((one, gain) for one in own)
            elif gain is not None:
                yield f"(?=(?:{'|'.join(own)})$)(?:{pattern})", gain


def _managed(env: _Env, files: Files) -> Data:
    actions = [action for action in (env.actions or {}).values() if action]
    if (kinds := [last_name(action.class_type) for action in actions]) != [POSITION_ACTION]:
        raise not_positions(files, kinds)
    group = (env.observations or {}).get("policy")
    if not group:
        raise UserError(f"{files.main} has no observation group 'policy'.")
    given = {name: part for name, part in (group.model_extra or {}).items() if isinstance(part, dict)}
    parsed = {
        name: files.parse(_Term, part, f"observations.policy.{name}").in_group(group)
        for name, part in given.items()
    }
    terms = {name: _kind(one, env) | one.said | one.joints(name, files) for name, one in parsed.items()}
    (action,) = actions
    return {
        **HISTORY,
        **action.said,
        "joints": "motor" if _names_its_orders(action, terms) else None,
        "action_scale": or_else(action.scale, 1.0),
        "observations": list(terms),
        "terms": terms,
        "history_layout": history_layout(term.flatten_history_dim for term in parsed.values()),
    }


def _kind(term: _Term, env: _Env) -> Data:
    kind, params = last_name(term.func), term.params or Params()
    command = (env.commands or {}).get(params.command_name or "")
    if kind == "generated_commands" and command and command.velocities:
        kind = "velocity_commands"
    return {"kind": f"{kind} with modifiers" if term.modifiers else kind, "period_s": params.period}


def _names_its_orders(action: _Action, terms: Data) -> bool:
    """Then the simulator's order does not matter."""
    lists = [(action.preserve_order, action.joint_names)]
    lists += [
        (term.get("preserve_order"), term.get("joints"))
        for term in terms.values()
        if term["kind"].startswith("joint_")
    ]
    return all(is_kept and names and all(map(str.isidentifier, names)) for is_kept, names in lists)


def _direct(env: _Env, files: Files) -> Data:
    """Its own keys mean what its code makes of them, so they go into the questions."""
    own = {key: value for key, value in (env.model_extra or {}).items() if isinstance(value, int | float)}
    own = {key: value for key, value in own.items() if value is not False and not re.search("rew|noise", key)}

    def keys(pattern: str) -> dict[str, Any]:
        return {key: value for key, value in own.items() if re.search(pattern, key)}

    def ask(key: str, question: str, pattern: str) -> None:
        if found := keys(pattern):
            files.asks[key] = f"{question}; the file has {', '.join(f'{k}: {v}' for k, v in found.items())}"

    terms = {}
    for name, pattern in _DIRECT_SCALES.items():
        if len(scales := keys(rf"({pattern}).*_scale$")) == 1:
            ((key, scale),) = scales.items()
            terms[name] = {"scale": scale}
            files.notes.append(f"By its name, {key} is taken for terms.{name}.scale={scale:g}.")
    ask("history", "how many samples of each term the policy sees", "history")
    if "history" in files.asks:
        files.asks |= HISTORY_QUESTIONS
    ask("action_clip", "the action's [lowest, highest], or none", "clip.*action|action.*clip")
    ask("action_blend", "1, or the new action's share in each command, with blend_with", "filter|smooth")
    return {"action_scale": own.get("action_scale"), "terms": terms}
