"""The lists of the runs under one storage root. Hold `locked(root)` to add to them."""

import logging
from codecs import BOM_UTF8
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from srb.settings.files import read_bytes

log = logging.getLogger(__name__)

HISTORY_NAME = "_index.jsonl"
"""Complete runs on hardware, in SRB's format."""
OTHERS_NAME = "_others.jsonl"
"""The rest, which drift never sees."""


class Row(BaseModel):
    model_config = ConfigDict(extra="allow", allow_inf_nan=False, defer_build=True)

    timestamp: str
    task: str
    algo: str
    session_dir: str
    metrics: dict[str, float]
    exit_code: int
    session_id: str | None = None

    @field_validator("metrics")
    @classmethod
    def _can_be(cls, metrics: dict[str, float]) -> dict[str, float]:
        if not (0 <= metrics.get("success_rate", 0) <= 1 and 0 <= metrics.get("n_episodes", 0) <= 1e6):
            raise ValueError("not the metrics of a run")
        return metrics


@dataclass
class RunList:
    path: Path
    rows: list[Row]
    """Oldest first."""

    @classmethod
    def read(cls, path: Path) -> "RunList":
        rows, damaged = [], 0
        lines = read_bytes(path).removeprefix(BOM_UTF8).splitlines() if path.exists() else ()
        for line in filter(bytes.strip, lines):
            try:
                rows.append(Row.model_validate_json(line))
            except ValidationError:
                damaged += 1
        if damaged:
            log.warning("Warning: %d damaged lines of %s are left out.", damaged, path)
        return cls(path, sorted(rows, key=lambda row: row.timestamp))

    def earlier(self, task: str, algo: str, session_id: str, timestamp: str) -> list[dict[str, float]]:
        """The metrics of the runs of this task and algorithm that ended before this one did."""
        found = []
        for row in self.rows:
            if row.session_id == session_id or row.timestamp > timestamp:
                break
            if (row.task, row.algo) == (task, algo) and row.metrics.get("n_episodes"):
                found.append(row.metrics)
        return found

    def enter(self, fields: dict[str, Any]) -> None:
        """Once: a rebuild changes nothing here."""
        row = Row(**fields)
        if any((old.session_id, old.timestamp) == (row.session_id, row.timestamp) for old in self.rows):
            return
        with self.path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * torn + orjson.dumps(fields) + b"\n")
        self.rows = sorted([*self.rows, row], key=lambda row: row.timestamp)
