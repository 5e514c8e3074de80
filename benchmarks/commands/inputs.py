"""Inputs for the commands, made from a seed in the working directory."""

import shutil
import subprocess
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
import orjson
import trimesh
from rosbags.rosbag2 import Writer

from benchmarks.harness import ROOT
from benchmarks.recordings import lagging_channel, write_twin_run
from srb.contract import Contract, Leaf
from srb.datasets import store
from srb.datasets.description import Description
from srb.datasets.episode_file import EpisodeFile
from srb.datasets.rows import Ending, Row
from srb.recording.run_log import LOG_NAME, Record, read_log
from srb.tasks.waypoint import rover_drive, waypoint_contract
from srb.workflows.simulate import evaluate
from tests.support import ros, urdfs

_DISTINCT_EPISODES = 4


def run_like(rehearsal: Path, episodes: int, length_s: int, seed: int) -> Path:
    """That rehearsal's log with other episodes: a few simulated ones, over and over."""
    header, *_, end = read_log(rehearsal)
    task, distinct = header["task"], min(episodes, _DISTINCT_EPISODES)
    length = [f"env.episode_length_s={length_s}"]
    simulated = Path(evaluate("eval", task, length, model=task, episodes=distinct, seed=seed)["run_dir"])
    header["spec"] |= {"n_episodes": episodes, "max_episode_seconds": length_s}

    def records() -> Iterator[Record]:
        yield header
        steps, jitter_s = list(read_log(simulated)), np.random.default_rng(seed).normal(0, 1e-4, 997).tolist()
        for ep in range(episodes):
            own = (record for record in steps if record.get("ep") == ep % distinct)
            for record, late_s in zip(own, cycle(jitter_s)):
                yield record | {"ep": ep} | ({"sent_at": record["t"] + late_s} if "t" in record else {})
        yield end

    folder = Path(f"runs/{task}-{episodes}")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / LOG_NAME).open("wb") as log:
        log.writelines(orjson.dumps(record) + b"\n" for record in records())
    return folder


def crowded(run: Path, runs: int, seed: int) -> Path:
    """A copy of the run, under a storage root that lists this many."""
    rng, task = np.random.default_rng(seed), next(read_log(run))["task"]
    rows = (
        {"timestamp": f"{1000 + n}-01-01T00-00-00Z", "task": task, "algo": "ppo", "exit_code": 0}
        | {"session_id": str(n), "session_dir": f"{task}/{n}"}
        | {
            "metrics": {
                "n_episodes": 10,
                "success_rate": rng.integers(11) / 10,
                "tracking_error": rng.random(),
            }
        }
        for n in range(runs)
    )
    copy = shutil.copytree(run, Path(f"root-{runs}", task, "run"), dirs_exist_ok=True)
    lines = (orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY) + b"\n" for row in rows)
    Path(f"root-{runs}/_index.jsonl").write_bytes(b"".join(lines))
    return copy


def dataset(episodes: int, steps: int, seed: int, picture: tuple[int, ...] = ()) -> Path:
    """As `collect` writes it, left in parts."""
    rng, contract = np.random.default_rng(seed), waypoint_contract(0.04)
    cameras = [Leaf(name="image_front", shape=picture, unit="", dtype="uint8")] if picture else []
    contract = contract.model_copy(update={"observations": (*contract.observations, *cameras)})
    scene = rng.integers(0, 256, (16, 16, 3), np.uint8).repeat(40, 0).repeat(40, 1)

    def row(n: int) -> Row:
        seen, action = np.split(rng.uniform(-1, 1, 6), [4])
        arrays = {leaf.name: np.roll(scene[: picture[0], : picture[1]], n, 1) for leaf in cameras}
        step = {"actions": action, "commands/sent": action, "rewards": seen[0], "intervened": False}
        state = {"times/observed": 0.04 * n, "raw/poses/robot": [*seen[:3], 0, 0, 0, 1]}
        return Row(seen.tolist(), arrays, state, step | {"times/sent": 0.04 * n} if n else {})

    path = Path(f"datasets-{episodes}x{steps}/demos.hdf5")
    with store.growing(
        path, Description(task="waypoint_navigation", contract=contract, controller="random")
    ) as growing:
        for _ in range(len(growing), episodes):
            file = EpisodeFile(growing.next_part, contract)
            for first in range(0, steps + 1, 100):
                file.append([row(n) for n in range(first, min(first + 100, steps + 1))])
            labels = {"success": True, "term_reason": "task_terminated", "not_hardware": ""}
            growing.commit(file.finish(Ending(True, labels)))
    return path


def excited(contract: Contract, length_s: int, seed: int, **twin: object) -> Path:
    """A run of `identify`'s test motion on a twin that lags."""
    folder = Path(f"excited-{contract.action_size}-{length_s}")
    write_twin_run(folder, contract, duration_s=length_s, seed=seed, delay_s=0.02, **twin)
    return folder


def bag(length_s: int, seed: int) -> Path:
    """A base that lags, with odometry, and 20 other frames on /tf."""
    (motion,) = lagging_channel(np.random.default_rng(seed), (0.8, 0.2, 0.1), length_s=length_s).stretches
    place, here = Path(f"bag-{length_s}"), ros.flat(0, 0)
    shutil.rmtree(place, ignore_errors=True)
    frames = ros.tf(*(("base", f"part{n}", here) for n in range(20)))
    topics = {
        "/cmd_vel": (motion.sent_at, [ros.twist(speed, 0.0) for speed in motion.sent]),
        "/odom": (motion.seen_at, [ros.odometry(here, (speed, 0, 0)) for speed in motion.seen]),
        "/tf": (motion.seen_at, [frames] * len(motion.seen_at)),
    }
    with Writer(place, version=9) as writer:
        for topic, (times_s, messages) in topics.items():
            link = writer.add_connection(topic, messages[0].__msgtype__, typestore=ros.STORE)
            for at_ns, message in zip((1e9 * (1000 + times_s)).astype(int).tolist(), messages, strict=True):
                writer.write(link, at_ns, ros.stamped(ros.serialize(message), divmod(at_ns, 10**9)))
    return place


def session_of_srb(interpreter: Path, episodes: int) -> Path:
    spec = {"task": "waypoint_navigation", "algo": "ppo", "checkpoint": "p.zip", "hardware": ["ros_cmd_vel"]}
    spec |= {"metrics_to_track": ["success_rate"]}
    Path("p.zip").touch()
    Path("srb.yaml").write_bytes(
        orjson.dumps(spec | {"n_episodes": episodes, "storage_root": f"srb-{episodes}"})
    )
    script = ROOT / "tests/with_srb/write_session.py"
    subprocess.run([interpreter, "-I", script, "srb.yaml", "whole"], check=True, capture_output=True)
    return next(Path(f"srb-{episodes}").glob("*/*Z"))


def arm(links: int, subdivisions: int, seed: int) -> Path:
    """A chain of lumpy links, each a mesh of 20 × 4 ** `subdivisions` triangles."""
    rng, parts, folder = np.random.default_rng(seed), [], Path(f"arm-{links}")
    folder.mkdir(exist_ok=True)
    for n in range(links):
        mesh = trimesh.creation.icosphere(subdivisions)
        mesh.vertices *= (1 + 0.2 * np.sin(mesh.vertices @ rng.normal(0, 2, (3, 1)))) * (0.04, 0.04, 0.1)
        mesh.export(folder / f"{n}.stl")
        parts.append(urdfs.link(f"link{n}", urdfs.shape(f'mesh filename="{n}.stl"')))
        parts += [urdfs.joint(f"link{n - 1}", f"link{n}", "0 0 0.25")] if n else []
    return Path(urdfs.write_urdf(*parts, path=folder / "arm.urdf"))


def users_env(leaves: int) -> str:
    """The id of a Gymnasium env with this many observation leaves."""
    Path(f"lab{leaves}.py").write_text(
        f"""import gymnasium
from gymnasium.spaces import Box, Dict

class Lab(gymnasium.Env):
    dt, action_space = 0.05, Box(-1, 1, (2,))
    observation_space = Dict({{f"range{{n}}": Box(0, 30, (3,)) for n in range({leaves})}})
    srb_declaration = dict(
        observations=[dict(name=name, unit="m") for name in observation_space],
        actions=[{rover_drive().model_dump(mode="json", exclude_defaults=True)}],
    )

gymnasium.register("Lab{leaves}-v0", Lab)
"""
    )
    return f"lab{leaves}:Lab{leaves}-v0"
