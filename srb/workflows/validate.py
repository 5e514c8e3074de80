"""`srb real_agent validate` and `rebuild-summary`."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from srb.hardware.profile import PROFILE_GROUPS
from srb.policies.artifact import Model, load_model
from srb.recording.folders import new_run_folder
from srb.runtime.episodes import Schedule, run_episodes
from srb.runtime.modules import Module, load_module
from srb.runtime.session import Recording
from srb.runtime.setup import Setup
from srb.settings.errors import UserError, require_positive, suggestion
from srb.settings.files import dump_yaml, write_text
from srb.settings.overrides import parse_overrides
from srb.settings.shipped import find_yaml
from srb.tasks import SCORERS
from srb.validation.publish import publish
from srb.validation.spec import PLACEHOLDER, SPEC_NAME, SimBaseline, Spec, load_spec, read_baseline
from srb.validation.summary import Summary
from srb.workflows.options import RobotOptions, operated
from srb.workflows.outcome import Outcome

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SpecChoice:
    """A spec's path or name, and what replaces its values."""

    spec: str | Path
    checkpoint: str | Path | None = None
    episodes: int | None = None
    storage_root: str | Path | None = None


@dataclass(frozen=True)
class Plan:
    """A validation whose files and settings have all been checked. Nothing is open yet."""

    spec: Spec
    module: Module
    model: Model
    setup: Setup
    baseline: dict[str, float] | None

    @property
    def schedule(self) -> Schedule:
        return Schedule(
            min(self.spec.max_episode_seconds, self.module.episode_length_s), self.spec.n_episodes
        )


def validate(choice: SpecChoice, options: RobotOptions) -> Summary:
    """Run the spec on the robot. Returns the summary, plus `session_dir`."""
    plan = make_plan(choice, options, parse_overrides(options.overrides, PROFILE_GROUPS))
    folder, outcome = carry_out(plan, yes=options.yes)
    return conclude(folder, outcome)


def rebuild_summary(folder: Path) -> Summary:
    """Make a run's derived files again, from its spec.yaml and its log."""
    return publish(folder.resolve())


def make_plan(choice: SpecChoice, options: RobotOptions, settings: dict[str, Any]) -> Plan:
    path = find_yaml("spec", choice.spec)
    require_positive("--episodes", choice.episodes)
    checkpoint, root = (value and str(value) for value in (choice.checkpoint, choice.storage_root))
    spec = load_spec(path, checkpoint=checkpoint, n_episodes=choice.episodes, storage_root=root)
    if spec.checkpoint == PLACEHOLDER:
        raise UserError(f"{path} leaves the checkpoint open. Give one with --checkpoint.")
    module = load_module(spec.task)
    setup = options.setup(module, settings, spec.hardware)
    model = load_model(spec.checkpoint, module.contract, None if checkpoint else path.parent)
    if model.algo and spec.algo.lower() not in (PLACEHOLDER.lower(), model.algo):
        raise UserError(
            f"{path} says algo: {spec.algo}, but {model.path} is {model.algo}. Remove or correct it."
        )
    source = spec.sim_baseline.metrics_json
    if source and not Path(source).exists() and (path.parent / source).exists():
        source = str(path.parent / source)
    resolved = {
        "checkpoint": str(model.path),
        "algo": model.algo or ("onnx" if spec.algo == PLACEHOLDER else spec.algo),
        "hardware": tuple(setup.hardware),
        "sim_baseline": SimBaseline(metrics_json=source and str(Path(source).expanduser().resolve())),
    }
    spec = spec.model_copy(update=resolved)
    measured = ("success_rate", *SCORERS[module.task].METRICS)
    for name in set(spec.metrics_to_track) - set(measured):
        problem = f"{path}: the task has no metric '{name}'. {suggestion(name, measured)}"
        if source:
            raise UserError(problem)
        log.warning("Warning: %s", problem)
    return Plan(spec, module, model, setup, read_baseline(spec))


def carry_out(
    plan: Plan, *, yes: bool, set_scene: Callable[[int], None] | None = None, **header: Any
) -> tuple[Path, Outcome]:
    """`header` adds to, or replaces, what the log says about the run."""
    spec = plan.spec

    @cache
    def folder() -> Path:
        made = new_run_folder(Path(spec.storage_root).expanduser() / spec.task)
        write_text(made / SPEC_NAME, dump_yaml(spec.model_dump(mode="json")))
        return made

    facts = {
        "session_id": str(uuid4()),
        "rehearsal": False,
        "episode_s": plan.schedule.episode_s,
        "algo": spec.algo,
        "checkpoint": spec.checkpoint,
        "policy_sha256": plan.model.sha256,
        "baseline_source": spec.sim_baseline.metrics_json,
        "sim_metrics": plan.baseline,
    }
    with Outcome() as outcome, operated(plan.setup, Recording(folder, facts | header), yes=yes) as cycle:
        outcome.started = True
        run_episodes(cycle, plan.model.source, plan.schedule, set_scene)
    return folder(), outcome


def conclude(folder: Path, outcome: Outcome) -> Summary:
    try:
        summary = publish(folder)
    except OSError as error:
        raise UserError(
            f"Cannot write the summary: {error.strerror}. The log is kept; "
            f"put that right and run `srb real_agent rebuild-summary {folder}`."
        ) from None
    return summary | {"exit_code": outcome.exit_code} if outcome.interrupted else summary
