import math
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import srb.envs  # noqa: F401
from srb.contract.geometry import relative, yaw_of
from srb.sim.leo import LeoRover
from srb.tasks import goal
from srb.tasks.waypoint import WaypointScorer, waypoint_contract
from srb.workflows.simulate import evaluate


def test_the_env_passes_gymnasiums_checks():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*observation space m.* is -?infinity")
        check_env(gymnasium.make("srb/waypoint_navigation").unwrapped)


@pytest.mark.parametrize(("linear", "angular"), [(0.4, 0.0), (-0.2, 0.0), (0.0, 0.785), (0.15, -0.3)])
def test_the_wheels_carry_the_rover_at_the_commanded_speeds(linear, angular):
    rover = LeoRover(0.01)
    rover.place(0.0, 0.0, 1.0)
    rover.drive(linear, angular)
    rover.step(100)
    before = rover.pose
    rover.step(50)
    moved = relative(before, rover.pose)
    assert rover.data.ncon == 4
    assert (moved[0] * 2, yaw_of(moved) * 2) == pytest.approx((linear, angular), rel=0.05, abs=0.002)
    assert rover.imu[2:] == pytest.approx((angular, 0.0, linear * angular, 9.81), abs=0.03)


def test_the_goal_wanders_at_srbs_pace_and_stays_in_bounds():
    target, path = goal.Goal(np.random.default_rng(3), area=((-1.0, 1.0),) * 2), []
    assert target.pose == (0, 0, 0, 0, 0, 0, 1)
    for _ in range(4000):
        target.advance(0.05)
        path.append(target.pose[:2])
    steps = np.linalg.norm(np.diff(path, axis=0), axis=1)
    assert steps.max() <= 0.01
    assert 0.004 < steps.mean() < 0.0075
    assert 0.99 < np.abs(path).max() <= 1.0


def test_the_reward_is_srbs_formula():
    def f(x, width):
        return 1 - math.tanh(abs(x) / width)

    scorer = WaypointScorer(waypoint_contract(0.04))
    scorer.step(0.04, (3.0, 0.0, 0.0, 1.0), (0.1, 0.2))
    change, near = (0.2**2 + 0.3**2) / 2, f(0.05, 0.05)
    aligned = near * f(0.1, 0.2618)
    expected = -0.1 * change - 0.0025 + f(math.atan2(4, 3), 0.7854) + 4 * near + 8 * aligned
    expected += 16 * aligned * f(change, 0.1)
    assert scorer.step(0.08, (0.03, -0.04, math.sin(0.1), math.cos(0.1)), (0.3, -0.1)) == pytest.approx(
        expected
    )
    assert scorer.metrics() == pytest.approx(
        {"tracking_error": 1.525, "final_tracking_error": 1.525, "action_smoothness": (0.025 + change) / 2}
    )
    assert WaypointScorer(waypoint_contract(0.04)).step(0.04, (9.0, 0.0, 0.0, 1.0), (0, 0)) == pytest.approx(
        1 - 4
    )


@pytest.mark.parametrize("period_s", [0.04, 0.001, 0.3])
@pytest.mark.parametrize("length_s", [3.0, 8.4])
@pytest.mark.parametrize(("away_before_end_s", "success"), [(0.0, False), (0.9, False), (1.5, True)])
def test_success_is_the_last_second_whatever_the_length(period_s, length_s, away_before_end_s, success):
    scorer, steps = WaypointScorer(waypoint_contract(0.04)), round(length_s / period_s)
    for step in range(1, steps + 1):
        away = step == steps - round(away_before_end_s / period_s)
        scorer.step(step * period_s, (0.151 if away else 0.15, 0.0, 0.0, 1.0), (0, 0))
    assert scorer.succeeded() is success


def test_an_episode_shorter_than_a_second_cannot_succeed():
    scorer = WaypointScorer(waypoint_contract(0.04))
    scorer.step(0.96, (0.0, 0.0, 0.0, 1.0), (0, 0))
    assert not scorer.succeeded()


@pytest.mark.parametrize("limit", [{"episode_length_s": 2.0}, {"max_episode_steps": 50}])
def test_the_result_is_there_however_the_episode_is_cut(limit):
    env = gymnasium.make("srb/waypoint_navigation", **limit)
    env.reset(seed=0)
    steps = [env.step(np.zeros(2, np.float32)) for _ in range(50)]
    assert [step[3] for step in steps] == [False] * 49 + [True]
    assert steps[-1][4]["success"] is False
    assert steps[-1][4]["episode_metrics"].keys() == WaypointScorer.METRICS.keys()


def test_the_shipped_policy_meets_its_goals_on_fresh_episodes():
    metrics = evaluate("eval", "waypoint_navigation", model="waypoint_navigation", episodes=40, seed=70_000)[
        "metrics"
    ]
    assert metrics["success_rate"] >= 0.95
    assert metrics["tracking_error"] < 0.05
