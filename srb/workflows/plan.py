"""Checks all that a validation needs, before anything is opened."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from srb.checkpoints.loader import Model, load_model
from srb.checkpoints.speed import require_quick
from srb.hardware.own_adapters import beside
from srb.recording.tally import SUCCESS, Tally
from srb.runtime.episodes import Schedule
from srb.runtime.modules import Module, load_module
from srb.runtime.setup import Setup
from srb.settings.errors import UserError, require_positive, suggestion
from srb.settings.files import expanded
from srb.settings.overrides import flattened, merge
from srb.settings.shipped import find_yaml
from srb.tasks import scorer_of
from srb.tasks.legged import COMMAND, starts_fallen
from srb.tasks.scorer import WALL_SECONDS
from srb.validation.baseline import located, read_baseline
from srb.validation.spec import PLACEHOLDER, SPEC_NAME, Spec, load_spec
from srb.workflows.options import RobotOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SpecChoice:
    """A spec's path or name, and what replaces its values. A run that is resumed brings its own spec."""

    spec: str | Path | Spec | None = None
    checkpoint: str | Path | None = None
    episodes: int | None = None
    storage_root: str | Path | None = None
    recover: str | None = None

    def load(self) -> tuple[Spec, Path]:
        """The spec, with an absolute storage root, and its file."""
        if self.spec is None:
            raise UserError("Give --spec, or --resume with the folder of a run.")
        require_positive("--episodes", self.episodes)
        checkpoint, root = (value and str(value) for value in (self.checkpoint, self.storage_root))
        given = {"checkpoint": checkpoint, "n_episodes": self.episodes, "storage_root": root}
        given = {
            key: value for key, value in (given | {"recover": self.recover}).items() if value is not None
        }
        if isinstance(self.spec, Spec):
            spec, path = self.spec.model_copy(update=given), Path(SPEC_NAME)
        else:
            spec = load_spec(path := find_yaml("spec", self.spec), **given)
        return spec.model_copy(update={"storage_root": str(expanded(spec.storage_root).resolve())}), path


@dataclass(frozen=True)
class Unfinished:
    folder: Path
    tally: Tally


@dataclass(frozen=True)
class Plan:
    spec: Spec
    module: Module
    model: Model
    setup: Setup
    baseline: dict[str, float] | None
    resumes: Unfinished | None = None

    @property
    def episode_s(self) -> float:
        return min(self.spec.max_episode_seconds, self.module.episode_length_s)

    @property
    def episodes_done(self) -> int:
        return len(self.resumes.tally.episodes) if self.resumes else 0

    @property
    def schedule(self) -> Schedule | None:
        """None where a resumed run lacks only its end."""
        left = self.spec.n_episodes - self.episodes_done
        return Schedule(self.episode_s, left) if left > 0 else None


def make_plan(
    choice: SpecChoice,
    options: RobotOptions,
    settings: dict[str, Any],
    resumes: Unfinished | None = None,
    *,
    has_stage: bool = False,
) -> Plan:
    """With `has_stage`, a twin sets each scene."""
    spec, path = choice.load()
    if spec.checkpoint == PLACEHOLDER:
        raise UserError(f"{path} leaves the checkpoint open. Give one with --checkpoint.")
    module = load_module(spec.task)
    if spec.velocity:
        if COMMAND not in module.contract.observation_slices:
            raise UserError(
                f"{path}: 'velocity': the policy of {module.task} takes no command. Remove the key."
            )
        given = {"hardware": {"velocity_command": {"velocity": list(spec.velocity)}}}
        settings = merge(given, settings)
        if not flattened(given).items() <= flattened(settings).items():
            raise UserError(f"{path} gives the velocity, and the report will show that one. Change it there.")
    setup = options.setup(module, settings, [beside(path.parent, name) for name in spec.hardware])
    model = load_model(
        spec.checkpoint,
        module.task,
        module.contract,
        algo=None if spec.algo.upper() == PLACEHOLDER else spec.algo,
        beside=None if choice.checkpoint else path.parent,
    )
    require_quick(model.source, module.contract, model.path)
    if spec.recover is not None:
        from srb.workflows.recovery_policy import load_recovery

        recovery = load_recovery(spec.recover, module, None if choice.recover else path.parent)
        setup = replace(setup, recovery=recovery)
    resolved = {
        "recover": setup.recovery and setup.recovery.path,
        "checkpoint": str(model.path),
        "algo": model.algo or ("onnx" if spec.algo.upper() == PLACEHOLDER else spec.algo),
        "hardware": tuple(setup.hardware),
        "sim_baseline": located(spec.sim_baseline, path.parent),
        **_who_judges(spec, module, path, has_stage),
    }
    spec = spec.model_copy(update=resolved)
    _check_tracked(spec, module, path)
    baseline = resumes.tally.header["baseline"] if resumes else read_baseline(spec)
    plan = Plan(spec, module, model, setup, baseline, resumes)
    if baseline and abs(baseline.get(WALL_SECONDS, plan.episode_s) / plan.episode_s - 1) > 0.1:
        log.warning(
            "Warning: the baseline's episodes last %.3g s, and this run's up to %.3g s. "
            "Most metrics depend on that.",
            *(baseline[WALL_SECONDS], plan.episode_s),
        )
    return plan


def _who_judges(spec: Spec, module: Module, path: Path, has_stage: bool) -> dict[str, str | None]:
    sees_success = scorer_of(module.task, module.contract).SUCCESS_RULE is not None
    judge = spec.success_from or ("task" if sees_success else "operator")
    if judge == "task" and not sees_success:
        raise UserError(
            f"{path}: 'success_from': {module.task} cannot see success. Remove the key, or give operator."
        )
    usual: str | None = "operator" if judge == "operator" else "none"
    if usual == "none" and starts_fallen(module.contract):
        usual = None if has_stage else "operator"  # A rehearsal's saved spec may be given to a robot.
    return {"success_from": judge, "scene_reset": spec.scene_reset or usual}


def _check_tracked(spec: Spec, module: Module, path: Path) -> None:
    measured = (SUCCESS, WALL_SECONDS, *scorer_of(module.task, module.contract).METRICS)
    # A misspelt one would leave its metric bounded from the wrong side.
    for name in sorted(set(spec.thresholds.lower_is_better_metrics) - {*measured, *spec.metrics_to_track}):
        raise UserError(
            f"{path}: 'thresholds.lower_is_better_metrics': the task has no metric '{name}'. "
            f"{suggestion(name, measured)}"
        )
    for name in sorted(set(spec.metrics_to_track) - set(measured)):
        problem = f"{path}: 'metrics_to_track': the task has no metric '{name}'. {suggestion(name, measured)}"
        if any(spec.sim_baseline.model_dump().values()):
            raise UserError(problem)
        log.warning("Warning: %s", problem)
