"""Times the commands and the Python interface, on a small input and on ten times the usual one."""

import argparse
import compileall
import os
import sys
import tempfile
from contextlib import chdir
from itertools import groupby
from pathlib import Path

from benchmarks import harness
from benchmarks.commands import jobs
from benchmarks.commands.adapters import adapters
from benchmarks.commands.policies import exporting, policies
from benchmarks.commands.simulation import simulation

CASES = {
    "start": jobs.start,
    "gen": jobs.generating,
    "export": exporting,
    "live": jobs.live,
    "driving": jobs.driving,
    "training": jobs.training,
    "reports": jobs.reports,
    "srb": jobs.sessions_of_srb,
    "datasets": jobs.datasets,
    "identify": jobs.identifying,
    "sweeps": jobs.sweeps,
    "shapes": jobs.shapes,
    "simulation": simulation,
    "policies": policies,
    "adapters": adapters,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.commands", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; by default all")
    parser.add_argument("--seed", type=int, default=7321, help="of the inputs")
    parser.add_argument("--keep", type=Path, help="a new folder in which the inputs stay, for profiling")
    args, rows = parser.parse_args(), []
    if unknown := set(args.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    compileall.compile_dir(harness.ROOT / "srb", quiet=1)  # As pip does, and as the peers have it.
    with (
        harness.loopback_environment() as env,
        tempfile.TemporaryDirectory(prefix="srb-commands-") as scratch,
    ):
        (folder := (args.keep or Path(scratch)).resolve()).mkdir(exist_ok=True)
        os.environ.pop("_ROS_WHEELS_BOOTSTRAP_COMPLETE", None)
        os.environ.update(env, OPENBLAS_NUM_THREADS="1")
        with chdir(folder):
            for case in args.cases or CASES:
                for row in CASES[case](args.seed):
                    print(*row.values(), sep=" | ", file=sys.stderr)
                    rows.append(row)
    tables = (harness.markdown_table(table) for _, table in groupby(rows, list))
    print(f"{harness.machine()}. Seed {args.seed}.", *tables, sep="\n\n")


if __name__ == "__main__":
    main()
