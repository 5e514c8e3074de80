"""Measure `srb real_agent validate` beside hand-written rclpy loops, and print the tables as Markdown.

Each run is one loop against a new robot process. Contenders take turns within a repeat, so that drift in
the machine's speed falls on all alike, and each figure is the median over the repeats.
"""

import argparse
import json
import shutil
import signal
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from benchmarks import harness
from benchmarks.harness import SHIPPED_POLICY, SRB, BenchmarkError, Child
from benchmarks.robot import SENSOR_RATE_HZ, Robot, latency_s, write_probe_policy

PEERS = {"plain": "Plain", "floor": "Floor", "floor-waits": "Floor that waits"}
OURS = {"ours-pip": "Ours, pip only", "ours-tf2": "Ours, with tf2_msgs"}
CONTENDERS = PEERS | OURS
PARTS = ("cpu", "latency")
RATES_HZ = (25, 50, 200, 1000)
LATENCY_RATE_HZ = 50
WARM_UP_S, START_TIMEOUT_S = 1.0, 30.0
# Space Robotics Bench 0.1.0 is not rerun here; these are earlier measurements of it.
SRB_START_S, SRB_MEMORY_MB = 9.7, 444.0

Figures = dict[str, float]  # A name ends in its unit, then in "@" and the loop's rate if it has one.
Results = dict[str, Figures]  # By contender.


class Trial(NamedTuple):
    contender: str
    rate_hz: int
    latency: bool = False


@dataclass
class Bench:
    folder: Path
    policy: Path
    probe_policy: Path
    seconds: float
    env: harness.Environment

    def _start(self, trial: Trial) -> Child:
        policy = self.probe_policy if trial.latency else self.policy
        limit_s = self.seconds + WARM_UP_S + START_TIMEOUT_S  # Ends the loop even if this process is killed.
        env = self.env if trial.contender == "ours-pip" else harness.with_tf2_msgs(self.env)
        if trial.contender in PEERS:
            options = [f"--policy={policy}", f"--rate={trial.rate_hz}", f"--seconds={limit_s}"]
            return Child([sys.executable, "-m", "benchmarks.peers", trial.contender, *options], env)
        project = harness.make_project(self.folder, trial.rate_hz, self.env)
        spec = {
            "task": "waypoint_navigation",
            "checkpoint": str(policy),
            "hardware": [],
            "metrics_to_track": [],
            "n_episodes": 1,
            "max_episode_seconds": limit_s,
        }
        (project / "spec.yaml").write_text(json.dumps(spec))  # JSON is YAML.
        # The filter would blend samples, and the command would no longer name one.
        options = ["--sync", "hardware.ros_cmd_vel.filter_enabled=false"] if trial.latency else []
        return Child([SRB, "real_agent", "validate", "--spec", "spec.yaml", "--yes", *options], env, project)

    def measure(self, trial: Trial) -> Figures:
        with Robot(self.env, max(SENSOR_RATE_HZ, trial.rate_hz)) as robot, self._start(trial) as loop:
            first_action = robot.wait_for_motion_of(loop, START_TIMEOUT_S)
            memory = loop.memory()
            time.sleep(WARM_UP_S)
            start, end, cpu_s = loop.watch_cpu(self.seconds)
            # Stops are not steps: a loop that has faulted must not look as if it kept its rate.
            commands = [each for each in robot.commands() if start <= each.time < end and each.moves]
            samples = robot.samples()
            if len(commands) < 2:
                raise loop.failure("stopped moving the robot")
        if trial.latency:
            p50, p99 = np.percentile([latency_s(command, samples) for command in commands], [50, 99])
            return {"latency_ms": 1e3 * p50, "latency_p99_ms": 1e3 * p99}
        rate = trial.rate_hz
        period_errors = np.abs(np.diff([command.time for command in commands]) - 1 / rate)
        return {
            f"cpu_us@{rate}": 1e6 * cpu_s / len(commands),
            f"missed_percent@{rate}": 100 * max(0.0, 1 - len(commands) / int((end - start) * rate)),
            f"period_error_p99_ms@{rate}": 1e3 * np.percentile(period_errors, 99),
            "start_s": first_action - loop.started,
            "memory_mb": memory.own_mb,
            "rss_sum_mb": memory.rss_sum_mb,
        }


def plan(contenders: list[str], parts: list[str], rates: list[int], repeats: int) -> Iterator[Trial]:
    for repeat in range(repeats):
        turn = repeat % len(contenders)
        order = contenders[turn:] + contenders[:turn]
        if "cpu" in parts:
            yield from (Trial(name, rate) for rate in rates for name in order if name != "floor-waits")
        if "latency" in parts:
            yield from (Trial(name, LATENCY_RATE_HZ, latency=True) for name in order)


class Goal(NamedTuple):
    """Ours may be at most `factor` × reference + `margin`. The reference is a peer's figure or SRB's."""

    title: str
    figure: str
    wording: str
    reference: str | float
    factor: float = 1.0
    margin: float = 0.0


GOALS = (
    Goal("CPU per step, 25 Hz", "cpu_us@25", "at most half of Plain", "plain", 0.5),
    Goal("CPU per step, 50 Hz", "cpu_us@50", "at most half of Plain", "plain", 0.5),
    Goal("CPU per step, 50 Hz", "cpu_us@50", "at most 1.5 × Floor", "floor", 1.5),
    Goal("CPU per step, 200 Hz", "cpu_us@200", "at most 1.5 × Floor", "floor", 1.5),
    Goal("Missed periods, 1,000 Hz", "missed_percent@1000", "at most Floor's plus 1%", "floor", margin=1.0),
    Goal("Sensor to command, `--sync`", "latency_ms", "at most half of Plain", "plain", 0.5),
    Goal("Sensor to command, `--sync`", "latency_ms", "at most 1.5 × Floor that waits", "floor-waits", 1.5),
    Goal("`validate` to first action", "start_s", "at most a fifth of SRB's", SRB_START_S, 1 / 5),
    Goal("Memory at first action", "memory_mb", "at most a third of SRB's", SRB_MEMORY_MB, 1 / 3),
)
TITLES = {
    **{f"cpu_us@{rate}": f"CPU per step, {rate:,} Hz" for rate in RATES_HZ},
    **{f"missed_percent@{rate}": f"Missed periods, {rate:,} Hz" for rate in RATES_HZ},
    **{f"period_error_p99_ms@{rate}": f"p99 period error, {rate:,} Hz" for rate in RATES_HZ},
    "latency_ms": f"Sensor to command at {LATENCY_RATE_HZ} Hz, median (ours with `--sync`)",
    "latency_p99_ms": "The same, p99",
    "start_s": "Start to first action",
    "memory_mb": "Memory then: RSS plus children's private pages",
    "rss_sum_mb": "Memory then: sum of every RSS",
}
FORMATS = {"us": "{:,.0f} µs", "ms": "{:.2f} ms", "s": "{:.2f} s", "percent": "{:.1f}%", "mb": "{:.0f} MB"}


def show(figure: str, value: float | None) -> str:
    unit = figure.partition("@")[0].rpartition("_")[2]
    return "" if value is None else FORMATS[unit].format(value)


def verdict(goal: Goal, value: float | None, reference: float | None) -> str:
    if value is None or reference is None:
        return show(goal.figure, value)
    gap = f"{value - reference:+.1f} points" if goal.margin else f"{value / reference:.2f} ×"
    met = value <= goal.factor * reference + goal.margin
    return f"{show(goal.figure, value)}, {gap}: {'met' if met else '**missed**'}"


def goal_rows(results: Results) -> Iterator[dict[str, str]]:
    for goal in GOALS:
        source = goal.reference
        reference = results[source].get(goal.figure) if isinstance(source, str) else source
        ours = {OURS[name]: verdict(goal, results[name].get(goal.figure), reference) for name in OURS}
        yield {"Figure": goal.title, "Goal": goal.wording, "Reference": show(goal.figure, reference), **ours}


def figure_rows(results: Results) -> Iterator[dict[str, str]]:
    for figure, title in TITLES.items():
        cells = {label: show(figure, results[name].get(figure)) for name, label in CONTENDERS.items()}
        if any(cells.values()):
            yield {"Figure": title, **cells}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.loop", description=__doc__)
    parser.add_argument("--seconds", type=float, default=2.0, help="measured window of a run (default 2)")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each kind (default 5)")
    parser.add_argument("--only", nargs="+", default=[], choices=[*CONTENDERS, *PARTS], help="loops or parts")
    parser.add_argument("--rates", nargs="+", type=int, default=RATES_HZ, choices=RATES_HZ, help="in Hz")
    parser.add_argument("--policy", type=Path, default=SHIPPED_POLICY, help="an .onnx file")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save the figures of every run")
    args = parser.parse_args()
    args.contenders = [name for name in CONTENDERS if name in args.only] or list(CONTENDERS)
    args.parts = [part for part in PARTS if part in args.only] or list(PARTS)
    if args.seconds < 0.2 or args.repeats < 1:
        parser.error("--seconds must be at least 0.2 and --repeats at least 1.")
    if "cpu" in args.parts and not args.policy.is_file():
        parser.error(f"No policy at {args.policy}. Name one with --policy.")
    if OURS.keys() & args.contenders and not Path(SRB).is_file():
        parser.error("`srb` is not installed in this environment. Run `pip install -e .` first.")
    if "ours-pip" in args.contenders and find_spec("tf2_msgs"):
        parser.error("tf2_msgs is importable here, so ours-pip would use it. Leave it out with --only.")
    return args


def collect(
    args: argparse.Namespace, folder: Path, env: harness.Environment
) -> dict[str, dict[str, list[float]]]:
    """Every run's figures, by contender and name."""
    policy = folder / "bare.onnx"  # Out of its artifact, which would refuse any rate but its own.
    if "cpu" in args.parts:
        shutil.copyfile(args.policy, policy)
    bench = Bench(folder, policy, folder / "probe.onnx", args.seconds, env)
    write_probe_policy(bench.probe_policy)
    runs: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in CONTENDERS}
    trials = list(plan(args.contenders, args.parts, args.rates, args.repeats))
    for number, trial in enumerate(trials, 1):
        what = "latency" if trial.latency else f"{trial.rate_hz} Hz"
        print(f"[{number}/{len(trials)}] {trial.contender}, {what}", file=sys.stderr)
        for figure, value in bench.measure(trial).items():
            runs[trial.contender][figure].append(float(value))
    return runs


def main() -> None:
    args = parse_arguments()
    # A shell's background job ignores SIGINT, and children would inherit that and never stop.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with (
            tempfile.TemporaryDirectory(prefix="srb-bench-") as folder,
            harness.loopback_environment() as env,
        ):
            runs = collect(args, Path(folder), env)
    except BenchmarkError as error:
        sys.exit(str(error))
    results = {name: {figure: median(values) for figure, values in runs[name].items()} for name in runs}
    print(f"{harness.machine()}. Medians of {args.repeats} runs of {args.seconds:g} s, over loopback.")
    print("SRB's figures are earlier measurements of its version 0.1.0.")
    for rows in (list(goal_rows(results)), list(figure_rows(results))):
        if rows:
            print(f"\n{harness.markdown_table(rows)}")
    if args.json:
        record = {"machine": harness.machine(), "seconds": args.seconds, "medians": results, "runs": runs}
        args.json.write_text(json.dumps(record, indent=2) + "\n")


if __name__ == "__main__":
    main()
