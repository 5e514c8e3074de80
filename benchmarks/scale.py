"""Validate for an hour at 200 Hz and watch the memory. Then time rebuilds, also under a crowded root."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import psutil

from benchmarks import harness
from benchmarks.robot import Robot

RATE_HZ = 200
EPISODE_S = 60
# This measures memory; whether a busy machine trips the guard is the soak's question.
PATIENT = ("safety.guard_silence_s=5", "safety.hold_age_s=5", "hardware.ros_tf.max_transform_age_s=5")


def long_run(project: Path, seconds: float, env: harness.Environment) -> dict[str, str]:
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
    return {"Memory after a tenth of the run, and at its end": f"{sizes_mb[0]:.1f} MB, {sizes_mb[-1]:.1f} MB"}


def rebuild(folder: Path) -> tuple[float, float]:
    """From the log alone. The least wall time of three, in seconds, and the peak memory in MB."""
    trials = []
    for _ in range(3):
        (folder / "simulated.jsonl").unlink(missing_ok=True)
        started = time.monotonic()
        with psutil.Popen(
            [harness.SRB, "real_agent", "rebuild-summary", folder], stdout=subprocess.DEVNULL
        ) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (
            0,
            1,
            2,
            3,
        ):  # A log that is cut before any episode ends gives 2.
            raise harness.BenchmarkError(f"{folder} could not be rebuilt.")
        trials.append((time.monotonic() - started, usage.ru_maxrss / 1e3))
    return min(trials)


def first_part(run: Path, share: float, target: Path) -> Path:
    target.mkdir(parents=True)
    with (run / "episodes.jsonl").open("rb") as lines, (target / "episodes.jsonl").open("wb") as part:
        count = sum(1 for _ in lines)
        lines.seek(0)
        part.writelines(islice(lines, round(count * share)))
    return target


def rebuilds(run: Path, scratch: Path) -> dict[str, str]:
    steps = json.loads((run / "summary.json").read_text())["timing"]["steps"]
    (whole_s, whole_mb), (tenth_s, tenth_mb) = rebuild(run), rebuild(first_part(run, 0.1, scratch / "tenth"))
    row, root = json.loads((run.parents[1] / "_index.jsonl").read_text().splitlines()[0]), scratch / "root"
    short = first_part(run, 1000 / steps, root / run.parent.name / run.name)
    (root / "_index.jsonl").touch()
    alone_s = rebuild(short)[0]
    rows = (row | {"session_id": str(n), "timestamp": f"{1000 + n}-01-01T00-00-00Z"} for n in range(1000))
    (root / "_index.jsonl").write_text("".join(json.dumps(each) + "\n" for each in rows))
    return {
        f"Rebuild of its {steps:,} steps": f"{whole_s:.1f} s, {whole_mb:.0f} MB at the peak",
        "Rebuild of the first tenth": f"{tenth_s:.1f} s, {tenth_mb:.0f} MB at the peak",
        "Added by a root of 1,000 runs": f"{rebuild(short)[0] - alone_s:.2f} s",
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--seconds", type=float, default=3600.0)
    parser.add_argument(
        "--keep", type=Path, help="a folder for the run; one that has it already is only rebuilt"
    )
    args = parser.parse_args()
    with harness.loopback_environment() as env, tempfile.TemporaryDirectory(prefix="srb-scale-") as scratch:
        (folder := (args.keep or Path(scratch)).resolve()).mkdir(exist_ok=True)
        project = harness.make_project(folder, RATE_HZ, env)
        figures = {} if (project / "logs").exists() else long_run(project, args.seconds, env)
        figures |= rebuilds(next(project.glob("logs/*/waypoint_navigation/*")), Path(scratch))
    table = harness.markdown_table({"Figure": name, "Measured": value} for name, value in figures.items())
    print(f"{harness.machine()}. {RATE_HZ} Hz.\n\n{table}")


if __name__ == "__main__":
    main()
