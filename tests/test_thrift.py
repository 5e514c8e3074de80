"""Work and memory that a job does not need. Times are in benchmarks/commands."""

import subprocess
import sys

import numpy as np
from scipy.spatial.transform import Rotation

from srb.recording.tracks import read_tracks
from srb.recording.walker import Walker
from srb.runtime.modules import load_module
from tests.support.runs import written_run


def test_a_verdict_with_tensorboard_does_not_load_torch_and_leaves_it_importable():
    folder = written_run([True], header={"tensorboard": True}, rerun={"record_to_rrd": False})
    program = f"""import importlib.util, pathlib, sys
from srb.workflows.verdict import rebuild_summary
rebuild_summary(pathlib.Path({str(folder)!r}))
print("torch" in sys.modules, bool(importlib.util.find_spec("torch")))"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False True\n"
    assert any((folder / "tensorboard").iterdir())


def test_tracks_end_at_the_most_steps():
    tracks = read_tracks(written_run([True] * 3, steps=5), most_steps=7)
    assert {ep: len(track.t) - 1 for ep, track in tracks.items()} == {0: 5, 1: 2}


def test_an_attempt_with_no_steps_takes_the_place_of_the_one_before():
    assert list(read_tracks(written_run([True] * 2, events=[{"event": "episode_start"}]))) == [0]


def test_a_walkers_clearances_are_those_of_each_row():
    walker, rng = Walker(load_module("locomotion").contract, "go2"), np.random.default_rng(0)
    poses = np.hstack([rng.normal(size=(5, 3)), Rotation.random(5, rng).as_quat()])
    joints = rng.uniform(-1, 1, (5, 12))
    np.testing.assert_allclose(walker.clearances(poses, joints), [*map(walker.clearance, poses, joints)])
