"""Renders a module from an env, and reads back what an existing one was made from."""

import ast
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from srb.runtime.modules import MODULE_FORMAT
from srb.settings.shipped import render
from srb.sim.env import SimEnv


def render_module(env: SimEnv, overrides: Sequence[str], hardware: Sequence[str]) -> str:
    mapping = env.contract.command_mapping
    return render(
        "module.py.j2",
        {"python": python_literal},
        format=MODULE_FORMAT,
        env_id=f"srb/{env.task}",
        task=env.task,
        overrides=tuple(overrides),
        hardware=tuple(hardware),
        robot=env.settings.robot,
        episode_length_s=env.settings.episode_length_s,
        contract=env.contract,
        mapping=mapping and mapping.model_dump(mode="json"),
    )


def python_literal(value: Any) -> str:
    """Like `repr`, with the double quotes that formatters want, so that running one changes nothing."""
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{python_literal(key)}: {python_literal(item)}" for key, item in value.items())
            + "}"
        )
    if isinstance(value, list):
        return f"[{', '.join(map(python_literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(python_literal, value))}{',' if len(value) == 1 else ''})"
    return repr(value)


def recorded_words(path: Path, name: str) -> tuple[str, ...] | None:
    """The strings that the module assigns to `name`, read without running it. None if that cannot be told."""
    try:
        for statement in ast.parse(path.read_bytes()).body:
            if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == name:
                return tuple(map(str, ast.literal_eval(statement.value)))
    except (SyntaxError, ValueError, TypeError):
        pass
    return None
