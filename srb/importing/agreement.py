"""A description held against what the network says of itself, where it does."""

from collections.abc import Collection, Mapping

from srb.importing.formats.mjlab import Metadata, recognises
from srb.importing.joints import policy_joints
from srb.importing.settle import Settled
from srb.settings.errors import UserError
from srb.settings.model import parse

_ROUNDING = 0.011
"""Absolute and relative. Both sides are written with few digits."""


def disagreements(
    name: str, said: Mapping[str, str], settled: Settled, answered: Collection[str]
) -> list[str]:
    """Gains are often changed for the robot, but another order of the joints is never meant."""
    if not (recognises(said) and settled.contract):
        return []
    metadata, (term,) = parse(Metadata, dict(said), name), settled.contract.actions
    joints, notes = metadata.joint_names, []
    if len(joints) != len(term.channels):
        return []
    # The metadata lists the model's joints, which a description may have the action take in another order.
    described = policy_joints(settled.draft.joints or (), settled.robot)
    if joints not in (list(term.channels), described):
        at = next(index for index, joint in enumerate(joints) if joint != term.channels[index])
        cause = f"{name} was trained with {joints[at]} as joint {at}, and not {term.channels[at]}."
        if "joints" not in answered:
            raise UserError(
                f"{cause} Use the description that belongs to it, or settle it with joints=[...]."
            )
        return [cause]
    for what, order, trained, stated in (
        ("pose", joints, metadata.default_joint_pos, term.offset),
        ("action scale", term.channels, metadata.action_scale, term.scale),
        ("stiffness", joints, metadata.joint_stiffness, term.stiffness),
        ("damping", joints, metadata.joint_damping, term.damping),
    ):
        each = trained * len(joints) if trained and len(trained) == 1 else trained or ()
        for joint, theirs in zip(order, each, strict=False):
            ours = stated[term.channels.index(joint)]
            if abs(theirs - ours) > _ROUNDING * max(1.0, abs(theirs)):
                notes.append(f"{name} was trained with a {what} of {theirs:g} for {joint}, and not {ours:g}.")
                break
    return notes
