"""The deployment configs of unitree_rl_gym, for the robot and for MuJoCo. Their script holds the terms."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from srb.importing.draft import Data
from srb.importing.files import Files, Foreign, Real, Whole
from srb.settings.errors import UserError
from srb.settings.files import sha256_of
from srb.settings.xml_file import read_xml

TITLE = "a legged_gym deployment config"
_PROPRIOCEPTION = ("base_ang_vel", "projected_gravity", "velocity_commands", "joint_pos_rel", "joint_vel")
_GAIT_PERIOD_S = 0.8
_HARMLESS = ("msg_type", "lowcmd_topic", "lowstate_topic", "simulation_duration", "cmd_init", "weak_motor")


class _Config(Foreign):
    policy_path: str | None = None
    xml_path: str | None = None
    control_dt: Real | None = None
    simulation_dt: Real | None = None
    control_decimation: Whole | None = None
    imu_type: str = "pelvis"
    leg_joint2motor_idx: list[Whole] | None = None
    kps: list[Real] | None = None
    kds: list[Real] | None = None
    default_angles: list[Real] | None = None
    arm_waist_joint2motor_idx: list[Whole] | None = None
    arm_waist_kps: list[Real] | None = None
    arm_waist_kds: list[Real] | None = None
    arm_waist_target: list[Real] | None = None
    lin_vel_scale: Real | None = None
    ang_vel_scale: Real | None = None
    dof_pos_scale: Real | None = None
    dof_vel_scale: Real | None = None
    cmd_scale: list[Real] | None = None
    action_scale: list[Real] | Real | None = None
    num_actions: Whole
    num_obs: Whole
    max_cmd: tuple[Real, Real, Real] | None = None


def recognises(data: dict[str, Any]) -> bool:
    return bool({"kps", "default_angles"} & data.keys())


def read(data: dict[str, Any], files: Files) -> Data:
    config = files.parse(_Config, data)
    files.note_unread(config, _HARMLESS)
    if config.imu_type != "pelvis":
        raise UserError(f"{files.main}: imu_type is {config.imu_type}, and srb-real reads the pelvis's IMU.")
    period_s = config.control_dt
    if config.simulation_dt and config.control_decimation and not period_s:
        period_s = round(config.simulation_dt * config.control_decimation, 9)
    held = {
        "joints": config.arm_waist_joint2motor_idx,
        "position": config.arm_waist_target,
        "stiffness": config.arm_waist_kps,
        "damping": config.arm_waist_kds,
    }
    return {
        "policy": config.policy_path,
        "period_s": period_s,
        "joints": config.leg_joint2motor_idx or _model_joints(config.xml_path, files),
        "default_pose": config.default_angles,
        "stiffness": config.kps,
        "damping": config.kds,
        "held_joints": held if all(held.values()) else None,
        "action_scale": config.action_scale,
        "observations": _observations(config, files),
        "terms": _terms(config, files),
        "command_ranges": config.max_cmd and [(-most, most) for most in config.max_cmd],
    }


def _observations(config: _Config, files: Files) -> list[str] | None:
    """Only one size fits Unitree's script. Any other comes from a script that somebody has changed."""
    plain, names = 9 + 3 * config.num_actions, [*_PROPRIOCEPTION, "last_action"]
    if config.num_obs == plain + 2:
        files.notes.append(
            f"The terms' order and the gait's period of {_GAIT_PERIOD_S} s are those of unitree_rl_gym's "
            "script. If yours differs, give observations=[...] or terms.gait_phase.period_s."
        )
        return [*names, "gait_phase"]
    usual = {plain: names, plain + 3: ["base_lin_vel", *names]}.get(config.num_obs)
    files.asks["observations"] = (
        f"the terms in your script's order, since unitree_rl_gym's makes {plain + 2} values and not "
        f"{config.num_obs}" + (f"; the usual ones are observations=[{','.join(usual)}]" if usual else "")
    )
    return None


def _terms(config: _Config, files: Files) -> Data:
    keys = {"base_ang_vel": "ang_vel_scale", "velocity_commands": "cmd_scale"}
    keys |= {"joint_pos_rel": "dof_pos_scale", "joint_vel": "dof_vel_scale"}
    if config.num_obs == 12 + 3 * config.num_actions:
        keys["base_lin_vel"] = "lin_vel_scale"
    terms: Data = {name: {"scale": getattr(config, key)} for name, key in keys.items()}
    for name, key in keys.items():
        if terms[name]["scale"] is None:
            files.asks[f"terms.{name}.scale"] = f"the file has no {key}"
    is_unitrees = config.num_obs == 11 + 3 * config.num_actions
    return terms | {"gait_phase": {"period_s": _GAIT_PERIOD_S if is_unitrees else None, "first_step": 1}}


def _model_joints(named: str | None, files: Files) -> list[str] | None:
    """In MuJoCo, the policy's order is the model's."""
    path = files.locate(named) if named else None
    if not path:
        return None
    joints = [
        joint
        for world in _children(path, files)
        if world.tag == "worldbody"
        for joint in _joints(world, path, files)
    ]
    return joints or None


def _children(
    path: Path, files: Files, element: ElementTree.Element | None = None
) -> Iterator[ElementTree.Element]:
    """With each included file in its place."""
    for child in _root(path, files) if element is None else element:
        if child.tag == "include":
            yield from _children(path, files, _root(path.parent / child.get("file", ""), files))
        else:
            yield child


def _root(path: Path, files: Files) -> ElementTree.Element:
    if path in files.hashes:
        raise UserError(f"{path} is included twice, which MuJoCo refuses too.")
    root = read_xml(path)
    files.hashes[path] = sha256_of(path)
    return root


def _joints(body: ElementTree.Element, path: Path, files: Files) -> Iterator[str]:
    """A body's own come before those of the bodies in it."""
    children = list(_children(path, files, body))
    yield from (one.get("name", "") for one in children if one.tag == "joint" and one.get("type") != "free")
    for child in children:
        if child.tag in ("body", "frame"):
            yield from _joints(child, path, files)
