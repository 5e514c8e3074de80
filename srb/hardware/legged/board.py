"""What the loop and the repeater tell each other. Each field is read and written whole."""

import ctypes
import zlib

MOST_MOTORS = 35
SENT_KEPT = 512


class Board(ctypes.Structure):
    _fields_ = (
        # The loop's.
        ("targets", ctypes.c_double * MOST_MOTORS),
        ("commands", ctypes.c_uint32),  # How many sets of targets it has given.
        ("for_recovery", ctypes.c_bool),  # Whose they are. Written before they are counted.
        ("due_tick", ctypes.c_uint32),  # In lockstep, when it gives the next.
        ("wish", ctypes.c_uint8),
        ("finish", ctypes.c_bool),  # This and the next are never cleared, so no later wish undoes them.
        ("stop", ctypes.c_bool),
        ("patience_s", ctypes.c_double),  # Zero unless in lockstep.
        ("mode_machine", ctypes.c_uint8),
        ("battery", ctypes.c_int16),  # Where the state has none. Negative if unknown.
        # The repeater's.
        ("mode", ctypes.c_uint8),
        ("remote_wish", ctypes.c_uint8),
        ("falls", ctypes.c_uint32),
        ("fall", ctypes.c_uint8),  # The kind of the latest.
        ("attempts", ctypes.c_uint32),  # At getting up, since the robot last stayed up.
        ("cut", ctypes.c_uint64),
        ("repeated_at", ctypes.c_double),
        ("sent", ctypes.c_uint32 * SENT_KEPT),  # The `fingerprint` of its latest messages.
    )


def fingerprint(message: bytes) -> int:
    """A middleware may rewrite the four bytes of the header."""
    return zlib.crc32(message[4:])
