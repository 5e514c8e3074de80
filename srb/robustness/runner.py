"""Runs a sweep's levels on the workers, each once and with the same seeds."""

import logging
import sys
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from srb.robustness.findings import Curve, Episodes, Judge
from srb.robustness.plan import Line
from srb.robustness.trials import Job
from srb.sim.randomisation import Randomisation

if TYPE_CHECKING:
    from srb.robustness.cluster import Workers

log = logging.getLogger(__name__)

EPISODES_A_JOB = 10
"""Never set by the number of workers: the robots of one batch share a stream of noise."""
_PROGRESS_EVERY_S = 5.0


class Runner:
    def __init__(self, workers: "Workers", seeds: Sequence[int]) -> None:
        self._workers = workers
        self._batches = [list(seeds[at : at + EPISODES_A_JOB]) for at in range(0, len(seeds), EPISODES_A_JOB)]
        self._done: dict[str, Episodes] = {}

    def episodes(self, description: Randomisation) -> Episodes:
        return self._done[description.model_dump_json()]

    def sweep(
        self, lines: Sequence[Line], wholes: Sequence[Randomisation], judge: Judge, refinements: int
    ) -> list[Curve]:
        levels = [line.first_levels for line in lines]

        def curves(title: str) -> list[Curve]:
            each = [
                {level: line.at(level) for level in tried} for line, tried in zip(lines, levels, strict=True)
            ]
            self._run(title, [*wholes, *(description for one in each for description in one.values())])
            return [{level: self.episodes(one[level]) for level in sorted(one)} for one in each]

        found = curves("Sweeping")
        for number in range(1, refinements + 1):
            for line, tried, curve in zip(lines, levels, found, strict=True):
                tried += judge.between(line, curve)
            found = curves(f"Narrowing the breaks, {number} of {refinements}")
        return found

    def _run(self, title: str, descriptions: Iterable[Randomisation]) -> None:
        by_key = {description.model_dump_json(): description for description in descriptions}
        new = {key: one.model_dump(mode="json") for key, one in by_key.items() if key not in self._done}
        jobs = [Job(randomisation=terms, seeds=seeds) for terms in new.values() for seeds in self._batches]
        results = iter(self._workers.run(jobs, _Progress(title, len(jobs)).advance))
        for key in new:
            self._done[key] = [episode for _ in self._batches for episode in next(results)]


class _Progress:
    """One line that is rewritten on a terminal, and a line now and then in a log."""

    def __init__(self, title: str, total: int) -> None:
        self._title, self._total, self._done = title, total, 0
        self._started_s, self._shown_s = time.monotonic(), 0.0

    def advance(self) -> None:
        self._done += 1
        spent_s, left = time.monotonic() - self._started_s, self._total - self._done
        text = f"{self._title}: job {self._done} of {self._total}"
        if left and self._done > 4:  # The first ones wait for the workers' imports.
            text += f", about {spent_s / self._done * left:.0f} s to go"
        if left and sys.stderr.isatty():
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
        elif not left or spent_s - self._shown_s >= _PROGRESS_EVERY_S:
            self._shown_s = spent_s
            log.info("%s", text)
