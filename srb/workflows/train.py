"""`srb agent train`: in simulation, or from a dataset."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from srb.learning.earlier import keep_earlier_experience
from srb.learning.envs import SimulatedBatch, SimulatedEnv
from srb.learning.learner import BatchLearner, Job, OfflineLearner, OffPolicyLearner, OnPolicyLearner
from srb.learning.monitor import Monitor
from srb.learning.trainers import train_off_policy, train_offline, train_on_policy
from srb.runtime.modules import load_module, task_name
from srb.runtime.signals import interruptible
from srb.settings.errors import UserError, require
from srb.settings.overrides import parse_overrides
from srb.sim.env import SimEnv
from srb.sim.randomisation_terms import overlaid
from srb.sim.registry import make_sim_env, sim_env_class
from srb.tasks import scorer_of
from srb.workflows.outcome import Outcome
from srb.workflows.train_plan import Origin, TrainOptions, conclude, find_origin, opened, plan_training


def train(
    env_id: str,
    overrides: Sequence[str] = (),
    options: TrainOptions | None = None,
    dataset: Path | None = None,
) -> dict[str, Any]:
    """The result names the run, its newest checkpoint and its artifact."""
    options, settings = options or TrainOptions(), parse_overrides(overrides, ("env", "agent"))
    task = task_name(env_id)
    origin = find_origin(options, task, default_algo=(sim_env_class(task) or SimEnv).default_algo)
    kind = origin.kind
    if not dataset and origin.continued and origin.before and origin.before.dataset:
        dataset = Path(origin.before.dataset)
    if issubclass(kind, OfflineLearner):
        return _from_dataset(env_id, settings, options, origin, kind, dataset)
    if dataset and not kind.IMITATES:
        raise UserError(f"{origin.algo} learns in the simulator. Leave out --dataset, or use robomimic_bc.")
    env_settings = _env_settings(env_id, origin, settings["env"])
    env = make_sim_env(env_id, env_settings)
    settings["env"] = env.settings.model_dump(mode="json")
    if env.batch and issubclass(kind, BatchLearner) and not origin.start:
        settings["agent"] = {**kind.ON_BATCH, **settings["agent"]}
    plan = plan_training(
        options, origin, "simulation", env.task, env.contract, settings, dataset and dataset.resolve()
    )
    require("mujoco", "sim", "Simulation")
    job = plan.job
    with Outcome() as outcome, interruptible(), opened(plan) as (run, monitor):
        if issubclass(kind, OnPolicyLearner):
            learner = _on_policy_learner(kind, job, monitor, env)
            outcome.started = True
            train_on_policy(job, learner, run, monitor)
        else:
            assert issubclass(kind, OffPolicyLearner)
            student = kind(job)
            if not plan.continued:
                keep_earlier_experience(job, student, run, lambda: env)
            outcome.started = True
            train_off_policy(job, student, run, monitor, SimulatedEnv(job, monitor, env))
    return conclude(plan, run) | {"exit_code": outcome.exit_code}


def _on_policy_learner(
    kind: type[OnPolicyLearner], job: Job, monitor: Monitor, env: SimEnv
) -> OnPolicyLearner:
    count = job.agent.n_envs
    if env.batch and issubclass(kind, BatchLearner):
        return kind(job, SimulatedBatch(monitor, env.batch(count, monitor.episode_ended)))
    settings = env.settings.model_dump(mode="json")
    return kind(job, [SimulatedEnv(job, monitor, make_sim_env(env.task, settings)) for _ in range(count)])


def _env_settings(env_id: str, origin: Origin, given: dict[str, Any]) -> dict[str, Any]:
    if origin.continued and origin.before and origin.before.place == "simulation":
        before, terms = origin.before.env, given.get("randomisation")
        if isinstance(terms, dict) and "preset" not in terms:  # The run's other terms stay.
            given = given | {"randomisation": overlaid(before.get("randomisation", {}), terms)}
        return before | given
    env = make_sim_env(env_id, given)
    length_s = min(env.settings.episode_length_s, scorer_of(env.task, env.contract).TRAINING_EPISODE_S)
    return {"episode_length_s": length_s} | given


def _from_dataset(
    env_id: str,
    settings: dict[str, dict[str, Any]],
    options: TrainOptions,
    origin: Origin,
    kind: type[OfflineLearner],
    dataset: Path | None,
) -> dict[str, Any]:
    if not dataset:
        raise UserError(f"{origin.algo} learns from demonstrations. Give --dataset, as `collect` wrote it.")
    if settings["env"] or options.episodes:
        raise UserError(f"{origin.algo} runs no env. Leave out env.* settings and --episodes.")
    module = load_module(env_id)
    plan = plan_training(
        options, origin, "dataset", module.task, module.contract, settings, dataset.resolve()
    )
    with Outcome() as outcome, interruptible(), opened(plan) as (run, monitor):
        learner = kind(plan.job)
        outcome.started = True
        train_offline(plan.job, learner, run, monitor)
    return conclude(plan, run) | {"exit_code": outcome.exit_code}
