"""`rsl_rl_amp`, which learns the `recovery` task."""

import logging
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import numpy as np
import torch
from pydantic import Field, StrictBool
from rsl_rl.algorithms import PPO

from srb.checkpoints.family import FLAT
from srb.checkpoints.rsl_rl_actor import IMAGINING, RslRlNetwork, arguments_for
from srb.checkpoints.rsl_rl_versions import Config
from srb.contract.mirror import AXIAL, POLAR, joined, swapped_legs
from srb.datasets.motions import SHIPPED_MOTIONS, recorded_motions
from srb.learning.amp.algorithm import ACTIONS, MOTION, PATIENCE, AmpPpo, MirroredData
from srb.learning.amp.estimator import TerrainDecoder
from srb.learning.amp.features import Features, demonstrated
from srb.learning.amp.prior import MotionPrior
from srb.learning.learner import AtLeastTwo, Job, Losses, OnPolicySettings
from srb.learning.rsl_rl_runner import PRIVILEGED, SEEN, Envs, RunnerLearner, Step
from srb.settings.model import Count, Fraction, NonNegative, Positive
from srb.tasks import recovery

if TYPE_CHECKING:
    from srb.sim.recovery_batch import RecoveryBatch

log = logging.getLogger(__name__)

SEEN_MIRROR = joined(*[AXIAL, POLAR, *[swapped_legs()] * 3] * len(recovery.AGES))
_SETTLES_FROM = 0.6
Layers = Annotated[tuple[Count, ...], Field(min_length=1)]


class AmpSettings(OnPolicySettings):
    n_timesteps: Count = 12_000_000
    n_envs: Annotated[int, Field(strict=True, ge=1, le=4096)] = 256
    num_steps_per_env: AtLeastTwo = 24
    num_learning_epochs: Count = 3
    num_mini_batches: Count = 4
    learning_rate: Positive = 1e-3
    desired_kl: Positive = 0.02
    gamma: Fraction = 0.995
    first_gamma: Fraction = 0.98
    """Until the prior's ramp. A short horizon learns sooner, and a long one can afford to be gentle."""
    lam: Fraction = 0.93
    entropy_coef: NonNegative = 0.003
    hidden_dims: Layers = (256, 128)
    estimator_dims: Layers = (128, 64)
    latent_size: Count = 12
    reach_rad: Positive = 0.6
    init_std: Positive = 0.25
    imagines: StrictBool = True
    """Without it, the policy has only its newest two frames."""
    mirrors: StrictBool = True
    prior_weight: NonNegative = 1.0
    prior_ramp_steps: Count = 500_000
    """Its weight rises over these, while the curriculum is mastered. Earlier, it teaches lying still."""


class _Envs(Envs):
    """Also gives what the prior judges."""

    def __init__(self, job: Job, batch: "RecoveryBatch") -> None:
        super().__init__(job, batch)
        self._robots, self._features = batch, Features(job.contract.period_s)
        self._began = np.ones(len(batch), bool)

    def step(self, actions: torch.Tensor) -> Step:
        observations, rewards, dones, extras = super().step(actions)
        extras[MOTION] = torch.from_numpy(self._features.of(self._robots.motion, self._began))
        extras[PATIENCE] = torch.from_numpy(self._robots.patience).float()
        self._began = dones.bool().numpy()
        return observations, rewards, dones, extras


class Amp(RunnerLearner):
    SETTINGS = AmpSettings
    IMITATES, SIMULATED_TASK = True, recovery.NAME
    FIXED = ("hidden_dims", "estimator_dims", "latent_size", "reach_rad", "init_std", "imagines")

    def __init__(self, job: Job, envs: "RecoveryBatch") -> None:
        self._job, self._batch, agent = job, envs, job.agent
        start: RslRlNetwork | None = job.network if job.start else None
        config = _config(agent) | (
            {role: start.config[role] for role in ("actor", "critic")} if start else {}
        )
        device = "cuda" if torch.cuda.is_available() else "cpu"
        running = {
            "algorithm": config["algorithm"] | {"class_name": AmpPpo},
            "obs_groups": {"actor": [SEEN], "critic": [PRIVILEGED]},
        }
        self._set_up(job, _Envs(job, envs), config, running, device)
        ppo, body = self._runner.alg, config["actor"]["network_cfg"]
        if agent.prior_weight:
            ppo.prior = _prior(job, device)
        if body["imagines"]:
            ppo.decoder = TerrainDecoder(ppo.actor.mlp, body["latent_size"], envs.terrain_size, device)
        if agent.mirrors:
            mirrors = {SEEN: SEEN_MIRROR, PRIVILEGED: envs.privileged_mirror, ACTIONS: swapped_legs()}
            ppo.symmetry = MirroredData(mirrors, device)
        self._ramp_steps = 0
        if start:
            ppo.load(start.saved)
            self._runner.current_learning_iteration = start.saved["iter"]
            self._ramp_steps = start.saved["infos"]["ramp_steps"]
            envs.curriculum.levels |= start.saved["infos"]["levels"]

    def learn(self, updated: Callable[[Losses], None]) -> None:
        job, curriculum = self._job, self._batch.curriculum
        steps, each = job.steps_done, job.agent.num_steps_per_env * len(self._batch)

        def after_update(losses: Losses) -> None:
            nonlocal steps
            steps += each
            self._ramp_steps += each * curriculum.is_mastered
            self._schedule(steps)
            updated({**losses, **{f"level_{axis}": at for axis, at in curriculum.levels.items()}})

        self._schedule(steps)
        self._batch.reset(self._seed)
        self._iterate(math.ceil((job.steps_until - steps) / each), after_update)

    def _schedule(self, steps: int) -> None:
        """The prior comes in after the curriculum, and the last updates are small and explore less."""
        agent, ppo = self._job.agent, self._runner.alg
        share = min(1.0, self._ramp_steps / agent.prior_ramp_steps)
        ppo.prior_weight = share * agent.prior_weight
        ppo.gamma = agent.first_gamma + share * (agent.gamma - agent.first_gamma)
        boldness = float(np.interp(steps / self._job.steps_until, (_SETTLES_FROM, 1.0), (1.0, 0.1)))
        ppo.desired_kl, ppo.entropy_coef = boldness * agent.desired_kl, boldness * agent.entropy_coef

    def _infos(self) -> Config:
        return {"ramp_steps": self._ramp_steps, "levels": self._batch.curriculum.levels}


def _prior(job: Job, device: str) -> MotionPrior:
    recoveries = recorded_motions(job.dataset or SHIPPED_MOTIONS)
    simulated = sum(bool(one.not_hardware) for one in recoveries)
    log.info("Demonstrations: %d, of which %d are simulated.", len(recoveries), simulated)
    recordings = [(one.motion, one.period_s) for one in recoveries]
    return MotionPrior(demonstrated(recordings, job.contract.period_s), job.seed + job.steps_done, device)


def _config(agent: AmpSettings) -> Config:
    given = agent.model_dump(mode="json")
    body = {key: given[key] for key in Amp.FIXED if key != "init_std"} | {"class_name": IMAGINING}
    noise = {"class_name": "GaussianDistribution", "init_std": agent.init_std, "std_type": "log"}
    return {
        "actor": {"class_name": "MLPModel", "network_cfg": body, "distribution_cfg": noise},
        "critic": {"class_name": "MLPModel", "hidden_dims": given["hidden_dims"]},
        "algorithm": {"class_name": "PPO", "use_clipped_value_loss": False} | arguments_for(PPO, given),
        "obs_groups": {"actor": [FLAT], "critic": [PRIVILEGED]},
        "num_steps_per_env": agent.num_steps_per_env,
    }
