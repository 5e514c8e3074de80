"""How training is going: its counts, its limits, the progress lines and the TensorBoard curves."""

import logging
import math
import os
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from srb.checkpoints.run_folder import Progress, RunFolder
from srb.learning.learner import Losses
from srb.recording.tensorboard import ScalarFile
from srb.settings.errors import Fault

log = logging.getLogger(__name__)

_REPORT_EVERY_S = 5.0


class Enough(Exception):
    """A limit of the run is reached. It passes through the framework's own loop."""


def diverged(sign: str) -> Fault:
    return Fault(
        "policy_nan",
        f"Training has diverged, so its last weights are not saved: {sign}. Lower the learning rate.",
    )


def require_finite(losses: Losses) -> None:
    if bad := [name for name, value in losses.items() if "loss" in name.lower() and not math.isfinite(value)]:
        raise diverged(f"{bad[0]} is {losses[bad[0]]}")


@dataclass(frozen=True)
class Limits:
    """Of this invocation."""

    episodes: int | None = None
    duration_s: float | None = None


class Monitor:
    def __init__(
        self,
        run: RunFolder,
        progress: Progress,
        steps_until: int,
        limits: Limits,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._run, self._steps_until, self._limits, self._clock = run, steps_until, limits, clock
        self.steps, self.episodes, self.updates = progress.steps, progress.episodes, progress.updates
        self.owed_updates = progress.owed_updates
        self.losses: Losses = {}
        self._results: deque[Mapping[str, float]] = deque(maxlen=100)
        self._unreported = 0
        self._curves: ScalarFile | None = None
        self.start()

    def start(self) -> None:
        self._first = self.progress
        self._started_at = self._reported_at = self._clock()

    @property
    def progress(self) -> Progress:
        return Progress(
            steps=self.steps, episodes=self.episodes, updates=self.updates, owed_updates=self.owed_updates
        )

    @property
    def out_of_time(self) -> bool:
        episodes, duration_s = self._limits.episodes or math.inf, self._limits.duration_s or math.inf
        return (
            self.episodes - self._first.episodes >= episodes or self._clock() - self._started_at >= duration_s
        )

    @property
    def finished(self) -> bool:
        return self.steps >= self._steps_until or self.out_of_time

    def episode_ended(self, total_reward: float, info: Mapping[str, Any]) -> None:
        self.episodes += 1
        self._unreported += 1
        self._results.append({"return": total_reward, "success": info["success"], **info["episode_metrics"]})

    def updated(self, losses: Losses, updates: int = 1) -> None:
        require_finite(losses)
        self.updates, self.losses = self.updates + updates, losses

    def report(self, *, now: bool = False) -> None:
        """Of the episodes since the last report. Never called while a robot moves."""
        if not now and self._clock() - self._reported_at < _REPORT_EVERY_S:
            return
        recent = list(self._results)[-self._unreported :] if self._unreported else []
        means = {
            name: fmean(one[name] for one in recent if name in one) for one in recent[-1:] for name in one
        }
        curves = {f"episode/{name}": value for name, value in means.items()}
        curves |= {f"train/{name}": value for name, value in self.losses.items()}
        self._write(curves | {"train/updates": self.updates})
        shown = means or {name: value for name, value in self.losses.items() if "loss" in name.lower()}
        log.info(
            "%d of %d steps, %d updates, %.0f s%s",
            *(self.steps, self._steps_until, self.updates, self._clock() - self._started_at),
            "".join(f"; {name} {value:.4g}" for name, value in shown.items()),
        )
        self._reported_at, self._unreported = self._clock(), 0

    def _write(self, curves: Mapping[str, float]) -> None:
        if not self._curves:
            self._run.curves.mkdir(exist_ok=True)
            name = f"events.out.tfevents.{time.time():.0f}.{os.getpid()}"
            self._curves = ScalarFile(self._run.curves / name)
        self._curves.write(self.steps, curves, time.time())

    def close(self) -> None:
        if self.progress != self._first:
            self.report(now=True)
        if self._curves:
            self._curves.close()
