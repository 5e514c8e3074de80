"""`srb agent robustness`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from srb.checkpoints.loader import load_model
from srb.recording.folders import new_run_folder, versions
from srb.reports.robustness_page import write_page
from srb.reports.wording import count
from srb.robustness.findings import Judge, ranked
from srb.robustness.plan import plan_lines
from srb.robustness.stage import stage_of
from srb.runtime.signals import interruptible
from srb.settings.errors import UserError, require
from srb.settings.files import write_json
from srb.settings.overrides import parse_overrides
from srb.sim.randomisation import Randomisation, load_randomisation

log = logging.getLogger(__name__)

RESULT_NAME, PAGE_NAME = "robustness.json", "robustness.html"


def robustness(
    env_id: str,
    overrides: Sequence[str] = (),
    *,
    model: str | Path | None = None,
    algo: str | None = None,
    terms: Sequence[str] = (),
    levels: int = 3,
    refinements: int = 2,
    episodes: int = 10,
    seed: int = 1000,
    min_success: float = 0.8,
    ranges: str | Path | None = None,
    identified: Path | None = None,
    scheduler: str | None = None,
    processes: int | None = None,
    logdir: Path = Path("logs"),
) -> dict[str, Any]:
    """Leaves the result and its page. Local workers import the calling script, which needs a main guard."""
    for module in ("mujoco", "onnx", "distributed"):
        require(module, "sim", "A sweep")
    from srb.robustness.cluster import DECISIVE_PACKAGES, workers
    from srb.robustness.parcel import pack
    from srb.robustness.runner import Runner
    from srb.robustness.trials import Subject, run_job

    if not 0 < min_success <= 1:
        raise UserError(f"--min-success is {min_success:g}. Give a share above 0, up to 1.")
    if scheduler is not None and not scheduler.strip():
        raise UserError("--scheduler is empty. Give an address, or leave it out to run here.")
    if scheduler and processes:
        raise UserError("--workers starts local processes, and --scheduler has its own. Give one of them.")
    stage = stage_of(env_id, parse_overrides(overrides, ("env",))["env"])
    background = stage.background
    if identified:
        background = background.changed(_identified(identified).for_robot(stage.robot, "--identified").given)
    within = None if ranges is None else load_randomisation(ranges).for_robot(stage.robot, "--ranges")
    lines = plan_lines(stage.robot, terms, levels, background, within)
    if not lines:
        raise UserError(f"--ranges {ranges} has no term to sweep. Name another preset or file.")
    whole = background.changed(within.given) if within else background
    policy = load_model(model, stage.task, stage.contract, algo=algo, logdir=logdir)
    subject = Subject(
        task=stage.task,
        contract=stage.contract.model_dump(mode="json"),
        env_settings=stage.env_settings,
        length_s=stage.length_s,
        velocity=stage.velocity,
        parcel=pack(policy, stage.task, stage.contract),
    )
    judge = Judge(min_success, stage.metric)
    folder = new_run_folder(logdir / stage.task / "robustness")
    log.info("Sweeping %s, on %s", count(len(lines), "term"), scheduler or "this computer")
    try:
        with interruptible(), workers(run_job, subject, scheduler, processes) as pool:
            runner = Runner(pool, range(seed, seed + episodes))
            curves = runner.sweep(lines, [background, whole], judge, refinements)
    except BaseException:
        folder.rmdir()
        raise
    baseline = runner.episodes(background)
    found = [judge.term(*one, baseline, bool(identified)) for one in zip(lines, curves, strict=True)]
    result = {
        "format_version": 1,
        "task": stage.task,
        "robot": stage.robot,
        "model": str(policy.path),
        "policy_sha256": policy.sha256,
        "episodes": episodes,
        "seed": seed,
        "episode_length_s": stage.length_s,
        "velocity": stage.velocity,
        "min_success": min_success,
        "metric": stage.metric,
        "background": background.model_dump(mode="json", include=set(background.given)),
        "identified": identified and str(identified),
        "baseline": judge.point(baseline),
        "ranges": within and {"name": str(ranges), **judge.point(runner.episodes(whole))},
        "terms": ranked(found),
        "versions": versions(*DECISIVE_PACKAGES),
        "run_dir": str(folder),
        "report": str(folder / PAGE_NAME),
    }
    write_json(folder / RESULT_NAME, result)
    write_page(folder / PAGE_NAME, result)
    return result


def _identified(path: Path) -> Randomisation:
    """Of `identify`'s folder, or of its result, the twin is the robot as it was found."""
    if not path.exists():
        raise UserError(f"There is no {path}. Give the folder that `srb real_agent identify` wrote.")
    if path.is_dir() or path.suffix == ".json":
        from srb.workflows.identify import TWIN_NAME

        folder = path if path.is_dir() else path.parent
        if not (path := folder / TWIN_NAME).is_file():
            raise UserError(f"{folder} has no {TWIN_NAME}, which `identify` writes once a fit succeeds.")
    return load_randomisation(path.resolve())
