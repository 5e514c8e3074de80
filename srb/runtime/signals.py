"""Turns the signals that end a program into an exception, so that every exit stops the robot."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(f"Ended by {signal.Signals(number).name}.")
        self.exit_code = 128 + number


@contextmanager
def interruptible(on_repeat: Callable[[], None] | None = None) -> Iterator[None]:
    """Only the first signal raises: a second Ctrl-C must not cut the stop or the log short.

    Each later one calls `on_repeat`, in the signal handler.
    """
    raised = False

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal raised
        if not raised:
            raised = True
            raise Interrupted(number)
        if on_repeat:
            on_repeat()

    before = {}
    if threading.current_thread() is threading.main_thread():
        for number in ENDING:
            under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
            if not under_nohup:
                before[number] = signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """For files that are written or read while the robot stands. A signal takes effect afterwards."""
    in_main, came = threading.current_thread() is threading.main_thread(), []
    before = {number: signal.signal(number, lambda one, _: came.append(one)) for number in ENDING if in_main}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if came:
            signal.raise_signal(came[0])
