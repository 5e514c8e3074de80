"""The scripted get-up, in the `recovery` env."""

import numpy as np
import pytest

from srb.contract.pipeline import Pipeline
from srb.policies.scripted.get_up import GetUp, GetUpRoutine
from srb.settings.errors import UserError
from srb.sim.registry import make_sim_env
from srb.tasks.legged_robots import GO2
from srb.tasks.recovery import RecoveryScorer, recovery_contract

ON_ITS_BACK, UPRIGHT = (0.0, 0.0, 1.0), (0.0, 0.0, -1.0)


def followed(down, angles, seconds):
    """The targets for a robot whose joints obey, and whose trunk never moves."""
    routine, targets = GetUpRoutine(0.02), [angles]
    for _ in range(round(seconds / 0.02)):
        targets.append(routine.targets(down, targets[-1]))
    return np.array(targets)


@pytest.mark.parametrize("start", ["back", "any"])
def test_it_gets_up_gently_on_flat_ground(start):
    env, count = make_sim_env("recovery", {"start": start, "threads": 1}), 4
    robots = env.robots(count)
    env.drop(robots, range(count))
    scripts, scorers = ([kind(env.contract) for _ in range(count)] for kind in (GetUp, RecoveryScorer))
    for step in range(1, 301):
        robots.step(np.array([one.act(seen) for one, seen in zip(scripts, robots.observe(), strict=True)]))
        for row, scorer in enumerate(scorers):
            scorer.step(step * 0.02, (), [0.0] * 12, robots.measurements(row))
    assert all(scorer.succeeded() for scorer in scorers)
    assert all(one.metrics()["work_j"] < 200 and not one.metrics()["overspeed_s"] for one in scorers)


def test_it_keeps_trying_each_side_in_turn_slowly_and_within_the_joints_ranges():
    targets = followed(ON_ITS_BACK, GO2.upper, 12.0)
    assert ((GO2.lower <= targets) & (targets <= GO2.upper)).all()
    assert np.abs(np.diff(targets, axis=0)).max() / 0.02 < 4.5
    right_calf, left_calf = targets[100:, [2, 5]].max(axis=0)
    assert min(right_calf, left_calf) > -1.2


def test_a_standing_robot_is_left_standing():
    assert np.allclose(followed(UPRIGHT, GO2.standing_pose, 2.0), GO2.standing_pose)


def test_it_parts_legs_that_are_hooked_together():
    routine, hooked = GetUpRoutine(0.02), np.array(GO2.standing_pose)
    hooked[[1, 7]] = 2.4, 4.3
    hips = np.array([routine.targets(UPRIGHT, hooked)[[0, 6]] for _ in range(400)])
    apart = hips[:, 0] - hips[:, 1]
    assert apart.min() < -1 < 1 < apart.max()


def test_it_refuses_another_robot():
    with pytest.raises(UserError, match="only for the go2"):
        GetUp(recovery_contract("go1", 0.02))


def test_the_newest_readings_come_back_out_of_an_observation():
    pipeline = Pipeline(recovery_contract("go2", 0.02))
    for readings in np.random.default_rng(0).normal(size=(20, len(pipeline.shaping))).tolist():
        assert pipeline.newest_readings(pipeline.push(readings)) == pytest.approx(readings)
