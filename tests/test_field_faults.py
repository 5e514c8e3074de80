"""The clauses of docs/field-faults.md that no other test holds, and that the page names real tests."""

import math
import re
import signal
import time
from contextlib import closing
from pathlib import Path

import pytest

from srb.contract import ActionTerm, Contract, Leaf
from srb.contract.geometry import from_roll_pitch_yaw
from srb.hardware.adapter import Adapter, Output
from srb.runtime.episodes import Schedule, run_episodes
from srb.runtime.modules import load_module
from srb.runtime.robot import Robot
from srb.runtime.session import Recording, session
from srb.runtime.setup import Setup
from srb.settings.errors import Fault, UserError
from srb.sim.waypoint_env import WaypointEnv
from srb.tasks import legged
from srb.transport.bus import Bus
from srb.workflows.import_policy import import_policy
from tests.support import ros
from tests.support.adapter_cases import joint_term
from tests.support.bench import Bench, contract_of
from tests.support.imported import own_policy, write_network
from tests.support.legged import legged_contract, state_of
from tests.support.run import EVAL, SRB, records, until

TESTS = Path(__file__).parent
ANGLES = Leaf(name="proprio/joint_pos", shape=(3,), unit="rad", labels=("a", "b", "c"))
SPEEDS = Leaf(name="proprio/joint_vel", shape=(3,), unit="rad/s", labels=ANGLES.labels)
WHEEL = ActionTerm(
    name="robot/wheel",
    kind="velocity",
    channels=("wheel",),
    units=("rad/s",),
    scale=(0.25,),
    offset=(0.5,),
    clip=((-4.0, 4.0),),
)
WHEELED = Contract(
    period_s=0.02,
    observations=(
        Leaf(name="state/read_at", shape=(1,), unit="s"),
        Leaf(name="action/prev_action", shape=(1,), unit="", history=(1, 0)),
    ),
    actions=(WHEEL,),
)


class Wheel(Adapter):
    """Its one input is the time at which it was read."""

    NAME = "wheel"

    def supply(self, leaf):
        return lambda: [time.monotonic()]

    def drive(self, term):
        return Output(term, None, lambda command: b"")


def wheel(**options):
    return session(Robot(Setup("wheel", WHEELED, [Wheel()])), arm=True, **options)


def joint_state(names, first=0, velocity=math.nan):
    fields = {"position": [float(first + "abc".index(name)) for name in names], "velocity": [velocity] * 3}
    return {"/joint_states": ros.build("sensor_msgs/JointState", "", name=list(names), **fields)}


def test_the_page_has_every_fault_and_names_tests_that_exist():
    page = (TESTS.parent / "docs" / "field-faults.md").read_text()
    rows = dict(re.findall(r"^\| (\d+) \|(.*)", page, re.MULTILINE))
    assert list(rows) == [str(number) for number in range(1, 26)]
    for number, row in rows.items():
        named = re.findall(r"`(\w+)::(\w+)`", row)
        assert named, number
        for file, test in named:
            assert f"\ndef test_{test}(" in (TESTS / f"test_{file}.py").read_text()


def test_joints_are_looked_up_in_every_message():
    bench = Bench(contract_of({ANGLES.name: ANGLES}), ["ros_joint_state", "ros_cmd_vel"])
    for turn, names in enumerate(("abc", "cab", "bca")):
        bench.tick(joint_state(names, turn))
        assert bench.rig.observation() == [turn, turn + 1, turn + 2]


def test_nan_in_a_field_that_the_policy_uses_is_no_sample():
    bench = Bench(contract_of({SPEEDS.name: SPEEDS}), ["ros_joint_state", "ros_cmd_vel"])
    bench.tick(joint_state("abc", velocity=0.5))
    bench.tick(joint_state("abc"))
    assert bench.rig.observation() == [0.5] * 3
    assert "not finite" in bench.complaints()


def test_the_order_of_commands_is_the_controllers_own(peers):
    peers("rclpy").pose_as("forward_velocity_controller", {"joints": ["c", "a", "b"]}, [])

    def settled(bus, names, **settings):
        contract = contract_of({}, joint_term("velocity", names, "rad/s"))
        bench = Bench(contract, ["ros2_control"], bus, ros2_control=settings)
        (control,) = (one for one in bench.rig.adapters if one.NAME == "ros2_control")
        control.settle()
        return bench, " ".join(finding.problem for finding in control.findings())

    with closing(Bus("test")) as bus:
        bench, _ = until(lambda: not (result := settled(bus, ANGLES.labels))[1] and result)
        assert bench.command(1.0, 2.0, 3.0).data.tolist() == [3.0, 1.0, 2.0]
        until(lambda: "and the policy's ['a', 'b']" in settled(bus, ("a", "b"))[1])
        until(lambda: "not ['a', 'b', 'c']" in settled(bus, ANGLES.labels, joints=["a", "b", "c"])[1])


def test_a_quaternions_order_is_never_assumed():
    write_network(own_policy(observations=["base_quat"]) / "policy.onnx", inputs=4)
    (gap,) = import_policy(Path("mine"), "walk", "go2")["gaps"]
    assert "terms.base_quat.order" in gap
    import_policy(Path("mine"), "walk", "go2", ["terms.base_quat.order=xyzw"])
    assert load_module("walk").contract.observations[0].labels == tuple("xyzw")
    with pytest.raises(UserError, match="needs the labels w, x, y and z"):
        Bench(legged_contract(observations=[Leaf(name=legged.ORIENTATION, shape=(4,), unit="")]), ["unitree"])


@pytest.mark.parametrize("heading", [0.0, math.pi / 2, math.pi])
def test_a_vector_in_the_body_frame_is_not_turned_again(heading):
    pose, vector = from_roll_pitch_yaw(0.0, 0.0, heading), (0.5, 0.25, 0.125)
    rover = Bench(contract_of({legged.LINEAR_VELOCITY: 3}), ["ros_odometry", "ros_cmd_vel"])
    rover.tick({rover.rig.inputs[0].topic: ros.odometry(pose, vector)})
    gyroscope = Leaf(name=legged.ANGULAR_VELOCITY, shape=(3,), unit="rad/s")
    go2 = Bench(legged_contract(observations=[gyroscope]), ["unitree"])
    wire, state = go2.rig.adapters[0]._wire, state_of(quaternion=(pose[6], *pose[3:6]), gyroscope=vector)
    go2.bus.writer(wire.state_topic).write(wire.encode_state(state))
    go2.tick()
    assert rover.rig.observation() == go2.rig.observation() == list(vector)


def test_a_leaf_in_the_world_frame_never_gets_the_bodys_vector():
    leaf = Leaf(name=legged.LINEAR_VELOCITY, shape=(3,), unit="m/s", frame="world")
    with pytest.raises(UserError, match="is in the body frame, but this one is in world"):
        Bench(contract_of({leaf.name: leaf}), ["ros_odometry", "ros_cmd_vel"])


@pytest.mark.parametrize(
    "change",
    [
        {"history_layout": "frame"},
        {"history_fill": "zero"},
        {"observations": WHEELED.observations[::-1]},
        {"actions": (WHEEL.model_copy(update={"scale": (0.5,)}),)},
    ],
)
def test_a_layout_of_the_same_size_is_another_contract(change):
    other = WHEELED.model_copy(update=change)
    assert other.observation_size == WHEELED.observation_size
    assert WHEELED.differences(other)[0].startswith(*change)


def test_clip_scale_and_offset_apply_once_and_the_log_has_both_sides():
    with wheel(recording=Recording(Path(), Path)) as cycle:
        for action in (3.0, 9.0):
            cycle.begin()
            for _ in range(15):
                cycle.step([action])
    steps = [one for one in records(".") if one.get("step") == 14]
    assert [(*one["act"], *one["wanted"], *one["sent"]) for one in steps] == [(3, 1.25, 1.25), (9, 1.5, 1.5)]


def test_every_episode_resets_the_policy_its_last_action_and_its_history():
    seen = []

    class Policy:
        def reset(self):
            seen.append("reset")

        def act(self, observation, arrays):
            if seen[-1] == "reset":
                seen.append(observation[1:])
            return [1.0]

    with wheel() as cycle:
        run_episodes(cycle, Policy(), Schedule(0.06, 2))
    assert seen == ["reset", [0.0, 0.0]] * 2


def test_the_wall_clock_neither_trips_a_watchdog_nor_holds_one_back(real_env, rover, monkeypatch):
    env = real_env("hardware.ros_tf.max_transform_age_s=2")
    env.reset()
    stuck_at = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: stuck_at)
    until(lambda: (env.step([1, 0]), rover.moving())[1])
    rover.silence("/tf")
    with pytest.raises(Fault, match=r"on /tf is \d\.\d+ s old"):
        until(lambda: not env.step([1, 0]))


def test_ctrl_c_sends_the_stop_again_and_again(start, rover):
    loop = start(SRB, *EVAL, "--yes")
    rover.wait_until_moving()
    loop.send_signal(signal.SIGINT)
    assert loop.wait() == 130
    until(lambda: rover.commands()[-5:] == [(0.0, 0.0)] * 5)


def test_of_the_samples_since_the_last_step_the_newest_counts():
    bench = Bench(contract_of({"proprio/imu_ang_vel": 3}), ["ros_imu", "ros_cmd_vel"])
    for rate in range(1, 30):
        bench.now += 0.001
        bench.send("/srb/imu/data", ros.imu(rate=(rate, 0, 0)))
    bench.tick()
    assert bench.rig.observation() == [29, 0, 0]


def test_a_step_acts_waits_and_then_observes_in_simulation_and_on_the_robot():
    def first_observation(action):
        env = WaypointEnv(max_action_delay_steps=0, max_observation_delay_steps=0)
        env.reset(seed=0)
        return env.step(action)[0]["vector"].tolist()

    assert first_observation([1.0, 1.0]) != first_observation([0.0, 0.0])
    with wheel() as cycle:
        cycle.begin()
        cycle.step([1.0])
        assert cycle.observation[0] >= cycle.ledger.started_at + WHEELED.period_s
