"""Training with skrl's agents."""

import dataclasses
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from itertools import count
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import ValidationError
from skrl.memories.torch import RandomMemory
from skrl.resources.noises.torch import GaussianNoise
from skrl.resources.preprocessors.torch import RunningStandardScaler

from srb.checkpoints.skrl_config import SCALER, Scaling, SkrlConfig
from srb.checkpoints.skrl_models import Output, build_models, mix_in
from srb.checkpoints.skrl_network import SavedAgent
from srb.checkpoints.torch_tools import load_weights
from srb.contract.inputs import Array
from srb.learning import skrl_settings as settings
from srb.learning.learner import FlatEnv, Job, Learner, Losses, OffPolicyLearner, OnPolicyLearner
from srb.learning.replay import Episode
from srb.settings.errors import UserError
from srb.settings.files import dump_yaml

_UNSCHEDULED = {"timestep": 0, "timesteps": 0}
# skrl's own models ignore `alpha`, and its `learning_starts` counts steps of all envs at once.
_NOT_INHERITED = {"alpha", "learning_starts"}


class _Skrl(Learner):
    FIXED: ClassVar[Sequence[str]] = ("layers", "activations", "hidden_size", "num_layers", "initial_log_std")

    def _describe(self, job: Job, scaled: Sequence[str]) -> None:
        """Settles the settings, the models, and which of `scaled` get a preprocessor."""
        self._job, self._name = job, job.algo.removeprefix("skrl_").upper()
        torch.manual_seed((job.seed + job.steps_done) % 2**31)
        self._saved = saved = job.network.saved if job.start else None
        self._settings = _inherited(job.agent, saved.config.agent) if saved else job.agent
        if saved:
            self._config = config = saved.config
        else:
            models = {"separate": True, **job.agent.models(float(np.abs(job.contract.action_ranges).max()))}
            self._config = config = SkrlConfig(job.algo, {"models": models, "agent": {}})
        self._models = build_models(config, config.roles, job.observation_space, job.action_space)
        read = {
            name for role in config.roles[: 1 if config.shared else None] for name in config.model(role).reads
        }
        self._scalings = {
            name: saved.scaling(name) if saved else Scaling() for name in (*sorted(read), *scaled)
        }

    def _set_up(self, memory: Any, **given: Any) -> None:
        """`given` is further config of the agent."""
        job, base = self._job, self._name.removesuffix("_RNN")
        module = import_module(f"skrl.agents.torch.{base.lower()}")
        known = {field.name for field in dataclasses.fields(getattr(module, f"{base}_CFG"))}
        self._plain = self._settings.model_dump(include=known - {"learning_starts"})
        config = self._plain | given | {"experiment": {"write_interval": 0, "checkpoint_interval": 0}}
        for name, scaling in self._scalings.items():
            if scaling:
                size = 1 if name == "value" else job.observation_space
                config[f"{name}_preprocessor"] = RunningStandardScaler
                config[f"{name}_preprocessor_kwargs"] = scaling.model_dump() | {"size": size, "device": "cpu"}
        self._agent = agent = getattr(module, self._name)(
            models=self._models,
            memory=memory,
            observation_space=job.observation_space,
            state_space=job.observation_space if "state" in self._scalings else None,
            action_space=job.action_space,
            device="cpu",
            cfg=config,
        )
        agent.init()
        agent.enable_training_mode(True)
        if self._saved:
            self._restore(self._saved)

    def _restore(self, saved: SavedAgent) -> None:
        for name, module in self._agent.checkpoint_modules.items():
            if isinstance(module, torch.optim.Optimizer):
                if name in saved.modules:
                    saved.restore(name, module)
                if "learning_rate" in self._job.agent.model_fields_set:
                    module.param_groups[0]["lr"] = self._job.agent.learning_rate
                continue
            try:
                saved.restore(name, module)
            except UserError as error:
                raise UserError(
                    f"{error} If this is it, the critic saw more than a robot does, and cannot learn here."
                ) from None

    def _losses(self) -> Losses:
        tracked = self._agent.tracking_data
        losses = {
            name.partition(" / ")[2].lower().replace(" ", "_"): fmean(values)
            for name, values in tracked.items()
            if name.startswith(("Loss", "Policy", "Coefficient"))
        }
        tracked.clear()
        return losses

    def save(self, folder: Path) -> Path:
        agent = {"class": self._name, **self._plain, "observation_preprocessor": None}
        for name, scaling in self._scalings.items():
            if scaling:
                agent |= {f"{name}_preprocessor": SCALER, f"{name}_preprocessor_kwargs": scaling.model_dump()}
        (folder / "config.yaml").write_text(dump_yaml({"models": self._config.models, "agent": agent}))
        self._agent.save(str(folder / "agent.pt"))
        return folder / "agent.pt"


def _inherited(given: Any, stated: dict[str, Any]) -> Any:
    """A checkpoint's config supplies what the user has not set, where it has one number for it."""
    kind, values = type(given), given.model_dump(exclude_unset=True)
    values.pop("initial_entropy_value", None)  # The config has the one that SAC had reached.
    for key in stated.keys() & kind.model_fields.keys() - values.keys() - _NOT_INHERITED:
        with suppress(ValidationError):
            values[key] = getattr(kind(**{key: stated[key]}), key)
    return kind(**values)


class _Perturbed:
    """RPO leaves it to the model to shift the mean during updates. Without that, it is PPO."""

    def compute(self, inputs: dict[str, Any], role: str = "") -> Output:
        mean, outputs = super().compute(inputs, role)  # type: ignore[misc]
        if role == "policy" and "taken_actions" in inputs:
            mean = mean + inputs["alpha"] * (2 * torch.rand_like(mean) - 1)
        return mean, outputs


class Ppo(_Skrl, OnPolicyLearner):
    SETTINGS: ClassVar[Any] = settings.PpoSettings
    ON_ROBOT: ClassVar[dict[str, Any]] = {
        "n_timesteps": 100_000,
        "n_envs": 1,
        "rollouts": 512,
        "mini_batches": 4,
        "learning_rate": 3e-4,
    }

    def __init__(self, job: Job, envs: Sequence[FlatEnv]) -> None:
        self._describe(job, scaled=["value"])
        self._envs, self.rollout_steps = envs, self._settings.rollouts
        steps, batches = self._settings.rollouts * len(envs), self._settings.mini_batches
        if steps < 2 * batches:
            raise UserError(
                f"agent.mini_batches is {batches}, which leaves each fewer than two of the {steps} steps "
                "of an update. Lower it, or raise agent.rollouts."
            )
        self._adapt_models()
        memory = RandomMemory(memory_size=self.rollout_steps, num_envs=len(envs), device="cpu")
        self._set_up(memory, time_limit_bootstrap=True)

    def _adapt_models(self) -> None:
        pass

    def learn(self, updated: Callable[[Losses], None]) -> None:
        """Not skrl's trainer: it hides the last observation of an episode if there are several envs."""
        job = self._job
        first_seed = (job.seed + job.steps_done) * len(self._envs)
        seen = np.array([env.reset(seed=first_seed + index)[0] for index, env in enumerate(self._envs)])
        for step in count(1):
            seen, ended = self._step(torch.from_numpy(seen))
            self._agent.post_interaction(**_UNSCHEDULED)
            if step % self._settings.rollouts == 0:
                updated(self._losses())
            for index in np.flatnonzero(ended).tolist():
                seen[index] = self._envs[index].reset()[0]

    @torch.no_grad()
    def _step(self, before: torch.Tensor) -> tuple[Array, Array]:
        actions, _ = self._agent.act(before, before, **_UNSCHEDULED)
        space = self._envs[0].action_space
        clipped = np.clip(actions.numpy(), space.low, space.high)  # type: ignore[attr-defined]
        steps = [env.step(action)[:4] for env, action in zip(self._envs, clipped, strict=True)]
        seen, rewards, terminated, truncated = map(np.array, zip(*steps, strict=True))
        after, ended = torch.tensor(seen), terminated | truncated
        self._agent.record_transition(
            observations=before,
            states=before,
            actions=actions,
            rewards=torch.tensor(rewards, dtype=torch.float32)[:, None],
            next_observations=after,
            next_states=after,
            # At a time limit too, or PPO_RNN adds the next episode's value to the one that it bootstraps.
            terminated=torch.tensor(ended)[:, None],
            truncated=torch.tensor(truncated & ~terminated)[:, None],
            infos={},
            **_UNSCHEDULED,
        )
        return seen, ended


class A2c(Ppo):
    SETTINGS = settings.A2cSettings
    ON_ROBOT: ClassVar[dict[str, Any]] = {"n_timesteps": 100_000, "n_envs": 1, "rollouts": 256}


class Trpo(Ppo):
    SETTINGS = settings.TrpoSettings


class Rpo(Ppo):
    SETTINGS = settings.RpoSettings

    def _adapt_models(self) -> None:
        mix_in(_Perturbed, self._models["policy"])


class PpoRnn(Ppo):
    SETTINGS = settings.PpoRnnSettings

    def _adapt_models(self) -> None:
        agent, envs = self._settings, len(self._envs)
        length = agent.sequence_length
        if agent.rollouts % length or (agent.rollouts // length * envs) % agent.mini_batches:
            raise UserError(
                f"Updates take whole sequences. Make agent.rollouts ({agent.rollouts}) a multiple of "
                f"agent.sequence_length ({length}), and the sequences of all {envs} envs a multiple of "
                f"agent.mini_batches ({agent.mini_batches})."
            )
        for model in self._models.values():
            model.envs, model.sequence_length = envs, length

    def _step(self, before: torch.Tensor) -> tuple[Array, Array]:
        # PPO_RNN makes these one object with its initial states, and would store each step's memory too late.
        self._agent._rnn_final_states = dict(self._agent._rnn_final_states)
        return super()._step(before)


class _OffPolicy(_Skrl, OffPolicyLearner):
    FINE_TUNING: ClassVar[dict[str, Any]] = {"learning_rate": 1e-4}

    def __init__(self, job: Job) -> None:
        self._describe(job, scaled=[])
        size = min(
            job.agent.buffer_size, job.steps_until + job.agent.earlier_steps
        )  # skrl fills all of it at once.
        memory = RandomMemory(memory_size=size, device="cpu", replacement=True)
        self._set_up(memory, gradient_steps=self.updates_at_once, **self._noises())
        self._agent.write_interval = 1  # Or SAC tracks no losses. Only `post_interaction` would write.

    def _noises(self) -> dict[str, Any]:
        return {}

    def reset(self) -> None:
        self._agent.tracking_data.clear()

    @torch.no_grad()
    def explore(self, observation: Array) -> Array:
        seen = torch.tensor(observation)[None]
        action: Array = self._agent.act(seen, seen, **_UNSCHEDULED)[0][0].numpy()
        return action

    def add(self, episode: Episode) -> None:
        seen, last = torch.tensor(episode.observations)[:, None], len(episode.actions) - 1
        actions, rewards = torch.tensor(episode.actions), torch.tensor(episode.rewards)
        for step in range(last + 1):  # Several rows at once end up out of line in skrl's memory.
            self._agent.memory.add_samples(
                observations=seen[step],
                states=seen[step],
                actions=actions[step],
                rewards=rewards[step],
                next_observations=seen[step + 1],
                next_states=seen[step + 1],
                terminated=torch.tensor(step == last and bool(episode.terminated)),
            )

    def update(self) -> Losses:
        self._agent.update(**_UNSCHEDULED)
        return self._losses()

    def take_weights(self, path: Path) -> None:
        modules = load_weights(path)
        for name, module in self._agent.checkpoint_modules.items():
            if name == "policy" or name.endswith("_preprocessor"):
                module.load_state_dict(modules[name])


class Sac(_OffPolicy):
    SETTINGS = settings.SacSettings
    FIXED = (*_Skrl.FIXED, "initial_entropy_value")

    def save(self, folder: Path) -> Path:
        # skrl's file lacks the coefficient that was learned.
        self._plain["initial_entropy_value"] = float(self._agent._entropy_coefficient)
        return super().save(folder)


def _gaussian(name: str, std: float) -> dict[str, Any]:
    return {name: GaussianNoise, f"{name}_kwargs": {"mean": 0.0, "std": std, "device": "cpu"}}


class Ddpg(_OffPolicy):
    SETTINGS: ClassVar[Any] = settings.DdpgSettings

    def _noises(self) -> dict[str, Any]:
        return _gaussian("exploration_noise", self._settings.noise_std)


class Td3(Ddpg):
    SETTINGS = settings.Td3Settings

    def _noises(self) -> dict[str, Any]:
        return super()._noises() | _gaussian("smooth_regularization_noise", 0.2)


LEARNERS = {
    **{"skrl_a2c": A2c, "skrl_ppo": Ppo, "skrl_ppo_rnn": PpoRnn, "skrl_rpo": Rpo, "skrl_trpo": Trpo},
    **{"skrl_ddpg": Ddpg, "skrl_sac": Sac, "skrl_td3": Td3},
}
