"""`srb real_agent zero`, `rand` and `eval`."""

from functools import cache
from pathlib import Path
from typing import Any

from srb.hardware.profile import PROFILE_GROUPS
from srb.recording.folders import new_run_folder
from srb.recording.tally import tally_run
from srb.runtime.episodes import Schedule, run_episodes
from srb.runtime.modules import Module, load_module
from srb.runtime.session import Recording
from srb.settings.errors import UserError
from srb.settings.model import Positive, Settings, parse
from srb.settings.overrides import parse_overrides
from srb.workflows.options import RobotOptions, operated
from srb.workflows.outcome import Outcome
from srb.workflows.sources import make_source


class _RuntimeEnvSettings(Settings):
    episode_length_s: Positive


def drive(
    verb: str,
    env_id: str,
    options: RobotOptions,
    *,
    model: str | Path | None = None,
    episodes: int | None = None,
    duration_s: float | None = None,
    shadow: bool = False,
    logdir: Path = Path("logs"),
) -> dict[str, Any]:
    """Run until the episodes or the duration are over, or until a fault or a signal. Returns the result."""
    settings = parse_overrides(options.overrides, ("env", *PROFILE_GROUPS))
    module = load_module(env_id)
    schedule = Schedule(_episode_length_s(module, settings["env"]), episodes, duration_s)
    setup = options.setup(module, settings)
    source = make_source(verb, module.task, module.contract, model)
    folder = cache(lambda: new_run_folder(logdir / module.task / verb))
    recording = Recording(logdir, folder, {"episode_s": schedule.episode_s, "model": model and str(model)})
    with Outcome() as outcome, operated(setup, recording, yes=options.yes, arm=not shadow) as cycle:
        outcome.started = True
        run_episodes(cycle, source, schedule)
    tally = tally_run(folder())
    return {
        "exit_code": outcome.exit_code,
        "run_dir": str(folder()),
        "metrics": tally.metrics(),
        "faults": tally.faults or outcome.faults,  # A log that failed cannot say so itself.
        "timing": tally.timing(),
    }


def _episode_length_s(module: Module, given: dict[str, Any]) -> float:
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
