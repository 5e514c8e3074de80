"""The emergency-stop topic."""

import struct
from collections.abc import Callable
from contextlib import suppress

from srb.settings.errors import Fault
from srb.transport.bus import Bus
from srb.transport.messages import BOOL, decode_bool
from srb.transport.seam import Topic


def listen_for_estop(bus: Bus, name: str, trip: Callable[[Fault], None]) -> Topic:
    """Call `trip`, from another thread, on a std_msgs/Bool that is true or cannot be read."""

    def heard(data: bytes) -> None:
        with suppress(struct.error):
            if not decode_bool(data):
                return
        trip(Fault("operator_abort", f"Emergency stop on {name}."))

    # No one QoS serves all buttons: the first matches every publisher, the second has a lost message
    # resent, and the third hears a stop that was pressed before we started.
    matches_all = Topic(name, BOOL, reliable=False, depth=16)
    for topic in (matches_all, Topic(name, BOOL, depth=16), Topic(name, BOOL, latched=True, depth=16)):
        bus.listen(topic, heard)
    return matches_all
