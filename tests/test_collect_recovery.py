"""Whatever ends a collection, its finished episodes open, and it can be carried on."""

import json
import random
import resource
import shutil
import signal
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.collect import write_camera_module
from srb.datasets import store, writer
from srb.settings.errors import UserError
from srb.workflows import dataset
from srb.workflows.collect import collect
from srb.workflows.collect_plan import CollectOptions
from srb.workflows.options import RobotOptions
from tests.support import ros
from tests.support.demos import COLLECT, collect_pictures, dataset_path, read_demos
from tests.support.run import SRB, events, srb, write_onnx

PICTURES = (
    "real_agent",
    "collect",
    "--env=cameras",
    "--hw=dummy",
    "--collector=random",
    "--transport=cyclone",
)
RESUME = ("real_agent", "collect", "--resume", "--yes")


def whole_demos(before, horizon):
    demos = read_demos()
    np.testing.assert_equal(demos[: len(before)], before)
    for demo in demos:
        assert demo["dones"].tolist() == [False] * (horizon - 1) + [True]
        np.testing.assert_equal(demo["obs/image_front"][1:], demo["next_obs/image_front"][:-1])
        assert demo["next_obs/image_front"].any(axis=(1, 2, 3)).all()
    return demos


def resume_with_no_robot(path):
    """With no --yes and no terminal, it could not arm."""
    return collect(None, RobotOptions(), CollectOptions(), resume=path.parents[1])


def wait_for(loop, text):
    return next(line for line in loop.stderr if text in line)


def writer_of(loop):
    (process,) = [child for child in loop.children() if "writer_process" in child.cmdline()[-1]]
    return process


def test_kills_at_random_moments_lose_no_saved_episode(start):
    write_camera_module(Path(), (24, 32, 3))
    demos, words, chance = [], (*PICTURES, "--yes", "--horizon=2", "--num_episodes=1000"), random.Random(0)
    for kill in range(6):
        loop = start(SRB, *words)
        wait_for(loop, "Keys:")
        child = writer_of(loop)
        said = wait_for(loop, "Saved")
        time.sleep(chance.uniform(0, 0.2))
        if kill % 2:  # As in a power cut.
            child.kill()
        loop.kill()
        said += loop.stderr.read()
        before, demos, words = demos, whole_demos(demos, 2), RESUME
        assert len(demos) >= len(before) + said.count("Saved")
    assert srb(*RESUME, "--num_episodes", len(demos) + 1).returncode == 0
    assert len(whole_demos(demos, 2)) == len(demos) + 1
    assert sorted(path.suffix for path in dataset_path().parent.iterdir()) == [".hdf5", ".json"]


@pytest.mark.parametrize("mishap", ["cannot_write", "dies", "interrupt"])
def test_the_robot_stops_and_the_open_episode_alone_is_lost(start, rover, mishap):
    words = ("--model", write_onnx("p.onnx"), "--horizon=10", "--transport=cyclone", "--json")
    loop = start(SRB, *COLLECT, *words)
    wait_for(loop, "Saved 1")
    if mishap == "cannot_write":
        writer_of(loop).rlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
    elif mishap == "dies":
        writer_of(loop).kill()
    else:
        loop.send_signal(signal.SIGINT)
    result = json.loads(loop.stdout.read())
    expected = {"cannot_write": (1, "disk_full"), "dies": (1, "hardware_event")}.get(
        mishap, (130, "operator_abort")
    )
    assert (loop.wait(), result["faults"][0]["reason"]) == expected
    rover.assert_left_at_rest()
    assert result["packed"]
    assert {len(demo["dones"]) for demo in read_demos()} == {10}
    assert srb(*RESUME, "--num_episodes", len(result["demos"]) + 1).returncode == 0
    assert len(read_demos()) == len(result["demos"]) + 1


def test_a_stalled_disk_is_a_fault_and_never_holds_up_the_loop(monkeypatch):
    class Stalling(writer.DatasetWriter):
        def add(self, row):
            self._process.send_signal(signal.SIGSTOP)
            super().add(row)

        def close(self):
            self._process.send_signal(signal.SIGCONT)
            super().close()

    monkeypatch.setattr("srb.workflows.collect.DatasetWriter", Stalling)
    monkeypatch.setattr(writer, "BACKLOG_BYTES", 8_000_000)
    write_camera_module(Path(), (240, 320, 3))
    robot = RobotOptions(hardware=["dummy"], transport="cyclone", yes=True)
    result = collect("cameras", robot, CollectOptions("zero"))
    assert ([fault["reason"] for fault in result["faults"]], result["demos"]) == (["disk_slow"], [])


@pytest.mark.parametrize("finish", [dataset.pack, resume_with_no_robot])
def test_with_no_room_to_pack_it_opens_in_parts_and_is_packed_later(monkeypatch, finish):
    with monkeypatch.context() as patch:
        patch.setattr(store, "free_bytes", lambda _: 1000)
        path = collect_pictures()
        with pytest.raises(UserError, match="Free some room"):
            dataset.pack(path)
    demos = whole_demos([], 5)
    alone = Path(shutil.copy(path, "alone.hdf5"))
    with pytest.raises(UserError, match="must stay beside"):
        dataset.inspect(alone)
    assert (dataset.inspect(path)["packed"], finish(path)["packed"]) == (False, True)
    np.testing.assert_equal(read_demos(shutil.move(path, alone)), demos)


def test_resuming_refuses_what_would_mix_or_clash(start):
    robot, same = RobotOptions(yes=True), CollectOptions()
    with pytest.raises(UserError, match="no collection in logs"):
        collect(None, robot, same, resume="latest")
    collect_pictures()
    for others, options, message in (
        (robot, same, "raise --num_episodes"),
        (robot, CollectOptions("zero"), "--collector"),
        (replace(robot, speed_scale=0.5), same, "--speed-scale"),
    ):
        with pytest.raises(UserError, match=message):
            collect(None, others, options, resume="latest")
    wait_for(start(SRB, *RESUME, "--num_episodes=1000"), "Saved 3")
    with pytest.raises(UserError, match="still going on"):
        collect(None, robot, same, resume="latest")
    with pytest.raises(UserError, match="still going on"):
        dataset.pack(dataset_path())


def test_resuming_obeys_an_option_that_equals_its_default(rover):
    rover.publish("/cmd_vel", ros.twist(0.01, 0.0))
    words = ("--pos_sensitivity=8", "--rot_sensitivity=2", "--no-invert", "--speed-scale=0.5", "--horizon=2")
    assert srb(*COLLECT, *words, "--transport=cyclone", "--num_episodes=1").returncode == 0
    assert srb(*RESUME, "--num_episodes=2", "--pos_sensitivity=1", "--invert").returncode == 0
    assert events("logs", "run_resume")[0]["options"]["teleop"] == {
        "devices": ["ros"],
        "pos_sensitivity": 1.0,
        "rot_sensitivity": 2.0,
        "invert_controls": True,
    }
    assert "--speed-scale" in srb(*RESUME, "--num_episodes=3", "--speed-scale=1").stderr


@pytest.fixture
def in_parts(monkeypatch):
    """The file and the folder of three episodes, of which the first has been packed before."""
    path = collect_pictures(episodes=1)
    with monkeypatch.context() as patch:
        patch.setattr(store, "free_bytes", lambda _: 1000)
        collect(None, RobotOptions(yes=True), CollectOptions(num_episodes=3), resume="latest")
    return path, path.with_suffix(".parts")


def test_resuming_makes_lost_links_anew(in_parts):
    (path, parts), demos = in_parts, read_demos()
    path.unlink()
    (parts / "demo_3.hdf5").write_bytes(b"open at the kill")
    with pytest.raises(UserError, match="--resume"):
        dataset.inspect(path.parents[1])
    collect(None, RobotOptions(yes=True), CollectOptions(num_episodes=4), resume="latest")
    assert len(whole_demos(demos, 5)) == 4
    path.unlink()
    with pytest.raises(UserError, match="Put it back"):
        resume_with_no_robot(path)


@pytest.mark.parametrize("links_lost", [False, True])
def test_a_damaged_part_is_named_before_connecting_and_the_rest_can_be_had(in_parts, links_lost):
    (path, parts), demos = in_parts, read_demos()
    (parts / "demo_1.hdf5").write_bytes(b"x")
    if links_lost:
        path.unlink()
    advice = r"demo_1\.hdf5 is damaged.*--skip-damaged"
    with pytest.raises(UserError, match=advice):
        collect(None, RobotOptions(), CollectOptions(num_episodes=9), resume="latest")
    with pytest.raises(UserError, match=advice):
        dataset.pack(path)
    assert srb("dataset", "pack", "--skip-damaged", path).returncode == 0
    np.testing.assert_equal(read_demos(), [demos[0], demos[2]])
    assert [part.read_bytes() for part in path.with_suffix(".damaged").iterdir()] == [b"x"]
