"""Describes an env from inside the interpreter that has it: `python inspector.py REQUEST.json ANSWER.json`.

It imports nothing of ours: the package `srb` there may be Space Robotics Bench's.
"""

from __future__ import annotations

import json
import math
import os
import sys
from contextlib import ExitStack
from difflib import get_close_matches
from importlib import import_module
from importlib.util import find_spec
from numbers import Real
from typing import Any

_DTYPES = ("float16", "float32", "float64", "uint8", "uint16", "int8", "int16", "int32", "int64")
_MUJOCO_UNITS = {
    "qpos": "m, rad",
    "qvel": "m/s, rad/s",
    "cinert": "kg m², kg m, kg",
    "cvel": "rad/s, m/s",
    "qfrc_actuator": "N m, N",
    "cfrc_ext": "N m, N",
    "ten_length": "m",
    "ten_velocity": "m/s",
}
_MUJOCO_EFFORT_UNITS = {2: "N", 3: "N m"}  # By mjtJoint: slide and hinge.
_ISAAC_KINDS = {
    "JointPositionAction": "position",
    "JointVelocityAction": "velocity",
    "JointEffortAction": "effort",
}


class Unfit(Exception):
    """The message has the cause and the way out."""


def main() -> None:
    if os.path.realpath(sys.path[0]) == os.path.dirname(os.path.realpath(__file__)):
        del sys.path[0]
    sys.path.append(os.getcwd())  # For a project's own package that is not installed.
    request_path, answer_path = sys.argv[1:]
    del sys.argv[1:]  # Isaac Sim would take them for its own.
    with open(request_path, encoding="utf-8") as file:
        request = json.load(file)
    # The answer is written before anything closes, since closing Isaac Sim can end the process.
    with ExitStack() as cleanup, open(answer_path, "w", encoding="utf-8") as file:
        try:
            answer = json.dumps(_describe(_make(request["id"], request["settings"], cleanup)), default=_plain)
        except Unfit as error:
            answer = json.dumps({"error": str(error)})
        except Exception as error:
            remedy = (
                "Install what it needs, or give --sim-python an interpreter that has it."
                if isinstance(error, ImportError) or type(error).__name__ == "DependencyNotInstalled"
                else "Check that gymnasium.make works with this id and these env.* settings."
            )
            answer = json.dumps({"error": f"{type(error).__name__}: {str(error).rstrip('.')}. {remedy}"})
        file.write(answer)


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise Unfit(
            f"its srb_declaration holds a {type(value).__name__}. Use numbers, text, lists and dicts."
        )
    return value.tolist()


def _make(env_id: str, settings: dict[str, Any], cleanup: ExitStack) -> Any:
    if find_spec("isaaclab"):  # Its tasks can be imported only while the simulator runs.
        app = import_module("isaaclab.app").AppLauncher(headless=True, enable_cameras=True).app
        cleanup.callback(app.close)
        if find_spec("isaaclab_tasks"):
            import_module("isaaclab_tasks")
    gymnasium = import_module("gymnasium")
    sys.dont_write_bytecode = True  # It would litter the project, and could outlive a quick edit.
    package, _, name = env_id.rpartition(":")
    if package.endswith(".py"):
        raise Unfit(f"that is a file. Name it as a module: {package[:-3].replace('/', '.')}:{name}.")
    if package:
        import_module(package)
    if name not in gymnasium.registry:
        hints = [f"Did you mean '{near}'? " for near in get_close_matches(name, gymnasium.registry, n=1)]
        raise Unfit(f"it is not registered. {''.join(hints)}Name what registers it, as package.module:ID.")
    if "env_cfg_entry_point" in gymnasium.spec(name).kwargs:
        configuration = import_module("isaaclab_tasks.utils").parse_env_cfg(name, num_envs=1)
        configuration.from_dict(settings)  # Isaac Lab's envs accept any keyword, and ignore it.
        settings = {"cfg": configuration}
    env = gymnasium.make(name, disable_env_checker=True, **settings)
    cleanup.callback(env.close)
    return env


def _describe(env: Any) -> dict[str, Any]:
    core = env.unwrapped
    is_isaac = hasattr(core, "step_dt") and hasattr(core, "single_action_space")
    observation = core.single_observation_space if is_isaac else env.observation_space
    action = core.single_action_space if is_isaac else env.action_space
    found: dict[str, Any] = {"actions": _terms(action)}
    inputs = [(path, box) for path, box in _boxes(observation) if not (is_isaac and path[:1] == ("critic",))]
    nested = any(len(path) > 1 for path, _ in inputs)
    if nested and any("/" in key for path, _ in inputs for key in path):
        raise Unfit("its observation is a nested Dict with a '/' in a key. Rename that key with a wrapper.")
    found["observations"] = [_leaf("/".join(path), box) for path, box in inputs]
    found.update(bare=not _is(observation, "Dict"), nested=nested)
    period = getattr(core, "step_dt" if is_isaac else "dt", None)
    if isinstance(period, Real) and 0 < float(period) < math.inf:
        found["period_s"] = round(float(str(period)), 12)
    if env.spec.max_episode_steps:
        found["episode_steps"] = env.spec.max_episode_steps
    notes: list[str] = []
    if is_isaac:
        found["episode_length_s"] = float(core.max_episode_length_s)
        if hasattr(core, "action_manager"):
            found["actions"] = _isaac_terms(core.action_manager, notes)
        if hasattr(core, "observation_manager"):
            _read_isaac_groups(core.observation_manager, found, notes)
    elif hasattr(getattr(core, "model", None), "actuator_gear"):
        # A wrapper that changes a space hides what the model says of it.
        if action is core.action_space and _is(action, "Box") and action.shape == (core.model.nu,):
            found["actions"][0].update(_motors(core.model, action))
        if observation is core.observation_space and found["bare"]:
            found["observations"] = _mujoco_leaves(core, found["observations"][0])
    declared = env.get_wrapper_attr("srb_declaration") if _declares(env) else None
    return {"found": found, "declared": declared, "notes": notes}


def _declares(env: Any) -> bool:
    return hasattr(env, "srb_declaration") or (env is not env.unwrapped and _declares(env.env))


def _is(space: Any, kind: str) -> bool:
    return isinstance(space, getattr(import_module("gymnasium.spaces"), kind))


def _boxes(space: Any, path: tuple[str, ...] = ()) -> list[tuple[tuple[str, ...], Any]]:
    if _is(space, "Dict") and space.spaces and all(key and isinstance(key, str) for key in space.spaces):
        return [box for key, inner in space.spaces.items() for box in _boxes(inner, (*path, key))]
    if not (_is(space, "Box") and all(space.shape) and space.dtype.name in _DTYPES):
        raise Unfit(
            f"its {'/'.join(path) or 'observation'} is {space}. A robot's observation is a Box of numbers, "
            "or a Dict of those. Register it with a wrapper that converts it."
        )
    return [(path, space)]


def _ends(values: Any) -> list[float | None]:
    """Through text, so that the float32 nearest to 0.4 reads 0.4."""
    return [float(str(value)) if math.isfinite(value) else None for value in values.flat]


def _leaf(key: str, box: Any) -> dict[str, Any]:
    leaf: dict[str, Any] = {"name": key, "key": key} if key else {}
    leaf.update(shape=list(box.shape), dtype=box.dtype.name)
    if box.dtype.name == "uint8" and len(box.shape) > 1:
        leaf["unit"] = ""
    for side, values in (("low", box.low), ("high", box.high)):
        if box.dtype.name == "int64":
            values = values.clip(-(2**53), 2**53)  # The most that a float holds exactly.
        first = values.ravel()[:1]
        ends = _ends(first)[0] if (values == first).all() else _ends(values)
        if ends is not None:
            leaf[side] = ends
    return leaf


def _terms(space: Any) -> list[dict[str, Any]]:
    terms = []
    for name, box in (space.spaces if _is(space, "Dict") else {"": space}).items():
        if not (_is(box, "Box") and box.dtype.kind == "f" and len(box.shape) == 1):
            raise Unfit(
                f"its action is {space}. A robot's is continuous: a Box of floats with one axis, or a Dict "
                "of those. Choose the env's continuous version, or register it with a wrapper."
            )
        term: dict[str, Any] = {"name": name, "size": box.shape[0]} if name else {"size": box.shape[0]}
        low, high = _ends(box.low), _ends(box.high)
        term["ends" if None in low + high else "clip"] = [
            [low[index], high[index]] for index in range(len(low))
        ]
        terms.append(term)
    return terms


def _motors(model: Any, action: Any) -> dict[str, Any]:
    """Nothing, unless each actuator is a plain motor on a joint of its own, and the action is its control."""
    names, units, scale = [], [], []
    for index in range(model.nu):
        kinds = (
            model.actuator_trntype,
            model.actuator_dyntype,
            model.actuator_gaintype,
            model.actuator_biastype,
        )
        if any(kind[index] for kind in kinds):
            return {}
        joint = model.joint(int(model.actuator_trnid[index, 0]))
        names.append(joint.name)
        units.append(_MUJOCO_EFFORT_UNITS.get(int(joint.type[0])))
        scale.append(float(model.actuator_gear[index, 0] * model.actuator_gainprm[index, 0]))
    is_control = ([action.low, action.high] == model.actuator_ctrlrange.astype(action.dtype).T).all()
    if not (is_control and all(names) and len(set(names)) == len(names) and all(units) and min(scale) > 0):
        return {}
    return {"name": "robot/joint_effort", "kind": "effort", "channels": names, "units": units, "scale": scale}


def _mujoco_leaves(core: Any, whole: dict[str, Any]) -> list[dict[str, Any]]:
    structure = getattr(core, "observation_structure", {})
    sizes = {name: int(size) for name, size in structure.items() if size and name != "skipped_qpos"}
    if [sum(sizes.values())] != whole["shape"] or "low" in whole or "high" in whole:
        return [whole]
    leaves = []
    for name, size in sizes.items():
        leaf = {**whole, "name": f"state/{name}", "shape": [size]}
        if name in _MUJOCO_UNITS:
            leaf["unit"] = _MUJOCO_UNITS[name]
        leaves.append(leaf)
    return leaves


def _row(value: Any, size: int) -> list[float]:
    """One env's values, from a number or from a float32 tensor with a row for each env."""
    values = value[0].tolist() if hasattr(value, "tolist") else [value] * size
    return [float(f"{one:.7g}") for one in values]


def _isaac_terms(manager: Any, notes: list[str]) -> list[dict[str, Any]]:
    terms = []
    for name in manager.active_terms:
        source = manager.get_term(name)
        kind, size = type(source).__name__, int(source.action_dim)
        term: dict[str, Any] = {"name": f"{source.cfg.asset_name}/{name}", "size": size}
        terms.append(term)
        if kind == "BinaryJointPositionAction":
            term.update(kind="switch", channels=[name], units=[""], scale=[1.0], clip=[[-1.0, 1.0]])
        elif kind in _ISAAC_KINDS and len(source._joint_names) == size:
            scale, offset = _row(source._scale, size), _row(source._offset, size)
            term.update(
                kind=_ISAAC_KINDS[kind], channels=list(source._joint_names), scale=scale, offset=offset
            )
            ends = source._clip[0].tolist() if getattr(source.cfg, "clip", None) else [[math.inf]]
            if min(scale) > 0 and all(math.isfinite(end) for pair in ends for end in pair):
                # Isaac Lab clips the command, and a contract clips the action.
                term["clip"] = [
                    [round((end - offset[joint]) / scale[joint], 6) for end in ends[joint]]
                    for joint in range(size)
                ]
        else:
            notes.append(f"{term['name']} is a {kind}, which an adapter must work out as Isaac Lab does.")
    return terms


def _read_isaac_groups(manager: Any, found: dict[str, Any], notes: list[str]) -> None:
    inputs = {leaf["key"]: leaf for leaf in found["observations"]}
    leaves, processing = [], {}
    for group, names in manager.active_terms.items():
        if group == "critic":
            continue
        whole = inputs.get(group)
        is_divided = whole is not None and len(whole["shape"]) == 1
        if whole and not is_divided:  # Images that are joined by channel stay one leaf.
            leaves.append(whole)
        for index, name in enumerate(names):
            leaf = f"{group}/{name}"
            if whole is None:
                leaves.append(inputs[leaf])
            elif is_divided:
                shape = [int(size) for size in manager.group_obs_term_dim[group][index]]
                leaves.append({**whole, "name": leaf, "shape": shape})
            term = manager._group_obs_term_cfgs[group][index]
            steps = {key: getattr(term, key, None) for key in ("clip", "scale", "history_length")}
            steps["modifiers"] = [one.func.__name__ for one in getattr(term, "modifiers", None) or ()]
            # A scale is a tensor by now, and a clip may be infinite.
            steps = json.loads(json.dumps(steps, default=_plain), parse_constant=lambda _: None)
            if any(steps.values()):
                processing[leaf] = {key: value for key, value in steps.items() if value}
                notes.append(f"The adapter of {leaf} must apply what Isaac Lab does: {processing[leaf]}.")
    found["observations"] = leaves
    if processing:
        found["facts"] = {"isaac_lab": processing}


if __name__ == "__main__":
    main()
