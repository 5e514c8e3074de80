"""`srb real_agent gen`, and what a runtime verb does about an env that has no module."""

import logging
import subprocess
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

from typer import Option

from srb.cli import options as o
from srb.cli.output import Finished, Result, errors_as, print_result
from srb.settings.child import child_command
from srb.settings.errors import Exit, UserError

if TYPE_CHECKING:
    from srb.workflows.gen import Generated

log = logging.getLogger(__name__)

_GOOD = ("wrote", "unchanged", "up to date")


def gen(
    env: Annotated[str | None, o.env_option("A task, a Gymnasium id or package.module:ID.", "ID|ALL")] = None,
    overrides: o.EnvOverrides = None,
    hardware: o.Hardware = None,
    check: Annotated[bool, Option("--check", help="Write nothing; exit 1 on drift.")] = False,
    sim_python: Annotated[
        str | None, Option(metavar="PATH", help="The interpreter that has the env.")
    ] = None,
    srb_module: Annotated[
        Path | None, Option("--from", metavar="FILE", help="Convert a module that SRB generated.")
    ] = None,
    profile: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Adapter settings, to see what is left unserved.")
    ] = None,
    json: o.Json = False,
) -> None:
    """Write ./srb_real/ID.py from a simulated env."""
    from srb.workflows.gen import gen, gen_all, gen_from

    words, adapters, done = overrides or (), hardware or (), []
    with errors_as():
        if srb_module:
            if check or sim_python or words or env == "ALL":
                raise UserError("--from converts one file. Give it only --env, --hardware or --profile.")
            modules = iter([gen_from(srb_module, env, adapters, profile)])
        elif env is None:
            raise UserError("Give --env with an env's id or ALL, or --from with a module of SRB's.")
        elif env == "ALL":
            modules = gen_all(words, adapters, check=check, sim_python=sim_python, profile=profile)
        else:
            modules = iter([gen(env, words, adapters, check=check, sim_python=sim_python, profile=profile)])
        for module in modules:
            _show(module, check, quiet=json)
            done.append(module)
    if not done:
        log.error("[gen --check] no module in ./srb_real/. Write one with `srb real_agent gen --env ID`.")
    tolerated = _GOOD if check else (*_GOOD, "orphan")
    code = Exit.OK if done and all(module.state in tolerated for module in done) else Exit.FAILED
    if json:
        listed = [asdict(module) | {"path": str(module.path)} for module in done]
        print_result({"exit_code": int(code), "modules": listed}, str, json)
    raise Finished(code)


def _show(module: "Generated", check: bool, quiet: bool) -> None:
    from srb.runtime.modules import declaration_path

    task = module.path.stem
    headline = f"[gen{' --check' if check else ''}] {module.state}: {module.path}"
    if module.state == "out of date":
        log.error("%s", module.diff.rstrip("\n"))
    if module.state not in _GOOD:
        log.error("%s", headline)
    elif not quiet:
        print(headline, flush=True)
    lines = [*module.changes, *module.notes]
    if module.state in ("out of date", "missing"):
        lines.append(f"Run `srb real_agent gen --env {task}` as here but without --check, and review it.")
    elif module.gaps and check:
        lines.append(f"It has {len(module.gaps)} gaps, and does not run until they are declared.")
    elif module.gaps:
        lines += ["It does not run yet, since the env does not say:", indent("\n".join(module.gaps), "  ")]
        lines.append(f"Declare these in {declaration_path(task)}, and run gen again.")
        if module.form:
            lines.append(f"To start, add this to that file and replace each null:\n\n{module.form}")
    if module.unserved:
        lines += ["A run needs more than these adapters give:", indent("\n".join(module.unserved), "  ")]
    if lines:
        log.warning("%s", indent("\n".join(lines), "  "))


def generate_if_missing(
    env: str, overrides: Sequence[str], hardware: Sequence[str], as_json: bool, code: int = Exit.OK
) -> None:
    """Having written one, it exits with `code`: nothing moves on a module that nobody has read."""
    from srb.runtime.modules import FOLDER, module_paths, task_name

    if task_name(env) in module_paths():
        return
    if env == "ALL":
        log.error("Error: Only `gen` takes --env ALL. Give one env.")
        raise Finished(Exit.BAD_INPUT)
    # The episode's length is a setting of the run.
    words = [word for word in overrides if word.startswith("env.") and "episode_length_s=" not in word]
    words += [f"--hardware={name}" for name in hardware]
    with errors_as():
        command = [*child_command("srb.cli.main"), "real_agent", "gen", f"--env={env}", *words]
        if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=2).returncode:
            raise Finished(Exit.BAD_INPUT)
    result: Result = {"exit_code": int(code), "generated": f"{FOLDER}/{task_name(env)}.py"}
    print_result(result, _ask_for_rerun, as_json)
    raise Finished(code)


def _ask_for_rerun(result: Result) -> str:
    return f"This env had no module, so nothing has run. Review {result['generated']}, and rerun the command."
