"""`srb real_agent validate`."""

import logging
import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from shutil import which
from typing import Any
from uuid import uuid4

from srb.hardware.profile import PROFILE_GROUPS
from srb.outlets.github import current_commit, why_no_status
from srb.outlets.live_view import live_view
from srb.recording.folders import new_run_folder, utc_stamp, versions
from srb.recording.run_log import RunLog
from srb.runtime.episodes import run_episodes
from srb.runtime.operator import Operator
from srb.runtime.session import Recording
from srb.settings.errors import Fault, UserError
from srb.settings.overrides import parse_overrides
from srb.tasks import scorer_of
from srb.validation.history import HISTORY_NAME, RunList
from srb.validation.spec import Spec, save_spec
from srb.workflows.options import RobotOptions, operated
from srb.workflows.outcome import Outcome
from srb.workflows.plan import Plan, SpecChoice, make_plan

log = logging.getLogger(__name__)

ABORT_NAME = ".abort"


@dataclass(frozen=True)
class Outlets:
    """Who else gets to see the run."""

    wandb: bool = False
    post_status: bool = False
    tensorboard: bool = True
    rerun_web: bool = True


def validate(
    choice: SpecChoice,
    options: RobotOptions | None = None,
    outlets: Outlets | None = None,
    *,
    resume: str | Path | None = None,
) -> dict[str, Any]:
    """Run the spec, or the rest of the run in `resume`. Returns the summary, plus `session_dir`."""
    options, outlets = options or RobotOptions(), outlets or Outlets()
    plan = plan_for("validation", choice, options, parse_overrides(options.overrides, PROFILE_GROUPS), resume)
    return conclude(*carry_out(plan, outlets, yes=options.yes), outlets)


def dry_run(choice: SpecChoice, outlets: Outlets | None = None) -> dict[str, Any]:
    """Builds no env and no policy, and never passes."""
    spec = choice.load()[0]
    folder, failures = _new_folder(spec), list[Fault]()
    header = {
        **_facts(spec, None, []),
        "kind": "dry_run",
        "session_id": str(uuid4()),
        "started_at": utc_stamp(),
        "task": spec.task,
        "not_hardware": ["--dry-run"],
        "versions": versions(),
    }
    with closing(RunLog(folder, failures.append, header)) as run_log:
        run_log.event("run_end", ended_at=utc_stamp())
    if failures:
        raise failures[0]
    return conclude(folder, Outcome(), outlets or Outlets())


def plan_for(
    kind: str, choice: SpecChoice, options: RobotOptions, settings: dict[str, Any], resume: str | Path | None
) -> Plan:
    if resume is None:
        return make_plan(choice, options, settings, has_stage=kind == "rehearsal")
    from srb.workflows.resume import plan_the_rest

    return plan_the_rest(resume, kind, choice, options, settings)


def carry_out(
    plan: Plan, outlets: Outlets, *, yes: bool, set_scene: Callable[[int], None] | None = None, **header: Any
) -> tuple[Path, Outcome]:
    """`header` adds to, or replaces, what the log says about the run."""
    spec, resumes = plan.spec, plan.resumes
    if os.environ.get("SRB_ABORT") == "1":
        raise UserError("SRB_ABORT is 1, which stops every run. Unset it.")
    if resumes:
        from srb.workflows.resume import require_same_experiment

        require_same_experiment(plan, resumes)
        (resumes.folder / ABORT_NAME).unlink(missing_ok=True)
    _warn_of_missing(outlets)
    folder = cache(lambda: resumes.folder if resumes else _new_folder(spec))
    recording = Recording(
        resumes.folder if resumes else Path(spec.storage_root), folder, _header(plan, outlets) | header
    )
    operator = Operator(judges=spec.success_from == "operator", sets_scene=spec.scene_reset == "operator")
    # The view outlasts the session, so that the robot's last stop does not wait for it.
    with (
        ExitStack() as view,
        Outcome() as outcome,
        operated(plan.setup, recording, yes=yes, arm=bool(plan.schedule), operator=operator) as cycle,
    ):
        outcome.started = True
        log.info("Run: %s", folder())
        cycle.robot.health_checks.append(partial(_check_abort, str(folder() / ABORT_NAME)))
        if outlets.rerun_web and find_spec("rerun"):
            view.enter_context(
                live_view(folder(), spec.rerun.listen_address, spec.rerun.web_port, spec.rerun.grpc_port)
            )
        cycle.ledger.episode = plan.episodes_done - 1
        if resumes:
            episodes = resumes.tally.episodes
            operator.take_over(cycle, unjudged=bool(episodes) and episodes[-1]["success"] is None)
        if schedule := plan.schedule:
            run_episodes(cycle, plan.model.source, schedule, set_scene, operator)
    return folder(), outcome


def conclude(folder: Path, outcome: Outcome, outlets: Outlets) -> dict[str, Any]:
    from srb.workflows.verdict import (  # SciPy and the reports, which the loop does without.
        give_verdict,
        share,
    )

    summary = give_verdict(folder)
    if outcome.interrupted:
        return summary | {"exit_code": outcome.exit_code}
    share(summary, wandb=outlets.wandb, status=outlets.post_status)
    return summary


def _new_folder(spec: Spec) -> Path:
    folder = new_run_folder(Path(spec.storage_root, spec.task))
    save_spec(spec, folder)
    return folder


def _facts(spec: Spec, baseline: dict[str, float] | None, history: list[dict[str, float]]) -> dict[str, Any]:
    """With these, the log alone gives the same verdict anywhere."""
    return {
        "spec": spec.model_dump(mode="json"),
        "baseline": baseline,
        "history": history,
        "code_sha": current_commit(),
    }


def _header(plan: Plan, outlets: Outlets) -> dict[str, Any]:
    spec, scorer = plan.spec, scorer_of(plan.module.task, plan.module.contract)
    history = RunList.read(Path(spec.storage_root, HISTORY_NAME)).earlier(
        spec.task, spec.algo, "", utc_stamp()
    )
    return {
        **_facts(spec, plan.baseline, history[-spec.drift_window :]),
        "kind": "validation",
        "episode_s": plan.episode_s,
        "env_settings": plan.module.env_settings,
        "policy_sha256": plan.model.sha256,
        "metric_sources": dict(scorer.METRICS),
        "success_rule": scorer.SUCCESS_RULE,
        "tensorboard": outlets.tensorboard,
    }


def _warn_of_missing(outlets: Outlets) -> None:
    """Now, while the operator can still put it right."""
    if outlets.wandb and not find_spec("wandb"):
        log.warning("Warning: --wandb needs the 'wandb' extra, so nothing will be uploaded.")
    if outlets.post_status and not which("gh"):
        log.warning("Warning: --post-status needs GitHub's `gh`, so no status will be posted.")
    elif outlets.post_status and (reason := why_no_status(current_commit())):
        log.warning("Warning: no status will be posted, since %s.", reason)


def _check_abort(path: str, now: float) -> None:
    if os.access(path, os.F_OK):
        raise Fault("external_abort", f"{path} was created.")
    if os.environ.get("SRB_ABORT") == "1":
        raise Fault("external_abort", "SRB_ABORT was set to 1.")
