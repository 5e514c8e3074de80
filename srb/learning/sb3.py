"""Training with Stable-Baselines3's PPO, and export of the result to ONNX."""

import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecNormalize

from srb.learning.settings import PpoSettings

log = logging.getLogger(__name__)


class _Progress(BaseCallback):
    """A line for each twentieth of the run."""

    def __init__(self, total: int) -> None:
        super().__init__()
        self._total = total
        self._reported = 0

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        part, episodes = 20 * self.num_timesteps // self._total, self.model.ep_info_buffer
        if part > self._reported and episodes:
            self._reported = part
            log.info(
                "%9d of %d steps: return %.0f, success %.0f%%",
                *(self.num_timesteps, self._total),
                np.mean([episode["r"] for episode in episodes]),
                100 * np.mean([episode["success"] for episode in episodes]),
            )


def train_ppo(
    make_env: Callable[[], gymnasium.Env[Any, Any]], agent: PpoSettings, seed: int, folder: Path
) -> PPO:
    """Train, and leave the checkpoint in `folder` even when interrupted."""
    torch.set_num_threads(1)  # Faster for networks this small, and the same seed gives the same weights.
    envs = make_vec_env(
        lambda: gymnasium.wrappers.TransformObservation(
            env := make_env(),
            lambda observation: observation["vector"],
            env.observation_space["vector"],  # type: ignore[index]
        ),
        agent.n_envs,
        seed,
        monitor_kwargs={"info_keywords": ("success",)},
    )
    normalised = VecNormalize(envs, gamma=agent.gamma)
    model = PPO(
        "MlpPolicy",
        normalised,
        learning_rate=LinearSchedule(agent.learning_rate, 0.0, 1.0),
        policy_kwargs={"net_arch": list(agent.net_arch), "log_std_init": agent.log_std_init},
        seed=seed,
        device="cpu",
        **agent.model_dump(include={"n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "ent_coef"}),
    )
    try:
        model.learn(agent.n_timesteps, _Progress(agent.n_timesteps))
    finally:
        folder.mkdir(parents=True, exist_ok=True)
        model.save(folder / "model.zip")
        normalised.save(str(folder / "vecnormalize.pkl"))
    return model


class _Actor(torch.nn.Module):
    """The mean action, with the observation's normalisation in front."""

    def __init__(self, model: PPO) -> None:
        super().__init__()
        statistics: Any = model.get_vec_normalize_env()
        self.mean = torch.tensor(statistics.obs_rms.mean, dtype=torch.float32)
        self.deviation = torch.tensor(
            np.sqrt(statistics.obs_rms.var + statistics.epsilon), dtype=torch.float32
        )
        self.bound = statistics.clip_obs
        self.layers = torch.nn.Sequential(model.policy.mlp_extractor.policy_net, model.policy.action_net)

    def forward(self, observation: torch.Tensor) -> Any:
        normalised = ((observation - self.mean) / self.deviation).clamp(-self.bound, self.bound)
        return self.layers(normalised).clamp(-1.0, 1.0)


def export_onnx(model: PPO, path: Path) -> None:
    actor = _Actor(model).eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # torch warns about its own internals.
        program = torch.onnx.export(
            actor, (actor.mean[None].clone(),), input_names=["obs"], output_names=["actions"], verbose=False
        )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # Stack traces, with the paths of this computer.
    path.parent.mkdir(parents=True, exist_ok=True)
    program.save(path, external_data=False)
