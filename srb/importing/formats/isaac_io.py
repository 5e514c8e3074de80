"""The IO descriptors that Isaac Lab exports. The run's env.yaml, if it is there, gives what they lack."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from srb.importing.draft import Data, known
from srb.importing.files import Files, Foreign, Real, Whole
from srb.importing.formats import isaac_env
from srb.importing.formats.isaac_parts import (
    HISTORY,
    POSITION_ACTION,
    Shaping,
    history_layout,
    last_name,
    not_positions,
)
from srb.settings.errors import UserError

TITLE = "Isaac Lab's IO descriptors"


def _readable(scale: Any) -> Any:
    """A scale for each joint is saved with a row for each env, or as a pickled tensor, which is no help."""
    row = scale[0] if isinstance(scale, list) and scale and isinstance(scale[0], list) else scale
    is_pickled = isinstance(row, list) and any(isinstance(item, bytes | list | dict) for item in row)
    return None if is_pickled else row


class _Action(Foreign):
    full_path: str
    joint_names: list[str] | None = None
    scale: Annotated[list[Real] | Real | None, BeforeValidator(_readable)] = None
    offset: list[Real] | Real | None = None
    clip: list[tuple[Real, Real]] | None = None


class _Articulation(Foreign):
    joint_names: list[str]
    default_joint_pos: list[Real] | None = None
    default_joint_stiffness: list[Real] | None = None
    default_joint_damping: list[Real] | None = None


class _Term(Foreign):
    name: str
    shape: list[Whole] = Field(min_length=1)
    joint_names: list[str] | None = None
    joint_pos_offsets: list[Real] | None = None
    joint_vel_offsets: list[Real] | None = None
    overloads: Shaping = Field(default_factory=Shaping)
    extras: dict[str, Any] = Field(default_factory=dict)


class _Scene(Foreign):
    dt: Real | None = None
    """Of the policy, and not of the physics."""


class _Descriptors(Foreign):
    actions: list[_Action]
    articulations: dict[str, _Articulation] = Field(min_length=1)
    observations: dict[str, list[_Term]]
    scene: _Scene = Field(default_factory=_Scene)


def recognises(data: dict[str, Any]) -> bool:
    return "articulations" in data


def read(data: dict[str, Any], files: Files) -> Data:
    descriptors = files.parse(_Descriptors, data)
    if (kinds := [last_name(one.full_path) for one in descriptors.actions]) != [POSITION_ACTION]:
        raise not_positions(files, kinds)
    (action,), terms = descriptors.actions, descriptors.observations.get("policy")
    if not terms:
        raise UserError(f"{files.main} has no observation group 'policy'.")
    robot = descriptors.articulations.get("robot") or next(iter(descriptors.articulations.values()))
    env = files.beside("env.yaml")
    # An actuator that Isaac Lab models itself leaves zeros for the simulator's gains.
    is_driven = [
        gain > 0
        for joint, gain in zip(robot.joint_names, robot.default_joint_stiffness or (), strict=False)
        if joint in (action.joint_names or robot.joint_names)
    ]
    has_gains = bool(is_driven) and all(is_driven)
    said = {
        "period_s": descriptors.scene.dt,
        "joints": robot.joint_names,
        "default_pose": robot.default_joint_pos,
        "stiffness": robot.default_joint_stiffness if has_gains else None,
        "damping": robot.default_joint_damping if has_gains else None,
        "action_joints": action.joint_names,
        "action_scale": action.scale,
        "action_offset": action.offset,
        "target_clip": action.clip,
        "observations": [term.name for term in terms],
        "terms": {term.name: _term(term) for term in terms},
        "history_layout": history_layout(term.overloads.flatten_history_dim for term in terms),
    }
    return HISTORY | (isaac_env.surroundings(files.read(env), env, files) if env else {}) | known(said)


def _term(term: _Term) -> Data:
    kind = "velocity_commands" if (term.name, term.shape) == ("generated_commands", [3]) else term.name
    return {
        "kind": f"{kind} with modifiers" if term.extras.get("modifiers") else kind,
        "size": term.shape[-1],
        "joints": term.joint_names,
        "offset": term.joint_pos_offsets or term.joint_vel_offsets,
        **term.overloads.said,
    }
