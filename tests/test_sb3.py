"""Stable-Baselines3, sb3-contrib and SBX."""

import re
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from srb.checkpoints.export import export
from srb.checkpoints.loader import load_model
from srb.checkpoints.locate import locate
from srb.checkpoints.sb3_files import CLASSES, algorithm_class
from srb.contract import Leaf
from srb.learning.learner import Job
from srb.learning.registry import learner_of
from srb.settings.errors import UserError
from srb.workflows.model import inspect_model
from srb.workflows.train import train
from srb.workflows.train_plan import TrainOptions
from tests.support.checkpoints import (
    CONTRACT,
    EPISODES,
    TASK,
    ToyEnv,
    assert_same,
    exported,
    our_actions,
    trains_and_continues,
)

OFF_POLICY = [algo for algo in CLASSES if re.search("crossq|ddpg|sac|td3|tqc", algo)]


def tiny(algo, env=ToyEnv, normalise=False, policy=None, callback=None, **policy_kwargs):
    """Trained by the framework alone."""
    envs = VecNormalize(DummyVecEnv([env]), clip_obs=2.0) if normalise else DummyVecEnv([env])
    if algo in OFF_POLICY:
        options = {"learning_starts": 30, "batch_size": 8, "buffer_size": 100, "train_freq": 10}
    elif algo == "sb3_ars":
        options = {"n_delta": 2, "zero_policy": False}
    else:
        options = {"n_steps": 20} | ({} if algo == "sb3_a2c" else {"batch_size": 20})
    policy = policy or ("MlpLstmPolicy" if algo == "sb3_ppo_lstm" else "MlpPolicy")
    model = algorithm_class(algo)(
        policy, envs, seed=0, policy_kwargs={"net_arch": [16, 16]} | policy_kwargs, **options
    )
    model.learn(40, callback).save("model.zip")
    if normalise:
        envs.save("vecnormalize.pkl")
    return model


def their_actions(model, seen=lambda observation: observation):
    normaliser, actions = model.get_vec_normalize_env(), []
    for episode in EPISODES:
        state = None
        for step, observation in enumerate(map(seen, episode)):
            observation = normaliser.normalize_obs(observation) if normaliser else observation
            action, state = model.predict(observation, state, np.array([not step]), deterministic=True)
            actions.append(action)
    return np.reshape(actions, (2, 50, 2))


@pytest.mark.parametrize("algo", CLASSES)
def test_the_checkpoint_and_its_artifact_act_as_the_framework_does(algo):
    theirs = their_actions(tiny(algo, normalise=algo not in ("sb3_a2c", "sbx_td3")))
    assert locate(Path("model.zip")).algo == algo
    assert_same(our_actions("model.zip"), theirs)
    assert_same(our_actions(exported("model.zip")), theirs)


def test_sbx_exports_other_layers_and_activations():
    from flax import linen

    theirs = their_actions(tiny("sbx_sac", policy="SimbaPolicy", activation_fn=linen.elu))
    assert_same(our_actions(exported("model.zip")), theirs)


def named_env():
    space = gymnasium.spaces.Dict(vector=ToyEnv().observation_space)
    return gymnasium.wrappers.TransformObservation(ToyEnv(), lambda vector: {"vector": vector}, space)


def test_a_policy_with_named_inputs_runs_and_is_fine_tuned():
    model = tiny("sb3_sac", named_env, normalise=True, policy="MultiInputPolicy")
    theirs = their_actions(model, lambda vector: {"vector": vector})
    assert_same(our_actions("model.zip"), theirs)
    assert_same(our_actions(exported("model.zip")), theirs)
    assert inspect_model("model.zip")["inputs"] == {"vector": (4,)}
    short = ["env.episode_length_s=1", "agent.n_timesteps=25", "agent.earlier_steps=50"]
    unchanged = train(TASK, short, TrainOptions(model="model.zip"))
    assert_same(our_actions(unchanged["artifact"]), theirs)
    tuned = train(TASK, [*short, "agent.learning_starts=1"], TrainOptions(model="model.zip"))
    assert 0 < np.abs(our_actions(tuned["artifact"]) - theirs).max() < 0.5


def test_a_policy_with_a_camera():
    class Camera(ToyEnv):
        def __init__(self):
            super().__init__()
            image = gymnasium.spaces.Box(0, 255, (36, 40, 3), np.uint8)
            self.observation_space = gymnasium.spaces.Dict(vector=self.observation_space, image=image)

        def _observe(self):
            return self.observation_space.sample()

    model = tiny("sb3_ppo", Camera, policy="MultiInputPolicy")
    camera = Leaf(name="image", shape=(36, 40, 3), unit="", dtype="uint8")
    contract = CONTRACT.model_copy(update={"observations": (*CONTRACT.observations, camera)})
    export(locate(Path("model.zip")), TASK, contract, Path("exported"))
    sources = [load_model(name, TASK, contract).source for name in ("model.zip", "exported")]
    for seen in (Camera().observation_space.sample() for _ in range(5)):
        theirs, _ = model.predict(seen, deterministic=True)
        for source in sources:
            assert source.act(seen["vector"].tolist(), seen) == pytest.approx(theirs, abs=1e-5)


def test_a_run_that_lost_its_statistics_is_refused():
    tiny("sb3_ppo", normalise=True)
    Path("vecnormalize.pkl").unlink()
    with pytest.raises(UserError, match=r"statistics are missing\. Put the run's vecnormalize\.pkl"):
        our_actions("model.zip")


def test_an_off_policy_run_that_lost_its_statistics_is_refused_by_its_config():
    tiny("sb3_td3", normalise=True)
    Path("vecnormalize.pkl").unlink()
    Path("config.yml").write_text("normalize: true")
    with pytest.raises(UserError, match="statistics are missing"):
        our_actions("model.zip")


def test_another_models_statistics_are_refused():
    tiny("sb3_ppo", normalise=True)
    tiny("sb3_ppo")
    with pytest.raises(UserError, match="is another model's"):
        our_actions("model.zip")


def test_a_periodic_checkpoint_takes_its_own_statistics_and_no_others():
    tiny("sb3_ppo", normalise=True, callback=CheckpointCallback(15, "run/ckpt", save_vecnormalize=True))
    shutil.copy("vecnormalize.pkl", "run")
    own = Path("run/ckpt/rl_model_vecnormalize_30_steps.pkl").resolve()
    assert inspect_model("run")["normaliser"] == str(own)
    own.unlink()
    with pytest.raises(UserError, match=own.name):
        our_actions("run")


@pytest.mark.parametrize(
    ("env", "shown"),
    [
        (lambda: ToyEnv(observations=5), r"takes obs \(5\).*\n.*gives vector \(4\), made of state/tf_pos2d"),
        (lambda: ToyEnv(actions=3), r"gives 3 actions.*\n.*takes 2 actions in \[-1, 1\]: linear, angular"),
        (lambda: gymnasium.wrappers.RescaleAction(ToyEnv(), 0, 2), r"in \[0, 2\].*\n.* in \[-1, 1\]"),
    ],
)
def test_a_misfit_shows_both_sides(env, shown):
    tiny("sb3_a2c", env)
    with pytest.raises(UserError, match=shown):
        our_actions("model.zip")


@pytest.mark.parametrize("algo", [algo for algo in CLASSES if algo not in ("sbx_ddpg", "sb3_ddpg")])
def test_training_continues(algo):
    if algo in OFF_POLICY:
        settings = ["learning_starts=20", "batch_size=8"]
    elif algo == "sb3_ars":
        settings = ["n_delta=2"]
    else:
        settings = ["n_envs=2", "n_steps=16", *(["batch_size=32"] if algo != "sb3_a2c" else [])]
    words = [f"agent.{word}" for word in ("n_timesteps=40", "net_arch=[16, 16]", *settings)]
    assert trains_and_continues(algo, *words)["artifact"]


def learner_from(model, algo, contract=CONTRACT, envs=(), **settings):
    kind = learner_of(algo)
    job = Job(algo, kind.SETTINGS(**settings), contract, 0, model and locate(Path(model)), 0, 1)
    return kind(job, *envs)


def test_ars_searches_on_from_the_checkpoints_weights():
    trained = tiny("sb3_ars").policy.parameters_to_vector()
    learner = learner_from("model.zip", "sb3_ars", envs=[[ToyEnv()]])
    np.testing.assert_array_equal(learner.model.weights, trained)


def test_state_dependent_noise_is_drawn_again_as_in_sb3s_own_loop():
    algorithm_class("sb3_sac")("MlpPolicy", ToyEnv(), use_sde=True, train_freq=3, seed=0).save("model.zip")
    learner = learner_from("model.zip", "sb3_sac", buffer_size=10)
    actions = [float(learner.explore(EPISODES[0, 0])[0]) for _ in range(6)]
    assert len(set(actions[:3])) == len(set(actions[3:])) == 1
    assert actions[0] != actions[3]


def test_td3s_noise_is_in_proportion_to_each_actions_range():
    (term,) = CONTRACT.actions
    narrow = CONTRACT.model_copy(update={"actions": (term.model_copy(update={"clip": ((0, 0.1), (-1, 1))}),)})
    learner = learner_from(None, "sb3_td3", narrow, buffer_size=10)
    spread = np.std([learner.explore(EPISODES[0, 0]) for _ in range(200)], axis=0)
    assert spread == pytest.approx([0.2 * 0.05, 0.2], rel=0.2)
