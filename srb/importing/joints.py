"""Joints by name: lists of them, and a value for each."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from srb.settings.errors import UserError, nearest
from srb.tasks.legged_robots import LEGGED_ROBOTS, LeggedRobot

OTHERS = "others"
"""In values by joint, it stands for the joints that nothing else matches."""


def policy_joints(given: str | Sequence[int | str], robot: LeggedRobot | None) -> list[str]:
    if isinstance(given, str):
        robot = _needed("joints", robot)
        return list({"motor": robot.joints, "isaac": robot.isaac_joints, "model": robot.model_joints}[given])
    names = [_named("joints", joint, robot) for joint in given]
    if robot and (strangers := [name for name in names if name not in robot.joints]):
        raise UserError(
            f"joints: the {robot.name} has no {', '.join(strangers)}. {nearest(strangers[0], robot.joints)}"
            f"Its joints are {', '.join(robot.joints)}. For another robot's policy, leave out --robot."
        )
    return _once("joints", names)


def require_motor_order(names: Sequence[str], robot: LeggedRobot) -> None:
    if len(names) != len(robot.joints):
        absent = "".join(f" {joint} is missing." for joint in robot.joints if joint not in names)
        raise UserError(
            f"The files name {len(names)} joints, and the {robot.name} has {len(robot.joints)}.{absent} "
            "Check --robot."
        )
    for motor, (name, joint) in enumerate(zip(names, robot.joints, strict=True)):
        if name != joint:
            raise UserError(
                f"The files call motor {motor} {name}, but on the {robot.name} that is {joint}. "
                "Check --robot, or correct their list of joints' names."
            )


def select(
    key: str,
    given: Sequence[int | str] | None,
    among: Sequence[str],
    in_order: bool,
    robot: LeggedRobot | None,
) -> list[str]:
    """By names, patterns or motors' numbers. Unless `in_order`, they come in the order of `among`."""
    if given is None:
        return list(among)
    names = _once(key, [name for one in given for name in _matching(key, _named(key, one, robot), among)])
    return names if in_order else sorted(names, key=among.index)


def spread(key: str, given: Any, names: Sequence[str], *, spans: bool = False) -> dict[str, Any]:
    """From one value, a list or patterns. The last pattern that matches a joint counts, if any does."""
    if given is None or given == "none":
        return {}
    if isinstance(given, dict):
        values = dict.fromkeys(names, given[OTHERS]) if OTHERS in given else {}
        for pattern, value in given.items():
            values |= dict.fromkeys([] if pattern == OTHERS else _matching(key, pattern, names), value)
        return values
    if not isinstance(given, tuple) or (spans and given and not isinstance(given[0], tuple)):
        return dict.fromkeys(names, given)
    if len(given) != len(names):
        raise UserError(f"{key} has {len(given)} values, but is for {len(names)}: {', '.join(names)}.")
    return dict(zip(names, given, strict=True))


def _named(key: str, joint: int | str, robot: LeggedRobot | None) -> str:
    if isinstance(joint, str):
        return joint
    robot = _needed(key, robot)
    if not 0 <= joint < len(robot.joints):
        raise UserError(
            f"{key}: the {robot.name} has no motor {joint}, only 0 to {len(robot.joints) - 1}. Check --robot."
        )
    return robot.joints[joint]


def _needed(key: str, robot: LeggedRobot | None) -> LeggedRobot:
    if not robot:
        raise UserError(
            f"{key}: they have no names, so the robot must be one that srb-real knows. "
            f"Give --robot {' or '.join(LEGGED_ROBOTS)}."
        )
    return robot


def _matching(key: str, pattern: str, among: Sequence[str]) -> list[str]:
    try:
        names = [pattern] if pattern in among else [name for name in among if re.fullmatch(pattern, name)]
    except re.error as error:
        raise UserError(f"{key}: '{pattern}' is neither a joint's name nor a pattern: {error}.") from None
    if not names:
        raise UserError(f"{key}: '{pattern}' matches none of {', '.join(among)}. {nearest(pattern, among)}")
    return names


def _once(key: str, names: list[str]) -> list[str]:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(f"{key} has {', '.join(twice)} more than once. Name each joint once.")
    return names
