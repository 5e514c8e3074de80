"""A new folder for each run."""

from datetime import datetime, timezone
from importlib import metadata
from itertools import count
from pathlib import Path

from srb.settings.errors import UserError


def new_run_folder(parent: Path) -> Path:
    """Named after the time in UTC, so that runs sort by age."""
    stamp = datetime.now(timezone.utc).strftime("%Y%m%dT%H%M%S")
    try:
        parent.mkdir(parents=True, exist_ok=True)
        for attempt in count():
            folder = parent / (f"{stamp}-{attempt:03}" if attempt else stamp)
            try:
                folder.mkdir()
            except FileExistsError:
                continue
            break
    except OSError as error:
        raise UserError(
            f"Cannot make a run folder in {parent}: {error.strerror}. Choose another place."
        ) from None
    return folder.resolve()


def versions(*packages: str) -> dict[str, str]:
    return {package: metadata.version(package) for package in ("srb-real", *packages)}
