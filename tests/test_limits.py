import math

import pytest

from srb.contract import ActionTerm, Contract, Leaf
from srb.hardware.adapters.dummy import Dummy
from srb.hardware.profile import SafetySettings
from srb.hardware.rig import Rig
from srb.safety.limits import make_gate
from srb.settings.errors import UserError
from srb.tasks.formation import formation_contract
from srb.tasks.waypoint import waypoint_contract


def joint(kind):
    term = ActionTerm(name="arm/joints", kind=kind, channels=("knee",), units=("",), scale=(10.0,))
    return Contract(
        period_s=0.1, observations=(Leaf(name="a/b", shape=(1,), unit="", frame=""),), actions=(term,)
    )


def sent(contract, wanted, steps, speed_scale=1.0, **limits):
    gate = make_gate(contract, Rig(contract, [Dummy()]), SafetySettings(limits=limits), speed_scale)
    gate.arm([0.0] * len(wanted))
    return [gate.admit(wanted) for _ in range(steps)][-1]


def test_with_no_profile_the_contract_sets_speed_and_acceleration():
    contract = waypoint_contract(0.04)
    assert sent(contract, [9.0, -9.0], 1) == pytest.approx([0.08, -0.08])
    assert sent(contract, [9.0, -9.0], 50) == pytest.approx([0.4, -math.pi / 4])


def test_the_profile_limits_each_channel():
    limits = {"linear": {"min": 0.0, "max": 0.1}, "angular": {"max_rate": 0.5}}
    assert sent(waypoint_contract(0.04), [-0.4, 0.7], 10, **limits) == pytest.approx([0.0, 0.2])


def test_speed_scale_scales_the_command_and_its_limit():
    assert sent(waypoint_contract(0.04), [0.2, 9.0], 50, 0.5) == pytest.approx([0.1, math.pi / 8])


@pytest.mark.parametrize(("wanted", "reached"), [(5.0, 0.9), (-5.0, -1.9), (0.5, 0.5)])
def test_joint_targets_stay_a_margin_inside_the_end_stops(wanted, reached):
    knee = {"end_stops": (-2.0, 1.0), "margin": 0.1, "max_rate": 3.0}
    assert sent(joint("position"), [wanted], 50, 0.5, knee=knee) == pytest.approx([reached])
    assert abs(sent(joint("position"), [wanted], 1, 0.5, knee=knee)[0]) == pytest.approx(0.15)


def test_torque_has_a_limit_and_a_rate_and_is_not_scaled_down():
    knee = {"max": 6.0, "max_rate": 20.0}
    assert sent(joint("effort"), [9.0], 1, knee=knee) == pytest.approx([2.0])
    assert sent(joint("effort"), [9.0], 50, 0.5, knee=knee) == pytest.approx([6.0])


@pytest.mark.parametrize(
    ("kind", "limits", "scale", "message"),
    [
        ("position", {}, 1.0, "needs safety.limits.knee.end_stops"),
        ("position", {"knee": {"end_stops": (1.0, -1.0), "max_rate": 1.0}}, 1.0, "no room"),
        ("velocity", {"knee": {"min": 0.1}}, 1.0, "min must be zero or less"),
        ("velocity", {"kne": {"max": 1.0}}, 1.0, "Did you mean 'knee'"),
        *(("velocity", {}, scale, "--speed-scale") for scale in (0.0, 1.01, -1.0, math.nan)),
    ],
)
def test_limits_that_make_no_sense_are_refused(kind, limits, scale, message):
    with pytest.raises(UserError, match=message):
        sent(joint(kind), [0.0], 1, scale, **limits)


def test_one_rovers_limit_adds_to_the_shared_one():
    limits = {"linear": {"max": 0.1}, "robot_1/linear": {"max_rate": 0.5}}
    assert sent(formation_contract(0.04), [9.0, 0.0] * 3, 1, **limits)[::2] == pytest.approx(
        [0.08, 0.02, 0.08]
    )
    assert sent(formation_contract(0.04), [9.0, 0.0] * 3, 50, **limits)[::2] == pytest.approx([0.1] * 3)
