"""Demonstrations of the waypoint task, and models that robomimic's own API trains and runs."""

import json
from functools import reduce
from pathlib import Path

import h5py
import numpy as np
import torch
from robomimic.algo import algo_factory
from robomimic.config import config_factory
from robomimic.envs.wrappers import EnvWrapper, FrameStackWrapper
from robomimic.utils import file_utils, obs_utils, train_utils

from srb.workflows.collect import collect
from srb.workflows.collect_plan import CollectOptions
from srb.workflows.options import RobotOptions
from tests.support.checkpoints import EPISODES, TASK
from tests.support.run import PATIENT

CPU = torch.device("cpu")


def expert(observations):
    return 0.8 * np.tanh(observations[..., :2] - observations[..., 2:])


def collect_demos():
    """The dummy adapter's rows, with observations that vary and the actions of `expert`."""
    robot = RobotOptions(hardware=["dummy"], transport="cyclone", yes=True, overrides=PATIENT[:3])
    path = Path(collect(TASK, robot, CollectOptions("random", num_episodes=2, horizon=30))["dataset"])
    rng = np.random.default_rng(0)
    with h5py.File(path, "r+") as file:
        for demo in file["data"].values():
            seen = rng.normal(0.2, 0.7, (31, 4))
            demo["obs/vector"][:], demo["next_obs/vector"][:] = seen[:-1], seen[1:]
            demo["actions"][:] = expert(seen[:-1])
    return path.resolve()


def _shrunk(section):
    for key, value in section.items():
        if isinstance(value, dict):
            _shrunk(value)
        elif key.endswith("layer_dims"):
            section[key] = [12, 7]
        elif key in ("hidden_dim", "embed_dim"):
            section[key] = 16
        elif key == "low_dim" and isinstance(value, list) and value:
            section[key] = ["vector"]
    return section


def train_outside(dataset, algo, changes=None, path="model.pth"):
    """`changes` are by their dotted place in the config."""
    values = _shrunk(json.loads(config_factory(algo).dump()))
    for place, value in ({"train.data": str(dataset)} | (changes or {})).items():
        *sections, key = place.split(".")
        reduce(dict.__getitem__, sections, values)[key] = value
    config = config_factory(algo, values)
    torch.manual_seed(0)
    obs_utils.initialize_obs_utils_with_config(config)
    shapes = file_utils.get_shape_metadata_from_dataset(str(dataset), config.all_obs_keys)
    data, _ = train_utils.load_data_for_training(config, config.all_obs_keys)
    model = algo_factory(algo, config, shapes["all_shapes"], shapes["ac_dim"], CPU)
    train_utils.run_epoch(model, torch.utils.data.DataLoader(data, batch_size=10), epoch=1)
    statistics = data.get_obs_normalization_stats() if config.train.hdf5_normalize_obs else None
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    env = file_utils.get_env_metadata_from_dataset(str(dataset))
    train_utils.save_model(model, config, env, shapes, path, statistics)
    return Path(path)


class _Playback(EnvWrapper):
    """An env of robomimic's kind, which gives the observations that it was made with."""

    action_dimension = 2

    def __init__(self, observations):
        self.env = None
        self._observations = iter([*observations, observations[-1]])

    def reset(self):
        return obs_utils.process_obs_dict(next(self._observations))

    def step(self, action):
        return self.reset(), 0.0, False, {}


def their_actions(path, episodes=None):
    """As robomimic's rollout gives them, seeded for each episode."""
    policy, _ = file_utils.policy_from_checkpoint(CPU, str(path))
    config, actions = policy.policy.global_config, []
    for episode in episodes or [[{"vector": row} for row in rows] for rows in EPISODES]:
        env = _Playback(episode)
        if config.train.frame_stack > 1:
            env = FrameStackWrapper(env, config.train.frame_stack)
        seed()
        policy.start_episode()
        observation = env.reset()
        actions.append([])
        for _ in episode:
            actions[-1].append(policy({key: observation[key] for key in config.all_obs_keys}))
            observation, *_ = env.step(actions[-1][-1])
    return np.array(actions)


def seed():
    torch.manual_seed(1)


def rewrite(path, change):
    """`change` gets the checkpoint's dictionary, with its config parsed."""
    contents = torch.load(path, weights_only=False)
    contents["config"] = json.loads(contents["config"])
    change(contents)
    torch.save(contents | {"config": json.dumps(contents["config"])}, path)
    return path
