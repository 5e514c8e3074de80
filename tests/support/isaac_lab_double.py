"""Has the attributes of Isaac Lab that the inspector reads, and its order of start-up and shutdown.

Tests install it as `isaaclab/app.py`.
"""

import os
import sys
from types import SimpleNamespace as Bag

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict


class AppLauncher:
    def __init__(self, headless, enable_cameras):
        assert headless
        assert not sys.argv[1:]
        self.app = Bag(close=lambda: os._exit(0))
        sys.modules["isaaclab_tasks.utils"] = Bag(parse_env_cfg=lambda task, num_envs: Configuration())
        gymnasium.register("Isaac-Arm-v0", ManagedEnv, kwargs={"env_cfg_entry_point": "arm:Cfg"})


class Configuration:
    decimation = 4

    def from_dict(self, data):
        vars(self).update(data)


class JointPositionAction:
    action_dim, cfg, _joint_names = 2, Bag(asset_name="robot", clip={".*": (-1, 1)}), ("hip", "knee")
    _scale, _offset, _clip = 0.5, np.float32([[0.1, -0.2]]), np.float32([[[-1, 1], [-1, 1]]])


class JointVelocityAction:
    action_dim, cfg, _joint_names = 1, Bag(asset_name="base", clip=None), ("wheel",)
    _scale, _offset = np.float32([[0.3]]), 0.0


class ManagedEnv(gymnasium.Env):
    max_episode_length_s = 20

    def __init__(self, cfg, env_cfg_entry_point):
        self.step_dt = 0.005 * cfg.decimation
        self.single_action_space = Box(-np.inf, np.inf, (3,))
        self.single_observation_space = Dict(
            [
                ("policy", Box(-np.inf, np.inf, (8,))),
                ("critic", Box(-np.inf, np.inf, (50,))),
                ("cameras", Dict({"depth": Box(0, 5, (4, 4, 1))})),
            ]
        )
        terms = {"legs": JointPositionAction(), "wheel": JointVelocityAction()}
        self.action_manager = Bag(active_terms=list(terms), get_term=terms.get)
        plain = {"clip": None, "scale": None, "history_length": 0, "modifiers": None}
        self.observation_manager = Bag(
            active_terms={"policy": ["joint_pos", "joint_vel"], "critic": ["all"], "cameras": ["depth"]},
            group_obs_term_dim={"policy": [(2,), (np.int64(6),)]},
            _group_obs_term_cfgs={
                "policy": [Bag(**plain), Bag(**plain | {"scale": np.array(0.25), "history_length": 3})],
                "cameras": [Bag(**plain)],
            },
        )
