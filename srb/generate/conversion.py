"""Turns a module that SRB generated into a declaration that needs no simulator."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from srb.generate.declaration import Draft, parse_declaration
from srb.generate.description import describe_draft, state
from srb.generate.overlay import size_of
from srb.generate.sources import is_task
from srb.generate.srb_source import Box, read_attributes
from srb.hardware.registry import adapter_names
from srb.runtime.modules import task_name
from srb.settings.errors import UserError
from srb.sim.registry import SHIPPED_ENVS, make_sim_env

_REQUIRED = ("ACTION_RATE", "ACTION_ORDERING", "DETAILED_OBSERVATION_SPACE", "SINGLE_OBSERVATION_SPACE")
_OPTIONAL = ("ACTION_SCALE", "COMMAND_MAPPING", "SIM_ROBOT", "HARDWARE", "DEPLOYMENT_REQUIREMENTS")
_EXCLUDED = "DEPLOY_EXCLUDED_OBSERVATION_GROUPS"
_FORMATION = "ros_formation_following_observation"
_DRIVE = {"kind": "velocity", "channels": ["linear", "angular"], "units": ["m/s", "rad/s"]}
_TOOL_TWIST = {
    "kind": "velocity",
    "channels": ["x", "y", "z", "rx", "ry", "rz"],
    "units": ["m/s"] * 3 + ["rad/s"] * 3,
}
_MEANINGS = {
    **{(name, 2): _DRIVE for name in ("cmd_vel", "wheeled_drive", "velocity_command")},
    **{(name, 6): _TOOL_TWIST for name in ("delta_twist", "cartesian_delta_pose")},
}
_KORTEX_STEP = (0.05,) * 3 + (0.1,) * 3
"""SRB's Kortex adapter takes a scale as a share of this step, in metres and radians, for each period."""


def convert(path: Path, asked: str | None) -> tuple[str, Draft, list[str]]:
    """The task's name, its declaration, and notes for the user."""
    stated = read_attributes(path, (*_REQUIRED, *_OPTIONAL, _EXCLUDED))
    try:
        declaration = parse_declaration(_declaration(stated), str(path))
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise UserError(
            f"{path} is not as SRB writes its modules ({type(error).__name__}: {error}). "
            "Generate it again with SRB 0.1.0."
        ) from None
    original, notes = task_name(path.stem), []
    task = task_name(asked) if asked else original
    if original in SHIPPED_ENVS:
        _borrow(declaration, original)
    if task in SHIPPED_ENVS and not (
        asked or is_task(describe_draft(declaration, None, str(path)).contract, task)
    ):
        task = f"srb_{task}"
        notes.append(f"srb-real's own {original} has other leaves or terms, so this one is called {task}.")
    if original == "formation_following" and _FORMATION not in declaration["hardware"]:
        declaration["hardware"].append(_FORMATION)  # SRB adds it at run time.
    for name in sorted(set(declaration["hardware"]) - set(adapter_names())):
        declaration["hardware"].remove(name)
        notes.append(f"There is no adapter '{name}' here. Choose what replaces it with --hardware.")
    return task, declaration, notes


def _declaration(stated: dict[str, Any]) -> Draft:
    ordering = sorted(stated["ACTION_ORDERING"].items(), key=lambda term: term[1].start)
    if [part.start for _, part in ordering] != [0, *(part.stop for _, part in ordering[:-1])]:
        raise ValueError("ACTION_ORDERING leaves a hole")
    return {
        "simulator": False,
        "robot": stated.get("SIM_ROBOT"),
        "hardware": stated.get("HARDWARE", []),
        "period_s": stated["ACTION_RATE"],
        "observations": _leaves(stated),
        "actions": [_term(name, part.stop - part.start, stated) for name, part in ordering],
        "command_mapping": stated.get("COMMAND_MAPPING"),
        "requirements": sorted(map(_tag, stated.get("DEPLOYMENT_REQUIREMENTS", []))) or None,
    }


def _tag(member: str) -> str:
    """RAPH_DRIVE_VELOCITY is raph.drive_velocity."""
    return member.lower().replace("_", ".", 1) if member.isupper() else member


def _leaves(stated: dict[str, Any]) -> list[Draft]:
    view, leaves = stated["SINGLE_OBSERVATION_SPACE"], []
    for group, members in stated["DETAILED_OBSERVATION_SPACE"].items():
        if group in stated.get(_EXCLUDED, ["state_privileged"]):
            continue
        if isinstance(members, Box):
            leaves.append(_leaf(group, members, group))
            continue
        # An older layout gives each group an input of its own.
        key = group if "vector" not in view and group in view else None
        leaves += [
            _leaf(f"{group}/{name}", box, key if len(box["shape"]) < 2 else None)
            for name, box in sorted(members.items())
        ]
    return leaves


def _leaf(name: str, box: Box, key: str | None) -> Draft:
    dtype = box.get("dtype", "float32")
    leaf = {"name": name, "key": key, "shape": box["shape"] or [1], "unit": "" if dtype == "uint8" else "SI"}
    for side in ("low", "high"):
        ends = [float(end) if math.isfinite(end) else None for end in np.ravel(box[side])]
        leaf[side] = ends[0] if len(set(ends)) == 1 else ends
    return leaf | {"dtype": None if dtype == "float32" else dtype}


def _term(name: str, size: int, stated: dict[str, Any]) -> Draft:
    scales, hardware = stated.get("ACTION_SCALE", {}), stated.get("HARDWARE", [])
    meaning = _MEANINGS.get((name.rpartition("/")[2], size), {})
    term: Draft = {"name": name, "size": size, **meaning}
    for suffixes in ([""], ["_linear", "_angular"], ["_position", "_orientation"]):
        if size % len(suffixes) == 0 and all(name + suffix in scales for suffix in suffixes):
            term["scale"] = [
                scales[name + suffix] for suffix in suffixes for _ in range(size // len(suffixes))
            ]
    if meaning is _TOOL_TWIST and "ros_kortex_cartesian" in hardware and "scale" in term:
        steps = zip(_KORTEX_STEP, term["scale"], strict=True)
        term["scale"] = [round(most * min(scale, 1.0) / stated["ACTION_RATE"], 9) for most, scale in steps]
    elif name == "robot/joint_velocity" and "ros_kortex_joint_vel" in hardware:
        term.pop("scale", None)  # Only a share of each joint's limit, which the module does not state.
    return term


def _borrow(declaration: Draft, task: str) -> None:
    """SRB keeps units, joint names, filters and grids outside its modules. Our task of that name has them."""
    env = make_sim_env(task, {})
    ours = state(env.contract)
    lent = {"observations": ("unit", "frame", "labels"), "actions": ("kind", "channels", "units", "filter")}
    for section, fields in lent.items():
        known = {(part["name"], size_of(part)): part for part in ours[section]}
        for part in declaration[section]:
            same = known.get((part["name"], size_of(part)), {})
            part |= {field: same[field] for field in fields if field in same}
    declaration |= {field: ours[field] for field in ("measurements", "facts") if field in ours}
    declaration["episode_length_s"] = env.settings.episode_length_s
