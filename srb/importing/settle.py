"""From a draft to the contract, and to the gaps that keep it from being one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from srb.contract import Contract
from srb.importing.draft import Data, Draft, Held, Term
from srb.importing.gaps import HISTORY_QUESTIONS, Gaps
from srb.importing.joints import policy_joints, require_motor_order, select, spread
from srb.importing.kinds import KINDS, kind_name
from srb.importing.leaves import OPEN, Leaves, within
from srb.settings.errors import UserError, suggestion
from srb.settings.model import parse
from srb.tasks import legged, velocity
from srb.tasks.legged_robots import LEGGED_ROBOTS, LeggedRobot

UNCLIPPED = (-1000.0, 1000.0)
"""For an action that has no clip, since a contract needs a range."""
_LEAST_SCALE = 1e-9
"""For a scale of zero, which a contract cannot hold."""
_JOINTS = (
    "the policy's joints in its order: motor (the robot's own), isaac (Isaac Lab's), "
    "model (the URDF's, as in Isaac Gym and MuJoCo), or a list of names or of motors' numbers"
)
_EACH = {
    "default_pose": "each joint's angle at an action of zero, in rad",
    "stiffness": "each joint's gain kp, in N m/rad",
    "damping": "each joint's gain kd, in N m s/rad",
    "action_scale": "the radians by which an action of 1 moves each joint's target",
}


@dataclass
class Settled:
    draft: Draft
    robot: LeggedRobot | None
    gaps: Gaps
    stated: Data = field(default_factory=dict)
    """The contract as data, with None in the gaps."""
    contract: Contract | None = None
    """Once there are no gaps."""
    unmeasurable: dict[str, str] = field(default_factory=dict)
    """By the term's name, what it is."""


def settle(draft: Draft, asks: Mapping[str, str]) -> Settled:
    """`asks` are the questions that the format raises, and that nobody has answered."""
    robot, gaps = LEGGED_ROBOTS.get(draft.robot or ""), Gaps(asks)
    for key in HISTORY_QUESTIONS if draft.history else ():
        gaps.pop(key, None)  # They are asked again below, if this history needs them.
    settled = Settled(draft, robot, gaps)
    for name in draft.observations or draft.terms:
        if what := KINDS[kind_name(name, draft.terms.get(name, Term()))].unmeasurable:
            settled.unmeasurable[name] = what
    no_driver = f"there is no driver for '{draft.robot}'" if draft.robot else "the one that it is for"
    gaps.need("robot", robot, f"{no_driver}. {suggestion(draft.robot or '', LEGGED_ROBOTS)}".rstrip("."))
    period_s = gaps.need("period_s", draft.period_s, "the time between two actions, in seconds")
    names = gaps.need("observations", draft.observations, f"the terms in order, from {', '.join(KINDS)}")
    if robot and draft.motor_names is not None:
        require_motor_order(draft.motor_names, robot)
    stated = settled.stated = {"period_s": period_s, "observations": None, "actions": None}
    if given := gaps.need("joints", draft.joints, _JOINTS):
        joints = policy_joints(given, robot)
        driven = select("action_joints", draft.action_joints, joints, draft.preserve_order, robot)
        stated["observations"] = names and Leaves(draft, robot, joints, driven, gaps).all_of(names)
        stated["actions"] = [_action(draft, joints, driven, gaps)]
        stated["facts"] = _facts(draft, robot, joints, driven, gaps)
    else:
        for key, question in _EACH.items():
            gaps.need(key, getattr(draft, key), question)
    if draft.history not in (None, 1) or any("history" in leaf for leaf in stated["observations"] or ()):
        stated |= _history(draft, gaps)
    stated["scored_as"] = velocity.NAME
    stated["measurements"] = [leaf.model_dump(exclude_defaults=True) for leaf in velocity.ON_A_ROBOT]
    if not gaps:
        settled.contract = parse(Contract, stated, "The contract")
        settled.stated = settled.contract.model_dump(mode="json", exclude_defaults=True)
    return settled


def _history(draft: Draft, gaps: Gaps) -> Data:
    needs_order = isinstance(draft.history, int) and draft.history > 1
    keys = [key for key in HISTORY_QUESTIONS if needs_order or key != "history_order"]
    stated = {key: gaps.need(key, getattr(draft, key), HISTORY_QUESTIONS[key]) for key in keys}
    return {key: value for key, value in stated.items() if key in Contract.model_fields}


def _action(draft: Draft, joints: Sequence[str], driven: Sequence[str], gaps: Gaps) -> Data:
    pose, stiffness, damping = (
        gaps.need_each(key, getattr(draft, key), joints, driven, _EACH[key])
        for key in ("default_pose", "stiffness", "damping")
    )
    if stiffness and not any(stiffness):
        raise UserError("stiffness is zero for every joint, so none would move. Give stiffness=VALUE.")
    scale = gaps.need_each("action_scale", draft.action_scale, driven, driven, _EACH["action_scale"])
    scale = scale and [value or _LEAST_SCALE for value in scale]
    offset = pose
    if draft.action_offset is not None:
        offset = gaps.need_each("action_offset", draft.action_offset, driven, driven, "each target at rest")
    term: Data = {"name": legged.JOINT_TARGETS, "kind": "position", "channels": list(driven)}
    term |= {"units": ["rad"] * len(driven), "scale": scale, "offset": offset, "clip": None}
    if scale and offset:
        actions = spread("action_clip", draft.action_clip, driven, spans=True)
        targets = spread("target_clip", draft.target_clip, driven, spans=True)
        term["clip"] = [
            within(
                within(actions.get(joint, OPEN), [(end - at) / by for end in targets.get(joint, OPEN)]),
                UNCLIPPED,
            )
            for joint, at, by in zip(driven, offset, scale, strict=True)
        ]
    if draft.action_blend < 1:
        question = "what the rest of a blend is: command (the blend before) or action (the action before)"
        term["blend"] = draft.action_blend
        if gaps.need("blend_with", draft.blend_with, question) != "command":
            term["blend_with"] = draft.blend_with
    return term | {"stiffness": stiffness, "damping": damping}


def _facts(
    draft: Draft, robot: LeggedRobot | None, joints: Sequence[str], driven: Sequence[str], gaps: Gaps
) -> Data:
    pose = spread("default_pose", draft.default_pose, joints)
    gaps.need_each("default_pose", draft.default_pose, joints, joints, _EACH["default_pose"])
    facts: Data = {"robot": draft.robot, "start_pose": {joint: pose.get(joint) for joint in driven}}
    if robot and (others := [joint for joint in robot.joints if joint not in driven]):
        facts["held_joints"] = _held(draft, robot, joints, others, gaps)
    if limits := spread("torque_limits", draft.torque_limits, joints):
        facts["torque_limits"] = limits
    if draft.command_ranges:
        facts["command_ranges"] = [list(span) for span in draft.command_ranges]
    return facts


def _held(
    draft: Draft, robot: LeggedRobot, joints: Sequence[str], others: Sequence[str], gaps: Gaps
) -> Data | None:
    given = draft.held_joints
    values: Sequence[object]
    if isinstance(given, Held):
        among = select("held_joints.joints", given.joints, others, True, robot)
        values = (given.position, given.stiffness, given.damping)
    elif given == "standing":
        among, values = list(robot.joints), (robot.standing_pose, robot.stand_stiffness, robot.stand_damping)
    else:
        among = list(joints)
        values = (draft.default_pose, draft.stiffness, draft.damping) if given else ({}, {}, {})
    question = (
        "how to hold the joints that the policy does not drive: standing (as the robot stands), "
        "default (the files' pose and gains), or their position, stiffness and damping"
    )
    columns = [gaps.need_each("held_joints", column, among, others, question) or () for column in values]
    if not all(columns):
        return None
    rows = zip(others, *columns, strict=True)
    return {joint: dict(zip(legged.HeldJoint.model_fields, row, strict=True)) for joint, *row in rows}
