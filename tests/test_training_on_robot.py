import pytest

from tests.support.checkpoints import trains_on_the_twin


@pytest.mark.usefixtures("twin")
def test_an_off_policy_algorithm_trains_continues_and_runs():
    trains_on_the_twin("sb3_sac", "agent.learning_starts=10", "agent.batch_size=16")


@pytest.mark.usefixtures("twin")
def test_an_on_policy_algorithm_trains_continues_and_runs():
    trains_on_the_twin("sb3_ppo", "agent.n_steps=20", "agent.batch_size=20", "agent.n_epochs=1")
