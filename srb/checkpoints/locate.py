"""From what a user names to one file and its algorithm."""

from dataclasses import replace
from pathlib import Path

from srb.checkpoints.family import Checkpoint, require_algo
from srb.checkpoints.registry import FOLDER, OwnFamily, all_families, family_of
from srb.checkpoints.run_folder import RECORD, RunFolder
from srb.checkpoints.srb_artifact import read_srb_artifact
from srb.settings.errors import UserError


def latest_run(logdir: Path, task: str, algo: str) -> Path:
    """The last by name that has a checkpoint. A run that was refused or killed early has none."""
    family, runs = family_of(algo), logdir / task / algo
    for run in sorted(runs.glob("*/"), reverse=True):
        newest = RunFolder(run).newest() if (run / RECORD).is_file() else family.latest(run)
        if newest and not newest.is_symlink():  # SRB's `eval` leaves a run with only a link to its model.
            return run.resolve()
    raise UserError(f"There is no trained model in {runs}. Give one with --model, or another --logdir.")


def locate(path: Path, algo: str | None = None) -> Checkpoint:
    """`path` is a checkpoint, a run folder or one of SRB's artifacts. `algo` must agree with it."""
    family = family_of(algo) if algo else None
    if checkpoint := _in_our_run(path) or read_srb_artifact(path):
        require_algo(path, checkpoint.algo, algo)
        if not algo and isinstance(own := family_of(checkpoint.algo), OwnFamily):
            raise UserError(f"{path} needs your {own.file}. To run that, give --algo {checkpoint.algo}.")
        return checkpoint
    if algo and isinstance(family, OwnFamily):
        if not family.recognise(path):
            raise UserError(f"{path} is a folder, and no run of ours. Name the checkpoint's file.")
        return Checkpoint(path, algo)
    could_be = _algos(path)
    if not could_be and path.is_dir():
        path = _latest_in(path, algo)
        could_be = _algos(path)
    if not could_be:
        titles = ", ".join(family.TITLE for family in all_families().values())
        raise UserError(
            f"{path} is no model that we know: not ONNX, an artifact, a run or a checkpoint of {titles}. "
            "If it is meant to be one, it is damaged or incomplete; copy it again. "
            f"A format of your own needs --algo NAME, and {FOLDER}/NAME.py."
        )
    if algo and algo not in could_be:
        require_algo(path, " or ".join(could_be), algo)
    named = [part for part in reversed(path.parts) if part in could_be]  # <logdir>/<task>/<algo>/<run>/
    if not (algo or named or len(could_be) == 1):
        raise UserError(f"{path} can be of {', '.join(could_be)}. Say which, with --algo or a spec's algo.")
    return Checkpoint(path, algo or (named or could_be)[0])


def _algos(path: Path) -> list[str]:
    return sorted(algo for family in all_families().values() for algo in family.recognise(path))


def _latest_in(run: Path, algo: str | None) -> Path:
    families = [family_of(algo)] if algo else all_families().values()
    found = {path for family in families if (path := family.latest(run)) and family.recognise(path)}
    if len(found) > 1:
        raise UserError(
            f"{run} holds several frameworks' checkpoints. Name one of {sorted(map(str, found))}."
        )
    return found.pop() if found else run


def _in_our_run(path: Path) -> Checkpoint | None:
    if not (run := RunFolder.holding(path)):
        return None
    inside = path.relative_to(run.path).parts[1:]
    if not (folder := run.checkpoints / inside[0] if inside else run.newest()):
        raise UserError(f"{run.path} has no checkpoint yet. Name another run.")
    checkpoint = run.checkpoint(folder)
    return replace(checkpoint, path=path) if path.is_file() else checkpoint
