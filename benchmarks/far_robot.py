"""The twin on one test host and the bridge on the other, with what each of them has told."""

import json
import math
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from benchmarks.bad_link import Host, Link, two_hosts
from benchmarks.harness import (
    BenchmarkError,
    Environment,
    loopback_environment,
    with_benchmarks,
    with_tf2_msgs,
)

Event = dict[str, Any]


class Program:
    """One of the modules that print an event a line."""

    def __init__(self, host: Host, env: Environment, stack: ExitStack, module: str, *words: str) -> None:
        command, pipe = host.command(sys.executable, "-m", f"benchmarks.{module}", *words), subprocess.PIPE
        self.process = subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, text=True)
        self.events: list[Event] = []
        listener = threading.Thread(target=lambda: self.events.extend(map(json.loads, self.process.stdout)))
        listener.start()
        stack.enter_context(self.process)
        stack.callback(listener.join)
        stack.callback(self.process.kill)

    def told(self, name: str, since: float, until: float = math.inf) -> list[Event]:
        return [one for one in self.events.copy() if one["event"] == name and since < one["at"] <= until]

    def wait_for(self, *names: str, since: float = 0.0, timeout_s: float = 60.0) -> Event | None:
        deadline = time.monotonic() + timeout_s
        while not (found := [one for name in names for one in self.told(name, since)]):
            if self.process.poll() is not None:
                raise BenchmarkError(f"{self.process.args} has ended; its error is above.")
            if time.monotonic() > deadline:
                return None
            time.sleep(0.02)
        return min(found, key=lambda one: one["at"])

    def poke(self) -> float:
        self.process.send_signal(signal.SIGUSR1)
        return time.monotonic()


class FarRobot:
    def __init__(self, link: Link, env: Environment, stack: ExitStack, robot: str, transport: str) -> None:
        self.link, self.env, self._stack, self._words = link, env, stack, (robot, transport)
        # Fast DDS would share memory across the namespaces.
        self.twin = Program(
            link.robot, env | {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"}, stack, "far_twin", *self._words
        )

    def drive(self, *overrides: str, transport: str | None = None) -> None:
        """Start the bridge, by default on the twin's transport. Returns once the robot is told to move."""
        self.twin.wait_for("ready")
        robot, twins = self._words
        env = self.env if transport in (None, "cyclone") else with_tf2_msgs(self.env)
        words = (robot, transport or twins, *overrides)
        self.bridge = Program(self.link.computer, env, self._stack, "far_bridge", *words)
        answer = self.bridge.wait_for("armed", "fault")
        if not (answer and answer["event"] == "armed" and self.twin.wait_for("drive", since=answer["at"])):
            raise BenchmarkError(f"The robot was not driven: {answer}")


@contextmanager
def far_robot(robot: str, transport: str, seed: int = 0) -> Iterator[FarRobot]:
    with loopback_environment() as env, two_hosts(seed) as link, ExitStack() as stack:
        env = with_benchmarks(env) | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}  # Which is the link alone.
        env.pop("ROS_LOCALHOST_ONLY", None)
        yield FarRobot(link, with_tf2_msgs(env) if transport == "rclpy" else env, stack, robot, transport)
