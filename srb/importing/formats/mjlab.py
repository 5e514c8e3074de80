"""The metadata that mjlab writes into its ONNX. It has no period, which the run's env.yaml can give."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from srb.importing.draft import Data
from srb.importing.files import Files, Foreign, Real, Whole
from srb.importing.formats.isaac_parts import (
    HISTORY,
    Action,
    Command,
    Shaping,
    Term,
    action_clip,
    command_ranges,
    history_layout,
)
from srb.settings.errors import UserError
from srb.settings.model import parse

TITLE = "mjlab's ONNX metadata"
REST_BELOW = 0.1
"""unitree_rl_mjlab's gait phase is zero under a command of this norm."""
_ACTION = "joint_pos"
"""The action term that the metadata is of."""
_KINDS = {"joint_pos": "joint_pos_rel", "actions": "last_action", "phase": "gait_phase"}
_VELOCITY_COMMANDS = (["twist"], ["base_velocity"])


def _split(text: Any) -> Any:
    """Commas part the entries, and semicolons the values of one."""
    entries = [entry.strip() for entry in str(text).split(",")] if text else []
    return [entry.split(";") if ";" in entry else entry for entry in entries]


Names = Annotated[list[str], BeforeValidator(_split)]
Numbers = Annotated[list[Real], BeforeValidator(_split)]


class Metadata(Foreign):
    joint_names: Names
    joint_stiffness: Numbers | None = None
    joint_damping: Numbers | None = None
    default_joint_pos: Numbers | None = None
    action_scale: Numbers | None = None
    command_names: Names = Field(default_factory=list)
    observation_names: Names
    observation_terms_scale: Annotated[list[list[Real] | Real], BeforeValidator(_split)] | None = None
    observation_terms_clip: Annotated[list[tuple[Real, Real]], BeforeValidator(_split)] | None = None
    observation_terms_history_length: Annotated[list[Whole], BeforeValidator(_split)] | None = None
    observation_terms_flatten_history_dim: Annotated[list[Real | bool], BeforeValidator(_split)] | None = None
    observation_terms_sensor_body: Names | None = None


class _Group(Shaping):
    terms: dict[str, Term | None] = Field(default_factory=dict)


class _Mujoco(Foreign):
    timestep: Real


class _Sim(Foreign):
    mujoco: _Mujoco


class _Env(Foreign):
    decimation: Whole
    sim: _Sim
    observations: dict[str, _Group | None]
    actions: dict[str, Action | None] = Field(default_factory=dict)
    commands: dict[str, Command | None] | None = None


def recognises(data: Mapping[str, Any]) -> bool:
    return all(isinstance(data.get(key), str) for key in ("joint_names", "observation_names"))


def read(data: dict[str, Any], files: Files) -> Data:
    metadata, env = files.parse(Metadata, data), _env(files)
    names = metadata.observation_names
    group = (env.observations.get("actor") or env.observations.get("policy")) if env else None
    in_env = {name: term.in_group(group) for name, term in group.terms.items() if term} if group else {}
    terms = {name: _term(name, metadata, in_env.get(name), files) for name in names}
    columns = {
        "scale": metadata.observation_terms_scale,
        "clip": metadata.observation_terms_clip,
        "history": [count or 1 for count in metadata.observation_terms_history_length or ()],
        "kind": [body and "torso" in body for body in metadata.observation_terms_sensor_body or ()],
    }
    for key, column in columns.items():
        if column and len(column) != len(names):
            raise UserError(f"{files.main}: the metadata has {len(column)} of {key} for {len(names)} terms.")
        for name, value in zip(names, column or (), strict=False):
            if key != "kind":
                terms[name][key] = value
            elif value:
                terms[name][key] = f"{name} of the torso's IMU"
    if not (metadata.observation_terms_scale or group):
        files.asks["observation_scale"] = (
            "this metadata has no scales: give 1 for unscaled terms, and terms.NAME.scale for any other"
        )
    scale, action = metadata.action_scale, env.actions.get(_ACTION) if env else None
    flattened = metadata.observation_terms_flatten_history_dim or [
        in_env.get(name, Term()).flatten_history_dim for name in names
    ]
    return {
        **(action.said if action else {}),
        "action_clip": action_clip(files),
        "period_s": env and round(env.sim.mujoco.timestep * env.decimation, 9),
        "joints": metadata.joint_names,
        "default_pose": metadata.default_joint_pos,
        "stiffness": metadata.joint_stiffness,
        "damping": metadata.joint_damping,
        "action_scale": scale[0] if scale and len(scale) == 1 else scale,
        "observations": names,
        "terms": terms,
        **HISTORY,
        "history_layout": history_layout(map(bool, flattened)),
        "command_ranges": env and command_ranges(env.commands),
    }


def _env(files: Files) -> _Env | None:
    path = files.beside("env.yaml")
    return parse(_Env, files.read(path), str(path)) if path else None


def _term(name: str, metadata: Metadata, term: Term | None, files: Files) -> Data:
    said: Data = {"kind": _KINDS.get(name), "clip_first": True}
    if name == "command" and metadata.command_names in _VELOCITY_COMMANDS:
        said["kind"] = "velocity_commands"
    if name == "phase":
        said |= {"period_s": term and term.params and term.params.period, "rest_below": REST_BELOW}
    return said | term.said | term.joints(name, files) if term else said
