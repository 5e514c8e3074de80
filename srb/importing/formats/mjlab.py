"""The metadata that mjlab writes into its ONNX. It has no period, which the run's env.yaml can give."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from srb.importing.draft import Data
from srb.importing.files import Files, Foreign, Real, Whole
from srb.importing.formats.isaac_parts import HISTORY, Command, command_ranges
from srb.settings.errors import UserError
from srb.settings.model import parse

TITLE = "mjlab's ONNX metadata"
REST_BELOW = 0.1
"""unitree_rl_mjlab's gait phase is zero under a command of this norm."""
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
    observation_terms_sensor_body: Names | None = None


class _EnvTerm(Foreign):
    params: dict[str, Any] | None = None
    scale: list[Real] | Real | None = None
    clip: tuple[Real, Real] | None = None
    history_length: Whole | None = None


class _Group(Foreign):
    terms: dict[str, _EnvTerm | None] = Field(default_factory=dict)
    history_length: Whole | None = None


class _Mujoco(Foreign):
    timestep: Real


class _Sim(Foreign):
    mujoco: _Mujoco


class _Env(Foreign):
    decimation: Whole
    sim: _Sim
    observations: dict[str, _Group | None]
    commands: dict[str, Command | None] | None = None


def recognises(data: Mapping[str, Any]) -> bool:
    return all(isinstance(data.get(key), str) for key in ("joint_names", "observation_names"))


def read(data: dict[str, Any], files: Files) -> Data:
    metadata, env = files.parse(Metadata, data), _env(files)
    names = metadata.observation_names
    group = (env.observations.get("actor") or env.observations.get("policy")) if env else None
    terms = {name: _term(name, metadata, group) for name in names}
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
    scale = metadata.action_scale
    return {
        "period_s": env and round(env.sim.mujoco.timestep * env.decimation, 9),
        "joints": metadata.joint_names,
        "default_pose": metadata.default_joint_pos,
        "stiffness": metadata.joint_stiffness,
        "damping": metadata.joint_damping,
        "action_scale": scale[0] if scale and len(scale) == 1 else scale,
        "observations": names,
        "terms": terms,
        **HISTORY,
        "command_ranges": env and command_ranges(env.commands),
    }


def _env(files: Files) -> _Env | None:
    path = files.beside("env.yaml")
    return parse(_Env, files.read(path), str(path)) if path else None


def _term(name: str, metadata: Metadata, group: _Group | None) -> Data:
    said: Data = {"kind": _KINDS.get(name), "clip_first": True}
    if name == "command" and metadata.command_names in _VELOCITY_COMMANDS:
        said["kind"] = "velocity_commands"
    term = group.terms.get(name) if group else None
    if group and term:
        history = term.history_length if group.history_length is None else group.history_length
        said |= {"scale": term.scale, "clip": term.clip, "history": history or 1}
    if name == "phase":
        said |= {"period_s": term and (term.params or {}).get("period"), "rest_below": REST_BELOW}
    return said
