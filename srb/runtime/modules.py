"""Generated modules: what one states, and finding it. The project's own come before the shipped ones."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from srb.contract import Contract
from srb.settings.errors import UserError, suggestion
from srb.settings.overrides import parse_overrides
from srb.settings.shipped import SHIPPED

log = logging.getLogger(__name__)

FOLDER = "srb_real"
MODULE_FORMAT = 1
READING = "__reading__"
"""A module's `__name__` while it is only read. It then registers nothing, and Gymnasium stays unloaded."""


@dataclass(frozen=True)
class Module:
    task: str
    overrides: tuple[str, ...]
    hardware: tuple[str, ...]
    episode_length_s: float
    contract: Contract

    @property
    def env_settings(self) -> dict[str, Any]:
        """Those of the simulated env that it was generated from."""
        return parse_overrides(self.overrides, ("env",))["env"]


def module_paths() -> dict[str, Path]:
    found = (path for root in (SHIPPED, Path.cwd()) for path in sorted((root / FOLDER).glob("[!_]*.py")))
    return {path.stem: path for path in found}


def load_module(env_id: str) -> Module:
    name, paths = env_id.removeprefix(f"{FOLDER}/").removeprefix("srb/"), module_paths()
    if name not in paths:
        raise UserError(
            f"No env '{env_id}'. {suggestion(name, paths)} "
            f"`srb real_agent gen --env ID` writes a new one to ./{FOLDER}/."
        )
    path, remedy = paths[name], f"Write it again with `srb real_agent gen --env {name}`."
    names: dict[str, Any] = {"__name__": READING}
    try:
        # Not an import: cached bytecode could outlive a quick regeneration, and would litter the project.
        exec(compile(path.read_bytes(), path, "exec"), names)
        version = names["MODULE_FORMAT"]
        module: Module = names["MODULE"]
    except Exception as error:
        raise UserError(f"{path} does not load ({type(error).__name__}: {error}). {remedy}") from None
    if version != MODULE_FORMAT:
        raise UserError(f"{path} is of format {version}, and this srb-real reads {MODULE_FORMAT}. {remedy}")
    log.info("Module: %s", path)
    return module
