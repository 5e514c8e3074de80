"""Has SRB 0.1.0 validate a scripted env: `write_session.py SPEC MODE`. Runs in SRB's own environment."""

import os
import signal
import sys

import gymnasium
import numpy as np
from srb.interfaces.sim_to_real.validation.harness import ValidationHarness
from srb.utils.validation_spec import load_validation_spec

SPEC, MODE = sys.argv[1:]


class Scripted(gymnasium.Env):
    """Five steps an episode. Every fourth fails, and the third is where MODE strikes."""

    observation_space = gymnasium.spaces.Box(-1, 1, (4,))
    action_space = gymnasium.spaces.Box(-1, 1, (2,))
    episode = -1

    def reset(self, *, seed=None, options=None):
        self.episode, self.steps = self.episode + 1, 0
        return np.zeros(4, np.float32), {}

    def step(self, action):
        self.steps += 1
        if (self.episode, self.steps) == (2, 3):
            if MODE == "crash":
                raise RuntimeError("the motor driver is gone")
            if MODE == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
        info = {
            "success": self.episode % 4 != 3,
            "episode_metrics": {"tracking_error": 0.1 + self.episode / 100},
        }
        return np.zeros(4, np.float32), 1.0, self.steps == 5, False, info if self.steps == 5 else {}


result = ValidationHarness(
    load_validation_spec(SPEC),
    env_factory=lambda spec: Scripted(),
    policy_factory=lambda *_, **__: lambda observation: np.array([0.3, 0.4], np.float32),
    wandb_enabled=False,
    tensorboard_enabled=False,
    rerun_web_enabled=False,
    dry_run=MODE == "dry",
).run()
sys.exit(result.exit_code)
