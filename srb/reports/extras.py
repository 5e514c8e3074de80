"""A run's recordings and its ghost, which need none of a verdict's statistics."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from srb.recording.run_log import Record
from srb.recording.tally import Tally, tally_run
from srb.recording.tracks import Track
from srb.settings.errors import UserError
from srb.settings.own_code import own_mistake

log = logging.getLogger(__name__)

ROLLOUT_NAME = "rollout.rrd"
BASELINE_NAME = "baseline.rrd"
GHOST_NAME = "simulated.jsonl"


def kept_ghost(folder: Path, tally: Tally) -> Tally | None:
    """Only if it is whole, and was made from the log as it is now."""
    with suppress(UserError):
        ghost = tally_run(folder / GHOST_NAME)
        return ghost if ghost.finished and ghost.header.get("of_steps") == tally.steps else None
    return None


@contextmanager
def optional(loss: str) -> Iterator[None]:
    """For an extra, whose failure must not cost the verdict."""
    try:
        yield
    except Exception as error:
        log.warning("Warning: %s: %s", loss, own_mistake(error) or error)


def save_recording(path: Path, side: str, header: Record, items: Iterable[Record | Track]) -> None:
    if not find_spec("rerun"):
        log.warning("No %s: that needs the 'view' extra. `rebuild-summary` can make it elsewhere.", path.name)
        return
    with optional(f"{path.name} was not written"):
        from srb.recording.rerun_file import write_rollout

        write_rollout(path, side, header, items)
