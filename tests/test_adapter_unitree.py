"""The unitree adapter and its repeater in one process, where the test gives every message and every time."""

import math
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from srb.contract import Leaf
from srb.contract.geometry import from_roll_pitch_yaw, rotation_matrix
from srb.hardware.legged.modes import Mode
from srb.hardware.profile import load_profile
from srb.hardware.relay import MEMORY_BYTES
from srb.safety.limits import make_gate
from srb.settings.errors import UserError
from srb.tasks import legged
from srb.tasks.legged_robots import GO2
from srb.tasks.velocity import DOWN
from srb.transport.unitree import encode_battery, wire
from srb.workflows.sources import make_source
from tests.support.bench import Bench, contract_of
from tests.support.legged import LOW_LEVEL_LEAVES, legged_contract, pressing, state_of

ORIENTATION = Leaf(name=legged.ORIENTATION, shape=(4,), unit="", labels=tuple("xyzw"))
GRAVITY = Leaf(name=legged.GRAVITY, shape=(3,), unit="")


class Stand(Bench):
    def __init__(self, contract=None, **settings):
        contract = contract or legged_contract()
        super().__init__(contract, ["unitree"], unitree=settings)
        self.name, (self.adapter,), self.relay = contract.facts["robot"], self.rig.adapters, self.rig.relay
        self.wire, self.ticks, self.faults = wire(self.name), 0, []
        self.relay.attach(memory := memoryview(bytearray(MEMORY_BYTES)))
        self.repeater = pickle.loads(pickle.dumps(self.relay.repeater))
        self.repeater.connect(self.bus, memory)
        self._commands = self.bus.reader(self.wire.command_topic)

    def report(self, data=None, **changes):
        self.ticks += 2
        data = data or self.wire.encode_state(state_of(self.name, **{"tick": self.ticks} | changes))
        self.bus.writer(self.wire.state_topic).write(data)
        self.tick(seconds=0.002)

    def arm(self):
        self.report()
        self.adapter.take_over(self.bus)
        self.repeater.stop_message()
        self.repeater.start(self.bus.writer(self.wire.command_topic), self.faults.append)
        self.adapter.activate(self.bus)
        return self

    def run(self, seconds=0.002, **changes):
        """The last command."""
        for _ in range(round(seconds / 0.002)):
            self.report(**changes)
            self.repeater.repeat(self.now)
        self.rig.poll(self.now)
        return self.wire.decode_command(self._commands.take()[-1])

    def walk(self):
        self.relay.rest()
        self.run(2.1)
        self.relay.send(self.rig.rest())
        self.run()
        assert self.mode is Mode.POLICY
        return self

    @property
    def mode(self):
        return Mode(self.relay.board.mode)

    def errors(self):
        return [(one.check, one.problem) for one in self.findings() if one.level == "error"]


def is_damping(command):
    return not any(command.stiffness) and all(command.damping)


def test_joints_go_by_name_both_ways():
    """Field fault 1."""
    stand = Stand().arm().walk()
    angles = [angle + 0.001 * motor for motor, angle in enumerate(GO2.standing_pose)]
    stand.run(positions=angles)
    by_name = [angles[GO2.joints.index(name)] for name in GO2.isaac_joints]
    assert stand.rig.observation() == pytest.approx(by_name)
    assert stand.rig.joints() == pytest.approx(angles)
    stand.relay.send(by_name)
    assert stand.run().positions == pytest.approx(angles)


def test_orientation_and_gravity_at_any_heading():
    """Field faults 3 and 4."""
    stand = Stand(legged_contract(observations=(ORIENTATION, GRAVITY)))
    for yaw in (0.0, 1.5, 3.1):
        *_, x, y, z, w = pose = from_roll_pitch_yaw(0.3, -0.2, yaw)
        up = rotation_matrix(pose)[6:]
        stand.report(quaternion=(w, x, y, z), accelerometer=[9.81 * part for part in up])
        assert stand.rig.observation() == pytest.approx([x, y, z, w, *(-part for part in up)], abs=1e-6)
        assert stand.rig.poses()["robot"] == pytest.approx(pose)
        assert not stand.errors()


def test_the_wrong_quaternion_order_is_found_and_misleads_only_the_policy():
    contract = legged_contract(observations=(GRAVITY,)).model_copy(update={"measurements": (DOWN,)})
    stand = Stand(contract, quaternion_order="xyzw")
    stand.report()
    assert stand.errors() == [("gravity", "gravity is 180° from where the orientation puts it")]
    assert (stand.rig.observation()[2], stand.rig.arrays()[DOWN.name][2]) == (1.0, -1.0)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"temperatures": [40] * 11 + [86]}, "RL_calf_joint is at 86 °C"),
        ({"battery": 9}, "battery is at 9%"),
        ({"quaternion": (0.0, 1.0, 0.0, 0.0), "accelerometer": (0.0, 0.0, -9.81)}, "tilted by 180°"),
        ({"remote": pressing("L2", "B")}, "stop is pressed"),
        ({"positions": [0.0] * 12}, "calf_joint reads 0.00 rad"),
    ],
)
def test_what_refuses_arming(changes, words):
    stand = Stand()
    stand.report(**changes)
    assert words in stand.errors()[0][1]


def test_what_a_physical_go2_has_reported_is_healthy():
    stand = Stand()
    stand.report(quaternion=(-1.0, 0.0, 0.0, 0.0), temperatures=[78] * 12, positions=(-0.35, 1.25, -2.8) * 4)
    assert not stand.findings()


@pytest.mark.parametrize(
    ("changes", "reason", "words"),
    [
        ({"tick": 7}, "sensor_stale", "its tick does not advance"),
        ({"positions": [math.nan] * 12}, "sensor_stale", "not finite"),
        ({"quaternion": (0.0,) * 4}, "sensor_stale", "not a unit quaternion"),
        ({"data": b"\0\1\0\0short"}, "sensor_stale", "malformed"),
        ({"battery": 5}, "hardware_event", "In the policy mode, the battery is at 5%"),
        ({"remote": pressing("select")}, "operator_abort", "from the remote"),
    ],
)
def test_a_fault_gives_damping_for_good_and_is_told_once(changes, reason, words):
    stand = Stand().arm().walk()
    assert is_damping(stand.run(0.096, **changes)) == (reason != "sensor_stale")
    assert is_damping(stand.run(0.008, **changes))
    stand.relay.send(stand.rig.rest())
    assert is_damping(stand.run(0.1))
    ((told, message),) = [(fault.reason, str(fault)) for fault in stand.faults]
    assert told == reason
    assert words in message


def test_a_tick_may_wrap_but_not_creep():
    stand = Stand()
    stand.ticks = 2**32 - 100
    stand.arm().walk()
    for step in range(500):
        stand.run(tick=stand.ticks - 2 * step + step // 4 + 2)
    assert "/lowstate is 0.10 s old" in str(stand.faults[0])


def test_states_that_queue_on_the_way_are_old_though_each_is_new():
    """A tenth of them falls behind, so the queue is 0.1 s long after a second."""
    stand = Stand().arm().walk()
    for step in range(600):
        stand.ticks -= 2 * (step % 10 == 0)
        stand.run()
        assert step > 450 or not stand.faults
    assert "/lowstate is 0.10 s old" in str(stand.faults[0])


def test_a_state_that_came_while_we_were_held_up_does_not_age_those_after_it():
    stand = Stand().arm().walk()
    stand.ticks += 80
    stand.run()  # The clock was read 80 ms before the take.
    stand.now += 0.08
    stand.run(0.01)
    stand.repeater.repeat(stand.now + 0.05)
    assert not stand.faults


def test_the_run_waits_for_the_robot_and_the_remote_and_old_targets_never_move_it():
    stand = Stand(start_by_remote=True).arm()
    signals = stand.rig.signals
    stand.relay.rest()
    assert is_damping(stand.run(1.0))
    stand.run(2.1, remote=pressing("L2", "A"))
    assert (stand.mode, signals.waiting) == (Mode.STANDING, True)
    stand.relay.send(stand.rig.rest())
    stand.run()
    stand.run(0.1, remote=pressing("start", left_y=1.0))
    assert (stand.mode, signals.waiting, stand.adapter.sticks) == (Mode.STANDING, False, (1.0, 0.0, 0.0))
    stand.relay.send(stand.rig.rest())
    stand.run()
    assert (stand.mode, signals.waiting) == (Mode.POLICY, False)
    stand.relay.rest()
    stand.rig.poll(stand.now)
    assert signals.waiting, "even before the guard has noticed"


def test_a_g1_repeats_its_machine_and_has_its_battery_watched():
    stand = Stand(legged_contract("g1")).arm().walk()
    assert [one.check for one in stand.findings()] == ["absent_optional"]
    assert (
        stand.run().mode_machine
        == stand.wire.decode_command(stand.rig.outputs[0].stop.data).mode_machine
        == 5
    )
    stand.bus.writer(stand.wire.battery_topic).write(encode_battery(3))
    assert is_damping(stand.run())
    assert "3%" in str(stand.faults[0])


def test_no_damage_to_a_state_crashes_it_or_gives_the_policy_a_nan():
    leaves = [leaf_named(name) for name in LOW_LEVEL_LEAVES]
    stand = Stand(legged_contract(observations=leaves))
    stand.report()
    for place in range(700):
        whole = stand.wire.encode_state(state_of(tick=stand.ticks + 2))
        stand.report(whole[:place] + b"\xff" * 4 + whole[place + 4 :])
        assert all(map(math.isfinite, stand.rig.observation()))


def leaf_named(name):
    if "joint" in name:
        return Leaf(name=name, shape=(12,), unit="", labels=GO2.joints)
    return ORIENTATION if name == legged.ORIENTATION else Leaf(name=name, shape=(3,), unit="")


def gate_of(speed_scale=1.0, **limits):
    stand, safety = Stand(), load_profile({"safety": {"limits": limits}}).safety
    gate = make_gate(legged_contract(), stand.rig, safety, speed_scale)
    gate.arm(stand.rig.rest())
    return gate


def test_the_gate_lets_targets_jump_at_any_speed_scale_but_keeps_a_profiles_limits():
    wanted = [5.0, 1.0, -1.0, 0.0] + [2.0] * 4 + [-2.5] * 4
    assert gate_of(0.1).admit(wanted) == [1.0472, *wanted[1:]]
    limits = {"FR_hip_joint": {"end_stops": [-0.5, 0.5], "margin": 0.0}, "RL_hip_joint": {"max_rate": 5.0}}
    assert gate_of(**limits).admit(wanted)[:3] == pytest.approx([1.0472, 0.5, -0.1])
    with pytest.raises(UserError, match="only end_stops, margin and max_rate"):
        gate_of(FR_hip_joint={"max_error": 0.1})


@pytest.mark.parametrize(
    ("contract", "words"),
    [
        (contract_of({}), "needs a legged policy"),
        (legged_contract(robot="go3"), "No legged robot 'go3'"),
        (legged_contract(robot="g1"), "No joint of the g1"),
        (legged_contract(term={"stiffness": ()}), "a stiffness and a damping"),
        (legged_contract(held=["FR_hip_joint"], held_joints={}), "are not: FR_hip_joint"),
        (legged_contract(start_pose={}), "starting pose lacks"),
        (legged_contract(start_pose=dict.fromkeys(GO2.joints, 0.0)), "FR_calf_joint at 0 rad"),
        (legged_contract(observations=[Leaf(name=legged.JOINT_TORQUES, shape=(12,), unit="")]), "labels"),
        (legged_contract(observations=[Leaf(name=legged.ORIENTATION, shape=(4,), unit="")]), "w, x, y and z"),
    ],
)
def test_a_contract_that_does_not_fit_is_refused(contract, words):
    with pytest.raises(UserError, match=words):
        Stand(contract)


def test_random_actions_stay_near_the_starting_pose():
    source, _ = make_source("rand", "legs", legged_contract(), None, None, Path())
    assert 0.5 < max(abs(value) for _ in range(50) for value in source.act([])) <= 1.0


def test_the_guard_loads_its_repeater_with_neither_numpy_nor_pydantic():
    code = (
        "import pickle, sys, srb.safety.guard_process; pickle.load(sys.stdin.buffer);"
        "print(*{'numpy', 'pydantic'} & {*sys.modules})"
    )
    repeater = pickle.dumps(Stand().relay.repeater)
    assert subprocess.check_output([sys.executable, "-c", code], input=repeater).strip() == b""
