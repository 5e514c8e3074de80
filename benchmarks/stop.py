"""Inject faults at random moments, and measure at the robot the time to a stop that no motion follows."""

import argparse
import math
import os
import random
import resource
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import cycle, pairwise
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import psutil

from benchmarks import harness
from benchmarks.harness import BenchmarkError, Child
from benchmarks.robot import Command, Robot
from srb.safety.guard import default_silence_s
from srb.safety.preflight import MIN_HOLD_AGE_S
from srb.transport.bus import Bus
from srb.transport.messages import BOOL, encode_bool
from srb.transport.seam import Topic, Writer

RATE_HZ = 50
PERIOD_S, SLACK_S = 1 / RATE_HZ, 0.02
QUIET_S = 0.2
"""How long the machine is left alone after a fault."""
DISK_BYTES = 4 << 20


class Fault(NamedTuple):
    title: str
    trials: int
    allowed_s: float
    """The goal, less its 20 ms of slack."""
    signal: int | None = None
    ballast_mb: int = 0


class Delays(NamedTuple):
    stop_s: float
    """From the fault to the stop that no motion follows, up to the moment at which a frozen loop is woken."""
    late_command_s: float = 0.0
    """How long a command was in force that was on its way when the loop froze, and so left on waking."""


FAULTS = {
    "kill": Fault("SIGKILL", 300, 0.0, signal.SIGKILL),
    "kill-500mb": Fault("SIGKILL, 500 MB resident", 30, 0.0, signal.SIGKILL, 500),
    "segfault": Fault("Segfault", 30, 0.0, signal.SIGSEGV),
    "segfault-500mb": Fault("Segfault, 500 MB resident", 30, 0.0, signal.SIGSEGV, 500),
    "sigint": Fault("SIGINT", 30, PERIOD_S, signal.SIGINT),
    "sigterm": Fault("SIGTERM", 30, PERIOD_S, signal.SIGTERM),
    "sighup": Fault("SIGHUP", 30, PERIOD_S, signal.SIGHUP),
    "exception": Fault("An exception in the policy", 30, PERIOD_S, signal.SIGUSR1),
    "nan": Fault("A NaN action", 30, PERIOD_S, signal.SIGUSR1),
    "estop": Fault("The emergency stop", 30, PERIOD_S),
    "guard": Fault("The guard's death", 30, PERIOD_S),
    "disk": Fault("A full disk", 30, PERIOD_S),
    "sigstop": Fault("SIGSTOP", 300, default_silence_s(PERIOD_S), signal.SIGSTOP),
    "flood": Fault("SIGSTOP amid a flood of commands", 30, default_silence_s(PERIOD_S), signal.SIGSTOP),
    "hang": Fault("A hung policy", 30, default_silence_s(PERIOD_S), signal.SIGUSR1),
    "silent": Fault("An input goes silent", 300, MIN_HOLD_AGE_S + PERIOD_S),
    "frozen": Fault("An input repeats one stamp", 30, MIN_HOLD_AGE_S + PERIOD_S),
}


@dataclass
class Lane:
    """A robot on its own domain. Two take turns, so that one trial's end overlaps the next one's start."""

    FAULTS: ClassVar[Mapping[str, Fault]] = FAULTS
    DRIVE: ClassVar[tuple[str, ...]] = ("--env", "waypoint_navigation", "--model", "policy.onnx")
    PASSING: ClassVar[tuple[str, ...]] = ("silent", "frozen")
    """The faults after which the loop carries on."""

    env: harness.Environment
    project: Path
    robot: Robot
    estop: Writer

    restarts: int = 0
    woken_at: float = math.inf

    def start(self, name: str) -> Child:
        """After many killed peers, the robot's own Fast DDS can stop answering. It then gets a restart."""
        try:
            return self._start(name)
        except BenchmarkError as error:
            print(f"{error}\nRestarting the robot.", file=sys.stderr)
            self.restarts += 1
            self.robot.stop()
            self.robot.start()
            return self._start(name)

    def _start(self, name: str) -> Child:
        """A loop that is driving the robot, at a random point of its period."""
        drive = ["real_agent", "eval", "--yes", *self.DRIVE]
        command = [sys.executable, "-m", "benchmarks.victim", name, str(self.FAULTS[name].ballast_mb), *drive]
        (self.project / "logs").mkdir(exist_ok=True)
        if name == "disk":
            mount = f'mount -t tmpfs -o size={DISK_BYTES} tmpfs logs && exec "$@"'
            command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh", *command]
        self.robot.forget()
        self.woken_at = math.inf
        loop = Child([*command, "env.episode_length_s=3600"], harness.with_benchmarks(self.env), self.project)
        if self.robot.wait_for_motion(12.0) is None:
            with loop:
                raise loop.failure("never moved the robot")
        time.sleep(random.uniform(0.06, 0.16))
        return loop

    def inject(self, name: str, loop: Child) -> float:
        """Returns when the fault began."""
        guard, number = loop.tree()[1], self.FAULTS[name].signal
        at = time.monotonic()
        if number:
            loop.process.send_signal(number)
        elif name == "guard":
            os.kill(guard.pid, signal.SIGKILL)
        elif name == "estop":
            self.estop.write(encode_bool(True))
        else:
            with open(f"/proc/{loop.process.pid}/cwd/logs/filler", "wb") as filler:
                disk = os.fstatvfs(filler.fileno())
                os.posix_fallocate(filler.fileno(), 0, disk.f_bavail * disk.f_frsize)
        time.sleep(QUIET_S)
        if number == signal.SIGSTOP:
            self.woken_at = time.monotonic()
            loop.process.send_signal(signal.SIGCONT)
        return float((self.project / "hung_at").read_text()) if name == "hang" else at

    def commands(self) -> list[Command]:
        return self.robot.commands()

    def delays(self, fault_at: float) -> Delays:
        commands = self.commands()
        before = [command for command in commands if command.time < self.woken_at]
        late = [command for command in commands[len(before) :] if command.moves]
        if before[-1].moves or commands[-1].moves or len(late) > 1:
            print(f"No lasting stop on domain {self.env['ROS_DOMAIN_ID']}.", file=sys.stderr)
            return Delays(math.inf)
        if (stopped_at := _last_stop(before)) < fault_at:
            raise BenchmarkError("The robot had stopped before the fault.")
        return Delays(stopped_at - fault_at, _last_stop(commands) - late[0].time if late else 0.0)


def _last_stop(commands: list[Command]) -> float:
    return max(after.time for before, after in pairwise(commands) if before.moves and not after.moves)


def fatal_trials(name: str, count: int, lanes: list[Lane]) -> Iterator[Delays]:
    def finish(lane: Lane, loop: Child, tree: list[psutil.Process], fault_at: float) -> Delays:
        with loop:
            while any(_lives(process) for process in tree):
                if time.monotonic() > fault_at + 15.0:
                    raise loop.failure("or its guard is still there")
                time.sleep(0.01)
        return lane.delays(fault_at)

    ending = None
    for _, lane in zip(range(count), cycle(lanes)):
        loop = lane.start(name)
        try:
            if ending:
                yield finish(*ending)
                time.sleep(random.uniform(0.0, PERIOD_S))
            ending = (lane, loop, loop.tree(), lane.inject(name, loop))
        except BaseException:
            loop.stop()
            raise
    if ending:
        yield finish(*ending)


def _lives(process: psutil.Process) -> bool:
    try:
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def input_trials(name: str, count: int, lane: Lane) -> Iterator[Delays]:
    """The input returns before its second age, so one loop serves every trial."""
    with lane.start(name) as loop:
        for _ in range(count):
            fault_at = lane.robot.set_mode("silent" if name == "silent" else "frozen")
            time.sleep(0.3)
            yield lane.delays(fault_at)
            lane.robot.forget()
            lane.robot.set_mode("normal")
            if lane.robot.wait_for_motion(5.0) is None:
                raise loop.failure("did not carry on when the input returned")
            time.sleep(random.uniform(0.06, 0.16))


def row(fault: Fault, trials: list[Delays]) -> dict[str, str]:
    delays_s, late_s = np.transpose(trials)
    median, p99, worst = 1e3 * np.percentile(delays_s, (50, 99, 100), method="inverted_cdf")
    goal = 1e3 * (fault.allowed_s + SLACK_S)
    return {
        "Fault": fault.title,
        "Stopped": f"{np.isfinite(delays_s).sum()} of {len(delays_s)}",
        "Median": f"{median:.1f} ms",
        "p99": f"{p99:.1f} ms",
        "Worst": f"{worst:.1f} ms",
        "p99 goal": f"{goal:.0f} ms: {'met' if p99 <= goal else '**missed**'}",
        "A command on waking": f"{(late_s > 0).sum()} times, for up to {1e3 * late_s.max():.1f} ms"
        if late_s.any()
        else "",
    }


def parser_for(module: str, description: str, faults: Mapping[str, Fault]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m benchmarks.{module}", description=description)
    parser.add_argument("--only", nargs="+", choices=faults, default=list(faults))
    parser.add_argument("--trials", type=int, help="of each fault, in place of its own number")
    return parser


def run_trials(
    args: argparse.Namespace, make_lane: Callable[[ExitStack, harness.Environment, Path, Writer], Lane]
) -> None:
    """Prints the table, and exits."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in (signal.SIGINT, signal.SIGHUP):  # Children would inherit a background job's "ignore".
        signal.signal(number, signal.default_int_handler)
    rows, all_stopped = [], True
    with ExitStack() as stack:
        lanes = []
        for _ in range(2):
            env = stack.enter_context(harness.loopback_environment())
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            estop = stack.enter_context(closing(Bus("button"))).writer(Topic("/srb/estop", BOOL))
            lanes.append(make_lane(stack, env, folder, estop))
        for name in args.only:
            fault, on_input = lanes[0].FAULTS[name], name in lanes[0].PASSING
            count = args.trials or fault.trials
            trials = list(
                input_trials(name, count, lanes[0]) if on_input else fatal_trials(name, count, lanes)
            )
            all_stopped &= bool(np.isfinite(trials).all())
            rows.append(row(fault, trials))
            print(*rows[-1].values(), sep="; ", file=sys.stderr)
    print(f"{harness.machine()}. {RATE_HZ} Hz, over loopback.\n\n{harness.markdown_table(rows)}")
    print(f"\nRestarts of the robot between trials: {sum(lane.restarts for lane in lanes)}.")
    sys.exit(0 if all_stopped else "A trial ended with the robot still moving.")


def main() -> None:
    parser = parser_for("stop", __doc__, FAULTS)
    parser.add_argument("--tf2", action="store_true", help="carry /tf on rclpy too, as with ROS installed")
    args = parser.parse_args()

    def make_lane(stack: ExitStack, env: harness.Environment, folder: Path, estop: Writer) -> Lane:
        project, robot = harness.make_project(folder, RATE_HZ, env), stack.enter_context(Robot(env))
        return Lane(harness.with_tf2_msgs(env) if args.tf2 else env, project, robot, estop)

    run_trials(args, make_lane)


if __name__ == "__main__":
    main()
