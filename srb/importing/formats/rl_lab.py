"""The deploy.yaml of unitree_rl_lab and unitree_rl_mjlab, as their C++ controller reads it."""

from typing import Any

from srb.importing.draft import Data
from srb.importing.files import Files, Foreign, Real, Whole
from srb.importing.formats import mjlab
from srb.importing.formats.isaac_parts import (
    HISTORY,
    POSITION_ACTION,
    Command,
    JointIds,
    Params,
    Patterns,
    command_ranges,
    not_positions,
)
from srb.settings.errors import UserError

TITLE = "unitree_rl_lab's deploy.yaml"
_SWITCHES = ("use_gym_history", "scale_first")
_FIRST_STEP = 2
"""The controller moves the phase on before each reading, and takes one reading to fill its history."""


class _Action(Foreign):
    scale: list[Real] | Real
    offset: list[Real] | Real = 0.0
    clip: list[tuple[Real, Real]] | None = None
    joint_names: Patterns = None
    joint_ids: JointIds = None


class _Term(Foreign):
    params: Params | None = None
    scale: list[Real] | Real | None = None
    clip: tuple[Real, Real] | None = None
    history_length: Whole = 1


class _Deploy(Foreign):
    joint_ids_map: list[Whole]
    step_dt: Real | None = None
    stiffness: list[Real] | None = None
    damping: list[Real] | None = None
    default_joint_pos: list[Real] | None = None
    commands: dict[str, Command | None] | None = None
    actions: dict[str, _Action]
    observations: dict[str, Any]


def recognises(data: dict[str, Any]) -> bool:
    return bool({"joint_ids_map", "step_dt"} & data.keys())


def read(data: dict[str, Any], files: Files) -> Data:
    deploy = files.parse(_Deploy, data)
    files.note_unread(deploy)
    if list(deploy.actions) != [POSITION_ACTION]:
        raise not_positions(files, list(deploy.actions))
    action, motors = deploy.actions[POSITION_ACTION], deploy.joint_ids_map
    files.note_unread(action, prefix=f"actions.{POSITION_ACTION}.")
    return {
        "period_s": deploy.step_dt,
        "joints": motors,
        "default_pose": deploy.default_joint_pos,
        "stiffness": _gains(files, "stiffness", deploy.stiffness, motors),
        "damping": _gains(files, "damping", deploy.damping, motors),
        "action_joints": _motors_of(files, action.joint_ids, motors),
        "action_scale": action.scale,
        "action_offset": action.offset,
        "target_clip": action.clip,
        "command_ranges": command_ranges(deploy.commands),
        **_observations(deploy, files),
    }


def _gains(files: Files, key: str, gains: list[float] | None, motors: list[int]) -> list[float] | None:
    """They are in motor order, unlike all else. A list too short for that can only be in the policy's."""
    if gains is None or len(gains) > max(motors, default=0):
        return gains and [gains[motor] for motor in motors if motor >= 0]
    if len(gains) != len(motors):
        raise UserError(f"{files.main}: {key} has {len(gains)} values, for motors up to {max(motors)}.")
    return gains


def _motors_of(files: Files, ids: list[int] | None, motors: list[int]) -> list[int] | None:
    if beyond := [index for index in ids or () if not 0 <= index < len(motors)]:
        raise UserError(f"{files.main}: joint_ids has {beyond[0]}, but there are {len(motors)} joints.")
    return [motors[index] for index in ids] if ids else None


def _observations(deploy: _Deploy, files: Files) -> Data:
    entries = [entry for name, entry in deploy.observations.items() if name not in _SWITCHES]
    has_groups = bool(entries) and all(
        isinstance(entry, dict) and entry and not entry.keys() & _Term.model_fields.keys()
        for entry in entries
    )
    groups = deploy.observations if has_groups else {"obs": deploy.observations}
    terms: Data = {}
    inputs: dict[str, list[str]] = {}
    by_frame = False
    for group, members in groups.items():
        scale_first = False  # It counts for the terms after it.
        for name, entry in members.items() if isinstance(members, dict) else ():
            if name in _SWITCHES and not isinstance(entry, bool):
                raise UserError(f"{files.main}: {name} is {entry!r}. Give true or false.")
            if name == "scale_first":
                scale_first = entry
            elif name == "use_gym_history":
                by_frame = entry
            else:
                term = files.parse(_Term, entry, f"observations.{name}")
                inputs.setdefault(group, []).append(name)
                terms[name] = _term(name, term, deploy, files) | {"clip_first": not scale_first}
    return HISTORY | {
        "observations": [name for names in inputs.values() for name in names] or None,
        "terms": terms,
        "inputs": inputs if len(inputs) > 1 else None,
        "history_layout": "frame" if by_frame else "term",
    }


def _term(name: str, term: _Term, deploy: _Deploy, files: Files) -> Data:
    params = term.params or Params()
    files.note_unread(term, prefix=f"observations.{name}.")
    files.note_unread(params, prefix=f"observations.{name}.params.")
    said: Data = {"scale": term.scale, "clip": term.clip, "history": term.history_length or 1}
    said["joints"] = _motors_of(files, params.asset_cfg.joint_ids, deploy.joint_ids_map)
    if isinstance(term.scale, list):
        said["size"] = len(term.scale)
    command = (deploy.commands or {}).get(params.command_name or "")
    if command and command.velocities and name.endswith(("command", "commands")):
        said["kind"] = "velocity_commands"  # Forks name it after the device that gives it.
    if name == "gait_phase":
        rest_below = mjlab.REST_BELOW if mjlab.recognises(files.metadata) else 0.0
        said |= {"period_s": params.period, "first_step": _FIRST_STEP, "rest_below": rest_below}
    return said
