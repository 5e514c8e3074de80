"""The ghost of a run: its policy in the simulator, from the run's own starts and after its own targets."""

import shutil
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from srb.checkpoints.loader import load_model
from srb.contract import Contract
from srb.contract.geometry import IDENTITY
from srb.recording.run_log import LOG_NAME, Record, free_bytes, read_log
from srb.recording.tally import Tally
from srb.recording.tracks import read_tracks
from srb.reports.extras import GHOST_NAME
from srb.settings.errors import UserError
from srb.settings.files import locked, replacing
from srb.tasks.legged import legged_facts
from srb.tasks.legged_command import command_reader

if TYPE_CHECKING:
    from srb.sim.env import SimEnv
    from srb.sim.rollout import Start

REPORT_STEPS = 30_000
"""Every run gets a ghost of up to this many steps: 2 s of work for a rover, and 12 s for a Go2."""
_ROOM_BYTES = 64 << 20  # The verdict has first claim on a disk that is nearly full.


def keep_ghost(folder: Path, tally: Tally) -> None:
    """In the run's folder, where it outlives the policy's file."""
    if not (find_spec("mujoco") and free_bytes(folder) > _ROOM_BYTES):
        return
    with TemporaryDirectory(prefix="srb-ghost-") as scratch:
        if simulate_ghost(folder, tally, Path(scratch), most_steps=REPORT_STEPS):
            with locked(folder), replacing(folder / GHOST_NAME) as partial:
                shutil.copyfile(Path(scratch, LOG_NAME), partial)


def simulate_ghost(
    folder: Path,
    tally: Tally,
    target: Path,
    checkpoint: str | Path | None = None,
    most_steps: int | None = None,
) -> bool:
    """False, with nothing written, where the simulator cannot be given the run's starts."""
    from srb.sim.rollout import simulate

    header = tally.header
    is_legged = "contract" in header and legged_facts(Contract.model_validate(header["contract"]))
    if not (staged := (_legged_starts if is_legged else _starts)(folder, header, most_steps)):
        return False
    env, starts = staged
    last_used = (tally.resumptions[-1] if tally.resumptions else header["spec"])["checkpoint"]
    model = load_model(checkpoint or last_used, env.task, env.contract, algo=header["spec"]["algo"])
    if model.sha256 != header["policy_sha256"]:
        raise UserError(f"{model.path} is not the policy that the run had.")
    whole = most_steps is None or tally.steps + len(tally.attempts) < most_steps
    simulate(
        env, model.source, starts, target, session_id=header["session_id"], of_steps=tally.steps, whole=whole
    )
    return True


def _starts(folder: Path, header: Record, most_steps: int | None) -> "tuple[SimEnv, list[Start]] | None":
    from srb.sim.registry import sim_env_class
    from srb.sim.rollout import Start

    kind = sim_env_class(header["task"])
    if not (kind and "env_settings" in header and (kind.takes_tracks or "twin" in header)):
        return None
    settings, twin = header["env_settings"] | kind.undisturbed, header.get("twin", {})
    starts = [
        Start(ep, float(track.t[-1]), twin.get("seed", 0) + ep, {"track": track})
        for ep, track in read_tracks(folder, most_steps).items()
        # With the robot at the root of its frames, its start is not known.
        if track.has_poses and (track.columns["robot"] != IDENTITY).any()
    ]
    if not starts:
        return None
    return kind(**settings | ({"missions": twin["missions"]} if twin.get("missions") else {})), starts


def _legged_starts(
    folder: Path, header: Record, most_steps: int | None
) -> "tuple[SimEnv, list[Start]] | None":
    """A walker starts as it stood, though at rest, and is given the commands that the run's policy saw."""
    from srb.sim.legged_env import LeggedEnv
    from srb.sim.rollout import Start

    contract, seed = Contract.model_validate(header["contract"]), header.get("twin", {}).get("seed", 0)
    options: dict[int, dict[str, Any]] = {}
    lengths_s: dict[int, float] = {}
    command_in = command_reader(contract)
    for record in islice((record for record in read_log(folder) if "obs" in record), most_steps):
        if "event" in record:  # The last attempt at an episode counts.
            options[record["ep"]] = {
                "joints": record["joints"],
                "pose": record["poses"]["robot"],
                "commands": [],
            }
        options[record["ep"]]["commands"].append(command_in(record["obs"]))
        lengths_s[record["ep"]] = record.get("t", 0.0)
    starts = [Start(ep, length_s, seed + ep, options[ep]) for ep, length_s in lengths_s.items() if length_s]
    return (LeggedEnv(header["task"], contract, max(lengths_s.values())), starts) if starts else None
