"""The twin on a test host's link, telling what it hears and does: `far_twin rover|go2 TRANSPORT`.

`srb real_agent twin` keeps to loopback. This runs only where the one other device is that link.
On SIGUSR1, a button on the robot publishes one emergency stop.
"""

import json
import math
import signal
import socket
import struct
import sys
import time
from collections.abc import Callable, Iterator

from benchmarks.bad_link import DEVICE
from srb.contract.geometry import rotation_matrix
from srb.hardware.profile import Profile
from srb.sim.twin import Twin, legged_twin
from srb.sim.twin_process import ticks
from srb.sim.wire import TwinSettings
from srb.tasks.velocity import FALLEN_RAD
from srb.transport import unitree
from srb.transport.bus import Bus
from srb.transport.messages import BOOL, decode_twist, encode_bool
from srb.transport.seam import Reader, Topic

MOST_S = 1800.0
_MOVING_M_S = 0.01


def tell(event: str, **fields: object) -> None:
    print(json.dumps({"event": event, "at": time.monotonic(), **fields}), flush=True)


def _tell_twist(data: bytes) -> None:
    seconds, nanoseconds = struct.unpack_from("<iI", data, 4)
    event = "drive" if any(decode_twist(data, stamped=True)) else "stop"
    tell(event, age_s=time.time() - seconds - nanoseconds * 1e-9)


def _tell_targets(data: bytes) -> None:
    tell("drive" if any(unitree.wire("go2").decode_command(data).stiffness) else "stop")


class _Overheard:
    def __init__(self, reader: Reader, on_command: Callable[[bytes], None]) -> None:
        self._reader, self._on_command = reader, on_command

    def take(self) -> list[bytes]:
        if commands := self._reader.take():
            self._on_command(commands[-1])  # The twin obeys the newest.
        return commands


class _TellingBus(Bus):
    def reader(self, topic: Topic) -> Reader:
        on_command = {"/srb/cmd_vel": _tell_twist, "/lowcmd": _tell_targets}.get(topic.name)
        return _Overheard(super().reader(topic), on_command) if on_command else super().reader(topic)


def _rover_states(twin: Twin) -> Iterator[str]:
    place, time_s = (0.0, 0.0), 0.0
    while True:
        before, since_s, place, time_s = place, time_s, twin.world.scene.rover.pose[:2], twin.wire.time_s
        yield "moves" if math.dist(place, before) > _MOVING_M_S * (time_s - since_s) else "stands"


def _go2_states(twin: Twin) -> Iterator[str]:
    while True:
        yield "upright" if rotation_matrix(twin.world.plant.pose)[8] > math.cos(FALLEN_RAD) else "tips"


def main(robot: str, transport: str) -> None:
    if {name for _, name in socket.if_nameindex()} != {"lo", DEVICE}:
        sys.exit("This is not a test host, so a real robot could be in reach.")
    bus = _TellingBus("twin", transport)
    # The twin obeys a command of any age. Its stamp only shows that age.
    profile = Profile(hardware={"ros_cmd_vel": {"stamped": True}})
    task = "waypoint_navigation" if robot == "rover" else legged_twin(robot)
    twin, button = Twin(bus, TwinSettings(), profile, task), bus.writer(Topic("/srb/estop", BOOL))
    signal.signal(signal.SIGUSR1, lambda *_: button.write(encode_bool(True)))
    tell("ready")
    states, told = _rover_states(twin) if robot == "rover" else _go2_states(twin), None
    for _, state in zip(ticks(twin), states, strict=False):
        if state != told:
            tell(told := state)
        if twin.wire.time_s > MOST_S:
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
