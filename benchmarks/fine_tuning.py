"""Ten minutes of `real_agent train` on a twin that is not the rover which the policy was trained for."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.harness import SRB, Child, loopback_environment, machine, markdown_table

TASK = "waypoint_navigation"
TRAINING_S = 600
SPEC = f"{{task: {TASK}, checkpoint: REQUIRED_AT_RUNTIME, rerun: {{record_to_rrd: false}}}}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="A run to start from. By default, sbx_sac is trained.")
    parser.add_argument("--wheel-radius", type=float, default=0.08, help="The policy knows 0.0625 m.")
    parser.add_argument("--episodes", type=int, default=4, help="Of 60 s, before and after.")
    options = parser.parse_args()
    wrong = (f"twin.wheel_radius_m={options.wheel_radius}", "twin.delay_s=0.3")
    with tempfile.TemporaryDirectory() as name, loopback_environment() as env:
        folder = Path(name)
        (folder / "spec.yaml").write_text(SPEC)
        model = (
            options.model or srb(env, folder, "agent", "train", "-e", TASK, "--algo", "sbx_sac")["run_dir"]
        )
        model = Path(model).resolve()
        twin = [SRB, "real_agent", "twin", *wrong, "twin.seed=1000", "--domain", env["ROS_DOMAIN_ID"]]
        with Child(twin, env, folder):
            train = ("real_agent", "train", "-e", TASK, "--model", model, "--duration", TRAINING_S, "--yes")
            trained = srb(env, folder, *train)
        rehearse = ("real_agent", "rehearse", "--spec", "spec.yaml", "--no-rerun-web", *wrong)
        before, after = (
            srb(env, folder, *rehearse, "--episodes", options.episodes, "--checkpoint", one)["metrics"]
            for one in (model, trained["artifact"])
        )
    timing = trained["timing"]
    print(machine())
    names = ("n_episodes", "success_rate", "tracking_error", "final_tracking_error")
    print(
        markdown_table({"Figure": n, "Before": f"{before[n]:.3g}", "After": f"{after[n]:.3g}"} for n in names)
    )
    print(
        f"Tracking error cut by {1 - after['tracking_error'] / before['tracking_error']:.0%}; the goal is 33%."
    )
    print(
        f"Training: {trained['steps']:,} steps, {trained['updates']:,} updates, faults {trained['faults']}, "
        f"{timing['missed_periods'] / timing['steps']:.2%} of periods missed; the goal is under 1%."
    )


if __name__ == "__main__":
    main()
