"""`srb real_agent zero`, `rand` and `eval`, and the run that `teleop` and `ros` share with them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from srb.checkpoints.speed import require_quick
from srb.hardware.profile import PROFILE_GROUPS
from srb.policies.sources import Source
from srb.recording.folders import new_run_folder
from srb.recording.tally import tally_run
from srb.runtime.episodes import Schedule, run_episodes
from srb.runtime.modules import Module, load_module
from srb.runtime.operator import Operator
from srb.runtime.session import Link, Recording
from srb.runtime.setup import Setup
from srb.settings.errors import UserError
from srb.settings.model import Positive, Settings, parse
from srb.settings.overrides import parse_overrides
from srb.tasks.legged import starts_fallen
from srb.workflows.options import RobotOptions, operated
from srb.workflows.outcome import Outcome
from srb.workflows.recovery_task import refuse_if_fallen
from srb.workflows.sources import make_source


class _RuntimeEnvSettings(Settings):
    episode_length_s: Positive


@dataclass(frozen=True)
class RunOptions:
    episodes: int | None = None
    duration_s: float | None = None
    shadow: bool = False
    logdir: Path = Path("logs")
    recover: str | None = None
    """The model that gets a fallen walker up."""


class Driver(NamedTuple):
    source: Source
    header: dict[str, Any]
    """What the log says of it."""
    link: Link | None = None
    tries_the_task: bool = True
    """If not, its score means nothing, and is not shown."""


def drive(
    verb: str,
    env_id: str,
    options: RobotOptions,
    run: RunOptions,
    model: str | Path | None = None,
    algo: str | None = None,
) -> dict[str, Any]:
    def make_driver(module: Module, _: Setup) -> Driver:
        if verb == "rand" and not run.shadow:
            refuse_if_fallen(module.contract, "`rand`", "Add --shadow, or use `srb agent rand`")
        source, path = make_source(verb, module.task, module.contract, model, algo, run.logdir)
        if path:
            require_quick(source, module.contract, path)
        return Driver(source, {"model": path and str(path)})

    return run_verb(verb, env_id, options, run, make_driver)


def run_verb(
    verb: str,
    env: str | Module,
    options: RobotOptions,
    run: RunOptions,
    make_driver: Callable[[Module, Setup], Driver],
) -> dict[str, Any]:
    """Run until the episodes or the duration are over, or until a fault or a signal. Returns the result."""
    settings = parse_overrides(options.overrides, ("env", *PROFILE_GROUPS))
    module = load_module(env) if isinstance(env, str) else env
    schedule = Schedule(episode_length_s(module, settings["env"]), run.episodes, run.duration_s)
    setup = options.setup(module, settings)
    if run.recover is not None:
        from srb.workflows.recovery_policy import load_recovery

        setup = replace(setup, recovery=load_recovery(run.recover, module))
    # A limp robot invites someone to lay it out anew, so it must not start again unasked.
    has_several = run.episodes != 1 and (run.duration_s or math.inf) > schedule.episode_s
    if starts_fallen(module.contract) and not has_several:
        schedule = replace(schedule, episodes=1)  # One that is ended early leaves time for another.
    operator = Operator(sets_scene=starts_fallen(module.contract) and has_several and not run.shadow)
    source, header, link, tries_the_task = make_driver(module, setup)
    folder = cache(lambda: new_run_folder(run.logdir / module.task / verb))
    recording = Recording(run.logdir, folder, {"episode_s": schedule.episode_s, **header})
    with (
        Outcome() as outcome,
        operated(
            setup, recording, yes=options.yes, arm=not run.shadow, operator=operator, human=link
        ) as cycle,
    ):
        outcome.started = True
        run_episodes(cycle, source, schedule, operator=operator, show_scores=tries_the_task)
    tally = tally_run(folder())
    return {
        "exit_code": outcome.exit_code,
        "run_dir": str(folder()),
        "shadow": run.shadow,
        "metrics": tally.metrics(),
        "faults": tally.faults or outcome.faults,  # A log that failed cannot say so itself.
        "timing": tally.timing(),
        **({"falls": tally.falls} if setup.recovery else {}),
    }


def episode_length_s(module: Module, given: dict[str, Any]) -> float:
    """Every other `env.*` setting is part of the module, and may only be repeated."""
    recorded = module.env_settings
    for key, value in given.items():
        if key != "episode_length_s" and recorded.get(key) != value:
            raise UserError(
                f"env.{key} cannot be set for one run; only env.episode_length_s can. "
                f"Settings of the env go to `srb real_agent gen --env {module.task}`."
            )
    length = {"episode_length_s": given.get("episode_length_s", module.episode_length_s)}
    return parse(_RuntimeEnvSettings, length, "Overrides", "env").episode_length_s
