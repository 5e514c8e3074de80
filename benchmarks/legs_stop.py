"""The stop trials for a walking Go2: from a fault to the damping that nothing else follows, at the robot."""

import signal
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks import harness, stop, walker
from benchmarks.go2 import Go2
from benchmarks.harness import Child
from benchmarks.robot import Command
from benchmarks.stop import PERIOD_S, QUIET_S, Fault
from srb.safety.guard import default_silence_s
from srb.transport.seam import Writer

TRIALS = 4
LIES_DOWN = ("sigint", "sigterm", "sighup")
_SHARED = ("kill", "segfault", *LIES_DOWN, "exception", "nan", "estop", "guard", "sigstop", "hang", "silent")
_ALL = {name: stop.FAULTS[name] for name in _SHARED} | {
    **{
        name: stop.FAULTS[name]._replace(title=f"{name.upper()}, until it starts to lie down")
        for name in LIES_DOWN
    },
    "frozen": stop.FAULTS["frozen"]._replace(title="The state repeats one tick"),
    "remote-stop": Fault("The remote's stop", TRIALS, PERIOD_S),
    "twice": Fault("A second SIGINT", TRIALS, PERIOD_S, signal.SIGINT),
    # The loop looks at the guard once a step.
    "guard-sigstop": Fault("SIGSTOP of the guard", TRIALS, default_silence_s(PERIOD_S) + PERIOD_S),
}
FAULTS = {name: fault._replace(trials=TRIALS) for name, fault in _ALL.items()}


class Go2Lane(stop.Lane):
    FAULTS, PASSING = FAULTS, ()
    # A quick rise only shortens the wait for the first step.
    DRIVE = ("--env", "walk", "--model", "models/walk", "hardware.unitree.stand_up_s=0.2")

    def start(self, name: str) -> Child:
        self._lies_down = name in LIES_DOWN
        self.robot.set_mode("normal")
        return super().start(name)

    def inject(self, name: str, loop: Child) -> float:
        if name == "twice":
            super().inject(name, loop)
        if name in ("silent", "frozen", "remote-stop"):
            at = self.robot.set_mode(name)
            time.sleep(QUIET_S)
        elif name == "guard-sigstop":
            guard, at = loop.tree()[1], time.monotonic()
            guard.suspend()
            time.sleep(QUIET_S)
            self.woken_at = time.monotonic()
            guard.resume()
        else:
            at = super().inject(name, loop)
        return at

    def commands(self) -> list[Any]:
        commands = self.robot.commands()
        if not self._lies_down or commands[-1].moves:
            return commands
        # It has ended in damping, so what is timed is the end of the policy's commands.
        return [Command(command.time, command.walks, 0.0) for command in commands]


def make_lane(stack: ExitStack, env: harness.Environment, folder: Path, estop: Writer) -> Go2Lane:
    walker.make_project(folder, env)
    return Go2Lane(env, folder, stack.enter_context(Go2(env)), estop)


if __name__ == "__main__":
    stop.run_trials(stop.parser_for("legs_stop", __doc__, FAULTS).parse_args(), make_lane)
