"""Scalars for TensorBoard."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def _without_torch() -> Iterator[None]:
    """tensorboardX imports it for a type hint, which takes longer than a whole report and 250 MB."""
    is_loaded = sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if not is_loaded:
            del sys.modules["torch"]


with _without_torch():
    from tensorboardX.proto.event_pb2 import Event
    from tensorboardX.record_writer import RecordWriter
    from tensorboardX.summary import scalar


class ScalarFile:
    """Not SummaryWriter, whose thread hides a failed write and would run while a robot moves."""

    def __init__(self, path: Path) -> None:
        self._writer = RecordWriter(str(path))
        self._writer.write(Event(file_version="brain.Event:2").SerializeToString())

    def write(self, step: int, scalars: Mapping[str, float], wall_time: float | None = None) -> None:
        for name, value in scalars.items():
            event = Event(wall_time=wall_time, step=step, summary=scalar(name, float(value)))
            self._writer.write(event.SerializeToString())
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()
