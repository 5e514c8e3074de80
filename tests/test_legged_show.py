"""Other people's policies, imported with no edit and rehearsed as a user does it, in simulated time."""

import json
import re
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest

from srb.tasks.legged_robots import LEGGED_ROBOTS
from srb.transport import unitree
from srb.transport.bus import Bus
from tests.support.imported import own_policy, sample
from tests.support.run import SRB, events, records, srb, until

REHEARSE = ("real_agent", "rehearse", "--spec", "specs/walk.yaml", "--json", "--no-rerun-web")
SIMULATED = ("twin.clock=simulated", "safety.connect_timeout_s=30")
LEFT_FOR_RIGHT = "joints=[0,3,6,9,1,4,7,10,2,5,8,11]"
XYZW = ("hardware.unitree.quaternion_order=xyzw", "safety.waive=[{check: gravity, topic: /lowstate}]")


class Rehearsal(NamedTuple):
    exit_code: int
    summary: dict


def imported(name, *changes):
    robot = name.partition("-")[0]
    assert (
        srb("real_agent", "import", sample(name), "--robot", robot, "--name", "walk", *changes).returncode
        == 0
    )
    return LEGGED_ROBOTS[robot]


@pytest.fixture
def rehearse(start, monkeypatch):
    """Listens to the twin's command topic meanwhile, and holds every run to ending in damping."""

    def run(robot, episodes, *words):
        codec, said, printed = unitree.wire(robot.name), Path("said"), Path("printed")
        with said.open("w") as errors, printed.open("w") as output:
            words = (*REHEARSE, "--episodes", episodes, *SIMULATED, *words)
            process = start(SRB, *words, stdout=output, stderr=errors)
        until(lambda: "ROS domain" in said.read_text() or process.poll() is not None)
        domain = re.search(r"ROS domain (\d+)", said.read_text())
        assert domain, said.read_text()
        monkeypatch.setenv("ROS_DOMAIN_ID", domain[1])
        with closing(Bus("test", "cyclone")) as bus:
            reader, heard = bus.reader(codec.command_topic), []
            while process.poll() is None:
                heard += reader.take()
                time.sleep(0.02)
            commands = [codec.decode_command(data) for data in heard + reader.take()]
        print(said.read_text())
        assert any(any(command.stiffness) for command in commands)
        last = commands[-1]
        assert ({*last.stiffness}, {*last.torques}, {*last.damping}) == ({0}, {0}, {robot.damping})
        return Rehearsal(process.wait(), json.loads(printed.read_text()))

    return run


def results():
    return events("logs", "episode_end")


@pytest.mark.parametrize(
    ("name", "episodes", "speed_m_s"),
    [("go2-rl-lab", 2, 0.38), ("go2-rl-sar", 1, 0.45), ("g1-rl-lab", 2, 0.48)],
)
def test_a_healthy_policy_passes_at_the_speed_that_another_simulator_gave_it(
    rehearse, name, episodes, speed_m_s
):
    run = rehearse(imported(name), episodes, "twin.seed=1")
    assert run.exit_code == 0
    speeds = [episode["ep_metrics"]["speed_m_s"] for episode in results()]
    assert speeds == pytest.approx([speed_m_s] * episodes, abs=0.05)
    assert run.summary["same_starts_in_simulation"]["speed_m_s"] == pytest.approx(speed_m_s, abs=0.05)
    assert run.summary["timing"]["simulated_time"]
    ends = [step["poses"]["robot"][:2] for step in records("logs") if step.get("step") == 299]
    headings = [(0, 1), (-1, 0)][:episodes]
    assert all(x * east + y * north > 1.2 for (x, y), (east, north) in zip(ends, headings, strict=True))
    replay = srb(
        "real_agent", "replay-twin", "--session", run.summary["session_dir"], "--save", "r.rrd", "--json"
    )
    assert [episode["widest"]["position_m"] < 0.5 for episode in json.loads(replay.stdout)["episodes"]] == [
        True
    ] * episodes


def test_a_policy_that_only_stands_fails_for_not_following_the_command(rehearse):
    run = rehearse(imported("go2-mjlab"), 1)
    (episode,) = results()
    assert (run.exit_code, episode["success"], events("logs", "fault")) == (1, False, [])
    assert episode["ep_metrics"]["velocity_error"] == pytest.approx(1.0, abs=0.02)


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("go2-rl-lab", [LEFT_FOR_RIGHT], []),
        ("go2-rl-lab", [], XYZW),
        ("g1-rl-lab", ["history_layout=frame"], []),
    ],
    ids=["joints", "quaternion", "history"],
)
def test_a_miswired_policy_falls_and_ends_in_damping(rehearse, name, changes, words):
    run = rehearse(imported(name, *changes), 1, *words)
    (fault,) = events("logs", "fault")
    assert (run.exit_code, [episode["success"] for episode in results()]) == (2, [False])
    assert "In the policy mode, the robot is tilted" in fault["message"]


@pytest.mark.parametrize(
    ("fault", "cause"), [("twin.hot_motor_c=95", "FR_calf_joint"), ("twin.frozen_tick=true", "tick")]
)
def test_a_fault_of_the_twin_stops_a_rehearsal_in_damping(rehearse, fault, cause):
    assert srb("real_agent", "import", own_policy(), "--robot", "go2", "--name", "walk").returncode == 0
    run = rehearse(LEGGED_ROBOTS["go2"], 1, fault, "twin.faults_after_s=0", "hardware.unitree.stand_up_s=1")
    assert (run.exit_code, len(results())) == (2, 1)
    assert cause in events("logs", "fault")[0]["message"]


def test_an_order_of_joints_that_puts_the_start_pose_out_of_range_is_refused_before_anything_moves():
    imported("go2-rl-lab", "joints=motor")
    done = srb(*REHEARSE, *SIMULATED)
    assert (done.returncode, Path("logs").exists()) == (4, False)
    assert "Are the joints in the right order?" in done.stderr
