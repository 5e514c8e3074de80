"""A run's episodes as TensorBoard scalars."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from srb.settings.files import replacing
from srb.validation.summary import Summary, episode_scalars


@contextmanager
def _without_torch() -> Iterator[None]:
    """tensorboardX imports it for a type hint, which takes longer than the whole report and 250 MB."""
    is_loaded = sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if not is_loaded:
            del sys.modules["torch"]


def write_tensorboard(folder: Path, summary: Summary) -> None:
    with _without_torch():
        from tensorboardX.proto.event_pb2 import Event
        from tensorboardX.record_writer import RecordWriter
        from tensorboardX.summary import scalar

    # Not SummaryWriter: its thread hides a failed write, and it puts the computer's name into the file's.
    with replacing(folder / "events.out.tfevents.0.srb") as partial:
        writer = RecordWriter(str(partial))
        try:
            writer.write(Event(file_version="brain.Event:2").SerializeToString())
            for step, scalars in enumerate(episode_scalars(summary)):
                for name, value in scalars.items():
                    writer.write(Event(step=step, summary=scalar(name, value)).SerializeToString())
        finally:
            writer.close()
