"""Learning from demonstrations with robomimic."""

import json
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, ClassVar

import torch
from pydantic import Field

from srb.checkpoints.robomimic_file import RANGE_KEYS, RobomimicModel, quietly
from srb.learning.learner import AgentSettings, Job, Losses, OfflineLearner
from srb.learning.robomimic_demos import Batches, Demos, checked_demos
from srb.settings.model import Count, Fraction, NonNegative, Positive

Layers = Annotated[tuple[Count, ...], Field(min_length=1)]
_PARTS_OF_BC_LOSS = ("L1_Loss", "L2_Loss", "Cosine_Loss")


class BcSettings(AgentSettings):
    n_timesteps: Count = 10_000
    batch_size: Count = 256
    learning_rate: Positive = 1e-3
    actor_layer_dims: Layers = (256, 256)


class CqlSettings(AgentSettings):
    n_timesteps: Count = 10_000
    batch_size: Count = 128
    actor_learning_rate: Positive = 3e-4
    critic_learning_rate: Positive = 1e-3
    discount: Fraction = 0.99
    bc_start_steps: Annotated[int, Field(strict=True, ge=0)] = 0
    """For this many updates the actor only imitates."""
    target_q_gap: NonNegative = 5.0
    actor_layer_dims: Layers = (128, 128)
    critic_layer_dims: Layers = (128, 128)


class _RobomimicLearner(OfflineLearner):
    NAME: ClassVar[str]
    PLACES: ClassVar[Mapping[str, str]]
    """Where each setting is in robomimic's config."""

    def __init__(self, job: Job) -> None:
        assert job.dataset
        demos = checked_demos(job.dataset, job.contract, rewards=self.NAME != "bc")
        torch.manual_seed(job.seed * 10**7 + job.steps_done)
        self._contents = contents = job.network.contents if job.start else self._new(job, demos)
        config = json.loads(contents["config"])
        self._configure(config, job)
        contents["config"] = json.dumps(config, indent=4)
        self._model = RobomimicModel(job.start.path if job.start else demos.path, contents)
        self._batches = Batches(demos, self._model, job.contract)
        # robomimic 0.5 saves them with the weights, and 0.3 not at all.
        if saved := contents.get("optimizers") or contents["model"].get("optimizers"):
            for name, optimisers in self._optimisers().items():
                for optimiser, state in zip(optimisers, _listed(saved[name]), strict=True):
                    optimiser.load_state_dict(optimiser.state_dict() | {"state": state["state"]})
        self._model.algo.set_train()

    def update(self) -> Losses:
        algo = self._model.algo
        logs = [
            algo.log_info(algo.train_on_batch(self._batches.draw(), epoch=0))
            for _ in range(self.updates_at_once)
        ]
        names = [name for name in logs[0] if name.endswith("Loss") and name not in _PARTS_OF_BC_LOSS]
        return {name.lower(): sum(float(log[name]) for log in logs) / len(logs) for name in names}

    def save(self, folder: Path) -> Path:
        states = {name: [one.state_dict() for one in group] for name, group in self._optimisers().items()}
        path = folder / "model.pth"
        torch.save(self._contents | {"model": self._model.algo.serialize(), "optimizers": states}, path)
        return path

    def _optimisers(self) -> dict[str, list[Any]]:
        return {name: _listed(group) for name, group in self._model.algo.optimizers.items()}

    def _configure(self, config: dict[str, Any], job: Job) -> None:
        for name, place in self.PLACES.items():
            if not job.start or name in job.agent.model_fields_set:
                *sections, key = place.split(".")
                reduce(dict.__getitem__, sections, config)[key] = getattr(job.agent, name)

    def _new(self, job: Job, demos: Demos) -> dict[str, Any]:
        """An untrained checkpoint. Colour images get robomimic's ResNet, and all else is flattened."""
        shapes, leaves = job.contract.input_shapes, job.contract.inputs
        images = [
            key for key, shape in shapes.items() if leaves[key][0].dtype == "uint8" and shape[2:] == (3,)
        ]
        shapes = {key: (3, *shape[:2]) if key in images else shape for key, shape in sorted(shapes.items())}
        with quietly():
            from robomimic.algo import algo_factory
            from robomimic.config import config_factory
            from robomimic.utils.obs_utils import initialize_obs_utils_with_config

            values = json.loads(config_factory(self.NAME).dump())
            self._configure(values, job)
            values["train"] |= {"data": str(demos.path), "seed": job.seed, "cuda": False}
            low_dim = [key for key in shapes if key not in images]
            values["observation"]["modalities"]["obs"] |= {"low_dim": low_dim, "rgb": images}
            config = config_factory(self.NAME, values)
            initialize_obs_utils_with_config(config)
            algo = algo_factory(self.NAME, config, shapes, job.contract.action_size, torch.device("cpu"))
        # Its actors end in tanh.
        ends = min(demos.lowest_action, -1.0), max(demos.highest_action, 1.0)
        wider = dict(zip(RANGE_KEYS, ends, strict=True)) if ends != (-1, 1) else {}
        return {
            "algo_name": self.NAME,
            "config": json.dumps(values),
            "model": algo.serialize(),
            "env_metadata": demos.env_args | wider,
            "shape_metadata": {
                "ac_dim": job.contract.action_size,
                "all_shapes": {key: list(shape) for key, shape in shapes.items()},
                "all_obs_keys": list(shapes),
                "use_images": bool(images),
            },
        }


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


class BcLearner(_RobomimicLearner):
    NAME, SETTINGS, FIXED = "bc", BcSettings, ("actor_layer_dims",)
    PLACES: ClassVar[Mapping[str, str]] = {
        "batch_size": "train.batch_size",
        "learning_rate": "algo.optim_params.policy.learning_rate.initial",
        "actor_layer_dims": "algo.actor_layer_dims",
    }


class CqlLearner(_RobomimicLearner):
    NAME, SETTINGS, FIXED = "cql", CqlSettings, ("actor_layer_dims", "critic_layer_dims")
    PLACES: ClassVar[Mapping[str, str]] = {
        "batch_size": "train.batch_size",
        "actor_learning_rate": "algo.optim_params.actor.learning_rate.initial",
        "critic_learning_rate": "algo.optim_params.critic.learning_rate.initial",
        "discount": "algo.discount",
        "bc_start_steps": "algo.actor.bc_start_steps",
        "target_q_gap": "algo.critic.target_q_gap",
        "actor_layer_dims": "algo.actor.layer_dims",
        "critic_layer_dims": "algo.critic.layer_dims",
    }

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._model.algo._num_batch_steps = job.steps_done  # What it holds against bc_start_steps.


LEARNERS = {"robomimic_bc": BcLearner, "robomimic_cql": CqlLearner}
