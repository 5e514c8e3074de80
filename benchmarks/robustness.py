"""Sweeps of other projects' policies: the delay at which a Go2 falls, and a G1 under two presets."""

import argparse
import os
import resource
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import harness
from srb.reports import robustness_wording as wording
from tests.support.imported import REAL, sample

DELAYS = "delay_s=" + ",".join(f"{ms / 1000:g}" for ms in range(10, 101, 10))
RUNS = {
    "delay": [(name, ("--term", DELAYS, "--refine", "0")) for name in ("go2-rl-lab", "go2-rl-sar")],
    "presets": [("g1-rl-lab", ("--ranges", preset)) for preset in ("rough", "sprint")],
    "defaults": [("go2-rl-lab", ())],
}


def _cpu_s() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _sweep(name: str, options: tuple[str, ...], env: dict[str, str]) -> Iterator[str]:
    with TemporaryDirectory() as scratch:
        os.chdir(project := Path(scratch))  # Where `sample` builds a network that comes as bare weights.
        named = ["--robot", name.partition("-")[0], "--name", "walk"]
        harness.run([harness.SRB, "real_agent", "import", str(sample(name)), *named], env, project)
        command = [harness.SRB, "agent", "robustness", "--env", "walk", "--model", "models/walk", *options]
        started_s, cpu_s = time.monotonic(), _cpu_s()
        result = harness.result_of(command, env, project)
        os.chdir(harness.ROOT)
    yield f"\n## {name} {' '.join(options)}\n"
    yield f"{time.monotonic() - started_s:.0f} s, with {_cpu_s() - cpu_s:.0f} s of CPU."
    yield wording.headline(result)
    yield from wording.overview(result)
    headings, *rows = wording.term_table(result)
    yield "\n" + harness.markdown_table(dict(zip(headings, row, strict=True)) for row in rows)
    if len(result["terms"]) == 1:
        yield "\n" + harness.markdown_table(map(_row, result["terms"][0]["levels"]))


def _row(level: dict[str, Any]) -> dict[str, str]:
    error = wording.estimate("velocity_error", level["metric"])
    return {"Level": f"{level['value']:g}", "Episodes": wording.outcome(level), "Velocity error": error}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=RUNS, action="append")
    chosen = parser.parse_args().only or RUNS
    if not REAL.is_dir():
        raise SystemExit(f"The policies are read from {REAL}, which is absent.")
    print(harness.machine())
    with harness.loopback_environment() as env:
        for name, options in (run for kind in chosen for run in RUNS[kind]):
            print(*_sweep(name, options, env), sep="\n", flush=True)


if __name__ == "__main__":
    main()
