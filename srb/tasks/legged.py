"""What a legged policy's contract is made of. Vectors are in the body frame: x forward, y left, z up."""

from pydantic import Field

from srb.contract import Contract
from srb.settings.model import NonNegative, Number, Settings, parse

ANGULAR_VELOCITY = "proprio/base_ang_vel"
GRAVITY = "proprio/projected_gravity"
"""The unit vector that points down."""
ORIENTATION = "proprio/base_quat"
"""Its labels, some order of w, x, y and z, say which value is which."""
ROLL_PITCH_YAW = "proprio/base_rpy"
ACCELERATION = "proprio/imu_lin_acc"
JOINT_POSITIONS = "proprio/joint_pos"
JOINT_VELOCITIES = "proprio/joint_vel"
JOINT_TORQUES = "proprio/joint_torque"
"""The labels of these three are joints' names."""
LINEAR_VELOCITY = "proprio/base_lin_vel"
"""No robot measures it at the low level."""
COMMAND = "command/velocity"
"""Forward and leftward in m/s, and the turn in rad/s."""
GAIT_PHASE = "command/gait_phase"
"""Labelled sin and cos. Its params are `period_s`, `first_step` (how many periods the phase is into its cycle
at an episode's first observation) and `rest_below` (under a command of this norm, both values are zero)."""
PREVIOUS_ACTION = "action/prev_action"
"""After its clip."""
PREVIOUS_RAW_ACTION = "action/prev_raw_action"
JOINT_TARGETS = "robot/leg_targets"
"""The one action term: positions, with their gains."""

RECOVERY = "recovery"
"""The task of getting up."""


class HeldJoint(Settings):
    position: Number
    stiffness: NonNegative
    damping: NonNegative


class LeggedFacts(Settings):
    """The contract's `facts`."""

    robot: str
    start_pose: dict[str, Number]
    """Of each joint that the policy drives, in radians."""
    held_joints: dict[str, HeldJoint] = Field(default_factory=dict)
    """Each of the robot's other joints."""
    torque_limits: dict[str, NonNegative] = Field(default_factory=dict)
    """In N m, where the policy's own deployment had some."""
    command_ranges: tuple[tuple[Number, Number], tuple[Number, Number], tuple[Number, Number]] | None = None
    """Those that the policy was trained on."""


def starts_fallen(contract: Contract) -> bool:
    return contract.scored_as == RECOVERY


def legged_facts(contract: Contract) -> LeggedFacts | None:
    """None for a contract that is not of a legged robot."""
    if JOINT_TARGETS not in contract.action_slices:
        return None
    return parse(LeggedFacts, contract.facts, "The contract", "facts")
