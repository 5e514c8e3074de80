"""Our envs as Gymnasium and the trainers on it use them."""

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env

import srb.envs  # noqa: F401
from tests.support.run import records

ROBOT = {"id": "srb_real/waypoint_navigation", "hardware": ["dummy"], "arm": True}


@pytest.mark.filterwarnings("ignore::UserWarning")  # Its advice on unbounded spaces.
@pytest.mark.parametrize("task", ["waypoint_navigation", "formation_following", "reach", "locomotion"])
def test_a_simulated_env_passes_gymnasiums_checks(task):
    check_env(gymnasium.make(f"srb/{task}").unwrapped)


@pytest.mark.filterwarnings("ignore:.*render_mode")
@pytest.mark.parametrize("options", [{"id": "srb/waypoint_navigation"}, ROBOT], ids=["simulated", "robot"])
def test_trainers_may_give_a_render_mode(options):
    gymnasium.make(**options, render_mode=None).close()
    settings = {key: value for key, value in options.items() if key != "id"}
    envs = make_vec_env(options["id"], env_kwargs=settings)
    assert envs.reset()["vector"].shape == (1, 4)
    envs.close()


def test_what_a_caller_does_to_a_steps_info_reaches_neither_the_gate_nor_the_log():
    overrides = ["safety.limits.linear.max_rate=0.1", "safety.guard_silence_s=20"]
    with gymnasium.make(**ROBOT, overrides=overrides, logdir="logs") as env:
        env.reset()
        for _ in range(3):
            info = env.step([1.0, 0.0])[-1]
            info["sent"][0] = info["wanted"][0] = 50.0
    steps = [record for record in records("logs") if "event" not in record]
    assert [step["sent"][0] for step in steps] == pytest.approx([0.004, 0.008, 0.012])
    assert max(step["wanted"][0] for step in steps) < 1
