"""Generated modules: what one states, and finding it. The project's own come before the shipped ones."""

import ast
import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from srb.contract import Contract
from srb.settings.errors import UserError, suggestion
from srb.settings.files import python_files, read_bytes
from srb.settings.model import Positive, Settings, parse
from srb.settings.overrides import parse_overrides
from srb.settings.shipped import SHIPPED

log = logging.getLogger(__name__)

FOLDER = "srb_real"
DECLARATIONS = "declarations"
MODULE_FORMAT = 1
IMPORTED_FROM = "IMPORTED_FROM"
CONSTANTS = {field: field.upper() for field in Contract.model_fields} | {"period_s": "ACTION_RATE"}
"""The name under which a module states each field of the contract."""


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


class _Fields(Settings):
    overrides: tuple[str, ...]
    hardware: tuple[str, ...]
    episode_length_s: Positive
    contract: Contract


def task_name(env_id: str) -> str:
    """What an env's module, its declaration and a spec's `task` are called."""
    name = env_id.rpartition(":")[2].removeprefix(f"{FOLDER}/").removeprefix("srb/")
    return re.sub(r"[^A-Za-z0-9._-]", "_", name).lstrip("._-")[:128]


def declaration_path(task: str) -> Path:
    return Path(DECLARATIONS, f"{task}.yaml")


def modules_in(root: Path) -> dict[str, Path]:
    return python_files(root / FOLDER)


def module_paths() -> dict[str, Path]:
    return modules_in(SHIPPED) | modules_in(Path.cwd())


def parse_python(path: Path) -> ast.Module:
    try:
        return ast.parse(read_bytes(path), path)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise UserError(f"{path} is not valid Python: {error}.") from None


def read_constants(path: Path) -> dict[str, Any]:
    """The literals that a module assigns. The file is parsed, and never run."""
    constants = {}
    for statement in parse_python(path).body:
        if isinstance(statement, ast.Assign):
            with suppress(ValueError, TypeError):
                constants[ast.unparse(statement.targets[0])] = ast.literal_eval(statement.value)
    return constants


def read_module(path: Path) -> Module:
    try:
        constants = read_constants(path)
        if not constants.get("GAPS"):
            return _module(path, constants)
    except UserError as error:
        raise UserError(f"{error} Write it again with `srb real_agent gen --env {path.stem}`.") from None
    gaps = constants["GAPS"]
    lines = "".join(f"\n  {gap}" for gap in (gaps if isinstance(gaps, list) else [gaps]))
    if IMPORTED_FROM in constants:
        raise UserError(
            f"{path} cannot run, since its policy's files do not say:{lines}\nRun `srb real_agent import` "
            f"again, with these as key=value words or declared in {declaration_path(path.stem)}."
        )
    raise UserError(
        f"{path} cannot run, since its env does not say:{lines}\nDeclare these in "
        f"{declaration_path(path.stem)}, and run `srb real_agent gen --env {path.stem}`, which prints a form."
    )


def _module(path: Path, constants: Mapping[str, Any]) -> Module:
    if constants.get("MODULE_FORMAT") != MODULE_FORMAT:
        raise UserError(
            f"{path} does not load: it is not a module of format {MODULE_FORMAT}. "
            "If SRB wrote it, move it away and convert it with `gen --from`."
        )
    stated = {field: constants.get(field.upper()) for field in _Fields.model_fields}
    stated["contract"] = {field: constants[name] for field, name in CONSTANTS.items() if name in constants}
    return Module(path.stem, **dict(parse(_Fields, stated, f"{path} does not load")))


def load_module(env_id: str) -> Module:
    name, paths = task_name(env_id), module_paths()
    if name not in paths:
        raise UserError(
            f"No env '{env_id}'. {suggestion(name, paths)} "
            f"`srb real_agent gen --env ID` writes a new one to ./{FOLDER}/."
        )
    module = read_module(paths[name])
    log.info("Module: %s", paths[name])
    return module
