"""Ten minutes of `real_agent train` on a twin that is not the rover which the policy was trained for."""

import argparse
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.harness import SRB, loopback_environment, machine, markdown_table, result_of, served_twin

TASK = "waypoint_navigation"
TRAINING_S = 600
SPEC = f"{{task: {TASK}, checkpoint: REQUIRED_AT_RUNTIME, rerun: {{record_to_rrd: false}}}}"
FIGURES = ("n_episodes", "success_rate", "tracking_error", "final_tracking_error")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="A run to start from. By default, sbx_sac is trained.")
    parser.add_argument("--wheel-radius", type=float, default=0.08, help="The policy knows 0.0625 m.")
    parser.add_argument("--episodes", type=int, default=4, help="Of 60 s, before and after.")
    options = parser.parse_args()
    wrong = (f"twin.wheel_radius_m={options.wheel_radius}", "twin.delay_s=0.3")
    folder = Path(mkdtemp(prefix="fine-tuning-"))
    print(f"The runs are in {folder}", flush=True)
    (folder / "spec.yaml").write_text(SPEC)
    with loopback_environment() as env:
        pretrain = [SRB, "agent", "train", "--env", TASK, "--algo", "sbx_sac"]
        model = str(options.model.resolve()) if options.model else result_of(pretrain, env, folder)["run_dir"]
        with served_twin([*wrong, "twin.seed=1000"], env) as joined:
            train = [SRB, "real_agent", "train", "--env", TASK, "--model", model, f"--duration={TRAINING_S}"]
            trained = result_of([*train, "--yes"], joined, folder)
        rehearse = [SRB, "real_agent", "rehearse", "--spec=spec.yaml", f"--episodes={options.episodes}"]
        before, after = (
            result_of([*rehearse, *wrong, "--no-rerun-web", "--checkpoint", one], env, folder)["metrics"]
            for one in (model, trained["artifact"])
        )
    cut = 1 - after["tracking_error"] / before["tracking_error"]
    missed = trained["timing"]["missed_periods"] / trained["timing"]["steps"]
    rows = [{"Figure": one, "Before": f"{before[one]:.3g}", "After": f"{after[one]:.3g}"} for one in FIGURES]
    print(machine())
    print(markdown_table(rows))
    print(f"Tracking error cut by {cut:.0%}; the goal is a third.")
    print(f"{trained['steps']:,} steps and {trained['updates']:,} updates. Faults: {trained['faults']}")
    print(f"{missed:.2%} of periods missed; the goal is under 1%.")


if __name__ == "__main__":
    main()
