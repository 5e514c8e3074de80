"""A run's episodes as TensorBoard scalars."""

from pathlib import Path

from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import RecordWriter
from tensorboardX.summary import scalar

from srb.settings.files import replacing
from srb.validation.summary import Summary, episode_scalars


def write_tensorboard(folder: Path, summary: Summary) -> None:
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
