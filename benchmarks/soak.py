"""Drive at 50 Hz for an hour with one core kept busy, and see that nothing latches."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.robot import Robot

RATE_HZ = 50


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--seconds", type=float, default=3600.0)
    seconds = parser.parse_args().seconds
    spin = f"import time\nend = time.time() + {seconds + 60}\nwhile time.time() < end: pass"
    with (
        harness.loopback_environment() as env,
        tempfile.TemporaryDirectory(prefix="srb-soak-") as folder,
        Robot(env) as robot,
    ):
        project = harness.make_project(Path(folder), RATE_HZ, env)
        drive = ["real_agent", "eval", "--env", "waypoint_navigation", "--model", "policy.onnx", "--yes"]
        with harness.Child([sys.executable, "-c", spin], env):
            done = subprocess.run(
                [harness.SRB, *drive, "--json", f"--duration={seconds}"],
                env=env,
                cwd=project,
                stdout=subprocess.PIPE,
            )
        gaps_s = np.diff([command.time for command in robot.commands()])
    if not done.stdout:
        sys.exit(done.returncode)
    result = json.loads(done.stdout)
    row = {
        "Faults": str(len(result["faults"])),
        **{
            name.replace("_", " "): f"{result['timing'][name]:,}"
            for name in ("steps", "missed_periods", "holds")
        },
        "Longest gap at the robot": f"{gaps_s.max() * 1e3:.0f} ms",
    }
    print(f"{harness.machine()}. {seconds:g} s at {RATE_HZ} Hz.\n\n{harness.markdown_table([row])}")
    sys.exit(done.returncode)


if __name__ == "__main__":
    main()
