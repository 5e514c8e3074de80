"""What the remote's buttons and sticks mean. The buttons are those of the maker's own programs."""

import math

from srb.hardware.legged.modes import LIE, READY, STAND, STANDING, WALK, Mode
from srb.transport.unitree_remote import Remote, button_mask

_STOP = (button_mask(("L2", "B")), button_mask(("select",)))
_STAND = (button_mask(("L2", "A")), button_mask(("L2", "up")))
_WALK = (button_mask(("start",)), button_mask(("R1", "X")))


def _holds(buttons: int, chords: tuple[int, ...]) -> bool:
    return any(buttons & chord == chord for chord in chords)


def asks_to_stop(buttons: int) -> bool:
    return _holds(buttons, _STOP)


def sticks_of(remote: Remote, dead_zone: float) -> tuple[float, ...]:
    """Forward, left and turning left, each from -1 to 1, and rising from zero at the dead zone's edge."""
    return tuple(
        math.copysign((min(abs(value), 1.0) - dead_zone) / (1.0 - dead_zone), value)
        if dead_zone < abs(value) < math.inf
        else 0.0
        for value in (remote.left_y, -remote.left_x, -remote.right_x)
    )


class Buttons:
    """A press that comes too early is refused, not kept, and so is one from before arming."""

    def __init__(self, *, must_start: bool, can_lie: bool) -> None:
        self.wish = LIE if must_start else WALK
        self._can_lie, self._held = can_lie, 0xFFFF

    def see(self, buttons: int, mode: Mode) -> None:
        held, self._held = self._held, buttons
        at_rest = self.wish is STAND and mode in (STANDING, READY)
        if _holds(buttons, _STAND) and not _holds(held, _STAND):
            self.wish = LIE if at_rest and self._can_lie else STAND
        elif at_rest and _holds(buttons, _WALK) and not _holds(held, _WALK):
            self.wish = WALK
