"""The ghost of a run: its policy in the simulator, from the run's own starts and after its own targets."""

import shutil
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from srb.contract.geometry import IDENTITY
from srb.policies.artifact import load_model
from srb.recording.run_log import LOG_NAME, read_log
from srb.recording.tally import Tally
from srb.recording.tracks import read_tracks
from srb.reports.publish import GHOST_NAME
from srb.settings.errors import UserError, require
from srb.settings.files import locked, replacing

REPORT_STEPS = 30_000
"""Every run gets a ghost of up to this many steps, which takes a few seconds."""


def keep_ghost(folder: Path, tally: Tally) -> None:
    """In the run's folder, where it outlives the policy's file."""
    if not (tally.steps and "env_settings" in tally.header and find_spec("mujoco")) or ghost_covers(
        folder, tally
    ):
        return
    with TemporaryDirectory(prefix="srb-ghost-") as scratch:
        if simulate_ghost(folder, tally, Path(scratch), most_steps=REPORT_STEPS):
            with locked(folder), replacing(folder / GHOST_NAME) as partial:
                shutil.copyfile(Path(scratch, LOG_NAME), partial)


def ghost_covers(folder: Path, tally: Tally) -> bool:
    """Whether the kept ghost was made from the log as it is now."""
    ghost = folder / GHOST_NAME
    return ghost.exists() and next(read_log(ghost))["of_steps"] == tally.steps


def simulate_ghost(
    folder: Path,
    tally: Tally,
    target: Path,
    checkpoint: str | Path | None = None,
    most_steps: int | None = None,
) -> bool:
    """False, with nothing written, where the log does not show the robot in a fixed frame."""
    header, tracks = tally.header, read_tracks(folder, most_steps)
    posed = {
        ep: track
        for ep, track in tracks.items()
        if track.has_poses and (track.columns["robot"] != IDENTITY).any()
    }
    if not posed:
        return False
    require("mujoco", "sim", "Simulating the run's starts")
    from srb.sim.registry import SIM_ENVS, make_sim_env
    from srb.sim.rollout import Start, simulate

    env = make_sim_env(header["task"], header["env_settings"] | SIM_ENVS[header["task"]].undisturbed)
    model = load_model(checkpoint or header["spec"]["checkpoint"], env.task, env.contract)
    if model.sha256 != header["policy_sha256"]:
        raise UserError(f"{model.path} is not the policy that the run had.")
    starts = (Start(ep, float(track.t[-1]), ep, {"track": track}) for ep, track in posed.items())
    whole = most_steps is None or tally.steps + len(tally.attempts) < most_steps
    simulate(
        env, model.source, starts, target, session_id=header["session_id"], of_steps=tally.steps, whole=whole
    )
    return True
