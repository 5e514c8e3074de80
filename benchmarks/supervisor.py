"""A Go2's twin walks, is knocked over, recovers and walks on, over DDS. Also draws that as an animation."""

import argparse
import math
import os
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.harness import SRB, BenchmarkError, loopback_environment, markdown_table, result_of, run
from srb.contract.geometry import yaw_of
from srb.recording.run_log import Record, read_log
from srb.tasks.legged_robots import GO2

KNOCK_S = 2.0
SETTINGS = (
    f"twin.knock_over_s={KNOCK_S}",
    "twin.clock=simulated",
    "twin.randomisation=sprint",  # Or every fall would be the same.
    "safety.connect_timeout_s=30",
    "hardware.unitree.recovery.steady_s=2",  # Or the fourth episode's fall would be one too many.
)
WIDTH, HEIGHT, FRAME_S, SHADES = 480, 270, 0.08, 24
ORANGE = (1.0, 0.5, 0.1)
CAPTIONS = {"fallen": "limp", "ready": "limp", "recovery": "recovery policy", "ramp": "handing back"}


def rehearsed(project: Path, walker: Path | None, words: Sequence[str]) -> dict[str, Any]:
    with loopback_environment() as env:
        if walker:
            run([SRB, "real_agent", "import", str(walker), "--robot", "go2", "--name", "walk"], env, project)
        command = [SRB, "real_agent", "rehearse", "--spec", "walk" if walker else "locomotion", *SETTINGS]
        return result_of([*command, *words, "--no-rerun-web", "--no-tensorboard"], env, project)


def row_of(name: str, summary: dict[str, Any]) -> dict[str, str]:
    falls = summary["falls"]
    times_s = [fall["up_after_s"] for fall in falls if fall["up_after_s"] is not None]
    fallen = [fall["ep"] for fall in falls]
    stayed_up = [one for one in summary["episodes"] if one["ep_metrics"] and fallen.count(one["ep"]) == 1]
    return {
        "Walker": name,
        "Falls": str(len(falls)),
        "Recovered": str(len(times_s)),
        "At the first attempt": str(sum(one["attempts"] == 1 and bool(one["up_after_s"]) for one in falls)),
        "Walked on to the episode's end": f"{len(stayed_up)} of {len(summary['episodes'])}",
        "Fall to standing, median and most": f"{median(times_s):.1f} s, {max(times_s):.1f} s"
        if times_s
        else "",
        "Faults": str(len(summary["faults"])),
    }


def moments(folder: Path) -> Iterator[tuple[float, str, Record]]:
    """Of the first episode, on a clock that goes on during a recovery."""
    lost_s = 0.0
    for record in read_log(folder):
        match record.get("event"):
            case "episode_end":
                return
            case "recovered":
                lost_s += record["since_fall_s"]
            case "recovery_step":
                yield record["t"] + lost_s + record["since_fall_s"], CAPTIONS[record["mode"]], record
            case None if "t" in record:
                yield record["t"] + lost_s, "walker", record


def animate(folder: Path, target: Path) -> None:
    """The log's poses are the twin's true ones, since a rehearsal reads its odometry."""
    os.environ.setdefault("MUJOCO_GL", "osmesa")
    import mujoco
    import numpy as np
    from PIL import Image, ImageDraw

    from srb.sim.legged_model import robot_spec

    spec = robot_spec(GO2.name, shapes="fitted")
    spec.compiler.discardvisual = False
    for geom in spec.geoms:
        geom.group, geom.rgba = 0, (*ORANGE, 1.0)
    tiles = {"builtin": mujoco.mjtBuiltin.mjBUILTIN_CHECKER, "rgb1": (0.9,) * 3, "rgb2": (0.82,) * 3}
    spec.add_texture(name="floor", type=mujoco.mjtTexture.mjTEXTURE_2D, width=256, height=256, **tiles)
    floor = spec.add_material(name="floor", texrepeat=(2, 2), texuniform=True, specular=0.0)
    floor.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "floor"
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(20, 20, 1), material="floor")
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = (0.45,) * 3, (0.3,) * 3
    sun = {"mode": mujoco.mjtCamLight.mjCAMLIGHT_TRACKCOM, "diffuse": (0.45,) * 3, "specular": (0.0,) * 3}
    spec.worldbody.first_body().add_light(pos=(0, 0, 12), dir=(0, 0, -1), exponent=0.0, **sun)
    spec.visual.quality.shadowsize, spec.visual.map.shadowscale = 1024, 0.08
    data = mujoco.MjData(model := spec.compile())
    angles_at = [model.joint(name).qposadr[0] for name in GO2.joints]

    shown = [next(group) for _, group in groupby(moments(folder), lambda one: int(one[0] / FRAME_S + 1e-6))]
    if not any(caption == CAPTIONS["ramp"] for _, caption, _ in shown):
        raise BenchmarkError("The first episode has no recovery to draw.")
    places = np.array([record["poses"]["robot"][:2] for *_, record in shown])
    at_the_fall = next(record for _, caption, record in shown if caption != "walker")
    camera, frames = mujoco.MjvCamera(), []
    camera.distance, camera.elevation, camera.lookat = 1.3, -27, (*places[0], 0.15)
    camera.azimuth = math.degrees(yaw_of(at_the_fall["poses"]["robot"])) + 135
    with mujoco.Renderer(model, HEIGHT, WIDTH) as renderer:
        for (time_s, caption, record), place in zip(shown, places, strict=True):
            x, y, z, *vector, w = record["poses"]["robot"]
            data.qpos[:7], data.qpos[angles_at] = (x, y, z, w, *vector), record["joints"]
            mujoco.mj_forward(model, data)
            # A camera that stands still whenever it can keeps the file small.
            camera.lookat[:2] = np.clip(camera.lookat[:2], place - 0.12, place + 0.12)
            renderer.update_scene(data, camera)
            frames.append(frame := Image.fromarray(renderer.render()))
            ImageDraw.Draw(frame).text((10, 8), f"{time_s:4.1f} s   {caption}", fill="black", font_size=18)
    shades = np.linspace(0, 255, SHADES)[:, None]
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.vstack([shades * (1, 1, 1), shades * ORANGE]).astype(np.uint8).tobytes())
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(target, save_all=True, append_images=rest, duration=round(1e3 * FRAME_S), loop=0)
    print(f"{target}: {len(frames)} frames, {target.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", help="more for `rehearse`, such as twin.terrain=rough")
    parser.add_argument("--recover", default="recovery", help="the shipped model, or an absolute path")
    parser.add_argument("--walker", type=Path, help="a policy to import, in place of the shipped walker")
    parser.add_argument("--episodes", type=int, default=8)
    parser.add_argument("--gif", type=Path, help="where to draw the first episode, on a flat floor")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the run")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        (project := given.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        words = [*given.settings, "--recover", given.recover, "--episodes", str(given.episodes)]
        summary = rehearsed(project, given.walker and given.walker.resolve(), words)
        print(markdown_table([row_of(given.walker.name if given.walker else "locomotion", summary)]))
        for fault in summary["faults"]:
            print(fault["message"])
        if given.gif:
            animate(Path(summary["session_dir"]), given.gif)
