"""Collects demonstrations on the twin, clones them with robomimic, and rehearses and evaluates the clone.

The shipped policy demonstrates. Every step is a command as a user types it. Only the training runs where
robomimic is installed; its artifact is run from this environment.
"""

import argparse
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from benchmarks.harness import (
    ROOT,
    SRB,
    BenchmarkError,
    Environment,
    loopback_environment,
    machine,
    markdown_table,
    result_of,
    run,
    served_twin,
)
from srb.datasets.reader import open_dataset

TASK = "waypoint_navigation"
HORIZON = 150
FIRST_SCENE = 100  # A rehearsal stages the scenes from 0.
# Patient, so that a busy computer does not end the run.
PATIENT = (
    "safety.connect_timeout_s=30",
    "safety.guard_silence_s=5",
    "safety.hold_age_s=5",
    "hardware.ros_tf.max_transform_age_s=5",
)


def _collect(scenes: int, env: Environment, project: Path) -> Path:
    """One episode in each scene, since only a new twin has a new one."""
    for scene in range(scenes):
        start = ["--resume"] if scene else ["--model", TASK, f"--horizon={HORIZON}"]
        command = [SRB, "real_agent", "collect", "--env", TASK, *PATIENT, f"--num_episodes={scene + 1}", "-y"]
        with served_twin([f"twin.seed={FIRST_SCENE + scene}"], env) as joined:
            run([*command, *start], joined, project)
    return next(project.glob(f"logs/{TASK}/collect/*/"))


def _success(result: dict[str, Any]) -> str:
    metrics = result["metrics"]
    return f"{metrics['success_rate']:.0%}, {metrics['tracking_error'] * 100:.1f} cm"


def _figures(name: str, model: str, env: Environment, project: Path) -> dict[str, str]:
    rehearsal = result_of(
        [SRB, "real_agent", "rehearse", "--spec", TASK, "--checkpoint", model, "--no-rerun-web"], env, project
    )
    evaluate = [SRB, "agent", "eval", "--env", TASK, "--model", model, "--episodes=50"]
    return {
        "Policy": name,
        "Rehearsal": f"exit {rehearsal['exit_code']}: {_success(rehearsal)}",
        "50 episodes of 60 s": _success(result_of(evaluate, env, project)),
        "50 episodes of 8 s": _success(result_of([*evaluate, "env.episode_length_s=8"], env, project)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=40)
    parser.add_argument("--dataset", type=Path, help="of an earlier run, in place of collecting")
    parser.add_argument("--folder", type=Path, default=ROOT / "build", help="where the runs are kept")
    parser.add_argument(
        "--trainer", type=Path, default=ROOT / "build/formats/bin/srb", help="an `srb` that has robomimic"
    )
    given = parser.parse_args()
    if not given.trainer.is_file():
        raise BenchmarkError(f"There is no {given.trainer}. Run `make test-formats`, or give --trainer.")
    given.folder.mkdir(exist_ok=True)
    project = Path(mkdtemp(prefix="cloning-", dir=given.folder.resolve()))
    with loopback_environment() as env:
        dataset = given.dataset.resolve() if given.dataset else _collect(given.scenes, env, project)
        train = ["agent", "train", "--env", TASK, "--algo=robomimic_bc", "--dataset", str(dataset)]
        training_s = run([str(given.trainer.absolute()), *train], env, project)
        artifact = str(next(project.glob(f"logs/{TASK}/robomimic_bc/*/artifact")))
        rows = [_figures("Clone", artifact, env, project), _figures("Demonstrator", TASK, env, project)]
    with open_dataset(dataset) as demos:
        size = f"{len(demos)} demonstrations, {sum(demo.attrs['num_samples'] for demo in demos)} steps"
    print(f"{machine()}\n{size}; training took {training_s:.0f} s; the runs are in {project}\n")
    print(f"Success and mean tracking error:\n\n{markdown_table(rows)}")


if __name__ == "__main__":
    main()
