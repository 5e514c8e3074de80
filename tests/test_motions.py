"""Recoveries are recorded from another controller, and become motions."""

import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import h5py
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from srb.datasets.motions import recorded_motions
from srb.hardware.profile import Profile
from srb.settings.errors import UserError
from srb.sim.twin import legged_twin
from srb.sim.twin_process import child_twin
from srb.sim.wire import TwinSettings
from srb.tasks import recovery
from srb.tasks.legged_robots import GO2
from srb.tasks.velocity import DOWN
from srb.transport import unitree
from srb.transport.isolation import isolated
from srb.transport.memory import MemoryBus
from srb.workflows.collect import collect
from srb.workflows.collect_legged import RecoveryObserver
from srb.workflows.collect_plan import CollectOptions
from srb.workflows.options import RobotOptions
from tests.support.legged import PATIENT
from tests.support.run import srb

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """One recovery over DDS, by a factory controller whose robot breaks our limits."""
    settings = TwinSettings(demonstrates=True, clock="simulated", hot_motor_c=99, buttons=("select",))
    words = ("--env", "recovery", "--collector", "observe", "--num_episodes", 1, "--success_only", "--json")
    with isolated(), child_twin(legged_twin("go2"), settings, Profile(), "cyclone"):
        done = srb("real_agent", "collect", *words, *PATIENT, cwd=tmp_path_factory.mktemp("run"), timeout=200)
    return json.loads(done.stdout) | {"stderr": done.stderr}


@pytest.fixture
def demo(run):
    """In a copy of the dataset, which `motions` reads. Its clock is even, however busy this computer was."""
    with h5py.File(shutil.copy(run["dataset"], "copy.hdf5"), "r+") as file:
        times = file["data/demo_0/times/observed"]
        times[:] = 0.02 * np.arange(len(times))
        yield file["data/demo_0"]


def motions(demo):
    demo.file.flush()
    return recorded_motions(Path(shutil.copy("copy.hdf5", "read.hdf5")))


def test_a_factory_controllers_recovery_is_recorded_with_unknown_actions(run, demo):
    (episode,) = run["demos"]
    assert (run["exit_code"], episode["success"], episode["term_reason"]) == (0, True, "task_terminated")
    assert episode["unknown_actions"] == episode["num_samples"]
    assert np.isnan(demo["actions"]).all()
    assert "the actions are NaN" in run["stderr"]
    header = json.loads(Path(run["run_dir"], "episodes.jsonl").read_text().splitlines()[0])
    assert not header["armed"]
    assert {one["level"] for one in header["findings"] if one["check"] == "latched"} == {"warning"}


def test_a_motion_goes_from_lying_to_standing_and_says_that_it_is_simulated(demo):
    ((motion, period_s, robot, not_hardware),) = motions(demo)
    assert (period_s, robot, "the twin" in not_hardware) == (0.02, "go2", True)
    assert [part.shape for part in motion] == [(len(motion.down), width) for width in (3, 3, 12, 12, 12)]
    # Which of the twin's falls is recorded depends on when the collector joins. One is on the belly.
    assert motion.down[0, 2] > -0.75 or np.abs(motion.angles[0]).max() > 0.5
    assert motion.down[-1] == pytest.approx((0, 0, -1), abs=0.1)
    assert np.abs(motion.angles[-1]).max() < 0.3
    assert 0.1 < np.abs(motion.torques).max() <= 1


def test_a_motion_ignores_the_heading_and_the_clock(demo):
    (before,) = motions(demo)
    turned = Rotation.from_euler("z", 2.0) * Rotation.from_quat(demo["raw/quaternion"][:], scalar_first=True)
    demo["raw/quaternion"][:] = turned.as_quat(scalar_first=True)
    demo["times/observed"][:] += 1000.0
    (after,) = motions(demo)
    np.testing.assert_allclose(np.hstack(after.motion), np.hstack(before.motion), atol=1e-4)


def test_the_idle_start_is_cut_off(demo):
    demo["raw/velocities"][:10], demo["raw/velocities"][10] = 0.0, 1.0
    (found,) = motions(demo)
    np.testing.assert_allclose(found.motion.speeds[:2, 0], (0, 1), atol=1e-6)


@pytest.mark.parametrize(
    ("column", "rows", "value", "reason"),
    [
        (f"measurements/{recovery.SUPPORT.name}", np.s_[-3:], 0.0, "does not end standing"),
        ("times/observed", np.s_[:8], -1.0, "has a gap"),
        ("raw/positions", np.s_[:3], 5.0, "jumps"),
    ],
)
def test_an_episode_that_is_no_whole_recovery_is_left_out(demo, caplog, column, rows, value, reason):
    demo[column][rows] = value
    with pytest.raises(UserError, match="No episode"):
        motions(demo)
    assert reason in caplog.text


def test_an_export_holds_the_same_motions(demo):
    (recorded,) = motions(demo)
    assert "Exported 1 " in srb("dataset", "export", "read.hdf5", "--format", "motions", "--to", "out").stdout
    (exported,) = recorded_motions(Path("out"))
    np.testing.assert_equal(exported, recorded)
    Path("out/motions.npz").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(UserError, match=r"motions\.npz does not open.*--format motions"):
        recorded_motions(Path("out"))


def test_another_tasks_dataset_is_refused():
    robot, options = (
        RobotOptions(hardware=["dummy"], yes=True),
        CollectOptions("zero", num_episodes=1, horizon=2),
    )
    with pytest.raises(UserError, match="holds no recoveries"):
        recorded_motions(Path(collect("waypoint_navigation", robot, options)["run_dir"]))


def test_the_shipped_motions_are_simulated_and_start_every_way_up():
    found = recorded_motions()
    assert all("the twin" in one.not_hardware and one.motion.down[-1, 2] < -0.99 for one in found)
    starts = np.array([one.motion.down[0] for one in found])
    assert (starts[:, 1:].max(axis=0) > 0.9).all()
    assert (starts[:, 1:].min(axis=0) < -0.9).all()


class Watched:
    """An observer of a robot that is told what to be, on a clock that is told the time."""

    def __init__(self):
        self.now_s, self.speed, self.height_m, self.bus = 0.0, 0.0, 0.1, MemoryBus()
        contract = recovery.recovery_contract("go2", 0.02)
        rig = Mock(outputs=[Mock(term=contract.actions[0])], arrays=self.measured)
        rig.leaf_reader.return_value = lambda: [self.speed]
        robot = Mock(rig=rig, bus=self.bus, **{"setup.contract": contract, "time.at": lambda _: self.now_s})
        self.cycle = Mock(robot=robot, arrays=self.measured())
        self.cycle.ledger.scorer.succeeded.return_value = False
        self.observer = RecoveryObserver(self.cycle, Mock())
        self.observer.reset()

    def measured(self):
        return {DOWN.name: (0, 0, -1), recovery.SUPPORT.name: (self.height_m, 4, 0, 0)}

    def follows(self, condition, moments):
        answers = []
        for self.speed, self.height_m in moments:
            self.now_s += 0.6
            answers.append(condition())
        return answers


def test_an_episode_begins_only_as_a_robot_that_lay_still_moves():
    watched = Watched()
    watched.observer.await_start()
    (condition,) = watched.cycle.rest_until.call_args.args
    stands, walks, falls, lies = (0, 0.3), (5, 0.3), (5, 0.1), (0, 0.1)
    moments = (stands, stands, lies, falls, stands, walks, falls, lies, lies, falls)
    assert watched.follows(condition, moments) == [False] * 9 + [True]


def test_an_episode_ends_when_the_robot_lies_still_again():
    watched = Watched()
    assert watched.follows(watched.observer.is_over, [(5, 0.1)] + [(0, 0.1)] * 5) == [False] * 5 + [True]


def test_targets_are_recorded_while_they_come_and_damping_has_none():
    watched, codec, unknown = Watched(), unitree.wire("go2"), [np.nan] * 12
    write, observer = watched.bus.writer(codec.command_topic).write, watched.observer
    watched.cycle.ledger.last = {"act": [0.0] * 12, "wanted": [], "sent": None, "rew": 0.0, "sent_at": 0.0}
    for command, targets, stiffness in (
        (codec.encode_command(GO2.lying_pose, [30.0] * 12, [1.0] * 12), GO2.lying_pose, [30] * 12),
        (b"\0\1\0\0 malformed", unknown, unknown),
        (codec.encode_damping(3.0), unknown, [0] * 12),
    ):
        write(command)
        watched.now_s += 1.0
        assert np.isfinite(observer.act()).all()
        columns = observer.columns()
        np.testing.assert_allclose(columns["actions"], np.subtract(targets, GO2.standing_pose), atol=1e-6)
        np.testing.assert_allclose(columns["commands/stiffness"], stiffness)
    assert observer.attributes() == {"unknown_actions": 2}
