"""The loop's side of writing a dataset. Nothing here waits for the disk, except `close`."""

import fcntl
import io
import pickle
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from srb.datasets.description import Description
from srb.datasets.rows import Ending, Row
from srb.recording.run_log import HANDOVER_S
from srb.settings.child import start_child
from srb.settings.errors import Fault

BACKLOG_BYTES = 512_000_000
_ROW_BYTES = 20_000
"""An allowance for all of a row but its images and maps."""
_BATCH_BYTES = 1 << 20
_PIPE_BYTES = 1 << 20


class DatasetWriter:
    def __init__(self, path: Path, description: Description, on_failure: Callable[[Fault], None]) -> None:
        self._path, self._on_failure = path, on_failure
        self.saved = -1
        """The episodes on the disk; below zero until the process has started."""
        self._rows: list[Row] = []
        self._handover_at = 0.0
        # Each is counted by one thread alone.
        self._added_bytes = self._queued_bytes = self._sent_bytes = 0
        self._closing = False
        self._queue: SimpleQueue[tuple[Any, int] | None] = SimpleQueue()
        self._process = start_child("srb.datasets.writer_process")
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._send, self._listen)]
        for thread in self._threads:
            thread.start()
        self._order((path, description))

    def add(self, row: Row) -> None:
        self._added_bytes += _ROW_BYTES + sum(array.nbytes for array in row.arrays.values())
        if self._added_bytes - self._sent_bytes > BACKLOG_BYTES:
            raise Fault(
                "disk_slow",
                f"The disk of {self._path} is {BACKLOG_BYTES / 1e6:.0f} MB behind. "
                "Give --logdir a faster one, or record smaller images.",
            )
        self._rows.append(row)
        now = time.monotonic()
        if now >= self._handover_at or self._added_bytes - self._queued_bytes > _BATCH_BYTES:
            self._handover_at = now + HANDOVER_S
            self._hand_over()

    def commit(self, ending: Ending) -> None:
        """`saved` goes up once the episode is on the disk."""
        self._hand_over()
        self._order(ending)

    def drop(self) -> None:
        self._hand_over()
        self._order(None)

    def close(self) -> None:
        """An episode that is being committed is waited for, and one that is open is dropped."""
        self._closing = True
        self._queue.put(None)
        for thread in self._threads:
            thread.join()
        self._process.wait()

    def _hand_over(self) -> None:
        rows, self._rows = self._rows, []
        if rows:
            self._order(rows)

    def _order(self, order: Any) -> None:
        self._queued_bytes = self._added_bytes
        self._queue.put((order, self._queued_bytes))

    def _send(self) -> None:
        assert isinstance(self._process.stdin, io.FileIO)
        with suppress(BrokenPipeError), io.BufferedWriter(self._process.stdin) as pipe:
            with suppress(PermissionError):  # Only for speed, and a user's pipes have a quota.
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            while queued := self._queue.get():
                pickle.dump(queued[0], pipe, protocol=5)  # It writes arrays from where they lie, with no GIL.
                pipe.flush()
                self._sent_bytes = queued[1]

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as answers:
            for line in answers:
                if not line.strip().isdigit():
                    return self._on_failure(
                        Fault("disk_full", f"Cannot write {self._path}: {line.decode().strip()}.")
                    )
                self.saved = int(line)
        if not self._closing:
            self._on_failure(Fault("hardware_event", f"The process that writes {self._path} has ended."))
