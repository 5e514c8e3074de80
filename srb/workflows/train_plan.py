"""Settles what a training run is: its learner, its settings, what it starts from and its folder."""

import fcntl
import logging
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from srb.checkpoints.export import export
from srb.checkpoints.family import Checkpoint, NotExportable
from srb.checkpoints.feed import flat_size
from srb.checkpoints.loader import find_model, is_exported
from srb.checkpoints.locate import latest_run, locate
from srb.checkpoints.registry import family_of
from srb.checkpoints.run_folder import Progress, RunFolder, Training
from srb.contract import Contract
from srb.learning.learner import Job, Learner, OffPolicyLearner
from srb.learning.monitor import Limits, Monitor
from srb.learning.registry import learner_of
from srb.recording.folders import new_run_folder, versions
from srb.settings.errors import UserError, require_positive
from srb.settings.model import parse

log = logging.getLogger(__name__)

Place = Literal["simulation", "robot", "dataset"]
MOST_VALUES = 20_000
WIDEST_EXPLORED = 20.0
"""Legged policies clip their actions at 100 or not at all, and never go near that."""


@dataclass(frozen=True)
class TrainOptions:
    algo: str | None = None
    model: str | Path | None = None
    """A checkpoint or a run to start a new run from."""
    continue_training: bool = False
    seed: int = 0
    episodes: int | None = None
    duration_s: float | None = None
    logdir: Path = Path("logs")
    command: str = ""
    """For the record."""


@dataclass(frozen=True)
class Origin:
    algo: str
    kind: type[Learner]
    start: Checkpoint | None = None
    before: Training | None = None
    """Where `start` is from a run of ours."""
    continued: RunFolder | None = None


def find_origin(options: TrainOptions, task: str, default_algo: str | None = None) -> Origin:
    require_positive("--episodes", options.episodes)
    require_positive("--duration", options.duration_s)
    if options.model and options.continue_training:
        raise UserError("Give --continue_training for the latest run or --model for a new one, not both.")
    algo = options.algo.lower() if options.algo else None if options.model else default_algo
    if options.model:
        path = find_model(options.model, task, algo, None, options.logdir)
        if is_exported(path):
            raise UserError(f"{path} is exported, and cannot learn. Give its checkpoint or its run folder.")
    elif not algo:
        raise UserError("Give --algo, such as sb3_sac, sbx_ppo, dreamer or tdmpc2.")
    elif options.continue_training:
        path = latest_run(options.logdir, task, algo)
    else:
        return Origin(algo, learner_of(algo))
    start = locate(path, algo)
    run = RunFolder.holding(start.path)
    continued = run if options.continue_training else None
    return Origin(start.algo, learner_of(start.algo), start, run.record() if run else None, continued)


@dataclass(frozen=True)
class TrainingPlan:
    options: TrainOptions
    kind: type[Learner]
    job: Job
    record: Training
    progress: Progress
    continued: RunFolder | None


def plan_training(
    options: TrainOptions,
    origin: Origin,
    place: Place,
    task: str,
    contract: Contract,
    settings: Mapping[str, dict[str, Any]],
    dataset: Path | None = None,
) -> TrainingPlan:
    """`settings` has the `agent` overrides and the `env` in effect."""
    algo, start, before, continued = origin.algo, origin.start, origin.before, origin.continued
    if (only := origin.kind.SIMULATED_TASK) and (task, place) != (only, "simulation"):
        raise UserError(f"{algo} learns only in `srb agent train --env {only}`. Give another --algo.")
    if place != "dataset" and (size := flat_size(contract)) > MOST_VALUES:
        raise UserError(
            f"Training here joins the observation into one vector of at most {MOST_VALUES:,} values, and "
            f"{task} has {size:,}. Train it in its framework, and give the checkpoint to `eval`."
        )
    widest = max(high - low for low, high in contract.action_ranges)
    if issubclass(origin.kind, OffPolicyLearner) and widest > WIDEST_EXPLORED:
        raise UserError(
            f"{algo} explores all of an action's range, and {task} has one that is {widest:g} wide. "
            "Clip its actions, or use an on-policy algorithm."
        )
    if start and options.continue_training and not (before and before.place == place):
        log.info("The latest run was not trained in this way, so a new one starts from %s.", start.path)
        continued = None
    agent = _agent_settings(origin, place, settings["agent"], continued is not None)
    progress = continued.progress(continued.newest() or continued.path) if continued else Progress()
    unfinished = continued and before and progress.steps < before.steps_until
    if unfinished and before and "n_timesteps" not in settings["agent"]:
        steps_until = before.steps_until
    else:
        steps_until = progress.steps + agent.n_timesteps
    record = Training(
        task=task,
        algo=algo,
        place=place,
        seed=options.seed,
        steps_until=steps_until,
        agent=agent.model_dump(mode="json", exclude_unset=start is not None),
        env=settings["env"],
        command=options.command,
        started_from=str(start.path) if start else None,
        dataset=str(dataset) if dataset else None,
        versions=versions(*family_of(algo).PACKAGES, "mujoco", "gymnasium"),
        contract=contract,
    )
    if continued and before:
        record = record.model_copy(update=before.model_dump(include={"seed", "command", "started_from"}))
    job = Job(algo, agent, contract, record.seed, start, progress.steps, steps_until, dataset)
    if start:
        _ = job.policy  # One that does not fit is refused before there is a run folder.
    return TrainingPlan(options, origin.kind, job, record, progress, continued)


def _agent_settings(origin: Origin, place: Place, given: dict[str, Any], continues: bool) -> Any:
    kind, before = origin.kind, origin.before
    values = dict(before.agent) if before else {}
    if not (before and before.place == place):
        values = {key: value for key, value in values.items() if key not in kind.ON_ROBOT}
        values |= kind.ON_ROBOT if place == "robot" else {}
    if origin.start and not continues:
        values |= kind.FINE_TUNING
    agent = parse(kind.SETTINGS, values | given, origin.algo, "agent")
    if origin.start:
        for key in kind.FIXED:
            if key in given and agent.model_dump(mode="json")[key] != values.get(key):
                raise UserError(f"agent.{key} is settled by {origin.start.path}. Leave it out.")
    return agent


@contextmanager
def opened(plan: TrainingPlan) -> Iterator[tuple[RunFolder, Monitor]]:
    """One that ends before its first step changes nothing, and a new one is then nobody's latest."""
    options, record = plan.options, plan.record
    run = plan.continued or RunFolder(new_run_folder(options.logdir / record.task / record.algo))
    monitor = Monitor(run, plan.progress, record.steps_until, Limits(options.episodes, options.duration_s))
    with ExitStack() as stack:
        stack.callback(os.close, lock := os.open(run.path, os.O_RDONLY))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"{run.path} is being trained by another process. End that one first.") from None
        before = plan.continued and run.record()
        run.write_record(record)
        log.info("Run: %s", run.path)
        try:
            with closing(monitor):
                yield run, monitor
        finally:
            if monitor.steps == plan.progress.steps and before:
                run.write_record(before)
            elif not monitor.steps:
                shutil.rmtree(run.checkpoints if run.sessions.exists() else run.path, ignore_errors=True)


def from_newest(job: Job, run: RunFolder) -> Job:
    return replace(job, start=run.checkpoint(run.newest() or run.path))


def conclude(plan: TrainingPlan, run: RunFolder) -> dict[str, Any]:
    """Exports the newest checkpoint, where that can be done."""
    result: dict[str, Any] = {"run_dir": str(run.path), "algo": plan.record.algo, "artifact": None}
    if not (newest := run.newest()):
        return result | {"checkpoint": None}
    checkpoint = run.checkpoint(newest)
    if run.progress(newest).updates == plan.progress.updates:
        log.warning("Warning: it ended before any update, so the policy has not changed.")
    try:
        export(checkpoint, plan.record.task, plan.record.contract, run.artifact)
        result["artifact"] = str(run.artifact)
    except NotExportable as error:
        log.info("%s", error)
    counts = run.progress(newest).model_dump(include={"steps", "episodes", "updates"})
    return result | {"checkpoint": str(checkpoint.path), **counts}
