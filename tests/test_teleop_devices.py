"""Devices and steering on a bus in this process, where the test gives every message and every time."""

import math
from unittest.mock import Mock

import pytest

from srb.contract import ActionTerm, Contract, Leaf
from srb.runtime.modules import load_module
from srb.settings.errors import UserError
from srb.teleop.device import AT_REST, Gains
from srb.teleop.registry import make_devices
from srb.teleop.steering import Steering
from srb.transport.memory import MemoryBus
from srb.transport.seam import Topic
from srb.workflows.collect_sources import Intervention
from srb.workflows.human import Human
from tests.support import ros

PERIOD_S = 0.04
TRUE, FALSE = ros.make("std_msgs/Bool", True), ros.make("std_msgs/Bool", False)
TWIST = ros.make("geometry_msgs/Twist", ros.vector(1.0, 2.0, 3.0), ros.vector(4.0, 5.0, 6.0))
STYLUS = "/touch/twist_stylus_current"


def joy(axes=(0.5, 1.0), down=(4,)):
    return ros.build("sensor_msgs/Joy", "joy", axes=axes, buttons=[index in down for index in range(8)])


def number(value):
    return ros.make("std_msgs/Float64", value)


MOVING = {
    "ros": {"/cmd_vel": TWIST},
    "haptic": {"/touch/button": TRUE, STYLUS: TWIST},
    "joystick": {"/joy": joy()},
}


class Desk:
    def __init__(self, name, period_s=PERIOD_S, **settings):
        (self.device,) = make_devices([name], {name: settings}, Gains(2.0, math.pi), period_s)
        self.bus, self.now, self.period_s = MemoryBus(), 0.0, period_s
        self.device.open(self.bus)
        self.device.reset(self.now)

    def send(self, messages):
        for topic, message in messages.items():
            self.bus.writer(Topic(topic, message.__msgtype__)).write(ros.serialize(message))

    def step(self, messages=None, seconds=None):
        self.send(messages or {})
        self.now += seconds or self.period_s
        return self.device.read(self.now)


@pytest.mark.parametrize(
    ("name", "motion"),
    [
        ("ros", [20, 40, 60, 32 * math.pi, 40 * math.pi, 48 * math.pi]),
        ("haptic", [-48, -16, 32, 6 * math.pi, 4 * math.pi, 5 * math.pi]),
        ("joystick", [2, 0, 0, 0, 0, 0.5]),
    ],
)
def test_axes_and_gains(name, motion):
    assert Desk(name).step(MOVING[name]).motion == pytest.approx(motion)


@pytest.mark.parametrize("name", MOVING)
def test_silence_is_seen_within_the_timeout_and_a_short_gap_is_bridged(name):
    desk = Desk(name)
    desk.step(MOVING[name])
    while desk.step().motion:
        pass
    assert 0.15 < desk.now <= 0.25


@pytest.mark.parametrize("name", MOVING)
def test_a_sample_that_waited_moves_nothing(name):
    desk = Desk(name)
    desk.send(MOVING[name])
    desk.device.reset(desk.now)
    assert desk.step().motion is None
    assert desk.step(MOVING[name], seconds=3.0).motion is None
    assert any(desk.step(MOVING[name]).motion)


def test_a_loop_slower_than_the_timeout_uses_each_sample_once():
    desk = Desk("ros", period_s=0.5)
    assert desk.step(MOVING["ros"]).motion
    assert desk.step().motion is None


def test_values_that_are_not_finite_and_malformed_messages_are_silence():
    desk = Desk("ros")
    assert desk.step({"/cmd_vel": ros.twist(math.nan, 0.0)}).motion is None
    desk.bus.writer(Topic("/cmd_vel", ros.TWIST)).write(b"\0\1\0\0short")
    assert desk.step().motion is None


def test_a_stamped_twist_and_the_toggle():
    desk = Desk("ros", stamped=True)
    desk.send({"/gripper": TRUE})
    reading = desk.step(
        {"/cmd_vel": ros.make("geometry_msgs/TwistStamped", ros.header("base"), TWIST), "/gripper": FALSE}
    )
    assert (reading.motion[0], reading.toggles) == (20.0, 1)


def test_added_latency_delays_motion_but_not_silence():
    desk = Desk("ros")
    desk.step({"/gui/latency": number(0.5)})
    moved = [any(desk.step(MOVING["ros"]).motion) for _ in range(20)]
    assert moved == [False] * 13 + [True] * 7
    assert [desk.step() for _ in range(5)][-1].motion is None
    assert [bool(desk.step(MOVING["ros"]).motion) for _ in range(14)] == [False] * 13 + [True]


def test_a_latency_beyond_the_cap_is_ignored_and_each_change_is_told_once(caplog):
    caplog.set_level("INFO", "srb")
    desk = Desk("ros")
    for _ in range(2):
        assert any(desk.step(MOVING["ros"] | {"/gui/latency": number(500.0)}).motion)
    assert not any(desk.step({"/cmd_vel": ros.twist(0.0, 0.0)}).motion)
    for _ in range(2):
        desk.step({"/gui/latency": number(0.5)})
    ignored, changed = caplog.messages
    assert "500 s on /gui/latency is ignored" in ignored
    assert "delayed by 0.5 s" in changed


def test_a_raised_latency_does_not_prolong_the_last_motion():
    desk = Desk("ros")
    desk.step(MOVING["ros"])
    back = {"/cmd_vel": ros.twist(-1.0, 0.0), "/gui/latency": number(0.5)}
    motions = [desk.step(back).motion for _ in range(15)]
    assert [motion and motion[0] for motion in motions] == [None] * 13 + [-20.0] * 2


@pytest.mark.parametrize("stylus", [{}, {STYLUS: TWIST}], ids=["alone", "with motion"])
def test_letting_go_of_the_stylus_is_never_delayed(stylus):
    desk = Desk("haptic")
    desk.step({"/gui/latency": number(0.5)})
    assert any([desk.step(MOVING["haptic"]) for _ in range(20)][-1].motion)
    assert not any(desk.step(stylus | {"/touch/button": FALSE}).motion)
    assert not any(any(desk.step(MOVING["haptic"]).motion) for _ in range(13))


def test_the_stylus_moves_only_while_held_and_must_be_pressed_again_after_a_silence():
    desk = Desk("haptic")
    assert not any(desk.step({STYLUS: TWIST}).motion)
    assert desk.step(MOVING["haptic"] | {"/gui/motion_sensitivity": number(0.5)}).motion[0] == -24.0
    assert not any(desk.step({STYLUS: TWIST, "/touch/button": FALSE}).motion)
    desk.step(MOVING["haptic"])
    while desk.step().motion:
        pass
    assert not any(desk.step({STYLUS: TWIST}).motion)


def test_the_joystick_moves_and_toggles_only_while_held():
    desk = Desk("joystick", axes={"y": 0}, reversed=["y"])
    readings = [desk.step({"/joy": joy(down=down)}) for down in ((0, 4), (), (0,), (4,), (0, 4), (0, 4))]
    assert [reading.motion[1] for reading in readings] == [-1, 0, 0, -1, -1, -1]
    assert [reading.toggles for reading in readings] == [0, 0, 0, 0, 1, 0]


@pytest.mark.parametrize(
    ("name", "takes_over", "lets_go"),
    [
        ("ros", MOVING["ros"], {"/cmd_vel": ros.twist(0.0, 0.0)}),
        ("joystick", {"/joy": joy(axes=(0.0, 0.0))}, {"/joy": joy(down=())}),
        ("haptic", {"/touch/button": TRUE, STYLUS: ros.twist(0.0, 0.0)}, {"/touch/button": FALSE}),
    ],
)
def test_a_takeover_lasts_through_silence_until_the_person_lets_go(name, takes_over, lets_go, monkeypatch):
    desk, contract = Desk(name), load_module("waypoint_navigation").contract
    monkeypatch.setattr("srb.workflows.human.time", Mock(monotonic=lambda: desk.now))
    cycle = Mock(**{"robot.bus": desk.bus, "robot.rig.rest.return_value": [0.0, 0.0]})
    human = Human([desk.device], Steering(contract, contract.command_mapping, False))
    human.open(cycle.robot)
    human.start(cycle)
    collector = Intervention(cycle, Mock(**{"act.return_value": [0.5, 0.5]}), human)

    def act(messages):
        desk.send(messages)
        desk.now += PERIOD_S
        return collector.act()

    assert act({}) == [0.5, 0.5]
    assert act(takes_over) != [0.5, 0.5]
    assert [act({}) for _ in range(20)][-1] == [0.0, 0.0]
    collector.reset()
    assert act({}) == [0.0, 0.0]
    assert act(lets_go) == [0.5, 0.5]


def steering(invert=False):
    """A speed on x, a joint on y, and a gripper."""
    kinds = {"speed": "velocity", "joint": "position", "gripper": "switch"}
    mapping = {
        "task_family": "manipulation",
        "operation": {
            "kind": "concat",
            "parts": [{"kind": "slice_first", "count": 2}, {"kind": "event_sign"}],
        },
        "destinations": [{"name": name, "start": at, "stop": at + 1} for at, name in enumerate(kinds)],
    }
    contract = Contract(
        period_s=PERIOD_S,
        observations=[Leaf(name="state", shape=(1,), unit="")],
        actions=[
            ActionTerm(
                name=name,
                kind=kind,
                channels=[name],
                units=[""],
                scale=[1.0],
                offset=[2.0 * (name == "joint")],
            )
            for name, kind in kinds.items()
        ],
        command_mapping=mapping,
    )
    return Steering(contract, contract.command_mapping, invert)


@pytest.mark.parametrize(("opening", "toggled"), [(-1.0, 1.0), (0.4, 1.0), (0.98, -1.0)])
def test_what_nobody_moves_stays_and_a_toggle_flips_the_gripper_as_it_was_found(opening, toggled):
    rest = [0.0, 2.5, opening]
    assert steering().action(AT_REST, False, rest) == [0.0, 0.5, opening]
    assert steering().action((0.3, 0, 0, 0, 0, 0), False, rest) == [0.3, 0.5, opening]
    assert steering().action(AT_REST, True, rest) == [0.0, 0.5, toggled]


def test_large_input_is_clipped_and_inverted():
    assert steering(invert=True).action((50, -0.25, 0, 0, 0, 0), False, [0, 2.5, 1]) == [-1.0, 0.25, 1.0]


def test_a_joint_that_no_action_can_keep_in_place_is_refused():
    with pytest.raises(UserError, match=r"keeps joint at 3\.5"):
        steering().reset([0.0, 3.5, 1.0])
