"""rl_sar: a policy's config.yaml over its robot's base.yaml. Lists are in the policy's order."""

import re
from typing import Any, Literal

from srb.importing.draft import Data
from srb.importing.files import Files, Foreign, Real, Whole
from srb.settings.errors import UserError

TITLE = "rl_sar's config.yaml"
_BASE = "base.yaml"
_TERMS: dict[str, tuple[Data, str | None]] = {
    "lin_vel": ({"kind": "base_lin_vel"}, "lin_vel_scale"),
    # These three name the frame of a simulator's sensor. The policy sees the body's each time.
    "ang_vel": ({"kind": "base_ang_vel"}, "ang_vel_scale"),
    "ang_vel_body": ({"kind": "base_ang_vel"}, "ang_vel_scale"),
    "ang_vel_world": ({"kind": "base_ang_vel"}, "ang_vel_scale"),
    "gravity_vec": ({"kind": "projected_gravity"}, None),
    "commands": ({"kind": "velocity_commands"}, "commands_scale"),
    "dof_pos": ({"kind": "joint_pos_rel"}, "dof_pos_scale"),
    "dof_vel": ({"kind": "joint_vel"}, "dof_vel_scale"),
    "actions": ({"kind": "last_action"}, None),
    "g1_phase": ({"kind": "gait_phase", "period_s": 0.8, "first_step": 1}, None),
}
_HARMLESS = ("fixed_kp", "fixed_kd", "joint_controller_names", "num_observations")


class _Config(Foreign):
    model_name: str | None = None
    dt: Real | None = None
    decimation: Whole | None = None
    num_of_dofs: Whole | None = None
    joint_names: list[str] | None = None
    joint_mapping: list[Whole] | None = None
    wheel_indices: list[Whole] | None = None
    default_dof_pos: list[Real] | None = None
    rl_kp: list[Real] | None = None
    rl_kd: list[Real] | None = None
    torque_limits: list[Real] | None = None
    action_scale: list[Real] | Real | None = None
    hip_scale_reduction: Real = 1.0
    clip_actions_lower: list[Real] | None = None
    clip_actions_upper: list[Real] | None = None
    observations: list[str]
    observations_history: list[Whole] | None = None
    observations_history_priority: Literal["time", "term"] | None = None
    clip_obs: Real | None = None
    lin_vel_scale: Real | None = None
    ang_vel_scale: Real | None = None
    dof_pos_scale: Real | None = None
    dof_vel_scale: Real | None = None
    commands_scale: list[Real] | None = None


def recognises(data: dict[str, Any]) -> bool:
    return any(isinstance(part, dict) and {"model_name", "rl_kp"} & part.keys() for part in data.values())


def read(data: dict[str, Any], files: Files) -> Data:
    if len(data) > 1:
        raise UserError(f"{files.main} has the sections {', '.join(map(str, data))}. Keep one policy's.")
    ((section, own),) = data.items()
    robot = str(section).partition("/")[0]
    config = files.parse(_Config, _base(files, robot) | own, section)
    files.note_unread(config, _HARMLESS)
    if config.wheel_indices:
        raise UserError(f"{files.main}: wheel_indices names wheels, and srb-real drives only positions.")
    if config.joint_mapping and config.num_of_dofs not in (None, len(config.joint_mapping)):
        raise UserError(
            f"{files.main}: joint_mapping has {len(config.joint_mapping)} joints, and num_of_dofs is "
            f"{config.num_of_dofs}."
        )
    if config.observations_history and not config.observations_history_priority:
        files.asks["history"] = (
            "the samples' ages in the order that the policy sees them, since versions of rl_sar from before "
            "observations_history_priority read the list in either direction"
        )
    if config.hip_scale_reduction != 1:
        files.asks["action_scale"] = "each joint's scale, with the hip_scale_reduction of this older rl_sar"
    if not config.dt:
        files.asks["period_s"] = (
            f"dt * decimation of {_BASE}, which is not beside {files.main.name} or above it"
        )
    layouts = {"time": "frame", "term": "term", None: "frame"}
    return {
        "robot": re.sub(r"_\d+dof$", "", robot),
        "policy": config.model_name,
        "period_s": round(config.dt * config.decimation, 9) if config.dt and config.decimation else None,
        "joints": config.joint_mapping,
        "motor_names": config.joint_names,
        "default_pose": config.default_dof_pos,
        "stiffness": config.rl_kp,
        "damping": config.rl_kd,
        "torque_limits": config.torque_limits,
        "action_scale": config.action_scale,
        "action_clip": _action_clip(config, files),
        "observations": config.observations,
        "terms": {name: _term(name, config, files) for name in config.observations},
        "history": config.observations_history or None,
        "history_layout": layouts[config.observations_history_priority],
        "history_fill": "zero",
    }


def _base(files: Files, robot: str) -> dict[str, Any]:
    """It is beside the config, or as many folders above as a section such as g1/robomimic/kick has parts."""
    for folder in files.main.resolve().parents[:4]:
        if (path := folder / _BASE).is_file():
            data = files.read(path)
            if not (isinstance(data, dict) and isinstance(section := data.get(robot), dict)):
                raise UserError(f"{path} has no section '{robot}', which {files.main} is for.")
            return section
    return {}


def _action_clip(config: _Config, files: Files) -> list[tuple[float, float]] | None:
    lower, upper = config.clip_actions_lower, config.clip_actions_upper
    if not (lower and upper):
        return None
    if len(lower) != len(upper):
        raise UserError(f"{files.main}: clip_actions_lower has {len(lower)} values, and _upper {len(upper)}.")
    return list(zip(lower, upper, strict=True))


def _term(name: str, config: _Config, files: Files) -> Data:
    # A name that rl_sar does not have comes from a fork, whatever it is to us.
    said, scale_key = _TERMS.get(name, ({"kind": f"rl_sar's {name}"}, None))
    scale = getattr(config, scale_key) if scale_key else None
    if scale_key and scale is None:
        files.asks[f"terms.{name}.scale"] = f"the files have no {scale_key}"
    clip = None if config.clip_obs is None else (-config.clip_obs, config.clip_obs)
    return said | {"scale": scale, "clip": clip}
