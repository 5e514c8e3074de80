"""What both of our RSL-RL learners share: the env, the seed, the runner and its files."""

import io
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import torch
from rsl_rl.runners import OnPolicyRunner
from tensordict import TensorDict

from srb.checkpoints.rsl_rl_versions import Config
from srb.contract.inputs import Array
from srb.learning.learner import Batch, BatchLearner, Job, Losses
from srb.settings.files import dump_yaml

SEEN, PRIVILEGED = "seen", "privileged"
Step = tuple[TensorDict, torch.Tensor, torch.Tensor, Config]


class Envs:
    """RSL-RL's `VecEnv`. Its runner looks at an observation while it is built, and is given zeros."""

    device, cfg = "cpu", None

    def __init__(
        self, job: Job, batch: Batch, seen: Callable[[Array], torch.Tensor] = torch.from_numpy
    ) -> None:
        self.num_envs, self.num_actions = len(batch), job.contract.action_size
        self.batch, self._seen, self._space = batch, seen, job.action_space

    def get_observations(self) -> TensorDict:
        groups = {SEEN: self._seen(self.batch.seen)}
        if self.batch.privileged.size:
            groups[PRIVILEGED] = torch.from_numpy(self.batch.privileged)
        return TensorDict(groups, batch_size=[self.num_envs])

    def step(self, actions: torch.Tensor) -> Step:
        reward, terminated, truncated = self.batch.step(
            actions.numpy().clip(self._space.low, self._space.high)
        )
        columns = np.array([reward, terminated | truncated, truncated & ~terminated], np.float32)
        rewards, dones, time_outs = torch.from_numpy(columns)
        return self.get_observations(), rewards, dones.long(), {"time_outs": time_outs}


class RunnerLearner(BatchLearner):
    def _set_up(self, job: Job, envs: Envs, config: Config, running: Config, device: str = "cpu") -> None:
        """`config` is saved with each checkpoint. `running` replaces parts of it for the runner alone."""
        self._envs, self._config, self.rollout_steps = envs, config, config["num_steps_per_env"]
        self._seed = (job.seed * 10**7 + job.steps_done) % 2**31
        torch.manual_seed(self._seed)
        with redirect_stdout(io.StringIO()):
            self._runner = OnPolicyRunner(envs, config | running, device=device)

    def _iterate(self, count: int, updated: Callable[[Losses], None]) -> None:
        def after_update(runner: object, iteration: int, losses: Losses, statistics: Losses) -> None:
            updated({name.rpartition("/")[2]: value for name, value in {**losses, **statistics}.items()})

        self._runner.iteration_callbacks.append(after_update)
        self._runner.learn(count)

    def _infos(self) -> Config | None:
        """What else going on needs."""
        return None

    def save(self, folder: Path) -> Path:
        path = folder / f"model_{self._runner.current_learning_iteration or 0}.pt"
        (folder / "config.yaml").write_text(dump_yaml(self._config))
        self._runner.save(str(path), self._infos())
        return path
