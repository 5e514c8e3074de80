"""Validate for an hour at 200 Hz and watch the memory."""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import harness
from benchmarks.robot import Robot

RATE_HZ = 200
EPISODE_S = 60
# This measures memory; whether a busy machine trips the guard is the soak's question.
PATIENT = ("safety.guard_silence_s=5", "safety.hold_age_s=5", "hardware.ros_tf.max_transform_age_s=5")


def long_run(project: Path, seconds: float, env: harness.Environment) -> list[float]:
    """The memory in MB, after each tenth of it."""
    spec = {
        "task": "waypoint_navigation",
        "checkpoint": "policy.onnx",
        "n_episodes": round(seconds / EPISODE_S),
    }
    (project / "spec.yaml").write_text(
        json.dumps(spec | {"metrics_to_track": ["success_rate", "tracking_error"]})
    )
    command, sizes_mb = [harness.SRB, "real_agent", "validate", "--spec=spec.yaml", "--yes", *PATIENT], []
    with Robot(env) as robot, harness.Child(command, env, project) as loop:
        for _ in range(10):
            time.sleep(seconds / 10)
            sizes_mb.append(loop.memory().own_mb)
            print(f"{sizes_mb[-1]:.1f} MB", file=sys.stderr)
            robot.forget()
        if loop.process.wait() not in (0, 1):
            raise loop.failure("gave no verdict on the whole run")
    return sizes_mb


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--seconds", type=float, default=3600.0)
    args = parser.parse_args()
    with harness.loopback_environment() as env, tempfile.TemporaryDirectory(prefix="srb-scale-") as scratch:
        first_mb, *_, last_mb = long_run(harness.make_project(Path(scratch), RATE_HZ, env), args.seconds, env)
    print(f"{harness.machine()}. {RATE_HZ} Hz.")
    print(f"Memory after a tenth of the run: {first_mb:.1f} MB. At its end: {last_mb:.1f} MB.")


if __name__ == "__main__":
    main()
