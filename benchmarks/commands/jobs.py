"""The commands: each in a new process, beside another program that does the least the job takes."""

import json
import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.commands import inputs
from benchmarks.commands.measure import Floor, Row, clear_out, process_cost, python, timed
from benchmarks.harness import ROOT, SRB, served_twin
from srb.datasets import store
from srb.recording.run_log import LOG_NAME
from srb.reports.extras import GHOST_NAME
from srb.runtime.modules import load_module
from srb.workflows import dataset
from srb.workflows.compare import compare
from srb.workflows.gen import gen
from srb.workflows.identify import identify
from srb.workflows.import_policy import import_policy
from srb.workflows.model import inspect_model
from srb.workflows.replay import replay_twin
from srb.workflows.shapes import robot_shapes
from srb.workflows.simulate import evaluate
from srb.workflows.verdict import rebuild_summary
from tests.support.imported import own_policy, write_graph

ROVER = "waypoint_navigation"
OLD_SRB, FORMATS = ROOT / "build/srb-0.1.0/bin", ROOT / "build/formats/bin/python"
PATIENT = "safety.guard_silence_s=5 safety.connect_timeout_s=30"
_REBUILD, _REPORTING = "real_agent rebuild-summary {}", "rerun, jinja2, scipy.special"
_NODE = "rclpy.init(); rclpy.create_node('floor')", "Imports, a node"


def _imports(libraries: str, then: str = "", title: str = "Imports") -> Floor:
    return title, f"import {libraries}\n{then}"


def _parsing(libraries: str, logs: int = 1) -> Floor:
    parse = f"for line in open('{{}}/{LOG_NAME}', 'rb'): orjson.loads(line)\n"
    return _imports(f"orjson, numpy, pydantic, {libraries}", parse * logs, "Imports, orjson")


def start(seed: int) -> Iterator[Row]:
    for words, code in (("--help", 0), ("--version", 0), ("real_agent validate --typo", 4)):
        has_peer = OLD_SRB.exists() and words != "--version"
        peer = ("SRB 0.1.0", [str(OLD_SRB / "srb"), *words.split()]) if has_peer else _imports("typer")
        yield timed(f"`{words}`", words, peer, codes=(code, 2) if code else (0,))
    yield timed("`import srb.envs`", python("import srb.envs"), _imports("gymnasium, yaml, pydantic.main"))


def generating(seed: int) -> Iterator[Row]:
    floor = _imports("gymnasium, jinja2, yaml, pydantic.main")
    envs = {"3": inputs.users_env(3), "300 leaves": inputs.users_env(300)}
    for flag in ("", " --check"):
        yield timed(
            f"`gen{flag}`", "real_agent gen --env {}" + flag, floor, envs, partial(gen, check=bool(flag))
        )
    gen(ROVER)
    yield timed("`gen --check`, our env", f"real_agent gen --env {ROVER} --check", floor)
    folders = {}
    for label, width in (("10⁴", 175), ("2 × 10⁶ weights", 35_000)):
        folders[label] = own_policy(f"policy{width}")
        nodes = [("MatMul", ["obs", "a"], ["h"]), ("MatMul", ["h", "b"], ["actions"])]
        ports, weights = ({"obs": [1, 45]}, {"actions": [1, 12]}), {"a": (45, width), "b": (width, 12)}
        write_graph(folders[label] / "policy.onnx", nodes, *ports, weights)
    session = "onnxruntime.InferenceSession('{}/policy.onnx')", "Imports, a session"
    floor = _imports("onnxruntime, jinja2, yaml, pydantic.main", *session)
    function = partial(import_policy, name="mine", robot="go2", force=True)
    yield timed("`import`", "real_agent import {} --name mine --robot go2 --force", floor, folders, function)
    floor = _imports("onnxruntime, pydantic.main", *session)
    yield timed(
        "`model inspect`",
        "model inspect {}/policy.onnx",
        floor,
        folders,
        lambda folder: inspect_model(folder / "policy.onnx"),
    )


def live(seed: int) -> Iterator[Row]:
    floor = _imports("rclpy, cyclonedds.sub, mujoco, pydantic.main", *_NODE)
    twins = {"Rover": ROVER, "Go2": "locomotion"}
    yield timed("`twin`, to its first tick", "real_agent twin --env {} --duration 0.001", floor, twins)
    floor = _imports("rclpy, cyclonedds.sub, numpy, pydantic.main", *_NODE)
    with served_twin([f"twin.seed={seed}"], dict(os.environ)) as joined, patch.dict(os.environ, joined):
        yield timed("`doctor`", f"real_agent doctor --env {ROVER} {PATIENT}", floor, codes=(0, 1))
        make = f"import gymnasium, srb.envs; gymnasium.make('srb_real/{ROVER}', overrides={PATIENT.split()})"
        yield timed("`RealEnv`: make, reset", python(f"{make}.reset()"), floor)


def driving(seed: int) -> Iterator[Row]:
    """In real time, so what is of interest is the wall time past the driving, and the CPU."""
    floor = _imports("rclpy, cyclonedds.sub, onnxruntime, pydantic.main", *_NODE)
    lengths, patient = {"2 s": 2, "20 s": 20}, f"--yes {PATIENT} hardware.ros_tf.max_transform_age_s=5"
    with served_twin([f"twin.seed={seed}"], dict(os.environ)) as joined, patch.dict(os.environ, joined):
        words = f"real_agent eval --env {ROVER} --model {ROVER} --duration {{}} {patient}"
        yield timed("`eval`", words, floor, lengths)
        words = f"real_agent collect --env {ROVER} --model {ROVER} --episodes 1 --horizon {{}} {patient}"
        yield timed("`collect`", words, floor, {label: 25 * s for label, s in lengths.items()})
    Path("short.yaml").write_text(json.dumps({"task": ROVER, "checkpoint": ROVER, "max_episode_seconds": 2}))
    floor = _imports(f"rclpy, cyclonedds.sub, onnxruntime, mujoco, pydantic.main, {_REPORTING}", *_NODE)
    words = f"real_agent rehearse --spec short.yaml --no-rerun-web --episodes {{}} {patient}"
    yield timed("`rehearse`", words, floor, {"1": 1, "10 × 2 s": 10}, codes=(0, 1))


def training(seed: int) -> Iterator[Row]:
    plain = f"""import srb.envs, torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize
torch.set_num_threads(1)
envs = VecNormalize(make_vec_env("srb/{ROVER}", 8, env_kwargs=dict(episode_length_s=10.0)))
PPO("MultiInputPolicy", envs, n_steps=128, batch_size=512, n_epochs=8).learn({{}}).save("plain")"""
    words = f"agent train --env {ROVER} --algo sb3_ppo agent.n_envs=8 agent.n_timesteps={{}}"
    steps = {"10,240": 10_240, "102,400 steps": 102_400}
    yield timed("`agent train`, with its export", words, ("SB3's PPO", plain), steps)


def _rehearsed(task: str, setting: str) -> Path:
    spec = {"task": task, "checkpoint": task, "n_episodes": 1, "max_episode_seconds": 1}
    Path("spec.yaml").write_text(json.dumps(spec))
    process_cost(
        [SRB, *f"real_agent rehearse --spec spec.yaml --no-rerun-web {PATIENT} {setting}".split()], (0, 1)
    )
    return max(Path("logs/real_validation", task).glob("2*"))


def reports(seed: int) -> Iterator[Row]:
    def unsimulated(run: Path) -> None:
        (run / GHOST_NAME).unlink(missing_ok=True)

    parsing, simulating = _parsing(_REPORTING), _parsing(f"{_REPORTING}, mujoco, onnxruntime")
    for task, robot, sizes, setting in (
        (ROVER, "rover", ((3, 8), (100, 60)), "hardware.ros_tf.max_transform_age_s=5"),
        ("locomotion", "Go2", ((1, 6), (40, 6)), "twin.clock=simulated"),
    ):
        rehearsal, verdict = _rehearsed(task, setting), (rebuild_summary, (0, 1))
        runs = {f"{n} × {s} s": inputs.run_like(rehearsal, n, s, seed) for n, s in sizes}
        yield timed(f"A first verdict, {robot}", _REBUILD, simulating, runs, *verdict, unsimulated)
        yield timed(f"`rebuild-summary`, {robot}", _REBUILD, parsing, runs, *verdict)
        words = "real_agent replay-twin --session {} --save replay.rrd"
        yield timed(
            f"`replay-twin`, {robot}", words, simulating, runs, partial(replay_twin, save=Path("replay.rrd"))
        )
        if task == ROVER:
            hour = {"720,000 steps": inputs.run_like(rehearsal, 480, 60, seed)}
            yield timed("A first verdict, rover", _REBUILD, simulating, hour, None, (0, 1), unsimulated)
            roots = {f"{n:,} runs": inputs.crowded(next(iter(runs.values())), n, seed) for n in (10, 10_000)}
            yield timed("`rebuild-summary`, with the index", _REBUILD, parsing, roots, *verdict)
            floor = _parsing("scipy.special", 2)
            yield timed("`compare`", "real_agent compare {} {}", floor, runs, lambda run: compare(run, run))


def sessions_of_srb(seed: int) -> Iterator[Row]:
    if OLD_SRB.exists():
        sessions = {f"{n:,} × 5 steps": inputs.session_of_srb(OLD_SRB / "python", n) for n in (10, 1000)}
        peer = ("SRB 0.1.0", [str(OLD_SRB / "srb"), *_REBUILD.split()])
        yield timed("`rebuild-summary`, SRB's session", _REBUILD, peer, sessions, rebuild_summary)


def datasets(seed: int) -> Iterator[Row]:
    def unpacked(path: Path) -> None:
        clear_out()
        shutil.copytree(path.parent, "out")

    data = "h5py.File('{}')['data']"
    read = (
        f"{data}.visititems(lambda _, one: [isinstance(one, h5py.Dataset) and one[:], None][1])",
        "Imports, h5py's read",
    )
    copy = f"h5py.File('copy.hdf5', 'w').copy({data}, 'data', expand_external=True)", "Imports, h5py's copy"
    for kind, sizes, picture in (
        ("", ((5, 100), (100, 1500)), ()),
        (", camera", ((2, 10), (1, 1500)), (240, 320, 3)),
    ):
        paths = {f"{n} × {steps:,} steps": inputs.dataset(n, steps, seed, picture) for n, steps in sizes}
        floor, out = _imports("h5py, pydantic.main", *copy), Path("out")
        yield timed(
            f"`dataset pack`{kind}",
            "dataset pack out",
            floor,
            paths,
            lambda _: dataset.pack(Path("out")),
            before=unpacked,
        )
        for path in paths.values():
            store.pack(path)
        if not picture:
            yield timed(
                "`dataset inspect`",
                "dataset inspect {}",
                _imports("h5py, pydantic.main", *read),
                paths,
                dataset.inspect,
            )
        floor, view = (
            _imports("h5py, rerun, pydantic.main", *read),
            partial(dataset.view, save=Path("view.rrd")),
        )
        yield timed(f"`dataset view`{kind}", "dataset view {} --save view.rrd", floor, paths, view)
        floor, export = (
            _imports("h5py, minari, pydantic.main", *copy),
            partial(dataset.export, form="minari", to=out),
        )
        words = "dataset export {} --to out --format "
        yield timed(
            f"`dataset export`, Minari{kind}", words + "minari", floor, paths, export, before=clear_out
        )
        if FORMATS.exists():
            floor = (copy[1], python(f"import h5py, lerobot.datasets.lerobot_dataset\n{copy[0]}", FORMATS))
            command = [str(FORMATS), "-m", "srb", *words.split(), "lerobot"]
            yield timed(f"`dataset export`, LeRobot{kind}", command, floor, paths, before=clear_out)


def identifying(seed: int) -> Iterator[Row]:
    words, libraries = "real_agent identify {}", "scipy.optimize, mujoco, matplotlib.figure"
    for task, robot, lengths_s in ((ROVER, "rover", (30, 600)), ("locomotion", "Go2", (12, 200))):
        contract = load_module(task).contract
        runs = {f"{s} s": inputs.excited(contract, s, seed, hung=task != ROVER) for s in lengths_s}
        yield timed(f"`identify`, {robot}", words, _parsing(libraries), runs, identify)
    decode = """with rosbags.highlevel.AnyReader([pathlib.Path('{}')]) as bag:
    for link, _, data in bag.messages(): bag.deserialize(data, link.msgtype)"""
    floor = _imports(f"pathlib, rosbags.highlevel, {libraries}", decode, "Imports, rosbags")
    yield timed(
        "`identify`, a bag", words, floor, {f"{s} s": inputs.bag(s, seed) for s in (30, 600)}, identify
    )


def shapes(seed: int) -> Iterator[Row]:
    arms = {"2 links": inputs.arm(2, 3, seed), "20, of 20,000 triangles": inputs.arm(20, 5, seed)}
    load = "for mesh in pathlib.Path('{}').parent.glob('*.stl'): trimesh.load(mesh).convex_hull"
    floor = _imports("pathlib, trimesh, scipy.optimize", load, "Imports, trimesh's hulls")
    yield timed("`robot shapes`", "robot shapes {}", floor, arms, lambda urdf: robot_shapes(str(urdf)))


def sweeps(seed: int) -> Iterator[Row]:
    def bare(library: str, episodes: str) -> Floor:
        drive = f"rover = srb.sim.leo.LeoRover(0.01); rover.drive(0.2, 0.3); rover.step({episodes} * 800)"
        return _imports(f"srb.sim.leo, onnxruntime, {library}, pydantic.main", drive, "Imports, `mj_step`")

    def function(episodes: int) -> None:
        evaluate("eval", ROVER, ["env.episode_length_s=8"], model=ROVER, episodes=episodes, seed=seed)

    given = f"--env {ROVER} --model {ROVER} env.episode_length_s=8 --seed {seed} --episodes {{}}"
    yield timed(
        "`agent eval`", f"agent eval {given}", bare("rerun", "{}"), {"2": 2, "200 × 8 s": 200}, function
    )
    words = f"agent robustness {given} --term delay_s=0.1,0.2,0.3 --refine 0 --workers 1"
    yield timed("`agent robustness`", words, bare("distributed", "4 * {}"), {"4": 1, "200 × 8 s": 50})
