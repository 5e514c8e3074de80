"""The velocity task, and where its command and its measurement come from."""

import math

import pytest

from srb.contract import Leaf
from srb.contract.geometry import from_roll_pitch_yaw
from srb.hardware.adapter import Signals
from srb.hardware.adapters.velocity_command import VelocityCommand
from srb.settings.errors import UserError
from srb.tasks import velocity
from srb.tasks.legged import COMMAND, GAIT_PHASE, JOINT_TARGETS, LINEAR_VELOCITY
from srb.workflows.import_policy import import_policy
from srb.workflows.options import RobotOptions
from srb.workflows.plan import SpecChoice, make_plan
from tests.support import ros
from tests.support.bench import Bench, contract_of
from tests.support.imported import own_policy

WALKING = ["velocity_command", "body_velocity", "ros_cmd_vel"]


def scored(made, asked=(0.5, 0, 0), tilt_deg=5.0, seconds=6.0):
    """It stands for the first two seconds."""
    scorer = velocity.VelocityScorer(contract_of({}))
    for step in range(1, round(seconds / 0.02) + 1):
        tilt = math.radians(tilt_deg if step == 10 else 0)
        measured = (asked, made if step > 100 else [0 * value for value in made], (0, 0, -math.cos(tilt)))
        names = (leaf.name for leaf in velocity.MEASUREMENTS)
        scorer.step(step * 0.02, (), (0, 0), dict(zip(names, measured, strict=True)))
    return scorer


@pytest.mark.parametrize(
    ("episode", "success"),
    [
        ({"made": (0.33, 0, 0)}, True),
        ({"made": (0.32, 0, 0)}, False),
        ({"made": (0.67, 0, 0)}, True),
        ({"made": (0.68, 0, 0)}, False),
        ({"made": (0, 0.5, 0)}, False),
        ({"made": (0.5, 0, 0), "tilt_deg": 46}, False),
        ({"made": (0.5, 0, 0), "seconds": 1.9}, False),
        ({"made": (0, 0, 0), "asked": (0.1, 0, 0)}, False),
        ({"made": (0.05, 0, 0.7), "asked": (0, 0, 1)}, True),
        ({"made": (0, 0, 0.6), "asked": (0, 0, 1)}, False),
    ],
)
def test_success_is_no_fall_and_the_command_followed_once_under_way(episode, success):
    assert scored(**episode).succeeded() is success


def test_with_no_outside_source_only_falls_count_and_no_speed_is_claimed():
    unmeasured = (math.nan,) * 3
    assert scored(unmeasured, asked=(0.5, 0, 1)).succeeded()
    assert not scored(unmeasured, tilt_deg=80).succeeded()
    assert scored(unmeasured).metrics().keys() == {"max_tilt_deg", "action_smoothness"}


@pytest.mark.parametrize(("steps", "success"), [(20, True), (30, False)])
def test_sinking_onto_the_belly_is_a_fall(steps, success):
    scorer, level = scored((math.nan,) * 3), ((0.5, 0, 0), (math.nan,) * 3, (0, 0, -1), (1.0,))
    for step in range(1, steps + 1):
        scorer.step(
            6 + step * 0.02,
            (),
            (0, 0),
            dict(zip((one.name for one in velocity.ON_A_ROBOT), level, strict=True)),
        )
    assert scorer.succeeded() is success


def test_a_twist_is_kept_to_a_range_scaled_and_forgotten():
    bench = Bench(contract_of({COMMAND: 3}), WALKING, velocity_command={"topic": "/walk"})
    bench.rig.signals.speed_scale = 0.5
    bench.tick({"/walk": ros.twist(3.0, -0.25)})
    assert bench.rig.observation() == [0.25, 0, -0.125]
    bench.tick({"/walk": ros.twist(0.5, 0.0)}, seconds=0.6)  # It may have come at any time in between.
    assert bench.rig.observation() == [0, 0, 0]


def test_the_sticks_span_what_the_policy_was_trained_on():
    class Remote:
        sticks = (-1.0, 0.5, 0.0)

    legs = contract_of({}).actions[0].model_copy(update={"name": JOINT_TARGETS})
    contract = contract_of({COMMAND: 3}, legs, robot="go2", start_pose={}, command_ranges=[[-0.5, 1]] * 3)
    adapter = VelocityCommand()
    adapter.join(contract, {"unitree": Remote()})
    adapter.connect(None, Signals())
    adapter.poll(0.0)
    assert adapter.supply(contract.observations[0])() == [-0.5, 0.5, 0.0]
    with pytest.raises(UserError, match=r"asks for 2 m/s forward, and the policy was trained for -0\.5 to 1"):
        VelocityCommand(VelocityCommand.SETTINGS(velocity=(2, 0, 0))).join(contract, {})


def test_the_gait_starts_again_in_each_episode():
    params = {"period_s": 0.08, "first_step": 1}
    phase = Leaf(name=GAIT_PHASE, shape=(2,), unit="", labels=("cos", "sin"), params=params)
    rig = Bench(contract_of({GAIT_PHASE: phase}), WALKING).rig
    for _ in range(2):
        rig.begin_episode()
        assert rig.observation() + rig.observation() == pytest.approx([0, 1, -1, 0])


def test_speed_is_over_the_ground_whatever_the_heading_and_the_pitch():
    contract = contract_of({}).model_copy(update={"measurements": (velocity.VELOCITY,)})
    bench = Bench(contract, WALKING, body_velocity={"topic": "/mocap"})
    bench.tick({"/mocap": ros.odometry(from_roll_pitch_yaw(0, math.pi / 3, 2.0), (1, 0.25, 0))})
    assert bench.rig.arrays()[velocity.VELOCITY.name] == pytest.approx((0.5, 0.25, 0))


def test_a_source_for_the_score_does_not_reach_the_policy_unasked():
    contract = contract_of({LINEAR_VELOCITY: 3}).model_copy(update={"measurements": (velocity.VELOCITY,)})
    with pytest.raises(UserError, match="which the robot cannot measure"):
        Bench(contract, WALKING, body_velocity={"topic": "/mocap"})


def test_the_velocity_in_the_report_is_the_one_that_ran(tmp_path):
    import_policy(own_policy(tmp_path / "mine"), "walk", "go2", ())
    choice = SpecChoice("specs/walk.yaml")
    plan = make_plan(choice, RobotOptions(), {})
    assert (
        plan.setup.profile.hardware["velocity_command"]["velocity"] == list(plan.spec.velocity) == [0.5, 0, 0]
    )
    with pytest.raises(UserError, match="Change it there"):
        make_plan(choice, RobotOptions(), {"hardware": {"velocity_command": {"velocity": 0.1}}})
