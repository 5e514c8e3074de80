"""A legged robot's modes, limits and buttons, with no robot and no clock."""

import math
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srb.hardware.legged.limits import Command, JointLimits, Limits
from srb.hardware.legged.modes import POSE_GRACE_S, Mode, Modes, Wish, next_mode
from srb.hardware.legged.remote import Buttons, asks_to_stop, sticks_of
from srb.hardware.legged.settings import UnitreeSettings, make_plan
from srb.settings.errors import Fault
from srb.tasks.legged import legged_facts
from srb.tasks.legged_robots import G1, GO2, legged_robot
from srb.transport.unitree_remote import Remote, button_mask
from tests.support.legged import STIFFNESS, legged_contract, state_of

LIMITS = Limits(["knee"], [JointLimits(-1.0, 1.0, 10.0, math.inf)], 85.0, 120.0, 10.0, 57.0)
STEP_S = 0.002


def tilted(degrees, axis=(1.0, 0.0, 0.0)):
    half = math.radians(degrees) / 2
    return (math.cos(half), *(math.sin(half) * part for part in axis))


def one_joint(angle=0.0, speed=0.0, **changes):
    return state_of(**{"positions": [angle], "velocities": [speed], "temperatures": [40]} | changes)


def restrained(target, state, *, before=None, kp=20.0, kd=1.0, **limits):
    wanted = Command([target], [kp], [kd])
    own = replace(LIMITS, joints=[LIMITS.joints[0]._replace(**limits)])
    command, cut = own.restrain(wanted, before or wanted, state)
    assert command[1:] == wanted[1:]
    return command.positions[0], cut


@pytest.mark.parametrize(
    ("inside", "outside", "words"),
    [
        ({"quaternion": tilted(56.9)}, {"quaternion": tilted(57.1)}, "max_tilt_deg"),
        ({"quaternion": tilted(-56.9, (0, 1, 0))}, {"quaternion": tilted(-57.1, (0, 1, 0))}, "max_tilt_deg"),
        ({"quaternion": tilted(170, (0, 0, 1))}, {"quaternion": (0.0, 1.01, 0.0, 0.0)}, "tilted by 180°"),
        ({"temperatures": [85]}, {"temperatures": [86]}, "knee is at 86 °C, and max_temperature_c is 85"),
        ({"winding_temperatures": [120]}, {"winding_temperatures": [121]}, "max_winding_temperature_c"),
        ({"battery": 10}, {"battery": 9}, "the battery is at 9%"),
        ({"battery": None}, {"battery": 0}, "min_battery_percent"),
    ],
)
def test_each_bound_from_both_sides(inside, outside, words):
    inside, outside = one_joint(**inside), one_joint(**outside)
    assert LIMITS.breach(inside, inside.battery) is None
    assert words in LIMITS.breach(outside, outside.battery)


def test_the_tilt_limit_alone_can_be_suspended():
    limits, on_its_back = replace(LIMITS, max_tilt_deg=180.0), one_joint(quaternion=tilted(180))
    assert limits.breach(on_its_back, 50) is None
    assert limits.breach(on_its_back, 5)


@pytest.mark.parametrize("sign", [1, -1])
def test_targets_torque_and_its_rate_from_both_sides(sign):
    near_the_stop, still = one_joint(sign * 0.9), one_joint()
    assert restrained(sign * 1.0, near_the_stop) == (sign * 1.0, 0)
    assert restrained(sign * 1.01, near_the_stop) == (sign * 1.0, 0)

    assert restrained(sign * 0.5, still) == (sign * 0.5, 0)
    assert restrained(sign * 0.51, still) == (pytest.approx(sign * 0.5), 1)
    assert restrained(sign * 0.6, one_joint(speed=sign * 2.0)) == (sign * 0.6, 0), "damping takes its share"
    assert restrained(sign * 0.61, one_joint(speed=sign * 2.0)) == (pytest.approx(sign * 0.6), 1)

    rest = Command([0.0], [20.0], [1.0])
    assert restrained(sign * 0.1, still, before=rest, torque_step=2.0) == (sign * 0.1, 0)
    assert restrained(sign * 0.11, still, before=rest, torque_step=2.0) == (pytest.approx(sign * 0.1), 1)


def test_the_rate_counts_a_change_of_gains_but_not_an_impact():
    soft = Command([0.1], [5.0], [1.0])
    assert restrained(0.1, one_joint(), before=soft, torque_step=0.5) == (pytest.approx(0.05), 1)
    assert restrained(0.1, one_joint(speed=-7.0), torque_step=0.5) == (0.1, 0)


def test_braking_is_never_eased_by_a_target_past_an_end_stop():
    assert restrained(0.9, one_joint(0.9, speed=30.0)) == (1.0, 1)


@settings(max_examples=200)
@given(*[st.floats(-3, 3)] * 2, st.floats(-1, 1), st.floats(-9, 9), st.floats(1, 200))
def test_any_command_comes_out_within_range_and_torque(target, old, angle, speed, kp):
    before = Command([old], [kp], [1.0])
    sent, _ = restrained(target, one_joint(angle, speed), before=before, kp=kp, torque_step=3.0)
    assert -1.0 <= sent <= 1.0
    assert abs(kp * (sent - angle) - speed) <= 10.0 + 1e-9


# The next mode for the wishes lie, stand, walk, finish and stop: with its ramp under way, and over.
TRANSITIONS = {
    Mode.PASSIVE: ("PRRDD", "PRRDD"),
    Mode.RAMP: ("LRRLD", "LSSLD"),
    Mode.STANDING: ("LSWLD", "LSWLD"),
    Mode.POLICY: ("LRWLD", "LRWLD"),
    Mode.LYING_DOWN: ("LLLLD", "PRRDD"),
    Mode.DAMPING: ("DDDDD", "DDDDD"),
}


def test_every_mode_with_every_wish():
    letters = dict(zip("PRSWLD", TRANSITIONS, strict=True))
    for mode, wish, arrived in product(TRANSITIONS, Wish, (False, True)):
        assert next_mode(mode, wish, arrived) is letters[TRANSITIONS[mode][arrived][wish]]


class Puppet:
    """Modes on a robot whose joints are at once where they are told to be."""

    def __init__(self, name="go2", pose=None, facts=(), **given):
        contract, self.robot = legged_contract(name, **dict(facts)), legged_robot(name)
        self.plan = make_plan(
            self.robot, legged_facts(contract), contract.actions[0], UnitreeSettings(**given)
        )
        self.modes, self.now, self.follows = Modes(self.plan), 0.0, True
        self.state = state_of(name, positions=pose or self.robot.lying_pose or self.robot.standing_pose)
        self.targets, self.path = self.robot.standing_pose, []

    def step(self, wish, **changes):
        self.now += STEP_S
        state = self.state._replace(**changes)
        command = self.modes.step(self.now, wish, self.targets, state, state.battery)
        if any(command.stiffness) and self.follows:
            self.state = self.state._replace(positions=command.positions)
        self.path.append(self.state.positions)
        return command

    def reach(self, mode, wish):
        """The seconds that it took."""
        since, self.path = self.now, [self.state.positions]
        while self.modes.mode is not mode:
            self.step(wish)
            assert self.now - since < 30
        return pytest.approx(self.now - since, abs=3 * STEP_S)

    def passed(self, pose):
        return min(math.dist(pose, one) for one in self.path) < 0.02

    def bring_to(self, mode):
        route = {Mode.RAMP: Wish.STAND, Mode.STANDING: Wish.STAND, Mode.POLICY: Wish.WALK}
        for stage, wish in (route | {Mode.LYING_DOWN: Wish.FINISH}).items():
            if stage <= mode:
                self.reach(stage, wish)
        return wish if mode is Mode.LYING_DOWN else route[mode]


def test_a_go2_rises_through_its_crouch_walks_and_lies_down():
    puppet = Puppet(pose=(0.4, 1.1, -2.7) * 4)
    assert puppet.step(Wish.LIE) == ([0.0] * 12, [0.0] * 12, [GO2.damping] * 12)
    assert puppet.reach(Mode.STANDING, Wish.WALK) == 2.0
    assert puppet.passed(GO2.lying_pose)
    assert max(map(math.dist, puppet.path, puppet.path[1:])) < 0.01, "no jump"
    assert puppet.modes.command == (list(GO2.standing_pose), GO2.stand_stiffness, GO2.stand_damping)

    puppet.targets = (0.1, 0.9, -1.4) * 4
    assert puppet.step(Wish.WALK)[:2] == (list(puppet.targets), [STIFFNESS] * 12)
    assert puppet.reach(Mode.STANDING, Wish.STAND) == 0.2
    puppet.step(Wish.WALK)
    assert puppet.reach(Mode.DAMPING, Wish.FINISH) == puppet.plan.longest_finish_s == 1.7
    assert puppet.passed(GO2.standing_pose)
    assert puppet.state.positions == pytest.approx(GO2.lying_pose, abs=0.01)
    assert puppet.step(Wish.WALK) == puppet.plan.damping


def test_one_that_stands_does_not_crouch_first_nor_one_that_is_rising_stand_first():
    puppet = Puppet(pose=(0.0, 0.7, -1.4) * 4)
    puppet.reach(Mode.STANDING, Wish.STAND)
    assert not puppet.passed(GO2.lying_pose)

    puppet = Puppet()
    puppet.step(Wish.STAND)
    assert puppet.reach(Mode.DAMPING, Wish.FINISH) == 1.5
    assert not puppet.passed(GO2.standing_pose)


def test_a_g1_ends_in_its_starting_pose_and_holds_the_joints_that_the_policy_lacks():
    puppet = Puppet("g1", facts={"held": ["left_elbow_joint"]})
    elbow, start = G1.joints.index("left_elbow_joint"), puppet.plan.standing.positions
    puppet.targets = [angle + 0.05 for angle in start]
    puppet.bring_to(Mode.POLICY)
    assert (start[elbow], puppet.modes.command.stiffness[elbow]) == (0.1, 11.0)
    assert puppet.reach(Mode.DAMPING, Wish.FINISH) == 0.2
    assert puppet.state.positions == pytest.approx(start, abs=0.01)
    assert puppet.modes.command.damping == [G1.damping] * 29


def test_a_ramp_takes_over_the_load_that_the_policy_carried():
    puppet = Puppet()
    puppet.bring_to(Mode.POLICY)
    puppet.follows, puppet.targets = False, [angle + 0.1 for angle in GO2.standing_pose]

    def torques(command):
        return [kp * (to - at) for to, kp, at in zip(*command[:2], puppet.state.positions, strict=True)]

    assert torques(puppet.step(Wish.WALK)) == pytest.approx(torques(puppet.step(Wish.STAND)))


def test_a_robot_that_does_not_reach_its_pose_never_walks():
    puppet = Puppet()
    puppet.follows = False
    with pytest.raises(Fault, match=r"did not reach its starting pose: \w+_calf_joint"):
        puppet.reach(Mode.POLICY, Wish.WALK)
    assert (puppet.now, puppet.modes.mode) == (pytest.approx(2.0 + POSE_GRACE_S, abs=0.01), Mode.DAMPING)


@pytest.mark.parametrize(
    ("mode", "key"),
    [(Mode.RAMP, "ramp"), (Mode.STANDING, "ramp"), (Mode.POLICY, "policy"), (Mode.LYING_DOWN, "lie_down")],
)
def test_each_mode_has_its_own_limits_and_a_breach_is_for_good(mode, key):
    others = Puppet(limits={name: {"max_tilt_deg": 5} for name in {"ramp", "policy", "lie_down"} - {key}})
    others.step(others.bring_to(mode), quaternion=tilted(10))
    assert others.modes.mode is mode

    puppet = Puppet(limits={key: {"max_tilt_deg": 5}})
    wish = puppet.bring_to(mode)
    with pytest.raises(Fault, match="tilted by 10°, past max_tilt_deg of 5"):
        puppet.step(wish, quaternion=tilted(10))
    assert puppet.step(wish) == puppet.plan.damping


def test_the_limits_come_of_the_robot_the_policy_and_the_settings():
    given = {
        "policy": {"torque_fraction": 0.5, "beyond_end_stops_rad": 0.2},
        "lie_down": {"max_tilt_deg": 30},
    }
    limits = Puppet(facts={"torque_limits": {"FR_calf_joint": 20.0}}, limits=given).plan.limits
    hip, _, calf = limits[Mode.POLICY].joints[:3]
    assert hip == pytest.approx((-1.2472, 1.2472, 23.7 / 2, 23.7 / 5))
    assert (calf.torque, limits[Mode.RAMP].joints[2].torque) == (10.0, 45.43)
    assert limits[Mode.LYING_DOWN].min_battery_percent == 0, "one key leaves the mode's other defaults"


def test_the_buttons_change_modes_only_on_a_timely_press():
    buttons = Buttons(must_start=True, can_lie=True)

    def press(*names, mode=Mode.STANDING):
        buttons.see(button_mask(names), mode)
        buttons.see(0, mode)
        return buttons.wish

    assert press("L2", "A") is Wish.LIE, "it was held from before arming"
    assert press("start", mode=Mode.PASSIVE) is press("A") is Wish.LIE
    assert press("L2", "A", mode=Mode.PASSIVE) is press("start", mode=Mode.RAMP) is Wish.STAND
    assert [press("start"), press("L2", "up"), press("R1", "X")] == [Wish.WALK, Wish.STAND, Wish.WALK]
    assert [press("L2", "A"), press("L2", "A")] == [Wish.STAND, Wish.LIE]

    buttons = Buttons(must_start=False, can_lie=False)
    assert [press(), press("L2", "up"), press("L2", "up")] == [Wish.WALK, Wish.STAND, Wish.STAND]


def test_what_stops_and_what_steers():
    chords = (["L2", "B"], ["select"], ["L2", "B", "A"], ["L2"], ["B"], ["start"])
    assert [asks_to_stop(button_mask(chord)) for chord in chords] == [True] * 3 + [False] * 3
    assert sticks_of(Remote(left_y=1.2, left_x=0.55, right_x=-1.0), 0.1) == pytest.approx((1.0, -0.5, 1.0))
    assert sticks_of(Remote(left_y=0.1, left_x=math.nan, right_x=math.inf), 0.1) == (0.0, 0.0, 0.0)
