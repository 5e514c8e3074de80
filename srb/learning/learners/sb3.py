"""Training with Stable-Baselines3, sb3-contrib and SBX."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any, ClassVar

import gymnasium
import numpy as np
import torch
from pydantic import Field
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.type_aliases import TrainFrequencyUnit
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import srb.checkpoints.torch_tools  # noqa: F401
from srb.checkpoints.families.sb3 import Sb3Network
from srb.checkpoints.family import FLAT
from srb.checkpoints.sb3_files import STATISTICS, algorithm_class
from srb.contract.inputs import Array
from srb.learning.learner import (
    AtLeastTwo,
    FlatEnv,
    Job,
    Learner,
    Losses,
    OffPolicyLearner,
    OffPolicySettings,
    OnPolicyLearner,
    OnPolicySettings,
)
from srb.learning.replay import Episode
from srb.settings.model import Count, Fraction, NonNegative, Number, Positive

_OURS = {*OnPolicySettings.model_fields, *OffPolicySettings.model_fields, "noise_std", "actor_rate_scale"}
_OF_THE_POLICY = {"net_arch", "log_std_init"}


class _ActorCriticSettings(OnPolicySettings):
    """The learning rate falls linearly to zero."""

    n_timesteps: Count = 8_000_000
    n_steps: AtLeastTwo = 128
    learning_rate: Positive = 2e-3
    gamma: Fraction = 0.985
    gae_lambda: Fraction = 0.95
    log_std_init: Number = -1.0
    net_arch: tuple[Count, ...] = (64, 64)


class A2cSettings(_ActorCriticSettings):
    n_steps: AtLeastTwo = 16
    learning_rate: Positive = 7e-4
    ent_coef: NonNegative = 0.0


class TrpoSettings(_ActorCriticSettings):
    batch_size: AtLeastTwo = 512
    target_kl: Positive = 0.01


class PpoSettings(_ActorCriticSettings):
    batch_size: AtLeastTwo = 512
    n_epochs: Count = 8
    ent_coef: NonNegative = 0.0


class ArsSettings(OnPolicySettings):
    n_timesteps: Count = 8_000_000
    n_envs: Count = 1
    n_delta: Count = 8
    delta_std: Positive = 0.05
    learning_rate: Positive = 0.02
    net_arch: tuple[Count, ...] = (16,)


class SacSettings(OffPolicySettings):
    n_timesteps: Count = 150_000
    learning_rate: Positive = 1e-3
    batch_size: AtLeastTwo = 128
    gamma: Fraction = 0.98
    n_steps: Count = 8
    """Of a return. An action takes several periods to show in the reward."""
    net_arch: tuple[Count, ...] = (64, 64)
    actor_rate_scale: Annotated[float, Field(strict=True, gt=0, le=1)] = 1.0
    """The actor's learning rate, as a share of the critic's."""


class Td3Settings(SacSettings):
    noise_std: NonNegative = 0.2


class _Sb3(Learner):
    FIXED = tuple(_OF_THE_POLICY)
    POLICY: ClassVar[dict[str, Any]] = {}
    """Further arguments of a new policy."""
    model: Any
    normaliser: Any = None

    def _set_up(self, job: Job, envs: Sequence[FlatEnv], **given: Any) -> None:
        """`given` are further arguments of the algorithm."""
        kind, agent = algorithm_class(job.algo), job.agent
        own = agent.model_dump(exclude=_OURS | _OF_THE_POLICY, exclude_unset=job.start is not None)
        if "learning_rate" in own and isinstance(agent, _ActorCriticSettings):
            own["learning_rate"] = LinearSchedule(agent.learning_rate, 0.0, 1.0)
        own |= given | {"seed": (job.seed + job.steps_done) % 2**31, "device": "cpu"}
        self._feed, self._named = job.feed, False
        if job.start:
            network: Sb3Network = job.network
            self._named, self.normaliser = network.named, network.normaliser
            envs = [self._in_spaces_of(network.model, env) for env in envs]
            if self._named and isinstance(agent, SacSettings):
                own["n_steps"] = 1  # SB3 has no longer returns for named inputs.
        vectorised: Any = DummyVecEnv([lambda env=env: env for env in envs])  # type: ignore[misc]
        if self.normaliser:
            self.normaliser.set_venv(vectorised)
        elif not job.start and isinstance(agent, OnPolicySettings):
            rewards = {"gamma": agent.gamma} if hasattr(agent, "gamma") else {"norm_reward": False}
            self.normaliser = VecNormalize(vectorised, **rewards)
        if job.start:
            self.model = kind.load(job.start.path, self.normaliser or vectorised, tensorboard_log=None, **own)
        else:
            policy = agent.model_dump(mode="json", include=_OF_THE_POLICY) | self.POLICY
            name = "MlpLstmPolicy" if job.algo == "sb3_ppo_lstm" else "MlpPolicy"
            self.model = kind(name, self.normaliser or vectorised, policy_kwargs=policy, **own)
        self.model.num_timesteps = job.steps_done
        self.model.set_logger(Logger(None, []))

    def _in_spaces_of(self, model: Any, env: FlatEnv) -> Any:
        # Gymnasium copies its arguments, and a bound method would take the whole learner along.
        wrapped = gymnasium.wrappers.TransformObservation(
            env, lambda vector: self._seen(vector), model.observation_space
        )
        wrapped.action_space = model.action_space
        return wrapped

    def _seen(self, vectors: Array) -> Any:
        inputs = self._feed.unjoined(vectors)
        return inputs if self._named else inputs[FLAT]

    def _losses(self) -> Losses:
        logged = self.model.logger.name_to_value.items()
        return {
            name.removeprefix("train/"): float(value)
            for name, value in logged
            if name.startswith("train/") and name != "train/n_updates"
        }

    def save(self, folder: Path) -> Path:
        if self.normaliser:
            self.normaliser.save(str(folder / STATISTICS))
            (folder / "config.yaml").write_text("normalize: true\n")  # So that their loss would show.
        self.model.save(folder / "model.zip")
        return folder / "model.zip"


class _AfterUpdates(BaseCallback):
    def __init__(self, call: Callable[[], None]) -> None:
        super().__init__()
        self._call = call

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        if self.n_calls:
            self._call()


class OnPolicy(_Sb3, OnPolicyLearner):
    SETTINGS: ClassVar[Any] = PpoSettings
    ON_ROBOT: ClassVar[dict[str, Any]] = {
        "n_timesteps": 100_000,
        "n_envs": 1,
        "n_steps": 500,
        "batch_size": 125,
        "learning_rate": 3e-4,
    }

    def __init__(self, job: Job, envs: Sequence[FlatEnv]) -> None:
        self._set_up(job, envs)
        self._steps = job.steps_until - job.steps_done
        self.rollout_steps = None if job.algo == "sb3_ars" else self.model.n_steps

    def learn(self, updated: Callable[[Losses], None]) -> None:
        callback = _AfterUpdates(lambda: updated(self._losses()))
        self.model.learn(self._steps, callback, log_interval=None, reset_num_timesteps=False)
        updated(self._losses())


class A2c(OnPolicy):
    SETTINGS = A2cSettings
    ON_ROBOT: ClassVar[dict[str, Any]] = {"n_timesteps": 100_000, "n_envs": 1, "n_steps": 250}


class Trpo(OnPolicy):
    SETTINGS = TrpoSettings


class Ars(OnPolicy):
    SETTINGS = ArsSettings
    ON_ROBOT: ClassVar[dict[str, Any]] = {"n_timesteps": 100_000}

    def __init__(self, job: Job, envs: Sequence[FlatEnv]) -> None:
        super().__init__(job, envs)
        # ARS searches around this copy, which loading leaves untrained unless the policy began at zero.
        self.model.weights = torch.tensor(self.model.policy.parameters_to_vector())


class _SpacesOnly(gymnasium.Env[Array, Array]):
    def __init__(self, job: Job) -> None:
        self.observation_space, self.action_space = job.observation_space, job.action_space


class OffPolicy(_Sb3, OffPolicyLearner):
    SETTINGS: ClassVar[Any] = SacSettings
    # Long returns span a robot's delay, and a slow actor keeps what it knew.
    FINE_TUNING: ClassVar[dict[str, Any]] = {
        "learning_rate": 3e-4,
        "actor_rate_scale": 0.3,
        "n_steps": 24,
        "updates_per_step": 2.0,
    }

    def __init__(self, job: Job) -> None:
        # A saved buffer's class and arguments would keep the old gamma and n_steps.
        fresh: dict[str, Any] = {"replay_buffer_class": None, "replay_buffer_kwargs": {}}
        self._set_up(job, [_SpacesOnly(job)], buffer_size=job.agent.buffer_size, **fresh)
        space = job.action_space  # As in SB3, the noise is for actions that are scaled to ±1.
        self._noise_std = getattr(job.agent, "noise_std", 0.0) * (space.high - space.low) / 2
        self._rng = np.random.default_rng([job.seed, job.steps_done])
        self._actor_share, self._explored = job.agent.actor_rate_scale, 0

    def reset(self) -> None:
        self._explored = 0

    def explore(self, observation: Array) -> Array:
        model, seen = self.model, self._seen(observation)
        if model.use_sde:  # Its noise stays until it is drawn again, which SB3 does in its own loop.
            count, unit = model.train_freq
            rollout = count if unit is TrainFrequencyUnit.STEP else math.inf
            if self._explored % (model.sde_sample_freq if model.sde_sample_freq > 0 else rollout) == 0:
                model.policy.reset_noise()
            self._explored += 1
        action, _ = model.predict(self.normaliser.normalize_obs(seen) if self.normaliser else seen)
        noisy: Array = action + self._noise_std * self._rng.standard_normal(action.shape)
        return noisy

    def add(self, episode: Episode) -> None:
        actions, last = self.model.policy.scale_action(episode.actions), len(episode.actions) - 1
        for step, action in enumerate(actions):
            before, after = (self._seen(episode.observations[at, None]) for at in (step, step + 1))
            cut = {"TimeLimit.truncated": step == last and not episode.terminated}
            self.model.replay_buffer.add(before, after, action, episode.rewards[step], step == last, [cut])

    def update(self) -> Losses:
        with self._actor_held_back(self._actor_share) if self._actor_share < 1 else nullcontext():
            self.model.train(gradient_steps=self.updates_at_once, batch_size=self.model.batch_size)
        return self._losses()

    @contextmanager
    def _actor_held_back(self, share: float) -> Iterator[None]:
        """It keeps only this share of the change. The libraries have one learning rate for both networks."""
        before = [weights.data.clone() for weights in self.model.actor.parameters()]
        yield
        for weights, old in zip(self.model.actor.parameters(), before, strict=True):
            weights.data.lerp_(old, 1 - share)

    def take_weights(self, path: Path) -> None:
        self.model.set_parameters(str(path), device="cpu")


class Td3(OffPolicy):
    SETTINGS = Td3Settings


LEARNERS = {
    **dict.fromkeys(("sb3_ppo", "sb3_ppo_lstm"), OnPolicy),
    **dict.fromkeys(("sb3_crossq", "sb3_sac", "sb3_tqc"), OffPolicy),
    **dict.fromkeys(("sb3_ddpg", "sb3_td3"), Td3),
    **{"sb3_a2c": A2c, "sb3_ars": Ars, "sb3_trpo": Trpo},
}
