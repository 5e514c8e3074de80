"""`srb agent train`."""

import logging
import shlex
from collections.abc import Sequence
from pathlib import Path

from srb.learning.settings import PpoSettings
from srb.policies.artifact import WEIGHTS, write_manifest
from srb.recording.folders import new_run_folder, versions
from srb.settings.errors import UserError, require, unknown
from srb.settings.model import parse
from srb.settings.overrides import parse_overrides
from srb.sim.registry import make_sim_env

log = logging.getLogger(__name__)

ALGOS = ("sb3_ppo",)
# Reaching the target is the hard part, and a full episode spends most of its minute just following it.
TRAINING_EPISODE_S = 10.0


def train(
    env_id: str,
    overrides: Sequence[str] = (),
    *,
    algo: str = "sb3_ppo",
    seed: int = 0,
    logdir: Path = Path("logs"),
) -> Path:
    """Train in simulation, and return the artifact's folder."""
    algo = algo.lower()
    if algo not in ALGOS:
        raise unknown("algo", algo, ALGOS)
    settings = parse_overrides(overrides, ("env", "agent"))
    env_settings = {"episode_length_s": TRAINING_EPISODE_S} | settings["env"]
    env = make_sim_env(env_id, env_settings)
    if maps := [leaf.name for leaf in env.contract.observations if leaf.is_array]:
        raise UserError(
            f"{algo} is trained on a plain vector here, and {env.task} also has {', '.join(maps)}."
        )
    agent = parse(PpoSettings, settings["agent"], algo, "agent")
    for module in ("stable_baselines3", "onnxscript", "mujoco"):
        require(module, "train", "Training")
    from srb.learning.sb3 import export_onnx, train_ppo

    folder = new_run_folder(logdir / env.task / algo)
    log.info("Training into %s", folder)
    model = train_ppo(lambda: make_sim_env(env_id, env_settings), agent, seed, folder / "ckpt")
    export_onnx(model, folder / "artifact" / WEIGHTS)
    command = ["srb", "agent", "train", "--env", env.task, "--algo", algo, "--seed", str(seed), *overrides]
    provenance = {
        "command": shlex.join(command),
        "env": env.settings.model_dump(mode="json"),
        "agent": agent.model_dump(mode="json"),
        "versions": versions("stable-baselines3", "torch", "mujoco", "gymnasium", "numpy"),
    }
    write_manifest(folder / "artifact", env.task, algo, env.contract, provenance)
    return folder / "artifact"
