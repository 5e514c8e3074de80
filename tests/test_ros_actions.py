"""`srb real_agent ros`, with the policy in another process."""

import math
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from srb.contract import Leaf
from srb.runtime.robot import Robot
from srb.runtime.session import session
from srb.runtime.setup import Setup
from srb.settings.errors import Fault
from srb.teleop.policy_link import ARRAY, VECTOR, PolicyLink
from srb.transport.memory import MemoryBus
from srb.transport.seam import Topic
from srb.workflows import ros_actions
from tests.support import ros
from tests.support.bench import contract_of
from tests.support.run import PATIENT, SRB, events, records, srb, until

ROS = ("real_agent", "ros", "--env", "waypoint_navigation", "--yes", *PATIENT)
ACTIONS, OBSERVATIONS = "/srb/action/raw", "/srb/observation"


def action(*values):
    return ros.build("std_msgs/Float64MultiArray", data=values)


def test_actions_drive_until_the_last_one_expires(rover, start):
    rover.subscribe(OBSERVATIONS, VECTOR)
    rover.publish(ACTIONS, action(0.5, -1.0), rate_hz=5.0, reliable=False)
    loop = start(SRB, *ROS, "--ros-action-timeout", 2, "--ros_unthrottled")
    until(lambda: rover.commands()[-1:] == [pytest.approx((0.2, -math.pi / 4), abs=1e-3)])
    rover.silence(ACTIONS)
    _, said = loop.communicate()
    assert (loop.returncode, "No new action came" in said) == (1, True)
    assert rover.received(OBSERVATIONS)[-1].data.tolist() == events("logs", "episode_start")[0]["obs"]
    rover.assert_left_at_rest()


def test_in_lockstep_each_step_takes_one_answer_and_a_bad_one_ends_the_run(rover, start):
    rover.subscribe(OBSERVATIONS, VECTOR)
    rover.subscribe("/srb/episode", "std_msgs/msg/UInt32", latched=True)
    rover.publish(ACTIONS, action(0.0, 0.0), rate_hz=None)
    words = ("--ros_sync", "--ros_action_timeout", 30, "--transport", "cyclone", "safety.guard_silence_s=1")
    loop = start(SRB, *ROS, *words)
    until(lambda: rover.received(OBSERVATIONS))
    # The first answer is repeated, since discovery may not be through both ways yet.
    until(lambda: rover.publish(ACTIONS, action(0.1, 0.0), rate_hz=0) or time.sleep(0.2) or rover.moving())
    time.sleep(1.2)  # The guard must not take the wait for a frozen loop.
    for speed in (0.2, 0.3, 0.4, 1.5):
        seen = len(rover.received(OBSERVATIONS))
        rover.publish(ACTIONS, action(speed, 0.0), rate_hz=0)
        until(lambda: loop.poll() is not None or len(rover.received(OBSERVATIONS)) > seen)  # noqa: B023
    _, said = loop.communicate()
    assert (loop.returncode, "linear is 1.5; keep it from -1 to 1" in said) == (1, True)
    taken = [record["act"][0] for record in records("logs") if "act" in record]
    assert [speed for speed in taken if speed != 0.1] == [0.2, 0.3, 0.4]
    assert [message.data for message in rover.received("/srb/episode")] == [0]
    rover.assert_left_at_rest()


class Remote:
    """The source and the cycle in a thread, and the test as their policy."""

    def __init__(self, cycle, source, pool):
        self.cycle, self.source, self.pool = cycle, source, pool
        self.bus, self.signals, self.seen = cycle.robot.bus, cycle.robot.rig.signals, []
        self.bus.listen(Topic(OBSERVATIONS, VECTOR), self.seen.append)
        self.looks = 0
        cycle.robot.check_health = self._count

    def _count(self, now):
        self.looks += 1

    def idle(self):
        """Let the loop go round a few times."""
        enough = self.looks + 3
        until(lambda: self.looks >= enough or self.step.done())

    def start_step(self):
        def step():
            self.cycle.step(self.source.act(self.cycle.observation))
            self.cycle.ledger.score()
            return self.cycle.ledger.last["act"][0]

        before, self.step = len(self.seen), self.pool.submit(step)
        until(lambda: len(self.seen) > before)

    def answer(self, speed):
        self.bus.writer(Topic(ACTIONS, VECTOR)).write(ros.serialize(action(speed, 0.0)))

    def answer_when_asked(self, count, speed):
        until(lambda: len(self.seen) >= count or self.step.done())
        self.answer(speed)
        return self.step.result(20)


@pytest.fixture
def remote(monkeypatch):
    monkeypatch.setattr(ros_actions, "REPEAT_S", math.inf, raising=False)
    robot = Robot(Setup("bench", contract_of(None), ["dummy"]))
    robot.bus, source = MemoryBus(), ros_actions.RemotePolicy(True, 600.0)
    with session(robot, arm=True, link=source) as cycle, ThreadPoolExecutor(1) as pool:
        cycle.begin()
        yield Remote(cycle, source, pool)
        robot.gate.fault = Fault("operator_abort", "The test is over.")
        pool.shutdown()
        robot.gate.fault = None


@pytest.mark.parametrize("moving", [False, True])
def test_an_action_that_comes_during_a_pause_is_dropped(remote, moving):
    remote.start_step()
    if moving:
        remote.answer_when_asked(1, 0.1)
        remote.start_step()
    remote.signals.paused, asked = True, len(remote.seen)
    remote.idle()
    remote.answer(1.0)
    remote.idle()
    remote.signals.paused = False
    assert remote.answer_when_asked(asked + 1, 0.2) == 0.2
    assert remote.cycle.steps == 1 + moving


def test_only_a_new_subscriber_gets_a_prompt_repeat_and_its_answer_serves_no_step(remote):
    remote.start_step()
    remote.idle()
    assert len(remote.seen) == 1
    remote.bus.reader(Topic(OBSERVATIONS, VECTOR))
    until(lambda: len(remote.seen) == 2)
    remote.source._link.unanswered[0] -= 60.0  # A slow policy, so its second answer is never overdue.
    remote.answer(0.1)
    remote.idle()
    assert (remote.cycle.steps, len(remote.seen)) == (0, 2)
    remote.answer(0.1)
    assert remote.answer_when_asked(3, 0.2) == 0.2


def test_asking_again_moves_no_history_on(monkeypatch):
    monkeypatch.setattr(ros_actions, "REPEAT_S", 0.0)
    leaf = Leaf(name="state/any", shape=(1,), unit="", history=(1, 0))
    robot = Robot(Setup("bench", contract_of({"any": leaf}), ["dummy"]))
    robot.bus, source = MemoryBus(), ros_actions.RemotePolicy(False, 600.0)
    with session(robot, arm=True, link=source) as cycle, ThreadPoolExecutor(1) as pool:
        cycle.begin()
        remote, readings, read = Remote(cycle, source, pool), [], robot.rig.observation
        robot.rig.observation = lambda: readings.append(cycle.steps) or read()
        remote.start_step()
        assert remote.answer_when_asked(3, 0.1) == 0.1
    assert readings == [1]


def test_an_answer_that_never_comes_is_given_up(remote):
    remote.start_step()
    remote.bus.reader(Topic(OBSERVATIONS, VECTOR))
    until(lambda: len(remote.seen) == 2)
    remote.answer(0.1)
    assert remote.answer_when_asked(3, 0.2) == 0.2


def test_with_no_policy_nothing_moves(rover):
    done = srb(*ROS, "--ros_action_timeout", 0.2, "--transport", "cyclone")
    assert (done.returncode, "No action came on /srb/action/raw within 0.2 s" in done.stderr) == (1, True)
    assert not any(map(any, rover.commands()))


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (ros.serialize(action(0.0)), "it has 1 values; send one for each of linear, angular"),
        (ros.serialize(action(0.0, math.nan)), "angular is nan"),
        (b"\0\1\0\0\1", "not a std_msgs"),
    ],
    ids=["short", "nan", "malformed"],
)
def test_a_good_action_does_not_make_up_for_a_bad_one(data, problem):
    link = PolicyLink(contract_of(None), bus := MemoryBus())
    for message in (data, ros.serialize(action(0.0, 0.0))):
        bus.writer(Topic(ACTIONS, VECTOR)).write(message)
    assert problem in link.problem


def test_a_map_goes_out_on_a_topic_of_its_own_with_its_shape():
    link = PolicyLink(contract_of({"state/map": (2, 3)}), bus := MemoryBus())
    reader = bus.reader(Topic(f"{OBSERVATIONS}/state_map", ARRAY))
    link.publish([], {"state/map": np.arange(6, dtype=np.uint8).reshape(2, 3)})
    message = ros.deserialize(*reader.take(), ARRAY)
    assert message.data.reshape([axis.size for axis in message.layout.dim]).tolist() == [[0, 1, 2], [3, 4, 5]]
