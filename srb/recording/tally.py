"""What a run's log adds up to."""

from array import array
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from srb.recording.run_log import LOG_NAME, read_log
from srb.settings.errors import UserError


@dataclass
class Tally:
    header: dict[str, Any] = field(default_factory=dict)
    episodes: list[dict[str, Any]] = field(default_factory=list)
    """The `episode_end` records."""
    faults: list[dict[str, Any]] = field(default_factory=list)
    not_hardware: list[str] = field(default_factory=list)
    finished: bool = False
    """False where the log just ends, as after a kill."""
    holds: int = 0
    steps: int = 0
    missed_periods: int = 0
    intervals_s: "array[float]" = field(default_factory=lambda: array("f"))

    def metrics(self) -> dict[str, float]:
        """Each metric's mean over the episodes that have it."""
        values: dict[str, list[float]] = {}
        for episode in self.episodes:
            for name, value in {"success_rate": episode["success"], **episode["ep_metrics"]}.items():
                values.setdefault(name, []).append(value)
        return {
            "n_episodes": len(self.episodes),
            **{name: sum(found) / len(found) for name, found in values.items()},
        }

    def timing(self) -> dict[str, float]:
        timing: dict[str, float] = {
            "steps": self.steps,
            "missed_periods": self.missed_periods,
            "holds": self.holds,
        }
        if self.intervals_s:
            spread = np.percentile(self.intervals_s, (50, 99, 100)) * 1e3
            timing.update(
                zip(
                    ("period_p50_ms", "period_p99_ms", "period_max_ms"), spread.round(3).tolist(), strict=True
                )
            )
        return timing


def tally_run(folder: Path) -> Tally:
    tally = Tally()
    try:
        _add_up(tally, folder)
    except (KeyError, TypeError) as error:
        raise UserError(
            f"{folder / LOG_NAME} has a damaged record ({error}). Restore it from a copy."
        ) from None
    if not tally.header:
        raise UserError(f"{folder / LOG_NAME} is empty: that run ended before it began.")
    return tally


def _add_up(tally: Tally, folder: Path) -> None:
    previous: dict[str, Any] | None = None
    period_s, resumed = 0.0, False
    for record in read_log(folder):
        event = record.get("event")
        if event is None:
            tally.steps += 1
            if previous and "t" in record and not resumed:
                tally.missed_periods += round((record["t"] - previous["t"]) / period_s) - 1
                if "sent_at" in record:  # A simulated step has none.
                    tally.intervals_s.append(record["sent_at"] - previous["sent_at"])
            # A step that held or paused is long on purpose, and so is the interval to the next command.
            previous, resumed = None if resumed else record, False
        elif event == "run_start":
            tally.header, period_s = record, record["contract"]["period_s"]
        elif event == "episode_end":
            tally.episodes.append(
                {key: record[key] for key in ("ep", "success", "term_reason", "ep_metrics")}
            )
            previous = None
        elif event == "fault":
            tally.faults.append({key: record[key] for key in ("ep", "t", "reason", "message")})
        resumed = resumed or event == "resumed"
        tally.holds += event == "holding"
        tally.finished = event == "run_end"
        tally.not_hardware += [why for why in record.get("not_hardware", ()) if why not in tally.not_hardware]
