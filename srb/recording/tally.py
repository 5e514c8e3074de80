"""What a run's log adds up to. Its size follows the episodes, not the steps."""

from collections import Counter
from dataclasses import dataclass, field
from math import dist
from pathlib import Path
from typing import Any

import numpy as np

from srb.recording.run_log import LOG_NAME, Record, read_log
from srb.settings.errors import UserError

SUCCESS = "success_rate"
_MOST_RESTS = 500


@dataclass
class Attempt:
    """An episode that began. After a kill it has no end, and a resumed run makes another of its number."""

    ep: int
    start_s: float
    """On the run's time line, which has the attempts end to end."""
    length_s: float = 0.0
    steps: int = 0
    ended: bool = False


@dataclass
class Tally:
    header: Record = field(default_factory=dict)
    attempts: list[Attempt] = field(default_factory=list)
    episodes: list[Record] = field(default_factory=list)
    """Those that ended. `success` is None where nobody judged one."""
    faults: list[Record] = field(default_factory=list)
    """`resumed` marks those after which the run went on."""
    rests: list[Record] = field(default_factory=list)
    """The first holds and pauses."""
    falls: list[Record] = field(default_factory=list)
    """Those that a supervisor saw. `up_after_s` is None where the robot stayed down."""
    resumptions: list[Record] = field(default_factory=list)
    not_hardware: list[str] = field(default_factory=list)
    finished: bool = False
    """False where the log just ends, as after a kill."""
    ended_at: str | None = None
    simulated_time: bool = False
    """Whether any of it followed /clock. Its periods then say nothing of this computer's timing."""
    holds: int = 0
    steps: int = 0
    limited_steps: int = 0
    """Those in which the gate cut the command down."""
    missed_periods: int = 0
    intervals_us: Counter[int] = field(default_factory=Counter)

    @property
    def length_s(self) -> float:
        return self.attempts[-1].start_s + self.attempts[-1].length_s if self.attempts else 0.0

    def values(self) -> dict[str, list[float]]:
        """Each metric in each episode that has it. Among judged episodes, an unjudged one is a failure."""
        values: dict[str, list[float]] = {}
        if any(episode["success"] is not None for episode in self.episodes):
            values[SUCCESS] = [float(bool(episode["success"])) for episode in self.episodes]
        for episode in self.episodes:
            for name, value in episode["ep_metrics"].items():
                values.setdefault(name, []).append(value)
        return values

    def metrics(self) -> dict[str, float]:
        means = {name: sum(found) / len(found) for name, found in self.values().items()}
        return {"n_episodes": len(self.episodes), **means}

    def timing(self) -> dict[str, float]:
        timing: dict[str, float] = {
            "steps": self.steps,
            "missed_periods": self.missed_periods,
            "holds": self.holds,
        }
        if self.simulated_time:
            timing["simulated_time"] = True
        if self.intervals_us:
            intervals_us, counts = np.transpose(sorted(self.intervals_us.items()))
            ranks = counts.cumsum()
            for name, share in (("p50", 0.5), ("p99", 0.99), ("max", 1.0)):
                timing[f"period_{name}_ms"] = int(intervals_us[ranks.searchsorted(share * ranks[-1])]) / 1e3
        return timing


def tally_run(folder: Path) -> Tally:
    tally = Tally()
    try:
        _add_up(tally, folder)
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise UserError(
            f"{folder / LOG_NAME} has a damaged record ({error}). Restore it from a copy."
        ) from None
    return tally


def _add_up(tally: Tally, folder: Path) -> None:
    previous: Record | None = None
    rested = False
    for record in read_log(folder):
        if "event" in record:
            _note_event(tally, record)
            previous, rested = None, record["event"] == "resumed"
            continue
        if "act" not in record:
            raise ValueError("it is neither an event nor a step")
        attempt = tally.attempts[-1]
        attempt.steps += 1
        if (sent := record.get("sent")) and sent != record["wanted"]:
            tally.limited_steps += dist(sent, record["wanted"]) > 1e-9
        if "t" in record:
            attempt.length_s = record["t"]
            if previous and "sent_at" in record:  # A simulated step has none.
                period_s = tally.header["contract"]["period_s"]
                tally.missed_periods += round((record["t"] - previous["t"]) / period_s) - 1
                tally.intervals_us[round((record["sent_at"] - previous["sent_at"]) * 1e6)] += 1
        # A step that held or paused is long on purpose, and so is the interval to the next command.
        previous, rested = None if rested else record, False
    if tally.simulated_time:
        tally.intervals_us.clear()
    tally.steps = sum(attempt.steps for attempt in tally.attempts)


def _note_event(tally: Tally, record: Record) -> None:
    def placed(*keys: str) -> dict[str, Any]:
        start_s = tally.attempts[-1].start_s if tally.attempts else 0.0
        return {key: record[key] for key in ("ep", "t", *keys)} | {"at_s": start_s + record["t"]}

    if not isinstance(record.get("success"), bool | None):
        raise ValueError(f"a success of {record['success']!r}")
    match record["event"]:
        case "run_start":
            tally.header = record
        case "run_resume":
            tally.faults = [fault | {"resumed": True} for fault in tally.faults]
            given_up = bool(tally.attempts) and not tally.attempts[-1].ended
            tally.resumptions.append(
                {
                    "started_at": record["started_at"],
                    "after_episodes": len(tally.episodes),
                    "repeated_an_episode": given_up,
                    "at_s": tally.length_s,
                    **{key: record[key] for key in ("findings", "domain")},
                    "checkpoint": record["spec"]["checkpoint"],
                }
            )
        case "episode_start":
            if record["ep"] < len(tally.episodes):
                raise ValueError(f"episode {record['ep'] + 1} begins after its end")
            tally.attempts.append(Attempt(record["ep"], tally.length_s))
        case "episode_end":
            if tally.attempts[-1].ended or record["ep"] != tally.attempts[-1].ep:
                raise ValueError(f"episode {record['ep'] + 1} ends without having begun")
            tally.attempts[-1].ended = True
            measured = {name: float(v) for name, v in record["ep_metrics"].items() if v is not None}
            result = {key: record[key] for key in ("ep", "success", "term_reason")}
            tally.episodes.append(result | {"ep_metrics": measured})
        case "judgement":
            tally.episodes[-1] |= {"success": record["success"], "judged_by": record["by"]}
        case "fault":
            tally.faults.append(placed("reason", "message"))
            for attempt in tally.attempts[-1:]:
                attempt.length_s = max(attempt.length_s, record["t"])
        case "fall":
            tally.falls.append(placed("cause") | {"attempts": 0, "up_after_s": None})
        case "recovery_attempt":
            tally.falls[-1]["attempts"] += 1
        case "recovered":
            tally.falls[-1]["up_after_s"] = record["since_fall_s"]
        case "holding" | "paused":
            tally.holds += record["event"] == "holding"
            if len(tally.rests) < _MOST_RESTS:
                tally.rests.append(placed("event", "cause"))
    tally.finished, tally.ended_at = record["event"] == "run_end", record.get("ended_at")
    tally.simulated_time |= bool(record.get("simulated_time"))
    tally.not_hardware += [why for why in record.get("not_hardware", ()) if why not in tally.not_hardware]
