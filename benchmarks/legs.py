"""Measure the Go2's 500 Hz loop under `validate` beside a plain typed Python loop, and print the tables.

Each run is one loop against a new robot process. The two take turns, and each figure is the median over
the repeats, but for the worst gap, which is the worst of all.
"""

import argparse
import json
import signal
import sys
import tempfile
import time
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks import harness, walker
from benchmarks.go2 import Go2
from benchmarks.harness import SRB, BenchmarkError, Child
from benchmarks.loop import START_TIMEOUT_S, WARM_UP_S
from benchmarks.pacing import BUSY_S
from srb.transport.unitree import PERIOD_S

CONTENDERS = ("Plain", "Ours")
GOAL = 0.5

Runs = dict[tuple[str, bool], dict[str, list[float]]]  # By contender and by whether it was busy.


def start(contender: str, busy: bool, limit_s: float, project: Path, env: harness.Environment) -> Child:
    env = harness.with_benchmarks(env)
    if contender == "Plain":
        options = ["--policy=source/policy.onnx", f"--seconds={limit_s}", *["--busy"] * busy]
        return Child([sys.executable, "-m", "benchmarks.plain_legs", *options], env, project)
    spec = {
        "task": "walk",
        "checkpoint": "models/walk",
        "velocity": walker.VELOCITY,
        "n_episodes": 1,
        "max_episode_seconds": limit_s,
    }
    (project / "spec.yaml").write_text(json.dumps(spec))  # JSON is YAML.
    launcher = [sys.executable, "-m", "benchmarks.victim", "busy", "0"] if busy else [SRB]
    return Child([*launcher, "real_agent", "validate", "--spec", "spec.yaml", "--yes"], env, project)


def measure(
    contender: str, busy: bool, seconds: float, project: Path, env: harness.Environment
) -> dict[str, float]:
    limit_s = seconds + WARM_UP_S + START_TIMEOUT_S  # Ends the loop even if this process is killed.
    with Go2(env) as robot, start(contender, busy, limit_s, project, env) as loop:
        robot.wait_for_motion_of(loop, START_TIMEOUT_S)
        time.sleep(WARM_UP_S)
        began, ended, cpu_s = loop.watch_cpu(seconds)
        commands = [command for command in robot.commands() if began <= command.time < ended]
        if len(commands) < 2 or not all(command.walks for command in commands):
            raise loop.failure("stopped walking")
    gaps_ms = 1e3 * np.diff([began, *(command.time for command in commands), ended])
    return {
        # Not per command, which would count a loop's missed periods against it.
        "cpu_us": 1e6 * cpu_s / (ended - began) * PERIOD_S,
        "rate_hz": len(commands) / (ended - began),
        "gap_p99_ms": np.percentile(gaps_ms, 99),
        "worst_gap_ms": gaps_ms.max(),
    }


def tables(runs: Runs) -> list[list[dict[str, str]]]:
    plain, ours = (runs[contender, False]["cpu_us"] for contender in CONTENDERS)
    ratio, each = median(ours) / median(plain), np.divide(ours, plain)
    cost = {
        "Figure": "CPU per 2 ms",
        "Goal": "at most half of Plain",
        "Plain": f"{median(plain):.0f} µs",
        "Ours": f"{median(ours):.0f} µs, {ratio:.2f} ×: {'met' if ratio <= GOAL else '**missed**'}",
        "Run by run": f"{each.min():.2f} to {each.max():.2f} ×",
    }
    at_the_robot = [
        {
            "Loop": contender,
            "The user's Python": f"holds the GIL for {1e3 * BUSY_S:g} ms a step" if busy else "idle",
            "Commands at the robot": f"{median(runs[contender, busy]['rate_hz']):.0f} Hz",
            "p99 gap": f"{median(runs[contender, busy]['gap_p99_ms']):.1f} ms",
            "Worst gap": f"{max(runs[contender, busy]['worst_gap_ms']):.1f} ms",
        }
        for busy, contender in product((False, True), CONTENDERS)
    ]
    return [[cost], at_the_robot]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.legs", description=__doc__)
    parser.add_argument("--seconds", type=float, default=5.0, help="measured window of a run (default 5)")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each kind (default 3)")
    args = parser.parse_args()
    if args.seconds < 0.2 or args.repeats < 1:
        parser.error("--seconds must be at least 0.2 and --repeats at least 1.")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job's children would ignore it.
    runs: Runs = defaultdict(lambda: defaultdict(list))
    try:
        with tempfile.TemporaryDirectory(prefix="srb-bench-") as name, harness.loopback_environment() as env:
            walker.make_project(project := Path(name), env)
            for repeat, busy in product(range(args.repeats), (False, True)):
                for contender in CONTENDERS[:: -1 if repeat % 2 else 1]:
                    print(f"[{repeat + 1}/{args.repeats}] {contender}{', busy' * busy}", file=sys.stderr)
                    for figure, value in measure(contender, busy, args.seconds, project, env).items():
                        runs[contender, busy][figure].append(float(value))
    except BenchmarkError as error:
        sys.exit(str(error))
    print(f"{harness.machine()}. Medians of {args.repeats} runs of {args.seconds:g} s, over loopback.")
    for rows in tables(runs):
        print(f"\n{harness.markdown_table(rows)}")


if __name__ == "__main__":
    main()
