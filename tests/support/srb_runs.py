"""A tiny Stable-Baselines3 model, in the files that SRB's training leaves in a run folder."""

from collections import OrderedDict

import numpy as np
import yaml
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from tests.support.checkpoints import EPISODES, TASK, ToyEnv

FINAL_MODEL = f"ckpt/srb-{TASK}.zip"


def train_sb3_into(run, *, normalize):
    """Returns the model's own actions for `EPISODES`."""
    env = DummyVecEnv([ToyEnv])
    env = VecNormalize(env) if normalize else env
    model = PPO("MlpPolicy", env, n_steps=32, batch_size=32, n_epochs=1, seed=0, device="cpu").learn(32)
    (run / "ckpt").mkdir(parents=True)
    model.save(run / FINAL_MODEL)
    settings = {"n_steps": 32, "normalize": normalize, "policy": "MlpPolicy"}
    (run / "config.yml").write_text(yaml.dump(OrderedDict(settings)))  # With a Python tag, as RL Zoo has it.
    (run / "args.yml").write_text(yaml.dump(OrderedDict(algo="ppo", env=f"srb/{TASK}")))
    (run / ".hydra").mkdir()
    (run / ".hydra/config.yaml").write_text(yaml.safe_dump({"agent": settings, "env": {"seed": 0}}))
    if normalize:
        env.save(run / "vecnormalize.pkl")
    seen = env.normalize_obs(EPISODES) if normalize else EPISODES
    return np.array([model.predict(episode, deterministic=True)[0] for episode in seen])
