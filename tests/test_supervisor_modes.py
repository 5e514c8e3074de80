"""The guard's part in a recovery, where the test gives every state and every time."""

import math
import pickle
import random
import subprocess
import sys
from dataclasses import replace
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srb.hardware.legged.modes import Mode, Wish
from srb.hardware.legged.recovering import IN_THE_AIR_S, Fall
from srb.hardware.legged.recovery_plan import with_recovery
from srb.hardware.legged.settings import UnitreeSettings, make_plan
from srb.hardware.relay import MEMORY_BYTES
from srb.settings.errors import Fault, UserError
from srb.settings.model import parse
from srb.tasks.legged import legged_facts
from srb.tasks.legged_robots import G1, GO2
from srb.tasks.recovery import STRAIN, recovery_contract
from tests.support.legged import ON_ITS_BACK, ON_ITS_FEET, STIFFNESS, legged_contract, pressing, state_of
from tests.test_adapter_unitree import Stand, is_damping
from tests.test_legged_modes import tilted

STEP_S = 0.02
RECOVERY = recovery_contract("go2", 0.02)
ON_ITS_BELLY = {"positions": GO2.lying_pose}
IN_THE_AIR = {"positions": GO2.standing_pose}
LIMP = {Mode.PASSIVE, Mode.FALLEN, Mode.READY, Mode.DAMPING}


class Tumbler:
    """A walker's modes, or with `alone` those of the recovery task. The test says how the robot lies."""

    def __init__(self, *, alone=False, **given):
        contract, given = RECOVERY if alone else legged_contract(), UnitreeSettings(**given)
        plan = make_plan(GO2, legged_facts(contract), contract.actions[0], given)
        self.plan, self.recovery = with_recovery(plan, RECOVERY, given, is_the_task=alone)
        self.modes, self.now, self.seen = self.recovery.modes(self.plan), 0.0, []
        self.targets = GO2.standing_pose
        if not alone:
            self.reach(Mode.POLICY, ON_ITS_FEET)

    def step(self, how, wish=Wish.WALK):
        self.now += STEP_S
        state = state_of(**how)
        command = self.modes.step(self.now, wish, self.targets, state, state.battery)
        self.seen.append(self.modes.mode)
        assert (command == self.plan.damping) == (self.modes.mode in LIMP)
        return command

    def stay(self, seconds, how, wish=Wish.WALK):
        for _ in range(round(seconds / STEP_S)):
            self.step(how, wish)
        return self.modes.mode

    def reach(self, mode, how, wish=Wish.WALK):
        """The seconds that it took."""
        since = self.now
        while self.modes.mode is not mode:
            self.step(how, wish)
            assert self.now - since < 100
        return pytest.approx(self.now - since, abs=2.5 * STEP_S)

    def fall_and_get_up(self):
        self.reach(Mode.RECOVERY, ON_ITS_BACK)
        self.reach(Mode.POLICY, ON_ITS_FEET)

    def fails(self, words, how, wish=Wish.WALK):
        """The seconds until the fault, which is for good."""
        since = self.now
        with pytest.raises(Fault, match=words):
            self.stay(100, how, wish)
        took_s = self.now - since
        assert self.stay(2, ON_ITS_BACK) is Mode.DAMPING
        return pytest.approx(took_s, abs=0.2)


def test_a_walker_falls_rests_gets_up_on_the_recovery_policys_gains_and_walks_on():
    robot = Tumbler()
    assert robot.stay(1, ON_ITS_FEET | {"quaternion": tilted(56)}) is Mode.POLICY
    robot.step(ON_ITS_FEET | {"quaternion": tilted(58)})
    assert (robot.modes.mode, robot.modes.falls, robot.modes.fall) == (Mode.FALLEN, 1, Fall.TILTED)
    assert robot.reach(Mode.READY, ON_ITS_BACK) == 1.0
    assert robot.stay(1, ON_ITS_BACK, Wish.STAND) is Mode.READY, "it needs the policy's targets"
    assert robot.step(ON_ITS_BACK).stiffness == list(RECOVERY.actions[0].stiffness)
    assert robot.stay(2, ON_ITS_FEET | {"gyroscope": (0.6, 0.0, 0.0)}) is Mode.RECOVERY
    assert robot.reach(Mode.RAMP, ON_ITS_FEET) == 0.5
    assert robot.reach(Mode.STANDING, ON_ITS_FEET) == 0.5
    assert robot.step(ON_ITS_FEET).stiffness == [STIFFNESS] * 12


def test_sinking_onto_the_belly_is_a_fall_and_a_stumble_is_not():
    robot = Tumbler()
    for _ in range(3):
        robot.stay(0.4, ON_ITS_BELLY)
        assert robot.stay(0.2, ON_ITS_FEET) is Mode.POLICY
    assert (robot.reach(Mode.FALLEN, ON_ITS_BELLY), robot.modes.fall) == (0.5, Fall.SUNK)


@pytest.mark.parametrize("mode", [Mode.RAMP, Mode.STANDING, Mode.LYING_DOWN])
def test_a_robot_that_is_turned_over_at_rest_does_not_recover(mode):
    robot, wish = Tumbler(), Wish.FINISH if mode is Mode.LYING_DOWN else Wish.STAND
    robot.fall_and_get_up()
    robot.reach(mode, ON_ITS_FEET, wish)
    assert robot.fails("tilted by 180°", ON_ITS_BACK, wish) == 0


@pytest.mark.parametrize(
    "how",
    [
        IN_THE_AIR,
        ON_ITS_BACK | {"gyroscope": (0.0, 0.0, 0.35)},
        ON_ITS_BACK | {"accelerometer": (0.0, 0.0, -12.5)},
    ],
    ids=["held up", "turned", "lifted"],
)
def test_a_robot_in_someones_hands_stays_limp(how):
    robot = Tumbler()
    robot.step(ON_ITS_BACK)
    assert robot.fails("did not come to rest", how) == 6
    assert Mode.READY not in robot.seen


def test_one_that_sways_is_not_at_rest_and_one_that_creeps_is():
    robot, rng = Tumbler(alone=True), random.Random(0)
    for step in range(200):
        robot.step(ON_ITS_BACK | {"gyroscope": (0.15 * math.sin(math.pi * step * STEP_S), 0.0, 0.0)})
    assert Mode.READY not in robot.seen
    for _ in range(100):
        robot.step(ON_ITS_BACK | {"gyroscope": (rng.gauss(0.2, 0.03), 0.0, 0.0)})
    assert robot.modes.mode is Mode.RECOVERY


def test_lifting_ends_a_recovery_and_a_pause_does_not_put_one_off_for_long():
    robot = Tumbler()
    robot.reach(Mode.RECOVERY, ON_ITS_BACK)
    assert robot.fails("as if it had been lifted", IN_THE_AIR) == IN_THE_AIR_S
    robot = Tumbler()
    robot.reach(Mode.RECOVERY, ON_ITS_BACK)
    assert robot.stay(STEP_S, ON_ITS_BACK, Wish.STAND) is Mode.FALLEN
    assert robot.fails("not started within 6 s", ON_ITS_BACK, Wish.STAND) == 6


@pytest.mark.parametrize("alone", [False, True])
def test_each_attempt_has_its_time_and_the_last_ends_in_a_fault(alone):
    robot = Tumbler(alone=alone, recovery={"attempt_s": 4, "attempts": 2})
    assert robot.fails("did not get up within 4 s.*attempts is 2", ON_ITS_BACK) == 2 * (1 + 4)
    spells = [len(list(steps)) * STEP_S for mode, steps in groupby(robot.seen) if mode is Mode.RECOVERY]
    assert spells == pytest.approx([4, 4], abs=2 * STEP_S)


def test_falling_again_and_again_is_a_fault_unless_it_stayed_up_in_between():
    robot = Tumbler(recovery={"steady_s": 5})
    for up_s in (1, 1, 5, 4, 4, 4):
        robot.fall_and_get_up()
        robot.stay(up_s, ON_ITS_FEET)
    assert robot.fails("has fallen again", ON_ITS_BACK) == 0
    assert robot.modes.falls == 7


def test_a_fall_while_it_is_handed_back_costs_an_attempt():
    robot = Tumbler()
    robot.reach(Mode.RECOVERY, ON_ITS_BACK)
    robot.reach(Mode.RAMP, ON_ITS_FEET)
    robot.reach(Mode.RECOVERY, ON_ITS_BACK)
    assert (robot.modes.falls, robot.modes.attempts) == (1, 2)


@pytest.mark.parametrize("mode", [Mode.POLICY, Mode.FALLEN, Mode.READY, Mode.RECOVERY])
@pytest.mark.parametrize(
    ("breach", "words"),
    [
        ({"temperatures": [71] * 12}, "max_temperature_c is 70"),
        ({"winding_temperatures": [121] * 12}, "max_winding_temperature_c"),
        ({"battery": 9}, "min_battery_percent"),
    ],
)
def test_every_limit_but_the_tilt_holds_even_in_the_moment_of_the_fall(mode, breach, words):
    robot = Tumbler(limits={"policy": {"max_temperature_c": 70}})
    robot.reach(mode, ON_ITS_BACK)
    assert robot.fails(words, ON_ITS_BACK | breach) == 0


@settings(max_examples=30, derandomize=True)
@given(st.lists(st.lists(st.floats(-9, 9), min_size=12, max_size=12), min_size=1, max_size=8))
def test_any_recovery_targets_come_out_within_range_and_torque(wanted):
    robot = Tumbler(alone=True, limits={"policy": {"torque_fraction": 0.5}})
    robot.reach(Mode.RECOVERY, ON_ITS_BACK)
    for robot.targets in wanted:
        command = robot.step(ON_ITS_BACK)
        for target, kp, angle, low, high, effort in zip(
            *command[:2], ON_ITS_BACK["positions"], GO2.lower, GO2.upper, GO2.efforts, strict=True
        ):
            assert low <= target <= high
            assert abs(kp * (target - angle)) <= effort / 2 + 1e-9


HOT = ON_ITS_BACK | {"temperatures": [99] * 12}
SPELLS = st.tuples(
    st.sampled_from([0.02, 0.6, 1.2, 3.0]),
    st.sampled_from([ON_ITS_BACK] * 5 + [ON_ITS_FEET] * 4 + [ON_ITS_BELLY, IN_THE_AIR, HOT]),
    st.sampled_from([Wish.WALK] * 12 + list(Wish)),
)


@settings(max_examples=120, derandomize=True, deadline=None)
@given(st.booleans(), st.lists(SPELLS, min_size=3, max_size=12))
def test_whatever_happens_nothing_moves_after_a_stop_and_recovery_only_follows_rest(alone, spells):
    robot, ended_at = Tumbler(alone=alone, stand_up_s=0.2, recovery={"attempt_s": 1, "attempts": 2}), math.inf
    for seconds, how, wish in spells:
        if wish is Wish.STOP:
            ended_at = min(ended_at, len(robot.seen))
        try:
            robot.stay(seconds, how, wish)
        except Fault:
            ended_at = min(ended_at, len(robot.seen))
    assert {mode for step, mode in enumerate(robot.seen) if step >= ended_at} <= {Mode.DAMPING}
    runs = [(mode, len(list(steps)) * STEP_S) for mode, steps in groupby(robot.seen)]
    for index, (mode, seconds) in enumerate(runs):
        if mode is Mode.RECOVERY:
            assert [one for one, _ in runs[index - 2 : index]] == [Mode.FALLEN, Mode.READY]
            assert alone or seconds <= 1 + 2 * STEP_S
    assert alone or [mode for mode, _ in runs].count(Mode.RECOVERY) <= 2 + 2 * (robot.now > 30)
    assert not (alone and {Mode.RAMP, Mode.POLICY} & set(robot.seen))


@pytest.mark.parametrize("wish", [Wish.STAND, Wish.FINISH])
def test_by_itself_a_robot_that_stands_lies_down_and_any_other_goes_limp(wish):
    robot, end = Tumbler(alone=True), Mode.DAMPING if wish is Wish.FINISH else Mode.FALLEN
    robot.reach(Mode.RECOVERY, ON_ITS_BACK)
    assert robot.stay(20, ON_ITS_FEET) is Mode.RECOVERY, "a quiet stance has no time limit"
    assert (robot.reach(end, ON_ITS_FEET, wish), robot.seen[-2]) == (1.7, Mode.LYING_DOWN)
    robot = Tumbler(alone=True)
    robot.reach(Mode.RECOVERY, ON_ITS_BACK)
    assert robot.stay(STEP_S, ON_ITS_BACK, wish) is end


def test_settings_and_robots_that_cannot_work_are_refused():
    for bad in ({"limits": {"recovery": {"max_tilt_deg": 90}}}, {"recovery": {"rest_s": 7}}):
        with pytest.raises(UserError, match=r"any tilt|rest_within_s above"):
            parse(UnitreeSettings, bad, "Overrides")
    plan = Tumbler().plan
    with pytest.raises(UserError, match="it is for a g1"):
        with_recovery(plan, legged_contract("g1"), UnitreeSettings(), is_the_task=False)
    with pytest.raises(UserError, match="Only a go2"):
        with_recovery(replace(plan, robot=G1.name), RECOVERY, UnitreeSettings(), is_the_task=False)


class Supervised(Stand):
    """A walker that has just fallen, with the real repeater."""

    def __init__(self):
        super().__init__(stand_up_s=0.2, recovery={"rest_s": 0.2})
        self.second = self.adapter.drive_recovery(RECOVERY).relay
        self.relay.attach(memory := memoryview(bytearray(MEMORY_BYTES)))
        self.second.attach(memory)
        self.repeater = pickle.loads(pickle.dumps(self.relay.repeater))
        self.repeater.connect(self.bus, memory)
        self.arm().relay.rest()
        self.run(0.3)
        self.relay.send(self.rig.rest())
        self.run()
        self.run(**ON_ITS_BACK)
        assert self.mode is Mode.FALLEN

    def recover(self):
        self.run(0.3, **ON_ITS_BACK)
        self.second.send(GO2.lying_pose)
        assert not is_damping(self.run(**ON_ITS_BACK))
        return self


def test_neither_policys_targets_are_taken_for_the_others_nor_early_ones():
    stand = Supervised()
    stand.second.send(GO2.lying_pose)
    assert is_damping(stand.run(0.3, **ON_ITS_BACK))
    assert stand.relay.status() == "limp, at rest, falls: 1"
    stand.relay.send(stand.rig.rest())
    assert is_damping(stand.run(0.01, **ON_ITS_BACK))
    assert stand.recover().relay.status() == "recovery, attempt 1 of 3, falls: 1"
    for _ in range(12):
        stand.second.send(GO2.standing_pose)
        stand.run(0.1, **ON_ITS_FEET)
    assert stand.mode is Mode.STANDING
    stand.relay.send(stand.rig.rest())
    assert set(stand.run(**ON_ITS_FEET).stiffness) == {STIFFNESS}


@pytest.mark.parametrize("under_way", [False, True])
@pytest.mark.parametrize(
    ("changes", "words"),
    [({"remote": pressing("select")}, "from the remote"), ({"tick": 2}, "tick"), ({}, "")],
)
def test_the_remote_a_stale_state_and_a_stop_end_a_recovery_for_good(under_way, changes, words):
    stand = Supervised().recover() if under_way else Supervised()
    if not changes:
        stand.repeater.stop()
    stand.run(0.12, **ON_ITS_BACK | changes)
    assert words in "".join(map(str, stand.faults))
    for _ in range(4):
        stand.second.send(GO2.standing_pose)
        assert is_damping(stand.run(0.1, **ON_ITS_BACK))


def test_the_task_arms_on_its_back_measures_every_state_and_does_not_wait_for_ever():
    stand = Stand(RECOVERY)
    stand.report(**ON_ITS_BACK)
    assert stand.errors() == []
    assert stand.rig.rest() == pytest.approx(ON_ITS_BACK["positions"])
    for torque in (30.0, *[1.0] * 8, 11.0, 1.0):
        stand.ticks += 2
        state = state_of(tick=stand.ticks, torques=[torque] * 12, velocities=[-1.0] * 12)
        stand.bus.writer(stand.wire.state_topic).write(stand.wire.encode_state(state))
    stand.tick(seconds=0.02)
    assert stand.rig.arrays()[STRAIN.name] == pytest.approx((24.0, 11.0, math.nan, 1 / 20.07), nan_ok=True)
    stand.arm().run(0.1, **IN_THE_AIR)
    for now_s in (100.0, 105.9):
        stand.relay.await_ready(now_s)
    with pytest.raises(Fault, match="may be held up"):
        stand.relay.await_ready(106.1)


def test_the_guard_loads_a_recovery_with_neither_numpy_nor_pydantic():
    code = "import pickle, sys; pickle.load(sys.stdin.buffer); print(*{'numpy', 'pydantic'} & {*sys.modules})"
    repeater = pickle.dumps(Stand(RECOVERY).relay.repeater)
    assert subprocess.check_output([sys.executable, "-c", code], input=repeater).strip() == b""
