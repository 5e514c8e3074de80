"""What a worker does: some episodes of one policy under one randomisation."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np

from srb.contract import Contract
from srb.policies.sources import Source
from srb.robustness.parcel import Parcel, unpack
from srb.runtime.episodes import EPSILON_S
from srb.settings.errors import UserError
from srb.sim.legged_batch import LeggedBatch
from srb.sim.randomisation import Randomisation
from srb.sim.registry import make_sim_env
from srb.tasks.velocity import MEASUREMENTS, VelocityScorer


class Subject(TypedDict):
    """What is the same in every job of a sweep."""

    task: str
    contract: dict[str, Any]
    env_settings: dict[str, Any]
    length_s: float
    velocity: list[float] | None
    """A legged robot's command."""
    parcel: Parcel


class Job(TypedDict):
    randomisation: dict[str, Any]
    seeds: list[int]


class Episode(TypedDict):
    success: bool
    fell: bool
    metrics: dict[str, float]
    """Empty after a fall, which cuts the episode short."""


def run_job(subject: Subject, job: Job) -> list[Episode]:
    """Everything is built anew, so the result depends on the arguments alone."""
    contract = Contract.model_validate(subject["contract"])
    task, seeds, velocity = subject["task"], job["seeds"], subject["velocity"]
    sources = unpack(subject["parcel"], task, contract, len(seeds))
    if velocity is None:
        settings = subject["env_settings"] | {"randomisation": job["randomisation"]}
        return list(_drive(task, settings, sources, seeds))
    batch = LeggedBatch(contract, len(seeds), Randomisation.model_validate(job["randomisation"]), threads=1)
    batch.reset(range(len(seeds)), seeds)
    batch.commands[:] = velocity
    return _walk(batch, sources, subject["length_s"])


def _drive(
    task: str, settings: Mapping[str, Any], sources: Sequence[Source], seeds: Sequence[int]
) -> Iterator[Episode]:
    env = make_sim_env(task, settings)
    for source, seed in zip(sources, seeds, strict=True):
        seen, is_over = env.reset(seed=seed)[0], False
        source.reset()
        while not is_over:
            seen, _, _, is_over, info = env.step(_finite(source.act(*env.inputs.split(seen))))
        metrics = {name: float(value) for name, value in info["episode_metrics"].items()}
        yield Episode(success=bool(info["success"]), fell=False, metrics=metrics)


def _walk(batch: LeggedBatch, sources: Sequence[Source], length_s: float) -> list[Episode]:
    scorers = [VelocityScorer(batch.contract) for _ in sources]
    actions, is_up = np.zeros((len(sources), batch.contract.action_size)), np.ones(len(sources), bool)
    names = [leaf.name for leaf in MEASUREMENTS]
    while is_up.any() and batch.time_s[0] < length_s - EPSILON_S:
        rows, observations = np.flatnonzero(is_up).tolist(), batch.observe().tolist()
        for row in rows:
            actions[row] = sources[row].act(observations[row])
        batch.step(_finite(actions))
        time_s, clipped = float(batch.time_s[0]), batch.last_action.tolist()
        measured = np.stack([batch.commands, batch.velocity, batch.down], axis=1).tolist()
        for row in rows:
            scorers[row].step(time_s, (), clipped[row], dict(zip(names, measured[row], strict=True)))
        is_up &= ~batch.fallen
    return [
        Episode(success=up and scorer.succeeded(), fell=not up, metrics=scorer.metrics() if up else {})
        for scorer, up in zip(scorers, is_up.tolist(), strict=True)
    ]


def _finite(actions: Any) -> Any:
    if not np.isfinite(actions).all():
        raise UserError("The policy gave an action that is not finite. Train or export it again.")
    return actions
