"""A legged robot in the recordings, the replay and the reports."""

import json
import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rerun.chunk
from hypothesis import given
from hypothesis import strategies as st

from srb.cli.descriptions import describe_replay, describe_summary
from srb.contract.geometry import IDENTITY, compose, planar
from srb.recording.rerun_file import write_rollout
from srb.recording.rerun_reader import _read_series, read_rollout
from srb.recording.run_log import read_log
from srb.recording.tracks import in_blocks, read_tracks
from srb.recording.walker import Speedometer
from srb.settings.errors import UserError
from srb.tasks.legged_bodies import legged_body
from srb.tasks.legged_robots import GO2, LEGGED_ROBOTS
from srb.workflows.replay import replay_twin
from srb.workflows.verdict import rebuild_summary
from tests.support.runs import badge, entities
from tests.support.walks import written_walk


def rebuilt(*words, **more):
    rebuild_summary(folder := written_walk(*words, **more))
    return folder


def last_transforms(path):
    found = {}
    for chunk in rerun.chunk.RrdReader(path).stream():
        table = chunk.to_record_batch()
        batch = table.select([name for name in table.schema.names if "Transform3D" in name]).to_pydict()
        if turns := batch.get("Transform3D:quaternion"):
            places = batch.get("Transform3D:translation", [[IDENTITY[:3]]])
            found[chunk.entity_path] = (*places[-1][0], *turns[-1][0])
    return found


@given(st.floats(-math.pi, math.pi), st.integers(1, 100))
def test_speed_is_along_the_robots_own_axes_in_blocks_of_any_size(heading, size):
    t = np.arange(100) * 0.02
    circle = [planar(3 + math.sin(s / 2), -math.cos(s / 2), s / 2) for s in t]
    poses, speedometer = np.array([compose(planar(0, 0, heading), pose) for pose in circle]), Speedometer()
    found = np.concatenate(
        [speedometer.read(t[n : n + size], poses[n : n + size]) for n in range(0, 100, size)]
    )
    np.testing.assert_allclose(found[1:], [[0.5, 0.0, 0.5]] * 99, atol=0.005)


@pytest.mark.parametrize("name", LEGGED_ROBOTS)
@pytest.mark.parametrize("measured", [True, False])
def test_the_recording_has_each_link_where_its_joints_put_it_on_the_floor(name, measured):
    robot, body = LEGGED_ROBOTS[name], legged_body(name)
    folder = rebuilt(name, measured=measured, heading=1.0)
    drawn, angles = (
        last_transforms(folder / "rollout.rrd"),
        dict(zip(robot.joints, robot.standing_pose, strict=True)),
    )
    assert body.clearance(drawn["/real/robot"], angles) == pytest.approx(0, abs=1e-5)
    for link, expected in body.poses(drawn["/real/robot"], angles).items():
        path = "/real/robot" if link == body.base else next(one for one in drawn if one.endswith(f"/{link}"))
        pose = IDENTITY
        for entity in sorted(one for one in drawn if f"{path}/".startswith(f"{one}/")):
            pose = compose(pose, drawn[entity])
        np.testing.assert_allclose(pose, expected, atol=1e-5)
    shown = entities(folder / "rollout.rrd")
    assert shown >= {"/real/tilt", "/real/command/forward", "/real/velocity/turning"}
    assert ("/real/trails/robot" in shown, "/real/velocity/forward" in shown) == (measured, measured)


def test_a_walk_reads_back_with_its_command_unscaled():
    logged = read_tracks(folder := rebuilt())[0].columns
    np.testing.assert_allclose([logged["command"][-1], logged["velocity"][-1]], [[0.5, 0, 0], [0.4, 0, 0]])
    read = read_rollout(folder / "rollout.rrd", joints=GO2.joints).tracks[0].columns
    np.testing.assert_allclose(read["joints"], logged["joints"])


@pytest.mark.parametrize("measured", [True, False])
def test_a_replay_names_the_joint_at_which_the_two_part(measured):
    baseline = rebuilt(heading=-2.0) / "rollout.rrd"
    sound, lame = (
        replay_twin(written_walk(measured=measured, heading=1.0, lame=joint), baseline, Path("both.rrd"))
        for joint in (None, "RL_calf_joint")
    )
    assert describe_replay(sound).startswith("Real and simulated never part")
    assert re.search(r"Episode 1: part at 1\.\d\d s, by 1\d° at RL_calf_joint", describe_replay(lame))
    assert ("walking on the spot" in describe_replay(lame)) != measured
    assert (
        ("/difference/position" in entities("both.rrd"))
        == ("/sim/trails/robot" in entities("both.rrd"))
        == measured
    )


def test_an_unmeasured_speed_qualifies_a_pass_everywhere():
    assert badge(rebuilt()) == ("pass", "green")
    summary = rebuild_summary(folder := written_walk(measured=False))
    assert badge(folder) == ("pass (speed unmeasured)", "yellow")
    page, markdown = ((folder / name).read_text() for name in ("report.html", "report.md"))
    for text in (page, markdown, describe_summary(summary)):
        assert "The speed was unmeasured, so only falls were scored." in text
    assert ("Forward (m/s): unmeasured" in page, "from above" in page) == (True, False)
    assert "0.5 m/s forward, 0 m/s leftward, 0 rad/s turning" in markdown


def test_simulated_time_is_no_evidence_of_timing():
    folder = rebuilt(header={"simulated_time": True})
    for name in ("report.html", "report.md"):
        text = (folder / name).read_text()
        assert ("no evidence of timing" in text, "missed period" in text, "p99" in text) == (
            True,
            True,
            False,
        )


def test_a_late_fall_is_shown_up_to_the_moment_that_it_counts():
    page = (rebuilt(episodes=9, falls_at_s=2.0) / "report.html").read_text()
    assert re.findall(r"<h3>Episode (\d)", page) == [*"123456", "9"]
    last_moments = page.partition("The last moments before the fall")[2].partition("</figure>")[0]
    assert re.findall(r"<small>(.*?) s", last_moments) == [f"{1.7 + n / 10:.2f}" for n in range(8)]
    assert "episode 9, just before the fall" in page


def test_a_rebuild_needs_no_mujoco():
    folder = written_walk("g1")
    program = (
        "import sys; sys.modules['mujoco'] = None; import runpy; runpy.run_module('srb', None, '__main__')"
    )
    subprocess.run([sys.executable, "-c", program, "real_agent", "rebuild-summary", folder], check=True)
    assert "From the side" in (folder / "report.html").read_text()
    assert "/real/joints/left_knee_joint" in entities(folder / "rollout.rrd")


def test_without_the_robots_model_the_charts_remain(monkeypatch):
    def missing(_):
        raise UserError("not installed")

    monkeypatch.setattr("srb.recording.walker.legged_body", missing)
    page = ((folder := rebuilt()) / "report.html").read_text()
    assert ("example-robot-data" in page, "Tilt (°)" in page, "From the side" in page) == (True, True, False)
    assert entities(folder / "rollout.rrd") >= {"/real/robot", "/real/joints/FR_hip_joint"}


def test_the_recording_shows_a_recovery_and_is_read_back_on_the_episodes_own_clock():
    log = written_walk(episodes=2) / "episodes.jsonl"
    lines = log.read_text().splitlines()
    before = read_tracks(log.parent)
    fall = {key: json.loads(lines[51])[key] for key in ("ep", "t", "poses", "joints")}
    fall["poses"]["robot"][3:] = [1.0, 0.0, 0.0, 0.0]  # On its back.
    steps = [fall | {"event": "recovery_step", "since_fall_s": 0.02 * n} for n in range(1, 101)]
    lines[51:51] = map(json.dumps, [*steps, fall | {"event": "recovered", "since_fall_s": 2.0}])
    log.write_text("\n".join(lines) + "\n")
    write_rollout(path := Path("rollout.rrd"), "real", json.loads(lines[0]), in_blocks(read_log(log)))
    series = _read_series(path)
    times, tilts = series["tilt"]
    np.testing.assert_allclose(times[tilts > 179], 1 + 0.02 * np.arange(1, 101))
    assert series["episode"][0] == pytest.approx([0, 3 + 2 + 0.5], abs=0.002)
    after = read_rollout(path, joints=GO2.joints).tracks
    for ep, track in before.items():
        np.testing.assert_allclose(after[ep].t, track.t, atol=1e-6)
        np.testing.assert_allclose(
            after[ep].columns["robot"][:, :2], track.columns["robot"][:, :2], atol=1e-6
        )
