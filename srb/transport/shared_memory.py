"""Keeps a new Fast DDS node off the shared-memory transport."""

import resource
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SEGMENTS = "fast*_" + "[0-9a-f]" * 16
_ABANDONED_S = 10.0


@contextmanager
def no_shared_memory() -> Iterator[None]:
    """ROS forces that transport on when discovery keeps to localhost, and has no setting against it.

    But Fast DDS carries on over UDP where it cannot make its segment, as under a file size limit of zero.
    """
    _remove_empty_segments()
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))


def _remove_empty_segments() -> None:
    """Each refused segment leaves an empty file. A young one may be another node's, about to grow."""
    for path in Path("/dev/shm").glob(_SEGMENTS):
        with suppress(OSError):
            status = path.stat()
            if not status.st_size and time.time() - status.st_mtime > _ABANDONED_S:
                path.unlink()
