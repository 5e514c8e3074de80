"""The 40 bytes in which a Unitree robot's state reports its remote."""

from collections.abc import Iterable
from struct import Struct
from typing import NamedTuple

_NAMES = "R1 L1 start select R2 L2 F1 F2 A B X Y up right down left"
BUTTONS = {name: 1 << bit for bit, name in enumerate(_NAMES.split())}
_REMOTE = Struct("<2xH3f4xf16x")
REMOTE_AT_REST = bytes(_REMOTE.size)


class Remote(NamedTuple):
    """Sticks go from -1 to 1: x to the right, y forward."""

    buttons: int = 0
    left_x: float = 0.0
    right_x: float = 0.0
    right_y: float = 0.0
    left_y: float = 0.0


def button_mask(names: Iterable[str]) -> int:
    return sum(BUTTONS[name] for name in set(names))


def encode_remote(remote: Remote) -> bytes:
    return _REMOTE.pack(*remote)


def decode_remote(data: bytes) -> Remote:
    return Remote._make(_REMOTE.unpack(data))
