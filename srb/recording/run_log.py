"""`episodes.jsonl`: the one record of a run, appended as it goes. docs/run-files.md gives its format."""

import fcntl
import math
import mmap
import os
import shutil
import threading
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from io import FileIO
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
SYNC_TIMEOUT_S = 5.0

Record = dict[str, Any]
_encoded = partial(orjson.dumps, option=orjson.OPT_SERIALIZE_NUMPY)  # A user's scorer may give those.


class RunLog:
    """The loop never waits for the disk: another thread writes. Either may call `on_failure`.

    Where the folder has a log already, this goes on with it.
    """

    def __init__(self, folder: Path, on_failure: Callable[[Fault], None], header: Mapping[str, Any]) -> None:
        self.path = folder / LOG_NAME
        self._file = claim_log(folder)
        resumes = _mend_last_line(self._file)
        self._on_failure = on_failure
        self._records: list[Record] = []
        self._descriptor = self._file.fileno()
        self._handover_at = self._space_check_at = 0.0
        self._batches: SimpleQueue[list[Record] | threading.Event | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._write_batches, name="srb-log", daemon=True)
        self._thread.start()
        self.event("run_resume" if resumes else "run_start", format_version=FORMAT_VERSION, **header)

    def step(self, record: Record, now: float) -> None:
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

    def sync(self) -> None:
        """Wait until all so far is on the disk. Only for while the robot rests."""
        self._hand_over()
        self._batches.put(synced := threading.Event())
        synced.wait(SYNC_TIMEOUT_S)

    def close(self) -> None:
        self.sync()
        self._batches.put(None)
        self._thread.join()
        self._file.close()

    def _hand_over(self) -> None:
        batch, self._records = self._records, []
        if batch:
            self._batches.put(batch)

    def _write_batches(self) -> None:
        # After a failure, a later line would turn a torn last one into damage in the middle.
        failed = False
        while batch := self._batches.get():
            try:
                if not failed:
                    self._write(batch)
            except Exception as error:  # Whatever it is, the robot must not drive on unrecorded.
                failed, why = True, getattr(error, "strerror", error)
                self._on_failure(Fault("disk_full", f"Cannot write {self.path}: {why}."))
            if isinstance(batch, threading.Event):
                batch.set()

    def _write(self, batch: list[Record] | threading.Event) -> None:
        if isinstance(batch, threading.Event):
            os.fdatasync(self._descriptor)
            return
        data = b"\n".join([*map(_encoded, batch), b""])
        while data:
            data = data[os.write(self._descriptor, data) :]


def free_bytes(place: Path) -> float:
    """`place` need not exist yet."""
    disk = shutil.disk_usage(
        next(folder for folder in (place.absolute(), *place.absolute().parents) if folder.exists())
    )
    return disk.free if disk.total else math.inf


def require_room(place: Path) -> None:
    if (free := free_bytes(place)) < 2 * RESERVE_BYTES:
        raise UserError(f"The disk of {place} has {free / 1e6:.1f} MB left, too little for a log. Free some.")


def claim_log(folder: Path) -> FileIO:
    """Open it for appending, which one process at a time may."""
    file = (folder / LOG_NAME).open("a+b", buffering=0)
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise UserError(f"The run in {folder} is still going on in another process.") from None
    return file


def _mend_last_line(file: FileIO) -> bool:
    """Drop a torn last line, or end a whole one. False if the file is empty."""
    if not os.fstat(file.fileno()).st_size:
        return False
    with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        start = data.rfind(b"\n", 0, -1) + 1
        last = data[start:]
    if parse_record(last) is None:
        file.truncate(start)
    elif not last.endswith(b"\n"):
        file.write(b"\n")
    return True


def parse_record(line: bytes) -> Record | None:
    try:
        record = orjson.loads(line.removeprefix(BOM_UTF8))
    except orjson.JSONDecodeError:
        return None
    return record if isinstance(record, dict) else None


def read_records(path: Path) -> Iterator[Record]:
    """The objects of a JSON Lines file, less a last line that a crash tore."""
    if not path.is_file():
        raise UserError(f"{path.parent} has no {path.name}. Give the folder of one run, as it was printed.")
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if (record := parse_record(line)) is not None:
                yield record
            elif line.strip() and line.endswith(b"\n") and lines.read(1):
                raise UserError(
                    f"{path}, line {number}: the record is damaged. Restore the file from a copy."
                )


def read_log(place: Path) -> Iterator[Record]:
    """`place` is a log or its folder. The first record is the header."""
    path = place if place.suffix == ".jsonl" else place / LOG_NAME
    records = read_records(path)
    header = next(records, None)
    if header is None:
        raise UserError(f"{path} is empty: that run ended before it began.")
    if (header.get("event"), header.get("format_version")) != ("run_start", FORMAT_VERSION):
        raise UserError(
            f"{path} is not a log of format {FORMAT_VERSION}. Open it with the program that wrote it."
        )
    yield header
    yield from records
