"""The Go2 walker on twins: the shipped one in rehearsals, and an ablation of its training."""

import argparse
import itertools
import math
import shutil
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.harness import SRB, BenchmarkError, loopback_environment, machine, markdown_table, result_of
from srb.checkpoints.loader import load_model
from srb.policies.artifact import read_manifest
from srb.sim.legged_env import LeggedEnv
from srb.sim.randomisation import Randomisation
from srb.tasks.velocity import FALLEN_RAD
from srb.workflows.train import train
from srb.workflows.train_plan import TrainOptions

TASK, LENGTH_S = "locomotion", 6.0
STRAIGHT, CURVE = (0.5, 0.0, 0.0), (0.5, 0.0, 0.6)
CORNERS = [dict(zip("xyz", signs, strict=True)) for signs in itertools.product((0.1, -0.1), repeat=3)]
ARMS = {
    "nothing": ["env.randomisation=none", "env.action_history=0"],
    "randomisation": ["env.action_history=0"],
    "randomisation and history": [],
}
TWINS = {
    "Nominal": (0.0, False),
    "100 ms": (0.1, False),
    "±10 cm": (0.0, True),
    "Both": (0.1, True),
    "150 ms, ±10 cm": (0.15, True),
}


def rehearsals(checkpoint: str) -> None:
    """Over DDS, with the guard. Each corner has a seed of its own, which draws the rest of `sprint`."""
    rows = []
    with loopback_environment() as env, TemporaryDirectory() as folder:
        for seed, corner in enumerate(CORNERS):
            words = ["twin.clock=simulated", f"twin.seed={1000 + 10 * seed}", "twin.randomisation=sprint"]
            words += ["twin.randomisation.delay_s=0.1"]
            words += [f"twin.randomisation.com_m.{axis}={shift}" for axis, shift in corner.items()]
            spec = Path(folder, "spec.yaml")
            turn = CURVE[2] * (1 if corner["x"] * corner["y"] * corner["z"] > 0 else -1)
            spec.write_text(
                f"task: {TASK}\ncheckpoint: {checkpoint}\nn_episodes: 2\nmax_episode_seconds: {LENGTH_S}\n"
                f"velocity: [0.5, 0, {turn}]\nthresholds: {{success_rate_min: 1.0}}\n"
            )
            result = result_of(
                [SRB, "real_agent", "rehearse", "--spec", str(spec), *words], env, Path(folder)
            )
            shown = ("success_rate", "velocity_error", "turn_error", "max_tilt_deg", "crash_rate")
            row = {"x, y, z (cm)": ", ".join(f"{100 * shift:+.0f}" for shift in corner.values())}
            row |= {"Turn (rad/s)": f"{turn:+g}", "Exit code": str(result["exit_code"])}
            rows.append(row | {name: f"{result['metrics'].get(name, float('nan')):.2f}" for name in shown})
    print(markdown_table(rows))


def episodes(artifact: Path, delay_s: float, shifted: bool) -> list[dict[str, Any]]:
    """One for each corner, in turn straight and on a curve, on the twin in this process."""
    contract = read_manifest(artifact).contract
    source, results = load_model(artifact, TASK, contract).source, []
    for seed, corner in enumerate(CORNERS):
        terms = {"delay_s": delay_s, "start_joint_rad": (-0.05, 0.05), "com_m": corner if shifted else None}
        twin = LeggedEnv(TASK, contract, LENGTH_S, randomisation=Randomisation().changed(terms))
        command = CURVE if seed.bit_count() % 2 else STRAIGHT
        observation, over = twin.reset(seed=seed, options={"commands": [command]})[0], False
        source.reset()
        while not over:
            observation, _, _, over, info = twin.step(source.act(*twin.inputs.split(observation)))
            fell = math.radians(info["episode_metrics"]["max_tilt_deg"]) >= FALLEN_RAD
            over |= fell
        results.append({"success": info["success"], "fell": fell, **info["episode_metrics"]})
    return results


def trained(folder: Path, settings: list[str], steps: int, seed: int) -> Path:
    """One that was finished before is not trained again."""
    if not (artifact := folder / "artifact").exists():
        result = train(
            TASK, [*settings, f"agent.n_timesteps={steps}"], TrainOptions(seed=seed, logdir=folder)
        )
        if result["exit_code"] or result["steps"] < steps:
            raise BenchmarkError(f"The training in {folder} ended early.")
        shutil.copytree(result["artifact"], artifact)
    return artifact


def ablation(logdir: Path, steps: int, seeds: int) -> None:
    rows = []
    for arm, settings in ARMS.items():
        folders = (logdir / f"{arm.replace(' ', '_')}_{steps}_{seed}" for seed in range(seeds))
        artifacts = [trained(folder, settings, steps, seed) for seed, folder in enumerate(folders)]
        row = {"Trained with": arm}
        for name, twin in TWINS.items():
            by_seed = [episodes(artifact, *twin) for artifact in artifacts]
            results = list(itertools.chain(*by_seed))
            errors = [one["velocity_error"] for one in results if not one["fell"]]
            row[name] = (
                "+".join(str(sum(one["success"] for one in its)) for its in by_seed)
                + f"; {sum(one['fell'] for one in results)} fell"
                + (f"; {fmean(errors):.0%}" if errors else "")
            )
        rows.append(row)
    print(f"Successes of {len(CORNERS)} for each seed; falls; the others' mean velocity error")
    print(markdown_table(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("rehearsals", "ablation"))
    parser.add_argument("--checkpoint", default=TASK, help="the shipped walker, or an absolute path")
    parser.add_argument("--logdir", type=Path, default=Path("build/ablation"))
    parser.add_argument("--steps", type=int, default=800_000)
    parser.add_argument("--seeds", type=int, default=2)
    given = parser.parse_args()
    print(machine())
    if given.what == "rehearsals":
        rehearsals(given.checkpoint)
    else:
        ablation(given.logdir, given.steps, given.seeds)
