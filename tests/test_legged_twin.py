"""The legged twins as a controller finds them on the wire."""

import math
import struct
from contextlib import closing

import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srb.checkpoints.loader import load_model
from srb.contract.geometry import IDENTITY, from_roll_pitch_yaw, rotation_matrix
from srb.hardware.adapters.ros_odometry import ODOMETRY
from srb.hardware.profile import Profile
from srb.hardware.simulated_time import CLOCK_TOPIC
from srb.runtime.modules import load_module
from srb.settings.errors import UserError
from srb.settings.model import parse
from srb.sim.legged_env import LeggedEnv
from srb.sim.legged_model import robot_spec
from srb.sim.legged_plant import LeggedPlant
from srb.sim.onlooker import Onlooker
from srb.sim.real_time_probe import why_not_real_time
from srb.sim.twin import Twin, legged_twin, settled
from srb.sim.wire import GROUND_TRUTH_TOPIC, TwinSettings
from srb.tasks.legged_bodies import legged_body
from srb.tasks.legged_robots import LEGGED_ROBOTS
from srb.transport import unitree, unitree_api
from srb.transport.bus import Bus
from srb.transport.codec import decode
from srb.transport.memory import MemoryBus
from srb.transport.seam import Topic
from srb.transport.unitree_api import MOTION_SWITCHER, Request
from srb.transport.unitree_remote import BUTTONS, decode_remote
from srb.workflows.import_policy import import_policy
from tests.support.imported import own_policy, sample
from tests.support.run import SRB, srb, until

BOTH = pytest.mark.parametrize("robot", LEGGED_ROBOTS)


class Controller:
    """Drives a twin in this thread, one tick at a time."""

    def __init__(self, robot, released=True, **faults):
        self.robot, self.codec, self.bus = LEGGED_ROBOTS[robot], unitree.wire(robot), MemoryBus()
        self.twin = Twin(self.bus, TwinSettings(**faults), Profile(), legged_twin(robot))
        self.world, self.states = self.twin.world, self.bus.reader(self.codec.state_topic)
        self.write = self.bus.writer(self.codec.command_topic).write
        if released:
            self.ask(unitree_api.RELEASE_MODE)

    def run(self, seconds=0.002):
        for _ in range(round(seconds / unitree.PERIOD_S)):
            self.twin.tick()
        self.twin.publish()
        return self.codec.decode_state(self.states.take()[-1])

    def ask(self, api):
        responses = self.bus.reader(MOTION_SWITCHER.responses)
        self.bus.writer(MOTION_SWITCHER.requests).write(unitree_api.encode_request(Request(7, api)))
        self.run(0.03)
        return unitree_api.decode_response(responses.take()[-1])

    def stiff(self, pose, machine=unitree.G1_MACHINE):
        return self.codec.encode_command(pose, self.robot.stand_stiffness, self.robot.stand_damping, machine)

    def stand(self):
        for pose in np.linspace(self.run().positions, self.robot.standing_pose, 50):
            self.write(self.stiff(pose))
            self.run(0.02)
        return self.run(1.0)

    def fidget(self, periods):
        """As a policy does."""
        for change in np.random.default_rng(0).normal(0.0, 0.01, (periods, len(self.robot.joints))):
            self.write(self.stiff(self.robot.standing_pose + change))
            state = self.run(0.02)
        return state


@BOTH
def test_the_model_has_the_robots_figures_and_no_mesh(robot):
    model, figures = robot_spec(robot).compile(), LEGGED_ROBOTS[robot]
    ranges = model.jnt_range[model.actuator_trnid[:, 0]]
    np.testing.assert_allclose(ranges.T, (figures.lower, figures.upper), atol=1e-4)
    assert (model.nmesh, round(model.body_mass.sum())) == (0, {"go2": 16, "g1": 33}[robot])


@BOTH
def test_no_shape_touches_another_in_a_usual_pose(robot):
    figures, plant = LEGGED_ROBOTS[robot], LeggedPlant(robot_spec(robot), 0.002)
    for pose in (figures.standing_pose, figures.lying_pose or [0.0] * len(figures.joints)):
        plant.place(IDENTITY, pose)
        assert plant.data.ncon == 0


@BOTH
@settings(max_examples=10)
@given(seed=st.integers(0, 1000))
def test_the_plain_kinematics_are_mujocos(robot, seed):
    rng, figures = np.random.default_rng(seed), LEGGED_ROBOTS[robot]
    plant, angles = LeggedPlant(robot_spec(robot), 0.002), rng.uniform(figures.lower, figures.upper)
    plant.place(base := (*rng.normal(size=3), *from_roll_pitch_yaw(*rng.normal(size=3))[3:]), angles)
    for link, pose in legged_body(robot).poses(base, dict(zip(figures.joints, angles, strict=True))).items():
        body = plant.data.body(link)
        np.testing.assert_allclose([*pose[:3], *rotation_matrix(pose)], [*body.xpos, *body.xmat], atol=1e-6)


@pytest.mark.parametrize("roll_deg", [0, 90, -90, 180])
def test_the_go2_comes_to_rest_whichever_way_up(roll_deg):
    go2 = Controller("go2")
    go2.write(go2.stiff(go2.robot.standing_pose))
    plant = go2.world.plant
    plant.place((0, 0, 0.35, *from_roll_pitch_yaw(math.radians(roll_deg), 0, 0)[3:]), go2.robot.standing_pose)
    state = go2.run(4.0)
    assert 0.04 < plant.pose[2] < 0.35
    assert np.linalg.norm(state.accelerometer) == pytest.approx(9.81, abs=0.1)
    assert abs(state.rpy[0]) == pytest.approx(math.radians(abs(roll_deg)), abs=0.7)
    assert not plant.data.warning[mujoco.mjtWarning.mjWARN_BADQACC].number


def test_the_go2_lies_until_it_is_stood_up_and_its_last_command_stays_in_force():
    go2 = Controller("go2")
    go2.run(1.0)
    assert go2.world.plant.pose[2] < 0.13
    go2.stand()
    state = go2.run(3.0)
    assert go2.world.plant.pose[2] > 0.29
    assert state.positions == pytest.approx(go2.robot.standing_pose, abs=0.15)
    assert state.accelerometer == pytest.approx((0, 0, 9.81), abs=0.4)


@BOTH
def test_torque_is_the_pd_law_up_to_the_motors_effort(robot):
    controller = Controller(robot)
    count, efforts = len(controller.robot.joints), controller.robot.efforts
    for error, expected in ((0.01, [1.5] * count), (-10.0, np.negative(efforts))):
        targets = np.add(controller.run().positions, error)
        controller.write(
            controller.codec.encode_command(targets, [100] * count, [0] * count, 5, [0.5] * count)
        )
        assert controller.run().torques == pytest.approx(expected, abs=1e-3)


@BOTH
def test_a_command_that_the_robot_would_ignore_moves_nothing(robot):
    controller, untouched = Controller(robot), Controller(robot)
    pose = np.add(controller.robot.standing_pose, 0.2)
    right = controller.stiff(pose)
    wrong = [right[:-1] + bytes([right[-1] ^ 1]), right[:100], b"", controller.stiff(pose * math.nan)]
    for data in wrong + [controller.stiff(pose, machine=2)] * (robot == "g1"):
        controller.write(data)
        assert controller.run(0.01) == untouched.run(0.01)
    controller.write(right)
    assert controller.run().torques != untouched.run().torques


def test_a_delay_holds_each_command_back():
    go2 = Controller("go2", delay_s=0.02)
    go2.run(0.5)
    go2.write(go2.stiff(go2.robot.standing_pose))
    assert [max(go2.run().torques) > 20 for _ in range(12)] == [False] * 10 + [True] * 2


@BOTH
def test_the_factory_controller_writes_until_it_is_released(robot):
    controller = Controller(robot, released=False)
    commands = controller.bus.reader(controller.codec.command_topic)
    assert unitree_api.decode_mode(controller.ask(unitree_api.CHECK_MODE).data)
    assert not any(controller.codec.decode_command(commands.take()[-1]).stiffness)
    assert controller.ask(9999).code
    assert controller.ask(unitree_api.RELEASE_MODE)[:3] == (7, unitree_api.RELEASE_MODE, 0)
    commands.take()
    assert unitree_api.decode_mode(controller.ask(unitree_api.CHECK_MODE).data) == ""
    assert commands.take() == []


@BOTH
def test_any_four_seeds_in_a_row_face_left_and_backwards_and_leave_the_tick_and_the_joints_alone(robot):
    controller, headings = Controller(robot), set()
    before = controller.stand()
    for seed in range(5, 9):
        controller.twin.stage(seed)
        state = controller.run(0.1)
        headings.add(round(math.degrees(state.rpy[2])) % 360)
        assert state.tick == before.tick + 100
        assert state.positions == pytest.approx(before.positions, abs=0.01)
        before = state
    assert headings == {0, 90, 180, 225}


def test_the_ground_truths_twist_is_in_the_robots_frame():
    go2 = Controller("go2", seed=1)
    truth = go2.bus.reader(Topic(GROUND_TRUTH_TOPIC, ODOMETRY))
    go2.world.plant.data.qpos[2], go2.world.plant.data.qvel[1] = 1.0, 0.7
    go2.run(0.01)
    odometry = decode(truth.take()[-1], ODOMETRY)
    linear, turn = odometry.twist.twist.linear, odometry.pose.pose.orientation
    assert (odometry.header.frame_id, odometry.child_frame_id) == ("world", "base")
    assert (linear.x, linear.y, turn.z, turn.w) == pytest.approx((0.7, 0, 0.5**0.5, 0.5**0.5), abs=0.01)


def test_the_gantry_holds_the_g1_except_under_a_policy():
    g1 = Controller("g1")
    gantry, plant = g1.world.gantry, g1.world.plant
    g1.run(2.0)
    g1.stand()
    assert gantry.holds
    assert plant.foot_clearance == pytest.approx(0.003, abs=0.002)
    g1.fidget(4)
    assert not gantry.holds
    assert abs(g1.fidget(70).rpy[1]) > 0.5  # Fidgeting is no way to keep one's balance.
    g1.write(g1.codec.encode_damping(8.0, unitree.G1_MACHINE))
    g1.run()
    assert gantry.holds
    g1.run(4.0)
    assert plant.data.body("torso_link").xmat[8] > 0.99
    assert plant.pose[2] > 0.55


@settings(max_examples=10)
@given(seed=st.integers(0, 1000), eased=st.booleans())
def test_an_onlooker_takes_no_ramp_for_a_policy(seed, eased):
    rng, onlooker, stiff = np.random.default_rng(seed), Onlooker(), np.ones(29)
    shares = np.linspace(0, 1, 500)
    shares = (1 - np.cos(np.pi * shares)) / 2 if eased else shares
    start, corner, pose = rng.uniform(-1, 1, (3, 29))
    ramp = np.vstack([a + np.outer(shares[::2], b - a) for a, b in ((start, corner), (corner, pose))])
    ramp[:, :4] += rng.normal(0, 0.01, (500, 4))  # Torque limits bend these.
    stepping = pose + rng.normal(0, 0.05, (20, 29))
    leaning = np.linspace(stepping[-1], start, 30)
    policy = np.repeat(np.vstack([stepping, leaning[1:], stepping[:1]]), 10, axis=0)
    back = policy[-1] + np.outer(shares, pose - policy[-1])
    seen = []
    for tick, targets in enumerate(np.vstack([ramp, [pose] * 500, policy, back]).astype("f").astype(float)):
        onlooker.see(tick * 0.002, targets, stiff)
        seen.append(onlooker.sees_a_policy(tick * 0.002))
    assert (any(seen[:1000]), all(seen[1030:1500]), any(seen[1650:])) == (False, True, False)


@BOTH
def test_faults_set_in_after_a_policy_has_driven_for_a_while(robot):
    faults = {"hot_motor_c": 110, "battery_percent": 3, "frozen_tick": True, "buttons": ("select",)}
    controller = Controller(robot, faults_after_s=0.2, sticks=(0.5, 0.25, -1.0), **faults)
    battery = controller.codec.battery_topic and controller.bus.reader(controller.codec.battery_topic)

    def readings(state):
        charge = unitree.decode_battery(battery.take()[-1]) if battery else state.battery
        frozen = controller.run().tick == state.tick
        return max(state.temperatures), charge, frozen, decode_remote(state.remote).buttons

    assert decode_remote(controller.stand().remote) == (0, -0.25, 1.0, 0.0, 0.5)
    assert readings(controller.fidget(9)) == (40, 90, False, 0)
    assert readings(controller.fidget(8)) == (110, 3, True, BUTTONS["select"])


@pytest.mark.parametrize(
    ("task", "given", "words"),
    [
        (legged_twin("go2"), {"slip": 0.2}, "twin.slip is not for a legged"),
        (legged_twin("go2"), {"buttons": ["Select"]}, "Did you mean 'select'"),
        ("reach", {"hot_motor_c": 90}, "twin.hot_motor_c is only for a legged"),
        ("reach", {"clock": "simulated"}, "twin.clock=simulated is only for a legged"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(task, given, words):
    with pytest.raises(UserError, match=words):
        settled(task, parse(TwinSettings, given, "Overrides", "twin"))


@pytest.mark.parametrize(
    ("work_s", "share", "oversleep_s", "idle", "reason"),
    [
        (0.0001, 1.0, 0.0001, 1.5, None),
        (0.0001, 1.0, 0.0001, 0.0, "only 0% of a core is idle"),
        (0.0001, 1.0, 0.02, 1.5, "a tick of 2 ms came after 22 ms"),
        (0.0001, 0.5, 0.0001, 1.5, "other work leaves it 50% of a core"),
        (0.001, 1.0, 0.0001, 1.5, "a tick of 2 ms takes 1.0 ms to compute"),
    ],
)
def test_the_probe_says_why_a_machine_cannot_keep_real_time(work_s, share, oversleep_s, idle, reason):
    spent = {"wall": 0.0, "cpu": 0.0}

    def tick():
        spent.update(wall=spent["wall"] + work_s / share, cpu=spent["cpu"] + work_s)

    def sleep(seconds):
        spent["wall"] += seconds + oversleep_s

    clocks = (lambda: spent["wall"], lambda: spent["cpu"], sleep, lambda: idle * spent["wall"])
    assert why_not_real_time(tick, 0.002, *clocks) == reason


@pytest.mark.parametrize(("reason", "clock"), [(None, "wall"), ("it is busy", "simulated")])
def test_auto_follows_the_probe_and_says_so(monkeypatch, caplog, reason, clock):
    monkeypatch.setattr("srb.sim.twin.why_not_real_time", lambda *_: reason)
    assert settled(legged_twin("go2"), TwinSettings()).clock == clock
    assert ("(it is busy), so the twin publishes /clock" in caplog.text) == bool(reason)


def test_in_simulated_time_the_twin_takes_one_tick_for_each_answer(start, monkeypatch):
    twin = start(
        SRB, "real_agent", "twin", "--robot", "go2", "--transport", "cyclone", "twin.clock=simulated"
    )
    assert "/lowcmd, /lowstate, /srb/ground_truth, /clock" in twin.stdout.readline()
    for word in twin.stdout.readline().split()[1:]:
        monkeypatch.setenv(*word.split("="))
    codec = unitree.wire("go2")
    with closing(Bus("test", "cyclone")) as bus:
        states, clock = bus.reader(codec.state_topic), bus.reader(CLOCK_TOPIC)
        commands, damping = bus.writer(codec.command_topic), codec.encode_damping(3.0)
        until(lambda: clock.take() and states.take() and commands.matched())
        commands.write(damping)
        until(lambda: (states.take(), states.wait(0.3), not states.take())[-1])  # It stands still.
        ticks = []
        for _ in range(20):
            commands.write(damping)
            ticks.append(codec.decode_tick(until(states.take)[-1]))
        assert set(np.diff(ticks)) == {2}
        time = struct.pack("<iI", *divmod(ticks[-1] * 10**6, 10**9))
        until(lambda: any(time in data for data in clock.take()))


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (("--robot", "go3"), "Did you mean 'go2'"),
        (("--robot", "g1", "--env", "reach"), "either --env or --robot"),
    ],
)
def test_the_command_refuses_a_robot_that_it_cannot_serve(words, error):
    done = srb("real_agent", "twin", *words)
    assert (done.returncode, error in done.stderr) == (2, True)


def test_the_command_serves_the_robot_of_an_imported_module():
    import_policy(own_policy(), "walk", "go2", ())
    done = srb("real_agent", "twin", "--env", "walk", "--duration", 0.05, "twin.clock=wall")
    assert (done.returncode, "/lowstate" in done.stdout, "/clock" in done.stdout) == (0, True, False)


def test_the_gantry_never_helps_a_policy_that_stands_still():
    import_policy(sample("g1-rl-lab"), "stand", "g1", ())
    contract = load_module("stand").contract
    env, policy = LeggedEnv("stand", contract, 8.0), load_model("models/stand", "stand", contract).source
    seen, held, over = env.reset(seed=0)[0], [], False
    policy.reset()
    while not over:
        seen, _, _, over, info = env.step(policy.act(*env.inputs.split(seen)))
        held.append(env.world.gantry.holds)
    assert (info["success"], any(held[3:])) == (True, False)
