"""What each collector records."""

import json
import signal
import time
from functools import partial
from itertools import groupby
from pathlib import Path
from unittest.mock import Mock

import h5py
import numpy as np
import pytest

from benchmarks.collect import write_camera_module
from srb.contract import ActionTerm
from srb.hardware.profile import Profile
from srb.settings.errors import UserError
from srb.sim.twin_process import child_twin
from srb.sim.wire import TwinSettings
from srb.tasks.waypoint import WaypointScorer
from srb.transport.memory import MemoryBus
from srb.workflows.collect import collect
from srb.workflows.collect_plan import CollectOptions
from srb.workflows.collect_sources import Observer
from srb.workflows.human import TeleopOptions
from srb.workflows.options import RobotOptions
from tests.support import ros
from tests.support.bench import Bench, contract_of
from tests.support.demos import COLLECT, dataset_path, read_demos
from tests.support.rover import COMMANDS
from tests.support.run import PATIENT, SRB, records, srb, until, write_onnx
from tests.support.terminal import Terminal

DUMMY = RobotOptions(hardware=["dummy"], transport="cyclone", yes=True)
PATIENT_DEVICE = "teleop.ros.timeout_s=20"


def test_a_policy_leaves_one_file_in_robomimics_layout(rover):
    rover.publish("/odom", ros.odometry(ros.flat(3.0, 4.0), linear=(0.25, 0, 0)))
    rover.publish("/joint_states", ros.joints(wheel=1.5))
    words = ("--model", "waypoint_navigation", "--num_episodes", 2, "--horizon", 7, "--json")
    hardware = ("--hardware", "ros_cmd_vel", "ros_tf", "ros_odometry", "ros_joint_state")
    result = json.loads(srb(*COLLECT, *words, *hardware, "hardware.ros_odometry.max_sample_age_s=20").stdout)
    path = dataset_path()
    assert (result["exit_code"], result["dataset"]) == (0, str(path.resolve()))
    assert sorted(path.parent.iterdir()) == [path, path.with_suffix(".srb.json")]
    assert path.name.startswith("demos_sb3_ppo_")
    with h5py.File(path) as file:
        stated = json.loads(file["data"].attrs["env_args"])["env_kwargs"]
        assert (file["data"].attrs["total"], list(file["mask/valid"])) == (14, [b"demo_1"])
    assert (stated["split"], stated["controller"], stated["algo"]) == ("real", "policy", "sb3_ppo")
    assert Path(stated["model"]) == Path(stated["model_artifact"], "policy.onnx")
    demo = read_demos()[0]
    assert demo["obs/vector"].tolist() == demo["next_obs/vector"].tolist() == [[1, 0, 0, 1]] * 7
    assert demo["dones"].tolist() == demo["truncated"].tolist() == [False] * 6 + [True]
    assert not demo["terminated"].any()
    assert demo["raw/poses/robot"].tolist() == [list(ros.flat(1.0, 2.0))] * 8
    assert demo["raw/odometry/linear"][-1].tolist() == [0.25, 0, 0]
    np.testing.assert_equal(demo["raw/joints/wheel"][-1], [1.5, np.nan, np.nan])
    assert (np.diff(np.insert(demo["times/observed"], range(1, 8), demo["times/sent"])) > 0).all()
    assert set(map(tuple, demo["commands/sent"])) <= set(rover.commands())
    rover.assert_left_at_rest()


def test_clipping_and_the_gate_show_and_a_stall_flags_its_episode(start, rover):
    words = ("--model", write_onnx("policy.onnx", action=(3.0, 0.0)), "--num_episodes", 1, "--horizon", 50)
    loop = start(SRB, *COLLECT, *words, "safety.limits.linear.max=0.1")
    rover.wait_until_moving()
    loop.send_signal(signal.SIGSTOP)
    time.sleep(0.3)
    loop.send_signal(signal.SIGCONT)
    assert "Missed their rate: 1" in loop.communicate()[0]
    (demo,) = read_demos()
    last = [demo[name][-1, 0] for name in ("wanted_actions", "actions", "commands/wanted", "commands/sent")]
    assert last == pytest.approx([3.0, 1.0, 0.4, 0.1], abs=1e-3)
    assert (len(demo["actions"]), demo["missed_rate"]) == (50, True)
    assert np.diff(demo["times/observed"]).max() > 0.29


def test_observe_records_another_controller_and_never_publishes(start, peers):
    robot = peers()
    robot.publish("/tf", ros.tf(("world", "robot", ros.flat(0, 0)), ("world", "target", ros.flat(1, 0))))
    robot.subscribe(COMMANDS, ros.TWIST)
    robot.publish(COMMANDS, ros.twist(0.8, 0.0))
    words = [word for word in COLLECT if word != "--yes"]
    loop = start(SRB, *words, "--collector", "observe", "--num_episodes", 1, "--horizon", 30)
    publishers = set()
    until(lambda: publishers.add(robot.publishers(COMMANDS)) or loop.poll() is not None)
    assert (loop.wait(), max(publishers)) == (0, 1)
    assert {twist.linear.x for twist in robot.received(COMMANDS)} == {0.8}
    (demo,) = read_demos()
    last = [demo[name][-1].tolist() for name in ("commands/sent", "wanted_actions", "actions")]
    assert last == [[0.8, 0], [2, 0], [1, 0]]


def test_observe_does_not_make_up_commands_that_it_cannot_read():
    result = collect("waypoint_navigation", DUMMY, CollectOptions("observe", num_episodes=1, horizon=2))
    assert result["unheard_terms"] == ["robot/cmd_vel"]
    assert np.isnan(read_demos()[0]["actions"]).all()


def test_a_person_takes_over_from_the_policy_and_hands_back(start, rover):
    rover.publish("/cmd_vel", ros.twist(0.0, 0.0))
    words = ("--model", write_onnx("policy.onnx", action=(0.5, 0.0)), "--intervene", "--num_episodes", 1)
    terminal = Terminal(start, *COLLECT, *words, "--horizon", 10_000, PATIENT_DEVICE)
    for linear, sign in ((0.0, 1), (-0.05, -1), (0.0, 1)):
        rover.publish("/cmd_vel", ros.twist(linear, 0.0))
        until(lambda sign=sign: any(sign * speed > 0.1 for speed, _ in rover.commands()[-1:]))
    terminal.type("s")
    terminal.expect("Run:")
    (demo,) = read_demos()
    assert [taken for taken, _ in groupby(demo["intervened"])] == [False, True, False]
    assert demo["actions"][:, 0] == pytest.approx(np.where(demo["intervened"], -0.5, 0.5))
    assert (demo["policy_actions"] == (0.5, 0.0)).all()


def test_replaying_a_scripted_operators_actions_retraces_the_path(start, peers, real_env):
    operator = peers()
    operator.subscribe(COMMANDS, ros.TWIST)
    operator.publish("/cmd_vel", ros.twist(0.07, 0.0))
    twin = partial(child_twin, "waypoint_navigation", TwinSettings(seed=7), Profile(), "cyclone")
    with twin():
        loop = start(SRB, *COLLECT, "--num_episodes", 2, "--horizon", 60, PATIENT_DEVICE)
        for steps, twist in ((30, (0.07, 0.02)), (90, (0.05, -0.015))):
            until(lambda n=steps: sum(one.linear.x > 0 for one in operator.received(COMMANDS)) > n)
            operator.publish("/cmd_vel", ros.twist(*twist))
        assert loop.wait() == 0
    demos = read_demos()
    with twin():
        env = real_env(logdir="replay")
        for demo in demos:
            env.reset()
            began = time.monotonic()
            # By the measured times, so that a period that either run missed does not count against it.
            while (now := time.monotonic() - began) < demo["duration_s"] - 0.02:
                env.step(demo["actions"][np.searchsorted(demo["times/sent"], now + 0.02) - 1])
        env.close()
    shown = np.concatenate([demo["raw/poses/robot"][:, :2] for demo in demos])
    replayed = np.array([one["poses"]["robot"][:2] for one in records("replay") if "poses" in one])
    apart = np.linalg.norm(shown[:, None] - replayed, axis=2)
    length = np.linalg.norm(np.diff(shown, axis=0), axis=1).sum()
    furthest = max(apart.min(axis=0).max(), apart.min(axis=1).max())
    print(f"{furthest:.4f} m apart at most, over {length:.2f} m")
    assert length > 0.8
    assert furthest < 0.1 * length
    assert [demo["not_hardware"] for demo in demos] == ["the twin"] * 2


def test_cameras_are_stored_pixel_for_pixel(rover):
    pixels = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
    write_camera_module(Path(), pixels.shape)
    rover.publish("/front/image_raw", ros.image(pixels, "rgb8"))
    rover.publish("/wrist/image_raw", ros.image(pixels, "bgr8", padding=4))
    robot = RobotOptions(
        [*PATIENT[:3], "hardware.ros_image.max_frame_age_s=20"], transport="cyclone", yes=True
    )
    collect("cameras", robot, CollectOptions("zero", num_episodes=1, horizon=1))
    (demo,) = read_demos()
    np.testing.assert_equal(demo["obs/image_front"], [pixels])
    np.testing.assert_equal(demo["next_obs/image_wrist"], [pixels[..., ::-1]])
    assert demo["dones"].tolist() == [True]


@pytest.mark.parametrize(("verdicts", "saved"), [([0, 1, 0, 1], [1, 3]), ([0] * 5 + [1], [5]), ([0] * 6, [])])
def test_success_only_gives_up_after_three_attempts_an_episode(monkeypatch, verdicts, saved):
    monkeypatch.setattr(WaypointScorer, "succeeded", Mock(side_effect=map(bool, verdicts)))
    options = CollectOptions("zero", num_episodes=2, horizon=2, success_only=True)
    result = collect("waypoint_navigation", DUMMY, options)
    assert [demo["log_episode"] for demo in read_demos()] == saved
    assert (result["exit_code"], result["faults"]) == (0 if saved else 1, [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (CollectOptions("humna"), "Did you mean 'human'"),
        (CollectOptions("policy"), "needs --model"),
        (CollectOptions("human", model="zero"), "runs no policy"),
        (CollectOptions(algo="sb3_ppo"), "no trained model"),
        (CollectOptions(algo="dreamer", model="waypoint_navigation"), "is of sb3_ppo"),
        (CollectOptions(intervene=True), "takes over from a policy"),
        (CollectOptions("zero", teleop=TeleopOptions(("haptic",))), "reads no device"),
        (CollectOptions(teleop=TeleopOptions(("keyboard",))), "keyboard"),
        (CollectOptions("zero", horizon=0), "--horizon is 0"),
        (CollectOptions("zero", num_episodes=-1), "--num_episodes is -1"),
        (CollectOptions("zero", success_only=True), "needs a sign of success"),
        (CollectOptions("zero", review=True), "needs an operator"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(monkeypatch, options, message):
    monkeypatch.setattr(WaypointScorer, "SUCCESS_RULE", None)
    with pytest.raises(UserError, match=message):
        collect("waypoint_navigation", DUMMY, options)
    assert not Path("logs").exists()


def test_a_controllers_commands_are_heard_in_the_contracts_order_of_joints():
    joints = {"channels": ("a", "b", "c"), "units": ("rad/s",) * 3, "scale": (1.0,) * 3}
    contract = contract_of({}, ActionTerm(name="robot/joint_vel", kind="velocity", **joints))
    bus = MemoryBus()
    bus.ask_names = lambda *_: ["c", "a", "b"]
    rig = Bench(contract, ["ros2_control"], bus).rig
    for adapter in rig.adapters:
        adapter.settle()
    heard = ros.serialize(ros.build("std_msgs/Float64MultiArray", data=[3.0, 1.0, 2.0]))
    assert rig.outputs[0].decode(heard) == [1.0, 2.0, 3.0]


@pytest.mark.parametrize(("pending", "left"), [(None, None), (100.0, 0.0)])
def test_a_reward_from_between_episodes_is_dropped(pending, left):
    rig = Bench(contract_of({}), ["dummy"]).rig
    rig.signals.reward = pending
    rig.begin_episode()
    assert rig.signals.reward == left


def test_observe_dates_a_command_from_when_it_came(monkeypatch):
    clock = Mock(**{"monotonic.return_value": 10.0})
    monkeypatch.setattr("srb.workflows.collect_sources.time", clock)
    bench = Bench(contract_of({}), ["ros_cmd_vel"])
    robot = Mock(rig=bench.rig, bus=bench.bus, **{"setup.profile.safety.robot_timeout_s": 0.5})
    observer = Observer(Mock(robot=robot), Mock())
    for now, in_force in ((10.4, True), (12.0, False)):
        bench.send(COMMANDS, ros.twist(0.2, 0.0))
        clock.monotonic.return_value = now
        assert any(observer.act()) == in_force
