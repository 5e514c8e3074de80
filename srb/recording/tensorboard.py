"""Scalars for TensorBoard."""

from collections.abc import Mapping
from pathlib import Path

from srb.settings.imports import hidden

with hidden("torch"):  # It is imported for a type hint, and takes longer than a whole report and 250 MB.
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
