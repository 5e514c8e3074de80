"""The process that writes a dataset. h5py holds the GIL while it waits for the disk, so no thread would do.

It answers with a line: the number of episodes on the disk, at first and after each commit, or what failed.
"""

import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from srb.datasets.description import Description
from srb.datasets.episode_file import EpisodeFile
from srb.datasets.rows import Ending, Order
from srb.datasets.store import Store, growing
from srb.recording.run_log import RESERVE_BYTES, free_bytes


def _received() -> Iterator[Any]:
    with suppress(EOFError, pickle.UnpicklingError):  # The loop has ended, perhaps in the middle of one.
        while True:
            yield pickle.load(sys.stdin.buffer)


def _answer(text: object) -> None:
    with suppress(BrokenPipeError):
        os.write(1, f"{text}\n".encode())


def _obey(store: Store, description: Description, orders: Iterator[Order]) -> None:
    episode = None
    for order in orders:
        if isinstance(order, list):
            size = sum(array.nbytes for row in order for array in row.arrays.values())
            # Before the log's own reserve is touched, so that the log can say how the run ended.
            if free_bytes(store.next_part) < 2 * (size + RESERVE_BYTES):
                raise OSError("the disk is full")
            episode = episode or EpisodeFile(store.next_part, description.contract)
            episode.append(order)
        elif episode:
            if isinstance(order, Ending):
                store.commit(episode.finish(order))
                _answer(len(store))
            else:
                episode.abandon()
            episode = None
    if episode:
        episode.abandon()


def main() -> None:
    received = _received()
    for path, description in received:
        try:
            with growing(path, description) as store:
                _answer(len(store))
                _obey(store, description, received)
        except Exception as error:  # Whatever it is, the robot must not drive on unrecorded.
            number = getattr(error, "errno", None)
            _answer(os.strerror(number) if number else " ".join(str(error).split()))
            os._exit(1)  # HDF5 can crash in closing a file that it failed to write.
