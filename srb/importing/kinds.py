"""The observation terms that we know, by the names that Isaac Lab gives them where it has one."""

from dataclasses import dataclass
from typing import Literal

from srb.importing.draft import Term
from srb.settings.errors import UserError, suggestion
from srb.tasks import legged

_XYZ = ("x", "y", "z")


@dataclass(frozen=True)
class Kind:
    leaf: str
    unit: str
    values: tuple[str, ...] | Literal["joints", "actions"] | None
    """None where only the files can tell how many."""
    unmeasurable: str = ""
    """What it is in words, if a robot's low-level state does not hold it."""


KINDS = {
    "base_ang_vel": Kind(legged.ANGULAR_VELOCITY, "rad/s", _XYZ),
    "projected_gravity": Kind(legged.GRAVITY, "", _XYZ),
    "base_quat": Kind(legged.ORIENTATION, "", ("w", *_XYZ)),
    "base_rpy": Kind(legged.ROLL_PITCH_YAW, "rad", ("roll", "pitch", "yaw")),
    "imu_lin_acc": Kind(legged.ACCELERATION, "m/s^2", _XYZ),
    "velocity_commands": Kind(legged.COMMAND, "m/s, m/s, rad/s", ("forward", "leftward", "turn")),
    "gait_phase": Kind(legged.GAIT_PHASE, "", ("sin", "cos")),
    "joint_pos": Kind(legged.JOINT_POSITIONS, "rad", "joints"),
    "joint_pos_rel": Kind(legged.JOINT_POSITIONS, "rad", "joints"),
    "joint_vel": Kind(legged.JOINT_VELOCITIES, "rad/s", "joints"),
    "joint_effort": Kind(legged.JOINT_TORQUES, "N m", "joints"),
    "last_action": Kind(legged.PREVIOUS_ACTION, "", "actions"),
    "last_raw_action": Kind(legged.PREVIOUS_RAW_ACTION, "", "actions"),
    "base_lin_vel": Kind(legged.LINEAR_VELOCITY, "m/s", _XYZ, "body velocity"),
    "base_pos_z": Kind("proprio/base_height", "m", ("z",), "body height"),
    "height_scan": Kind("terrain/height_scan", "m", None, "the terrain's heights"),
}
_ALIASES = {"joint_vel_rel": "joint_vel", "root_quat_w": "base_quat", "base_height": "base_pos_z"}


def kind_name(name: str, term: Term) -> str:
    given = term.kind or name
    if (found := _ALIASES.get(given, given)) not in KINDS:
        raise UserError(
            f"The policy sees '{name}'{f' ({given})' * (given != name)}, which srb-real cannot compute. "
            f"If that is another name for a term that it can, give terms.{name}.kind=KIND. "
            + suggestion(given, KINDS)
        )
    return found
