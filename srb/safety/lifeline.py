"""The memory that the loop and its guard share.

It holds a robust mutex that the loop keeps locked. The kernel hands that over as soon as its owner dies,
whereas a pipe closes only after all the owner's memory is freed: 40 ms at 500 MB.
"""

import ctypes
import errno
import math
import mmap
import os
import time

from srb.hardware.relay import MEMORY_BYTES
from srb.settings.errors import Fault

_PROCESS_SHARED = _ROBUST = _CLOSE_ON_EXEC = 1
_CAUSE_BYTES = 400


class Shared(ctypes.Structure):
    """Times are on the monotonic clock. Each field has one writer, and is read and written whole."""

    tripped: bool
    _fields_ = (
        ("mutex", ctypes.c_uint64 * 8),  # Room for a pthread_mutex_t on x86-64 and Arm.
        ("loop_due", ctypes.c_double),  # When the loop must next show life; infinite while the robot rests.
        ("clock_lag", ctypes.c_double),
        ("guard_seen", ctypes.c_double),
        ("tripped", ctypes.c_bool),
        ("reason", ctypes.c_char * 32),  # With the next, any fault but silence. Written before `tripped`.
        ("cause", ctypes.c_char * _CAUSE_BYTES),
        ("relay", ctypes.c_uint64 * (MEMORY_BYTES // 8)),
    )

    def relay_memory(self) -> memoryview:
        return memoryview(self.relay)

    def trip(self, fault: Fault) -> None:
        if not self.tripped:
            self.reason, self.cause = fault.reason.encode(), str(fault).encode()[:_CAUSE_BYTES]
            self.tripped = True

    def guards_fault(self) -> Fault | None:
        return Fault(self.reason.decode(), self.cause.decode(errors="ignore")) if self.cause else None

    def robot_time(self) -> float:
        return float(time.monotonic() - self.clock_lag)


class _Timespec(ctypes.Structure):
    _fields_ = (("seconds", ctypes.c_long), ("nanoseconds", ctypes.c_long))


class Lifeline:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.shared = Shared.from_buffer(mmap.mmap(descriptor, ctypes.sizeof(Shared)))
        self._mutex = ctypes.byref(self.shared)
        self._libc = ctypes.CDLL(None)

    @classmethod
    def create(cls) -> "Lifeline":
        descriptor = ctypes.CDLL(None).memfd_create(b"srb-lifeline", _CLOSE_ON_EXEC)  # conda's `os` has none.
        os.ftruncate(descriptor, ctypes.sizeof(Shared))
        lifeline = cls(descriptor)
        lifeline.shared.loop_due = math.inf
        libc, attributes = lifeline._libc, ctypes.byref(ctypes.c_uint64())
        _check(libc.pthread_mutexattr_init(attributes))
        _check(libc.pthread_mutexattr_setpshared(attributes, _PROCESS_SHARED))
        _check(libc.pthread_mutexattr_setrobust(attributes, _ROBUST))
        _check(libc.pthread_mutex_init(lifeline._mutex, attributes))
        return lifeline

    def hold(self) -> None:
        """The mutex belongs to the calling thread, which must live until it calls `let_go`."""
        _check(self._libc.pthread_mutex_lock(self._mutex))

    def let_go(self) -> None:
        _check(self._libc.pthread_mutex_unlock(self._mutex))

    def holder_ends_before(self, deadline: float) -> bool:
        until = _Timespec(int(deadline), int(deadline % 1.0 * 1e9))
        status = self._libc.pthread_mutex_clocklock(self._mutex, time.CLOCK_MONOTONIC, ctypes.byref(until))
        return bool(status != errno.ETIMEDOUT)


def _check(status: int) -> None:
    if status:
        raise OSError(status, os.strerror(status))
