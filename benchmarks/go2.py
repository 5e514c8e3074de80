"""A Go2 process with no physics, which reports at 500 Hz and notes when each command arrives.

Its joints are wherever they were last told to be. A command with a wrong checksum ends it.
"""

import math
import sys
import time
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import NamedTuple

from benchmarks import walker
from benchmarks.harness import Environment
from benchmarks.robot import Robot, RobotProcess
from srb.tasks.legged_robots import GO2
from srb.transport.bus import Bus
from srb.transport.unitree import PERIOD_S, LowState, wire
from srb.transport.unitree_remote import REMOTE_AT_REST, Remote, button_mask, encode_remote

_STOP_PRESSED = encode_remote(Remote(button_mask(["L2", "B"])))


class LegCommand(NamedTuple):
    time: float
    stiffness: float
    damping: float
    """The greatest stiffness of any joint, and the least damping."""

    @property
    def moves(self) -> bool:
        """Anything but damping does. So zero torque and a stiff hold are no stops."""
        return self.stiffness != 0.0 or self.damping != GO2.damping

    @property
    def walks(self) -> bool:
        return self.stiffness == walker.STIFFNESS


class Go2(Robot):
    """For `wait_for_motion`, only the policy's commands count."""

    MODULE = "benchmarks.go2"

    def __init__(self, env: Environment) -> None:
        super().__init__(env, 1 / PERIOD_S)

    def _prepared(self, env: Environment) -> Environment:
        return env

    def commands(self) -> list[LegCommand]:
        return [LegCommand(*command) for command in self._ask("commands")]


class _Go2Process(RobotProcess):
    def serve(self, period_s: float) -> None:
        go2, bus = wire("go2"), Bus("bench_go2", "cyclone")
        states = bus.writer(replace(go2.state_topic, reliable=True))
        inbox = bus.reader(replace(go2.command_topic, depth=64))
        answering, due, positions = self._begin_answering(), time.monotonic(), GO2.standing_pose
        message = b""
        while answering.is_alive():
            inbox.wait(max(0.0, due - time.monotonic()))
            for data in inbox.take():
                arrived, command = time.monotonic(), go2.decode_command(data)
                gains = max(command.stiffness), min(command.damping)
                self._note(arrived, gains, LegCommand(arrived, *gains).walks)
                positions = command.positions if gains[0] else positions
            if (late := (now := time.monotonic()) - due) < 0:
                continue
            due += (late // period_s + 1) * period_s
            mode, sway = self._mode, 0.3 * math.sin(10 * now)
            if mode != "frozen":
                imu = (1.0, 0.0, 0.0, 0.0), (sway, 0.0, 0.0), (0.0, 0.0, 9.81), (0.0, 0.0, 0.0)
                motors = positions, [sway] * 12, [0.0] * 12, [40] * 12
                remote = _STOP_PRESSED if mode == "remote-stop" else REMOTE_AT_REST
                message = go2.encode_state(LowState(int(1e3 * now), *imu, *motors, remote, battery=80))
            if mode != "silent":
                states.write(message)


if __name__ == "__main__":
    _Go2Process(Connection(int(sys.argv[2]))).serve(1 / float(sys.argv[1]))
