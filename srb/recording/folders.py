"""A new folder for each run."""

import os
import platform
from contextlib import suppress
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


def utc_stamp() -> str:
    """In the form of SRB's history, which sorts by age."""
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H-%M-%SZ")


def versions(*packages: str) -> dict[str, str]:
    """Also of what every run depends on, as far as pip installed it."""
    found = {"python": platform.python_version()}
    for package in ("srb-real", "numpy", "onnxruntime", "cyclonedds", "ros-rclpy", *packages):
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found | ({"ros": os.environ["ROS_DISTRO"]} if "ROS_DISTRO" in os.environ else {})
