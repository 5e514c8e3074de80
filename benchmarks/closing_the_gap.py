"""Identify a rover that is late and slips, retrain with its ranges, and compare with the shipped policy."""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from benchmarks.harness import SRB, Environment, loopback_environment, machine, markdown_table, result_of
from srb.recording.tracks import read_tracks

TASK = "waypoint_navigation"
HIDDEN = {"delay_s": 0.3, "slip": 0.3}
TWIN = [f"twin.{key}={value}" for key, value in HIDDEN.items()]
TRAINING = ("env.max_observation_delay_steps=0", "env.episode_length_s=15", "agent.learning_rate=0.001")
SPEC = f"{{task: {TASK}, checkpoint: REQUIRED_AT_RUNTIME, rerun: {{record_to_rrd: false}}}}"
UNSEEN_SEED = 900_000
APPROACH_S = 15.0


def retrain(start: Path | None, steps: int, env: Environment, folder: Path) -> str:
    rehearsal = result_of(
        [SRB, "real_agent", "rehearse", f"--spec={TASK}", "--no-rerun-web", *TWIN], env, folder
    )
    identified = result_of([SRB, "real_agent", "identify", rehearsal["session_dir"]], env, folder)
    for channel in identified["channels"]:
        print(f"{channel['name']}: gain {channel['gain']:.3f}, delay {channel['delay_s']:.3f} s", flush=True)
    ranges = f"env.randomisation={identified['randomisation']}"
    train = [SRB, "agent", "train", f"--env={TASK}"]
    # The shipped policy has no checkpoint, but this is the command that made it.
    run = (
        start.resolve()
        if start
        else result_of([*train, "--algo=sb3_ppo", "--seed=0"], env, folder)["run_dir"]
    )
    further = [f"--model={run}", ranges, *TRAINING, f"agent.n_timesteps={steps}"]
    return str(result_of([*train, *further], env, folder)["artifact"])


def row(where: str, policy: str, metrics: dict[str, float], run: str) -> dict[str, str]:
    tracks = read_tracks(Path(run)).values()
    later = [
        np.hypot(*(track.columns["robot"] - track.columns["target"])[track.t > APPROACH_S, :2].T).mean()
        for track in tracks
    ]
    return {
        "On": where,
        "Policy": policy,
        "Success": f"{metrics['success_rate']:.0%} of {len(tracks)}",
        "tracking_error, cm": f"{metrics['tracking_error'] * 100:.2f}",
        f"After {APPROACH_S:g} s": f"{np.mean(later) * 100:.2f}",
        "final_tracking_error": f"{metrics['final_tracking_error'] * 100:.2f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="What an earlier run of this trained.")
    parser.add_argument("--start", type=Path, help="The shipped policy's run. By default it is made again.")
    parser.add_argument("--steps", type=int, default=900_000)
    parser.add_argument("--episodes", type=int, default=4, help="Of 60 s on the twin, for each policy.")
    parser.add_argument("--simulated", type=int, default=40, help="The same in simulation.")
    options = parser.parse_args()
    folder = Path(mkdtemp(prefix="closing-the-gap-"))
    print(f"The runs are in {folder}", flush=True)
    with loopback_environment() as env:
        model = (
            str(options.model.resolve())
            if options.model
            else retrain(options.start, options.steps, env, folder)
        )
        policies = {"Shipped": TASK, "Retrained": model}

        def measure(policy: str) -> list[dict[str, str]]:
            checkpoint, project = policies[policy], folder / policy
            project.mkdir()
            (project / "spec.yaml").write_text(SPEC)
            rehearse = [SRB, "real_agent", "rehearse", "--spec=spec.yaml", "--no-rerun-web", *TWIN]
            scenes = [f"twin.seed={UNSEEN_SEED}", f"--episodes={options.episodes}"]
            twin = result_of([*rehearse, *scenes, f"--checkpoint={checkpoint}"], env, project)
            as_the_twin = [f"env.randomisation.{key}={value}" for key, value in HIDDEN.items()]
            as_the_twin += ["env.noise_scale=0", "env.max_observation_delay_steps=0"]
            evaluate = [SRB, "agent", "eval", f"--env={TASK}", f"--model={checkpoint}", *as_the_twin]
            scenes = [f"--seed={UNSEEN_SEED}", f"--episodes={options.simulated}"]
            simulated = result_of([*evaluate, *scenes], env, project)
            return [
                row("The twin", policy, twin["metrics"], twin["session_dir"]),
                row("Simulation", policy, simulated["metrics"], simulated["run_dir"]),
            ]

        with ThreadPoolExecutor() as pool:  # The twins keep real time, each on a domain of its own.
            shipped, retrained = pool.map(measure, policies)
    print(machine())
    print(markdown_table([one for pair in zip(shipped, retrained, strict=True) for one in pair]))
    for before, after in zip(shipped, retrained, strict=True):
        ratio = float(after["tracking_error, cm"]) / float(before["tracking_error, cm"])
        print(f"{before['On']}: {ratio:.0%} of the shipped policy's tracking error; the goal is 50%.")


if __name__ == "__main__":
    main()
