"""`episodes.jsonl`: the one record of a run, appended as it goes. docs/validation.md gives its format."""

import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import orjson

from srb.settings.errors import Fault, UserError

LOG_NAME = "episodes.jsonl"
FORMAT_VERSION = 1
HANDOVER_S = 0.2
"""Steps go to the writing thread this often, since waking it costs more than a whole step's checks."""
SPACE_CHECK_S = 0.01
RESERVE_BYTES = 1 << 20
"""A disk with less room counts as full, so that the log can still say how the run ended."""


class RunLog:
    """The loop never waits for the disk: another thread writes. Either may call `on_failure`."""

    def __init__(self, folder: Path, on_failure: Callable[[Fault], None], **header: Any) -> None:
        self.path = folder / LOG_NAME
        self._file = self.path.open("xb", buffering=0)
        self._on_failure = on_failure
        self._records: list[dict[str, Any]] = []
        self._descriptor = self._file.fileno()
        self._handover_at = self._space_check_at = 0.0
        self._batches: SimpleQueue[list[dict[str, Any]] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._write_batches, name="srb-log", daemon=True)
        self._thread.start()
        self.event("run_start", format_version=FORMAT_VERSION, **header)

    def step(self, record: dict[str, Any], now: float) -> None:
        self._records.append(record)
        if now >= self._space_check_at:
            self._space_check_at = now + SPACE_CHECK_S
            disk = os.fstatvfs(self._descriptor)
            if disk.f_blocks and disk.f_bavail * disk.f_frsize < RESERVE_BYTES:
                self._on_failure(Fault("disk_full", f"The disk of {self.path} is full."))
        if now >= self._handover_at:
            self._handover_at = now + HANDOVER_S
            self._hand_over()

    def event(self, name: str, **fields: Any) -> None:
        self._records.append({"event": name, **fields})
        self._hand_over()

    def close(self) -> None:
        self._hand_over()
        self._batches.put(None)
        self._thread.join()
        self._file.close()

    def _hand_over(self) -> None:
        batch, self._records = self._records, []
        if batch:
            self._batches.put(batch)

    def _write_batches(self) -> None:
        descriptor = self._descriptor
        while batch := self._batches.get():
            data = b"\n".join([*map(orjson.dumps, batch), b""])
            try:
                while data:
                    data = data[os.write(descriptor, data) :]
                if batch[-1].get("event") == "episode_end":
                    os.fdatasync(descriptor)
            except OSError as error:
                # Write no more: a later line would turn a torn last one into damage in the middle.
                self._on_failure(Fault("disk_full", f"Cannot write {self.path}: {error.strerror}."))
                return


def read_log(folder: Path) -> Iterator[dict[str, Any]]:
    """The records in order, less a last line that a crash tore."""
    path = folder / LOG_NAME
    if not path.is_file():
        raise UserError(f"{folder} has no {LOG_NAME}. Give the folder of one run, as `validate` printed it.")
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                record = orjson.loads(line)
            except orjson.JSONDecodeError:
                if not line.endswith(b"\n"):
                    return
                record = None
            if not isinstance(record, dict):
                raise UserError(
                    f"{path}, line {number}: the record is damaged. Restore the file from a copy."
                )
            if number == 1 and (record.get("event"), record.get("format_version")) != (
                "run_start",
                FORMAT_VERSION,
            ):
                raise UserError(
                    f"{path} is not a log of format {FORMAT_VERSION}. Open it with the program that wrote it."
                )
            yield record
