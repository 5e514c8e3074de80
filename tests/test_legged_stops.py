"""However a run ends, a legged robot's last word is damping. Judged from its side, and never timed."""

import json
import math
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from srb.contract import Leaf
from srb.hardware.legged import factory
from srb.hardware.profile import PROFILE_GROUPS, load_profile
from srb.policies.sources import ZeroSource
from srb.runtime.episodes import Schedule, run_episodes
from srb.runtime.robot import Robot
from srb.runtime.session import session
from srb.runtime.setup import Setup
from srb.settings.errors import Fault, UserError
from srb.settings.overrides import parse_overrides
from srb.tasks.legged import PREVIOUS_ACTION
from srb.tasks.legged_robots import GO2
from srb.transport.bus import Bus
from srb.transport.messages import BOOL, encode_bool
from srb.transport.seam import Topic
from srb.transport.unitree_api import CHECK_MODE, RELEASE_MODE, STAND_DOWN
from tests.support.legged import PATIENT, ScriptedRobot, legged_contract, write_module
from tests.support.run import SRB, events, srb, until
from tests.support.terminal import Terminal
from tests.test_stops import gone

ZERO = ("real_agent", "zero", "--env", "legs", "--transport", "cyclone", *PATIENT)
DROPPED = ["damping", "ramp", "policy", "damping"]
LAID_DOWN = ["damping", "ramp", "policy", "ramp", "damping"]
SLOWLY = "hardware.unitree.lie_down_s=10"


@pytest.fixture
def robots():
    made = []

    def make(name="go2", **options):
        write_module(legged_contract(name))
        made.append(ScriptedRobot(name, **options))
        return made[-1]

    yield make
    for robot in made:
        robot.close()


@pytest.fixture
def walking(start, robots):
    def begin(*words):
        robot, loop = robots(), start(SRB, *ZERO, *words, "--yes", "--json")
        robot.wait_for("policy")
        (guard,) = loop.children()
        return robot, loop, guard

    return begin


def ended(robot, loop, guard):
    """The run's faults, where it lived to tell them."""
    output, errors = loop.communicate()
    assert "Traceback" not in errors
    until(lambda: gone(guard))
    robot.wait_for("damping")
    return output and " ".join(fault["message"] for fault in json.loads(output)["faults"])


def lies(robot):
    return robot.positions == pytest.approx(GO2.lying_pose, abs=0.3)


def dropped(robot):
    """One command of the guard's may cross the loop's stop on the wire."""
    return robot.modes() in (DROPPED, [*DROPPED, "policy", "damping"])


def test_a_normal_end_lies_it_down_and_between_episodes_it_stands(robots):
    robot = robots()
    assert srb(*ZERO, "env.episode_length_s=0.5", "--episodes", 2, "--yes").returncode == 0
    robot.wait_for("damping")
    assert robot.modes() == ["damping", "ramp", "policy", "ramp", "policy", "ramp", "damping"]
    assert lies(robot)


def test_the_loops_death(walking):
    robot, loop, guard = walking()
    loop.kill()
    ended(robot, loop, guard)
    assert robot.modes() == DROPPED


def test_the_guards_death(walking):
    robot, loop, guard = walking()
    guard.kill()
    assert ended(robot, loop, guard) == "The guard process died."
    assert robot.modes() == DROPPED


@pytest.mark.parametrize(
    ("frozen", "words"), [(0, "The loop was silent"), (1, "the network takes no more, or the guard")]
)
def test_either_process_frozen(walking, frozen, words):
    robot, *processes = walking("safety.guard_silence_s=1.5")
    processes[frozen].suspend()
    robot.wait_for("damping")
    processes[frozen].resume()
    assert words in ended(robot, *processes)
    assert dropped(robot)


def test_one_ctrl_c_lies_it_down(walking):
    robot, loop, guard = walking()
    loop.send_signal(signal.SIGINT)
    assert ended(robot, loop, guard) == "Ended by SIGINT."
    assert (robot.modes(), lies(robot), loop.returncode) == (LAID_DOWN, True, 130)


@pytest.mark.parametrize("cause", ["Interrupted again", "tilted by 180°"])
def test_a_second_ctrl_c_or_a_fault_cuts_that_short(walking, cause):
    robot, loop, guard = walking(SLOWLY)
    loop.send_signal(signal.SIGINT)
    robot.wait_for("ramp")
    if "again" in cause:
        loop.send_signal(signal.SIGINT)
    else:
        robot.changes["quaternion"] = (0.0, 1.0, 0.0, 0.0)
    ended(robot, loop, guard)
    assert not lies(robot)
    assert cause in events("logs", "damping")[0]["cause"]


def test_a_repeated_tick_is_a_fault_and_never_a_hold(walking):
    robot, loop, guard = walking("hardware.unitree.max_state_age_s=2")
    robot.ticks = False
    assert "its tick does not advance" in ended(robot, loop, guard)
    assert dropped(robot)
    assert events("logs", "fault")[0]["reason"] == "sensor_stale"


def test_a_second_writer(walking):
    robot, loop, guard = walking()
    robot.intruder = True
    assert "Another node has started to send commands on /lowcmd" in ended(robot, loop, guard)
    assert dropped(robot)


def test_the_remotes_stop_needs_no_loop(walking):
    robot, loop, guard = walking()
    loop.suspend()
    robot.press("L2", "B")
    robot.wait_for("damping")
    loop.resume()
    assert ended(robot, loop, guard) == "Emergency stop from the remote."
    assert robot.modes() == DROPPED


def test_the_emergency_stop_needs_no_loop(walking):
    robot, loop, guard = walking("safety.guard_silence_s=600")
    loop.suspend()
    with closing(Bus("button", "cyclone")) as bus:
        button = bus.writer(Topic("/srb/estop", BOOL))
        until(lambda: button.write(encode_bool(True)) or robot.modes()[-1] == "damping")
    loop.resume()
    assert "Emergency stop on /srb/estop" in ended(robot, loop, guard)


def test_a_g1_is_asked_about_its_gantry_even_with_yes_and_the_stop_key_gives_damping(robots, start):
    robot = robots("g1", factory=True)
    refused = srb(*ZERO, "--yes")
    assert (refused.returncode, "hardware.unitree.hung_from_gantry=true" in refused.stderr) == (2, True)
    terminal = Terminal(start, *ZERO, "--yes")
    terminal.expect("hung from a gantry? [y/N]")
    assert robot.requests == robot.commands == []
    terminal.type("y\n")
    terminal.expect("| policy")
    terminal.type(" ")
    terminal.expect("Emergency stop from the keyboard")
    assert terminal.loop.wait() == 1
    assert dropped(robot)
    assert STAND_DOWN not in robot.requests
    assert {command.mode_machine for command in robot.commands} == {5}


def robot_of(contract=None, *overrides):
    profile = load_profile(None, parse_overrides((*PATIENT, *overrides), PROFILE_GROUPS))
    return Robot(Setup("legs", contract or legged_contract(), ["unitree"], profile, "cyclone"))


def test_the_factory_controller_is_released_only_after_a_yes_and_lying_down(robots):
    """Field fault 12."""
    robot = robots(factory=True)
    with closing(robot_of()) as doctor:
        doctor.connect(guarded=False)
        until(lambda: "factory_controller" in [finding.check for finding in doctor.examine().findings])
    with session(robot_of(), arm=False) as shadow:
        shadow.begin()
        shadow.step([1.0] * 12)
    sent = []
    with session(robot_of(), arm=True, confirm=lambda: sent.extend(robot.requests + robot.commands)) as cycle:
        assert list(dict.fromkeys(robot.requests)) == [CHECK_MODE, STAND_DOWN, RELEASE_MODE]
        cycle.begin()
        # Its publisher is still there, so we listen, and must know the guard's commands for ours.
        while cycle.time_s < 1.5:
            cycle.step([0.0] * 12)
    assert not sent
    robot.wait_for("damping")
    assert robot.modes() == LAID_DOWN


@pytest.mark.parametrize(
    ("name", "trouble", "words"),
    [
        ("go2", {"obeys": False}, "did not lie down"),
        ("g1", {"obeys": False}, "still runs after its release"),
        ("go2", {"intruder": True}, "another node is sending commands"),
    ],
)
def test_it_does_not_arm_beside_another_controller(robots, monkeypatch, name, trouble, words):
    robot, ours = robots(name, factory=True), robot_of(legged_contract(name))
    vars(robot).update(trouble)
    if not robot.obeys:
        monkeypatch.setattr(factory, "OBEYS_WITHIN_S", 0.1)
    with pytest.raises(UserError, match=words), session(ours, arm=True, confirm=lambda: None):
        pass
    assert not robot.commands


def test_after_a_pause_from_the_remote_the_policy_starts_afresh(robots):
    """Field fault 13."""
    robot, firsts = robots(), []
    contract = legged_contract(
        observations=[Leaf(name=PREVIOUS_ACTION, shape=(12,), unit="", history=(1, 0))]
    )

    class Policy(ZeroSource):
        def reset(self):
            self.is_fresh = True

        def act(self, observation, arrays):
            if self.is_fresh:
                firsts.append(set(observation))
            self.is_fresh = False
            return [math.nan if len(firsts) == 2 else 0.5] * 12

    def operate():
        robot.wait_for("policy")
        robot.press("L2", "A")
        until(lambda: cycle.robot.rig.relay.status() == "standing")
        robot.press("start")

    with ThreadPoolExecutor() as pool, suppress(Fault), session(robot_of(contract), arm=True) as cycle:
        pool.submit(operate)
        run_episodes(cycle, Policy(12), Schedule(60.0, 1))
    assert cycle.robot.fault.reason == "policy_nan"
    assert firsts == [{0.0}, {0.0}]
    robot.wait_for("damping")
    assert robot.modes()[:4] == LAID_DOWN[:4]
