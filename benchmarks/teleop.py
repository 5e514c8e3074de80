"""From a Twist's publication to the arrival of its command at the robot, under `srb real_agent teleop`."""

import argparse
import random
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import (
    SRB,
    Child,
    Environment,
    loopback_environment,
    machine,
    make_project,
    markdown_table,
)
from benchmarks.robot import CDR_HEADER, MAX_LINEAR_M_S, TWIST, Robot
from srb.teleop.ros import LINEAR_GAIN
from srb.transport import messages
from srb.transport.bus import Bus
from srb.transport.seam import Topic, Writer

ALLOWANCE_S = 0.002
# Each input is this much faster than the one before, so a command names the input that it came from.
STEP_M_S = 1e-5


def send(operator: Writer, number: int) -> float:
    now = time.monotonic()
    operator.write(TWIST.pack(CDR_HEADER, number * STEP_M_S / MAX_LINEAR_M_S / LINEAR_GAIN, 0.0))
    return now


def measure(project: Path, env: Environment, operator: Writer, rate_hz: int, inputs: int) -> dict[str, str]:
    command = [SRB, "real_agent", "teleop", "--env", "waypoint_navigation", "--yes"]
    command += ["env.episode_length_s=3600", "hardware.ros_cmd_vel.filter_enabled=false"]
    with Robot(env) as robot, Child(command, env, project) as loop:
        while robot.wait_for_motion(0.05) is None:
            loop.require_running()
            send(operator, 1)
        sent_at = {}
        for number in range(2, inputs + 2):
            sent_at[number] = send(operator, number)
            time.sleep(random.uniform(1.5, 2.5) / rate_hz)  # At every phase, and never two in a period.
        loop.require_running()
        first = {round(one.linear / STEP_M_S): one.time for one in reversed(robot.commands())}
    delays = np.array([first.get(number, np.inf) - at for number, at in sent_at.items()])
    limit_s = 1 / rate_hz + ALLOWANCE_S
    figures = {"Limit": limit_s} | {
        name: np.percentile(delays, share, method="higher")
        for name, share in (("Least", 0), ("Median", 50), ("99th percentile", 99), ("Most", 100))
    }
    row = {name: f"{seconds * 1e3:.1f} ms" for name, seconds in figures.items()}
    return {"Rate": f"{rate_hz} Hz", **row, "Over the limit": f"{(delays > limit_s).sum()} of {inputs}"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rates", type=int, nargs="+", default=[25, 50], metavar="HZ")
    parser.add_argument("--inputs", type=int, default=300)
    given = parser.parse_args()
    with loopback_environment() as env, tempfile.TemporaryDirectory() as folder:
        bus = Bus("operator", "cyclone")
        operator = bus.writer(Topic("/cmd_vel", messages.TWIST))
        rows = [
            measure(make_project(Path(folder), rate_hz, env), env, operator, rate_hz, given.inputs)
            for rate_hz in given.rates
        ]
        bus.close()
    print(f"{machine()}\n\n{markdown_table(rows)}")


if __name__ == "__main__":
    main()
