"""`srb agent zero`, `rand` and `eval`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from srb.recording.folders import new_run_folder
from srb.recording.run_log import read_log
from srb.recording.tally import tally_run
from srb.recording.tracks import in_blocks
from srb.reports.extras import BASELINE_NAME, save_recording
from srb.runtime.episodes import Schedule, log_episode
from srb.settings.errors import require
from srb.settings.files import write_json
from srb.settings.overrides import parse_overrides
from srb.sim.registry import make_sim_env
from srb.sim.rollout import seeded_starts, simulate
from srb.workflows.sources import make_source


def evaluate(
    verb: str,
    env_id: str,
    overrides: Sequence[str] = (),
    *,
    model: str | Path | None = None,
    algo: str | None = None,
    episodes: int = 20,
    duration_s: float | None = None,
    seed: int = 1000,
    logdir: Path = Path("logs"),
) -> dict[str, Any]:
    """Leaves the log, metrics.json and baseline.rrd, the last two being a validation's baseline."""
    env = make_sim_env(env_id, parse_overrides(overrides, ("env",))["env"])
    schedule = Schedule(env.settings.episode_length_s, episodes, duration_s)
    if verb == "eval" and model is None and not algo:
        model = env.shipped_model
    source, _ = make_source(verb, env.task, env.contract, model, algo, logdir, seed)
    require("mujoco", "sim", "Simulation")
    folder = new_run_folder(logdir / env.task / f"sim_{verb}")
    simulate(
        env, source, seeded_starts(env, schedule, seed), folder, log_episode, episode_s=schedule.episode_s
    )
    tally = tally_run(folder)
    metrics = tally.metrics()
    write_json(folder / "metrics.json", metrics)
    save_recording(folder / BASELINE_NAME, "sim", tally.header, in_blocks(read_log(folder)))
    return {"run_dir": str(folder), "metrics": metrics}
