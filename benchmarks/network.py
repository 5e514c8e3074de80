"""What a bad link does, seen from the robot: `python -m benchmarks.network`. Linux.

The twin and the bridge are on two test hosts, with default limits. docs/network.md has the method.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bad_link import CUT, STALLED, Quality
from benchmarks.far_robot import FarRobot, far_robot
from benchmarks.harness import SRB, machine, markdown_table

PAIRS = ("rover/cyclone", "rover/rclpy", "go2/cyclone")
_VALIDATE = {
    "rover": ("waypoint_navigation", "hardware.ros_cmd_vel.stamped=true"),
    "go2": ("locomotion", "--episodes=2", "hardware.body_velocity.topic=/srb/ground_truth"),
}
_QUALITIES = {  # Each way, and whether from the start.
    "rover": [
        (Quality(0.02, 0.01, 0.01), True),
        (Quality(0.2, 0.02, 0.02), True),
        (Quality(0.0, 0.08), True),
        (Quality(0.6, 0.02, 0.02), False),
        (Quality(0.02, 0.02, 0.15), False),
    ],
    "go2": [
        (Quality(0.02, 0.002, 0.002), True),
        (Quality(0.2, 0.01, 0.01), True),
        (Quality(0.6, 0.03, 0.02), False),
        (Quality(0.02, 0.01, 0.15), False),
    ],
}
_GROWING = Quality(growth=0.1)
_WATCH_S = 3.5  # Fast DDS resends every 3 s.


@dataclass(frozen=True)
class Mishap:
    title: str
    begin: Callable[[FarRobot], object]
    lasts_s: float = 2.5
    rover_only: bool = False


def _press_stop(far: FarRobot, from_robot: Quality) -> None:
    far.link.set(CUT, from_robot)
    far.twin.poke()


def _clog(far: FarRobot) -> None:
    far.link.clog()


def _hang(far: FarRobot) -> None:
    far.link.set(to_robot=CUT)
    time.sleep(0.1)
    far.bridge.poke()


MISHAPS = (
    Mishap("Cut both ways", lambda far: far.link.set(CUT, CUT)),
    Mishap("Sensors cut", lambda far: far.link.set(from_robot=CUT)),
    Mishap("Commands cut", lambda far: far.link.set(to_robot=CUT)),
    Mishap("Commands cut for 0.8 s", lambda far: far.link.set(to_robot=CUT), 0.8),
    Mishap("Commands cut, and the robot's stop button pressed", lambda far: _press_stop(far, Quality())),
    Mishap(
        "Cut both ways for 0.3 s, and that button pressed once", lambda far: _press_stop(far, CUT), 0.3, True
    ),
    Mishap("Commands cut for 0.8 s, and the policy hangs", _hang, 0.7, True),
    Mishap("All is held up, then comes in a burst", lambda far: far.link.set(STALLED, STALLED)),
    Mishap("The computer's socket blocks", _clog),
    Mishap("Sensors' delay grows by 0.1 s a second", lambda far: far.link.set(from_robot=_GROWING), 4.0),
    Mishap("Commands' delay grows by 0.1 s a second", lambda far: far.link.set(to_robot=_GROWING), 4.0, True),
)


def suffer(far: FarRobot, mishap: Mishap) -> dict[str, float | None]:
    """Seconds from the mishap's start, but for the last two."""
    far.drive()
    time.sleep(1.0)
    began = time.monotonic()
    mishap.begin(far)
    time.sleep(mishap.lasts_s)
    mended = far.link.set()
    time.sleep(_WATCH_S)
    ended = time.monotonic()

    def first(events: Iterable[dict[str, float]], since: float = began) -> float | None:
        return min((one["at"] - since for one in events), default=None)

    drives = far.twin.told("drive", mended, ended)
    stop_s = drives and first(far.twin.told("stop", drives[-1]["at"], ended), drives[0]["at"])
    return {
        "Holds": first(far.bridge.told("holding", began, ended)),
        "Faults": first(far.bridge.told("fault", began, ended)),
        "Stands": first(far.twin.told("stands", began, ended)),
        "Tips over": first(far.twin.told("tips", began, ended)),
        "Hears a stop": first(far.twin.told("stop", began, ended)),
        "Driven after the link is back, for": (stop_s or _WATCH_S) if drives else None,
        "Oldest command obeyed": max(
            (one.get("age_s", 0.0) for one in far.twin.told("drive", began, ended)), default=0.0
        )
        or None,
    }


def _span(values: Sequence[float | None]) -> str:
    found = sorted(value for value in values if value is not None)
    if not found:
        return "no"
    text = " to ".join(dict.fromkeys(f"{value:.2f}" for value in (found[0], found[-1])))
    return text if len(found) == len(values) else f"{text} ({len(found)} of {len(values)})"


def mishaps(robot: str, transport: str, trials: int, only: str) -> Iterable[dict[str, str]]:
    for mishap in (one for one in MISHAPS if only in one.title and (robot == "rover" or not one.rover_only)):
        results, causes = [], set()
        for seed in range(trials):
            with far_robot(robot, transport, seed) as far:
                if mishap.begin is _clog:  # Cyclone DDS may multicast the commands, and those never block.
                    far.env["CYCLONEDDS_URI"] = "<General><AllowMulticast>spdp</AllowMulticast></General>"
                results.append(suffer(far, mishap))
                causes |= {one["cause"].partition(". ")[0] for one in far.bridge.told("fault", 0.0)}
        spans = {name: _span([one[name] for one in results]) for name in results[0]}
        yield {"Mishap": mishap.title, **spans, "Cause": "; ".join(sorted(causes))}


def verdict(robot: str, transport: str, quality: Quality, from_the_start: bool) -> dict[str, str]:
    """Unless `from_the_start`, the link is perfect until the robot is first driven."""
    with far_robot(robot, transport) as far, tempfile.TemporaryDirectory() as project:
        words = ("--yes", "--json", "--no-rerun-web", "--no-tensorboard", "--transport", transport)
        command = far.link.computer.command(
            SRB, "real_agent", "validate", *words, "--spec", *_VALIDATE[robot]
        )
        far.twin.wait_for("ready")
        pipe = subprocess.PIPE
        with subprocess.Popen(command, env=far.env, cwd=project, stdout=pipe, stderr=pipe, text=True) as run:
            while not (from_the_start or far.twin.told("drive", 0.0)) and run.poll() is None:
                time.sleep(0.05)
            far.link.set(quality, quality)
            output, errors = run.communicate()
        log = [
            json.loads(line)
            for path in Path(project).glob("**/episodes.jsonl")
            for line in path.read_text().splitlines()
        ]
    ends = [one["success"] for one in log if one.get("event") == "episode_end"]
    if faults := [one["message"] for one in log if one.get("event") == "fault"]:
        result = f"Fault: {faults[0]}"
    elif log:
        statuses = {json.loads(output)[f"criterion_{letter}"]["status"] for letter in "abc"}
        result = "fail" if "fail" in statuses else "pass"
    else:
        result = "Not armed: " + " ".join(errors.rpartition("Error:")[2].split())[:200]
    return {
        "Loss": f"{quality.loss:.0%}",
        "Delay, ms": f"{quality.delay_s * 1e3:g} to {(quality.delay_s + quality.jitter_s) * 1e3:g}",
        "From": "the start" if from_the_start else "arming",
        "Successes": f"{sum(map(bool, ends))} of {len(ends)}",
        "Holds": str(sum(one.get("event") == "holding" for one in log)),
        "Result": result,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", nargs="+", choices=PAIRS, default=PAIRS)
    parser.add_argument(
        "--parts", nargs="+", choices=("verdicts", "mishaps"), default=("verdicts", "mishaps")
    )
    parser.add_argument("--only", default="", help="Words in the titles of the mishaps to try.")
    parser.add_argument("--trials", type=int, default=2)
    options = parser.parse_args()
    print(machine())
    for pair in options.pairs:
        robot, transport = pair.split("/")
        if "verdicts" in options.parts:
            rows = (verdict(robot, transport, *each) for each in _QUALITIES[robot])
            print(f"\n{pair}\n\n{markdown_table(rows)}", flush=True)
        if "mishaps" in options.parts:
            rows = mishaps(robot, transport, options.trials, options.only)
            print(f"\n{pair}, seconds\n\n{markdown_table(rows)}", flush=True)


if __name__ == "__main__":
    main()
