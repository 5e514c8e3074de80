"""`srb real_agent gen`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import unified_diff
from pathlib import Path
from typing import Any, Literal

from srb.contract import Contract
from srb.generate.coverage import unserved
from srb.generate.declaration import declaration_text, declared_tasks, read_declaration, write_declaration
from srb.generate.drift import explain_drift
from srb.generate.module import module_constants, read_generated, render_module
from srb.generate.sources import Source, describe, find_source, known_tasks
from srb.hardware.own_adapters import is_file
from srb.hardware.registry import adapter_class
from srb.importing.record import imported_tasks, is_imported, record_path
from srb.runtime.modules import FOLDER, IMPORTED_FROM, declaration_path, modules_in, read_constants, task_name
from srb.settings.errors import UserError
from srb.settings.files import write_text
from srb.settings.overrides import latest_words, parse_overrides
from srb.sim.registry import sim_env_class, sim_tasks

State = Literal["wrote", "unchanged", "up to date", "out of date", "missing", "orphan", "failed"]


@dataclass(frozen=True)
class Generated:
    path: Path
    state: State
    diff: str = ""
    """From the file as it was to the generated one."""
    changes: list[str] = field(default_factory=list)
    """The same in words."""
    gaps: list[str] = field(default_factory=list)
    form: str = ""
    """YAML for the gaps, to add to the env's declaration."""
    unserved: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def gen(
    env_id: str,
    overrides: Sequence[str] = (),
    hardware: Sequence[str] = (),
    *,
    check: bool = False,
    sim_python: str | None = None,
    profile: str | Path | None = None,
) -> Generated:
    """Write `./srb_real/<id>.py`; with `check`, only compare. What is not given is kept from the file."""
    if is_imported(task := task_name(env_id)):
        return _generate_imported(task, overrides, hardware, check, profile)
    if IMPORTED_FROM in _stated(_module_path(task)):
        raise UserError(
            f"{_module_path(task)} was imported, and {record_path(task)} is missing. "
            "Commit that too, or import the policy again."
        )
    source = find_source(env_id, sim_python)
    module = _generate(source, overrides, hardware, check, profile)
    if directions := not check and source.directions:
        path = declaration_path(source.task)
        if source.declaration is None:
            write_declaration(source.task, directions)
            module.notes.append(f"Wrote {path}, by which --env ALL finds this env. Commit it too.")
        else:
            keys = "; ".join(declaration_text(directions).splitlines())
            module.notes.append(f"For --env ALL to find this env, add to {path}: {keys}")
    return module


def gen_all(
    overrides: Sequence[str] = (),
    hardware: Sequence[str] = (),
    *,
    check: bool = False,
    sim_python: str | None = None,
    profile: str | Path | None = None,
) -> Iterator[Generated]:
    """Each of the project's modules, past any that fails; without `check`, also our own and declared envs."""
    present, known = modules_in(Path()), known_tasks()
    imported = {*imported_tasks(), *(task for task in present if IMPORTED_FROM in _stated(present[task]))}
    wanted = () if check else (*filter(sim_env_class, sim_tasks()), *declared_tasks())
    for task in sorted({*present, *imported, *wanted}):
        if task not in known | imported:
            remedy = (
                f"No known env has this name. Remove the file, or declare it in {declaration_path(task)}."
            )
            yield Generated(present[task], "orphan", notes=[remedy])
            continue
        try:
            declaration = None if task in imported else read_declaration(task)
            python = sim_python if "sim_python" in (declaration or {}) else None
            yield gen(task, overrides, hardware, check=check, sim_python=python, profile=profile)
        except (UserError, OSError) as error:
            yield Generated(_module_path(task), "failed", notes=[str(error)])


def gen_from(
    path: Path, task: str | None = None, hardware: Sequence[str] = (), profile: str | Path | None = None
) -> Generated:
    """Convert a module that SRB generated. From then on, the declaration that this writes is its source."""
    from srb.generate.conversion import convert

    task, declaration, notes = convert(path, task)
    if not task:
        raise UserError(f"{path} gives the env no name. Give one with --env.")
    written, existing = declaration_path(task), read_declaration(task)
    if existing not in (None, declaration):
        raise UserError(f"{written} exists, and says something else. Remove it, or give --env another name.")
    if existing is None and (taken := _module_path(task)).exists():
        raise UserError(f"The new module would replace {taken}. Move that away, or give --env another name.")
    module = _generate(Source(task, task, None, declaration), (), hardware, False, profile)
    if existing is None:
        write_declaration(task, declaration)
        notes.append(f"Wrote {written}, which is this module's source from now on. Commit it too.")
    return replace(module, notes=notes + module.notes)


def _module_path(task: str) -> Path:
    return Path(FOLDER, f"{task}.py")


def _generate(
    source: Source,
    overrides: Sequence[str],
    hardware: Sequence[str],
    check: bool,
    profile: str | Path | None,
) -> Generated:
    path = _module_path(source.task)
    existed, stated = path.exists(), _stated(path)
    kept_overrides, kept_hardware = (
        _words(stated.get(name)) if existed else () for name in ("OVERRIDES", "HARDWARE")
    )
    if kept_hardware is None and not (hardware or check):
        # Falling back on the defaults could turn a dummy into a real robot.
        raise UserError(
            f"{path} is damaged, so its settings are lost. Remove it, or give its overrides and "
            "--hardware again."
        )
    words = sorted(latest_words([*(kept_overrides or ()), *overrides]), key=lambda word: word.split("=")[0])
    env, notes = describe(source, parse_overrides(words, ("env",))["env"])
    names = list(dict.fromkeys(hardware or kept_hardware or env.default_hardware))
    form = {key: env.form[key] for key in env.form if key not in (source.declaration or {})}
    module = _bring_up_to_date(path, module_constants(env, words, names), env.contract, check, profile)
    return replace(module, form="" if check else declaration_text(form), notes=notes)


def _generate_imported(
    task: str, overrides: Sequence[str], hardware: Sequence[str], check: bool, profile: str | Path | None
) -> Generated:
    from srb.workflows.imported_module import artifact_path, imported_constants, regenerate

    now = regenerate(task, overrides, hardware)
    constants, contract = imported_constants(now.record, now.settled), now.settled.contract
    module = _bring_up_to_date(_module_path(task), constants, contract, check, profile)
    if now.has_changed and not check:
        write_text(record_path(task), now.record.text)
    elif now.has_changed and module.state == "up to date":
        module = replace(
            module, state="out of date", changes=[f"{record_path(task)} differs from its source"]
        )
    if now.stale_artifact:
        module.notes.append(
            f"{artifact_path(task)} was imported with another contract: {now.stale_artifact[0]}. "
            "Run `srb real_agent import` again, with --force."
        )
        module = replace(module, state="failed") if module.state == "up to date" else module
    return replace(module, form="" if check else declaration_text(now.settled.gaps.form))


def _bring_up_to_date(
    path: Path, constants: dict[str, Any], contract: Contract | None, check: bool, profile: str | Path | None
) -> Generated:
    existed, text, gaps = path.exists(), render_module(constants), constants["GAPS"]
    before = read_generated(path) if existed else ""
    diff = "".join(
        unified_diff(before.splitlines(True), text.splitlines(True), str(path), f"{path} (generated)")
    )
    changes = explain_drift(_stated(path), constants) if existed and diff else []
    if check:
        for name in constants["HARDWARE"]:
            if not is_file(name):  # Loading one would run a file that the module chose.
                adapter_class(name)
        state: State = "missing" if not existed else "out of date" if diff else "up to date"
        return Generated(path, state, diff, changes, gaps)
    problems = unserved(contract, list(constants["HARDWARE"]), profile) if contract else []
    if diff:
        write_text(path, text)
    return Generated(path, "wrote" if diff else "unchanged", diff, changes, gaps, unserved=problems)


def _stated(path: Path) -> dict[str, Any]:
    with suppress(UserError):  # A damaged file is drift like any other.
        return read_constants(path)
    return {}


def _words(stated: Any) -> tuple[str, ...] | None:
    is_words = isinstance(stated, tuple | list) and all(isinstance(word, str) for word in stated)
    return tuple(stated) if is_words else None
