"""The Go2 loop that ours is compared with, laid out as the maker's Python examples are.

A listener keeps the newest typed state, the main thread runs the policy, and another thread fills in a
typed command and its CRC every 2 ms. It has no checks, limits, modes, guard or log. The maker's CRC
gathers words in Python for a C function; this one is ours, which costs less.
"""

import argparse
import contextlib
import threading
from typing import Any

import numpy as np
from cyclonedds.core import Listener
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from benchmarks import unitree_types as typed
from benchmarks import walker
from benchmarks.pacing import BUSY_S, hold_the_gil, ticks
from benchmarks.plain_policy import Policy, load_policy
from srb.transport.cyclone_transport import configuration
from srb.transport.network import Network
from srb.transport.unitree_layout import crc

COMMAND_PERIOD_S = 0.002


class Controller:
    def __init__(self, participant: Any, policy: Policy) -> None:
        self._policy, self._state, self._heard = policy, None, threading.Event()
        self._pose = np.array(walker.POSE, np.float32)
        self._action, self._targets = np.zeros(12, np.float32), walker.POSE
        states = Topic(participant, "rt/lowstate", typed.LowState)
        self._reader = DataReader(participant, states, listener=Listener(on_data_available=self._remember))
        self._writer = DataWriter(participant, Topic(participant, "rt/lowcmd", typed.LowCmd))
        self._heard.wait()

    def _remember(self, reader: Any) -> None:
        for sample in reader.take():
            if sample.sample_info.valid_data:
                self._state = sample
                self._heard.set()

    def repeat(self, seconds: float) -> None:
        command = typed.blank_command()
        for motor in command.motor_cmd[:12]:
            motor.mode, motor.kp, motor.kd = 1, walker.STIFFNESS, walker.DAMPING
        for _ in ticks(COMMAND_PERIOD_S, seconds):
            for index, target in zip(walker.MOTORS, self._targets, strict=True):
                command.motor_cmd[index].q = target
            command.crc = crc(typed.command_structure(command)[:-4])
            self._writer.write(command)

    def step(self) -> None:
        state = self._state
        w, x, y, z = state.imu_state.quaternion
        motors = [state.motor_state[index] for index in walker.MOTORS]
        parts = (
            np.multiply(state.imu_state.gyroscope, walker.GYRO_SCALE),
            (2 * (w * y - x * z), -2 * (y * z + w * x), 2 * (x * x + y * y) - 1),
            walker.VELOCITY,
            [motor.q for motor in motors] - self._pose,
            np.multiply([motor.dq for motor in motors], walker.SPEED_SCALE),
            self._action,
        )
        self._action = self._policy(np.concatenate(parts, dtype=np.float32)[None])[0]
        self._targets = (self._pose + walker.ACTION_SCALE * self._action).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.plain_legs", description=__doc__)
    parser.add_argument("--policy", required=True)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--busy", action="store_true", help="hold the GIL for most of each step")
    args = parser.parse_args()
    network = Network.from_environment()
    domain = Domain(network.domain, configuration(network, None))
    controller = Controller(DomainParticipant(network.domain), load_policy(args.policy))
    threading.Thread(target=controller.repeat, args=(args.seconds,), daemon=True).start()
    with contextlib.suppress(KeyboardInterrupt):
        for _ in ticks(1 / walker.RATE_HZ, args.seconds):
            if args.busy:
                hold_the_gil(BUSY_S)
            controller.step()
    del domain


if __name__ == "__main__":
    main()
