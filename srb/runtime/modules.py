"""Finding and loading generated modules: the project's own first, then the shipped ones."""

import logging
from pathlib import Path
from types import ModuleType

import gymnasium

from srb.runtime.env import RealEnv
from srb.settings.errors import UserError, suggestion
from srb.settings.shipped import SHIPPED

log = logging.getLogger(__name__)

FOLDER = "srb_real"
MODULE_FORMAT = 1


def module_paths() -> dict[str, Path]:
    found = (path for root in (SHIPPED, Path.cwd()) for path in sorted((root / FOLDER).glob("[!_]*.py")))
    return {path.stem: path for path in found}


def register(name: str, env: type[RealEnv]) -> None:
    """What a generated module calls. The latest one of a name is the one that counts."""
    gymnasium.registry.pop(f"{FOLDER}/{name}", None)
    # Gymnasium's checker would warn about a robot for not being a simulator, inside the first period.
    gymnasium.register(f"{FOLDER}/{name}", env, nondeterministic=True, disable_env_checker=True)  # type: ignore[arg-type]


def load_module(env_id: str) -> type[RealEnv]:
    name, paths = env_id.removeprefix(f"{FOLDER}/").removeprefix("srb/"), module_paths()
    if name not in paths:
        raise UserError(
            f"No env '{env_id}'. {suggestion(name, paths)} "
            f"`srb real_agent gen --env ID` writes a new one to ./{FOLDER}/."
        )
    path, module = paths[name], ModuleType(f"{FOLDER}.{name}")
    remedy = f"Write it again with `srb real_agent gen --env {name}`."
    try:
        # Not an import: cached bytecode could outlive a quick regeneration, and would litter the project.
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
        version, env = module.MODULE_FORMAT, module.Env
    except Exception as error:
        raise UserError(f"{path} does not load ({type(error).__name__}: {error}). {remedy}") from None
    if version != MODULE_FORMAT:
        raise UserError(f"{path} is of format {version}, and this srb-real reads {MODULE_FORMAT}. {remedy}")
    log.info("Module: %s", path)
    return env  # type: ignore[no-any-return]
