"""What two 640×480 depth cameras at 30 Hz cost a 50 Hz loop that makes a height map of them.

The cameras and the base are a process on rclpy. The loop is the product's own cycle, armed and guarded.
"""

import argparse
import math
import subprocess
import sys
import time
from contextlib import closing, suppress

import numpy as np

from benchmarks.harness import ROOT, Child, loopback_environment, machine, markdown_table, with_tf2_msgs
from srb.contract import Contract, Leaf
from srb.hardware.adapters.ros_depth_heightmap import CAMERA_INFO, HEIGHTS, MASK
from srb.hardware.profile import load_profile
from srb.runtime.pacer import Pacer
from srb.runtime.robot import Robot
from srb.runtime.session import session
from srb.runtime.setup import Setup
from srb.tasks.waypoint import rover_drive
from srb.transport.bus import TRANSPORTS, Bus
from srb.transport.codec import encode
from srb.transport.image_message import IMAGE
from srb.transport.messages import TWIST, restamp
from srb.transport.seam import Topic

LOOP_HZ, CAMERA_HZ, WIDTH, HEIGHT, FOCAL = 50, 30, 640, 480, 600.0
CAMERAS = {"": "/front", "wrist_": "/wrist"}
NO_CAMERAS = "none"
FIGURES = ("Missed periods", "Frames used", "Step's CPU, p99", "Process CPU")


def serve_cameras(qos: str, encoding: str) -> None:
    """Each looks down on rough ground from 0.7 m, so that most of its pixels fall in the grid."""
    ground = np.random.default_rng(0).uniform(0.65, 0.75, (HEIGHT, WIDTH))
    pixels = ground.astype("<f4") if encoding == "32FC1" else (ground * 1e3).astype("<u2")
    size = {"height": HEIGHT, "width": WIDTH}
    fields = {"encoding": encoding, "step": pixels.strides[0], "data": pixels.view("u1").ravel()}
    messages = {
        ("depth", IMAGE): encode(IMAGE, size | fields),
        ("info", CAMERA_INFO): encode(
            CAMERA_INFO, size | {"k": [FOCAL, 0, WIDTH / 2, 0, FOCAL, HEIGHT / 2, 0, 0, 1]}
        ),
    }
    with closing(Bus("cameras", "rclpy")) as bus, suppress(KeyboardInterrupt):
        bus.reader(Topic("/srb/cmd_vel", TWIST))
        writers = [
            (bus.writer(Topic(f"{camera}/{name}", kind, reliable=qos == "reliable", depth=5)), data)
            for camera in (() if qos == NO_CAMERAS else CAMERAS.values())
            for (name, kind), data in messages.items()
        ]
        pacer = Pacer(1 / CAMERA_HZ)
        pacer.start()
        while True:
            pacer.wait()
            for writer, data in writers:
                writer.write(restamp(data, time.time()))


def _setup(transport: str, with_cameras: bool) -> Setup:
    cameras: dict[str, object] = {"max_depth_age_s": 5.0}
    for key, name in CAMERAS.items():
        cameras |= {
            f"{key}depth_topic": f"{name}/depth",
            f"{key}camera_info_topic": f"{name}/info",
            f"{key}camera_frame": "camera",
        }
    mount = {
        "frame_id": "base_link",
        "child_frame_id": "camera",
        "translation": [0.7, 0, 0.7],
        "rotation": [math.pi, 0, 0],
    }
    # Patient, so that a late frame shows in the figures and does not hold or end the run.
    safety = {"robot_timeout_s": 0.5, "guard_silence_s": 5.0, "hold_age_s": 5.0, "connect_timeout_s": 15.0}
    hardware = {"ros_depth_heightmap": cameras, "ros_tf": {"static_transforms": [mount]}}
    maps = [Leaf(name=name, shape=(16, 16), unit="") for name in (HEIGHTS, MASK) if with_cameras]
    contract = Contract(
        period_s=1 / LOOP_HZ,
        observations=(Leaf(name="proprio/prev_action", shape=(2,), unit=""), *maps),
        actions=(rover_drive(),),
    )
    adapters = ["ros_cmd_vel", "ros_depth_heightmap"] if with_cameras else ["ros_cmd_vel"]
    return Setup(
        "depth", contract, adapters, load_profile({"hardware": hardware, "safety": safety}), transport
    )


def measure(transport: str, with_cameras: bool, seconds: float) -> tuple[str, ...]:
    robot = Robot(_setup(transport, with_cameras))
    with session(robot, arm=True) as cycle:
        cycle.begin()
        inputs, frames, busy_s = robot.rig.inputs, set(), []
        cpu_s = time.process_time()
        while cycle.time_s < seconds:
            before = time.thread_time()
            cycle.step([0.1, 0.0])
            busy_s.append(time.thread_time() - before)
            frames.update((one.name, one.stamp) for one in inputs)
        cpu_s, periods = time.process_time() - cpu_s, round(cycle.time_s * LOOP_HZ)
        return (
            f"{periods - cycle.steps} of {periods}",
            f"{len(frames) - len(inputs)} of {round(cycle.time_s * CAMERA_HZ) * len(inputs)}",
            f"{np.percentile(busy_s, 99) * 1e3:.1f} ms",
            f"{cpu_s / cycle.time_s:.0%}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=6.0, help="of each run")
    parser.add_argument("--encoding", choices=("16UC1", "32FC1"), default="16UC1")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    parser.add_argument("--loop", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.serve:
        return serve_cameras(given.serve, given.encoding)
    if given.loop:
        return print(*measure(given.loop[0], given.loop[1] != NO_CAMERAS, given.seconds), sep="\n")
    rows, ourselves = [], [sys.executable, "-m", "benchmarks.depth", *sys.argv[1:]]
    for transport in TRANSPORTS:
        for qos in (NO_CAMERAS, "reliable", "best effort"):
            with loopback_environment() as env, Child([*ourselves, "--serve", qos], env):
                loop = subprocess.run(
                    [*ourselves, "--loop", transport, qos],
                    env=with_tf2_msgs(env),
                    cwd=ROOT,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            figures = (
                ["failed"] * len(FIGURES) if loop.returncode else loop.stdout.splitlines()[-len(FIGURES) :]
            )
            rows.append({"Transport": transport, "Cameras": qos, **dict(zip(FIGURES, figures, strict=True))})
    print(f"{machine()}; {given.encoding}\n\n{markdown_table(rows)}")


if __name__ == "__main__":
    main()
