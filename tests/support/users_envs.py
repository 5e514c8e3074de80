"""A user's own package of envs. Tests copy it into their project as `lab.py`."""

import os

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

ODD = "x\"'\\\n''' + __import__('os').mkdir('ran') # {{ 7 * 7 }}\u2028"
DRIVE = {
    "name": "robot/cmd_vel",
    "kind": "velocity",
    "channels": ["linear", "angular"],
    "units": ["m/s", "rad/s"],
    "scale": np.array([0.5, 1.0]),
}


class Rover(gymnasium.Env):
    def __init__(self, dt=0.05, beams=3):
        print("Rover is starting.")
        self.dt = dt
        self.action_space = Box(np.float32([0, -2]), np.float32([0.4, 2]))
        self.observation_space = Dict(
            [
                ("ranges", Box(0, 30, (beams,))),
                ("camera", Box(0, 255, (4, 6, 3), np.uint8)),
                ("arm", Dict([("tip", Box(-np.inf, 1, (2,), np.float64)), ("hits", Box(0, 9, (), int))])),
            ]
        )
        units = {"ranges": "m", "arm/tip": "m", "arm/hits": ""}
        self.srb_declaration = {
            "observations": [{"name": name, "unit": unit} for name, unit in units.items()],
            "actions": [DRIVE],
        }


class Odd(Rover):
    def __init__(self):
        super().__init__()
        self.observation_space = Dict({ODD: Box(0, 1, (1,))})
        self.srb_declaration = {
            "robot": ODD,
            "observations": [{"name": ODD, "unit": ODD}],
            "actions": [DRIVE],
        }


class Counter(Rover):
    def __init__(self):
        super().__init__()
        self.observation_space = Dict({"mode": Discrete(3)})


if __name__ == "lab":
    gymnasium.register("lab/Rover-v0", Rover, max_episode_steps=100)
    gymnasium.register("reach", Rover, max_episode_steps=100)
    gymnasium.register("lab/Öd.d-v1", Odd, max_episode_steps=100)
    gymnasium.register("Counter-v0", Counter)
    gymnasium.register("Crash-v0", lambda: os._exit(7))
