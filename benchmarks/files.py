"""What it costs to refuse a file that is past the bounds, and to read an ordinary one."""

import os
import resource
import tempfile
import time
import timeit
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing import get_context
from typing import Any

import yaml

from benchmarks.harness import ROOT, machine, markdown_table
from srb.settings.errors import UserError
from srb.settings.files import read_yaml
from tests.support.hostile_files import CASES


def _in_a_fork(work: Callable[[], object]) -> Any:
    context = get_context("fork")
    answers, answer = context.Pipe(duplex=False)
    (process := context.Process(target=lambda: answer.send(work()))).start()
    answer.close()
    process.join()
    return answers.recv()


def _cost(read: Callable[[], object]) -> dict[str, str]:
    before_kb, start_s = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    with suppress(UserError):
        read()
    grown_kb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before_kb
    taken_ms = (time.process_time() - start_s) * 1e3
    return {"CPU, ms": f"{taken_ms:.0f}", "Peak memory added, MB": f"{grown_kb / 1024:.0f}"}


def main() -> None:
    rows = []
    for name, (write, _) in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            rows.append({"Refused": name, **_in_a_fork(partial(_cost, _in_a_fork(write)))})
            os.chdir(ROOT)
    print(machine(), markdown_table(rows), sep="\n\n")
    for path in (ROOT / "profiles/leo_rover.yaml", ROOT / "quadrupeds/shapes/go1.yaml"):
        readers = {
            "ours": partial(read_yaml, path),
            "yaml.safe_load": partial(yaml.safe_load, path.read_bytes()),
            "CSafeLoader": partial(yaml.load, path.read_bytes(), yaml.CSafeLoader),
        }
        for name, read in readers.items():
            best_s = min(timeit.repeat(read, number=1, repeat=30, timer=time.process_time))
            print(f"{path.name}, {name}: {best_s * 1e3:.2f} ms")


if __name__ == "__main__":
    main()
