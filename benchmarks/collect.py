"""Collects from two 640×480 colour cameras at 30 Hz, and counts lost steps and memory.

The cameras and the base are a process on rclpy. `srb real_agent collect` runs as a user runs it, armed and
guarded. Ten minutes are one episode of 33 GB. The run is killed once that is saved, since packing would take
as much room again.
"""

import argparse
import shutil
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import (
    ROOT,
    SRB,
    BenchmarkError,
    Child,
    cpu_seconds,
    loopback_environment,
    machine,
    markdown_table,
)
from srb.datasets.reader import open_dataset
from srb.runtime.pacer import Pacer
from srb.tasks.waypoint import rover_drive
from srb.transport.bus import Bus
from srb.transport.codec import encode
from srb.transport.image_message import IMAGE
from srb.transport.messages import TWIST, restamp
from srb.transport.seam import Topic

RATE_HZ, SHAPE, CAMERAS = 30, (480, 640, 3), ("front", "wrist")
SAMPLE_S = 5.0
# Patient, so that a stall shows in the figures and does not end the run.
PATIENT = (
    "safety.connect_timeout_s=30",
    "safety.guard_silence_s=5",
    "safety.hold_age_s=5",
    "hardware.ros_image.max_frame_age_s=5",
)


def write_camera_module(project: Path, shape: tuple[int, ...] = SHAPE) -> None:
    """The env `cameras`: a rover that sees only its last action and two cameras."""
    images = [{"name": f"image_{name}", "shape": shape, "unit": "", "dtype": "uint8"} for name in CAMERAS]
    constants = {
        "MODULE_FORMAT": 1,
        "OVERRIDES": (),
        "HARDWARE": ("ros_cmd_vel", "ros_image"),
        "EPISODE_LENGTH_S": 60.0,
        "ACTION_RATE": 1 / RATE_HZ,
        "OBSERVATIONS": [{"name": "proprio/prev_action", "shape": [2], "unit": ""}, *images],
        "ACTIONS": [rover_drive().model_dump(mode="json")],
    }
    (project / "srb_real").mkdir()
    (project / "srb_real/cameras.py").write_text("".join(f"{k} = {v!r}\n" for k, v in constants.items()))


def serve_cameras() -> None:
    """The pictures are noise, with the frame's number in their last four bytes."""
    pixels = np.random.default_rng(0).integers(0, 256, SHAPE, np.uint8)
    fields = {"height": SHAPE[0], "width": SHAPE[1], "encoding": "rgb8", "step": pixels.strides[0]}
    message = encode(IMAGE, fields | {"data": pixels.ravel()})[:-4]
    with closing(Bus("cameras", "rclpy")) as bus, suppress(KeyboardInterrupt):
        bus.reader(Topic("/srb/cmd_vel", TWIST))
        writers = [bus.writer(Topic(f"/{name}/image_raw", IMAGE, depth=5)) for name in CAMERAS]
        pacer = Pacer(1 / RATE_HZ)
        pacer.start()
        while True:
            pacer.wait()
            for writer in writers:
                writer.write(restamp(message + pacer.tick.to_bytes(4, "little"), time.time()))


def _watch(loop: Child, project: Path, seconds: float) -> tuple[list[float], float]:
    """Until the first episode is saved. Returns the memory as it went, and the share of a core."""
    while not any(project.glob("**/demo_0.hdf5")):
        loop.require_running()
        time.sleep(0.1)
    pids, started = [process.pid for process in loop.tree()], time.monotonic()
    memory, cpu_s = [], sum(map(cpu_seconds, pids))
    while time.monotonic() - started < seconds - SAMPLE_S:
        time.sleep(SAMPLE_S)
        memory.append(loop.memory().own_mb)
    share = (sum(map(cpu_seconds, pids)) - cpu_s) / (time.monotonic() - started)
    while not any(project.glob("**/demo_1.hdf5")):
        loop.require_running()
        time.sleep(0.1)
    loop.process.kill()
    return memory, share


def _figures(run: Path, memory: list[float], share: float) -> dict[str, str]:
    with open_dataset(run) as dataset:
        demo = next(iter(dataset))
        steps, gaps_ms = demo.attrs["num_samples"], np.diff(demo["times/sent"]) * 1e3
        numbers = [demo[f"obs/image_{name}"][:, -1, -2:].reshape(steps, -1)[:, -4:] for name in CAMERAS]
        new = sum(len(np.unique(one, axis=0)) for one in numbers)
        fifths = [f"{np.median(part):.0f}" for part in np.array_split(memory, 5) if len(part)]
        return {
            "Rows": f"{steps} in {demo.attrs['duration_s']:.2f} s",
            "Missed periods": str(demo.attrs["missed_periods"]),
            "Period, p99 and longest": f"{np.percentile(gaps_ms, 99):.1f} and {gaps_ms.max():.1f} ms",
            "Distinct frames": f"{new} of {steps * len(CAMERAS)}",
            "Memory, by fifths": f"{', '.join(fifths)} MB; at most {max(memory):.0f}",
            "CPU": f"{share:.0%}",
            "Size": f"{Path(demo.file.filename).stat().st_size / 1e9:.1f} GB",
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600.0)
    parser.add_argument("--folder", type=Path, default=ROOT / "build", help="on the disk to measure")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("overrides", nargs="*", help="for `collect`")
    given = parser.parse_args()
    if given.serve:
        return serve_cameras()
    steps = round(given.seconds * RATE_HZ)
    given.folder.mkdir(exist_ok=True)
    if shutil.disk_usage(given.folder).free < (size := 1.1 * steps * len(CAMERAS) * np.prod(SHAPE)):
        raise BenchmarkError(f"{given.folder} needs {size / 1e9:.0f} GB. Give --folder or fewer --seconds.")
    command = [
        SRB,
        "real_agent",
        "collect",
        "--env=cameras",
        "--collector=random",
        f"--horizon={steps}",
        "-y",
    ]
    with TemporaryDirectory(dir=given.folder) as name, loopback_environment() as env:
        write_camera_module(project := Path(name))
        with (
            Child([sys.executable, "-m", "benchmarks.collect", "--serve"], env),
            Child([*command, *PATIENT, *given.overrides], env, project) as loop,
        ):
            memory, share = _watch(loop, project, given.seconds)
        row = _figures(next(project.glob("logs/cameras/collect/*")), memory, share)
    print(f"{machine()}\n\n{markdown_table([row])}")


if __name__ == "__main__":
    main()
