"""Each simulated task's `step` beside MuJoCo's share of it, early in an episode and ten times as far."""

import time
from collections.abc import Callable, Iterator
from typing import Any
from unittest.mock import patch

import mujoco
import numpy as np
from mujoco.batch import Batch

from benchmarks.commands.measure import Row, call_cost, cell, ratios
from srb.sim.registry import make_sim_env, sim_tasks

STEPS = 150


def _clocked(function: Callable[..., Any], spent_s: list[float]) -> Callable[..., Any]:
    def clocked(*arguments: Any, **options: Any) -> Any:
        started = time.process_time()
        result = function(*arguments, **options)
        spent_s.append(time.process_time() - started)
        return result

    return clocked


def _row(name: str, step: Callable[[], object], reset_s: float, robots: int = 1) -> Row:
    ours, bare = [], []
    for steps in (STEPS, 9 * STEPS) if robots == 1 else (STEPS // 5,):
        spent_s: list[float] = []
        with (
            patch("mujoco.mj_step", _clocked(mujoco.mj_step, spent_s)),
            patch.multiple(
                Batch, step=_clocked(Batch.step, spent_s), rollout=_clocked(Batch.rollout, spent_s)
            ),
        ):
            started = time.process_time()
            for _ in range(steps):
                step()
            ours.append(1e6 * (time.process_time() - started) / steps / robots)
        bare.append(1e6 * sum(spent_s) / steps / robots)
    return {
        "Task": name,
        "Reset": f"{1e3 * reset_s:,.1f} ms",
        "A step": cell(ours, ",.0f", "µs"),
        "In `mj_step`": cell(bare, ",.0f", "µs") if all(bare) else "",
        "Ratio": ratios(ours, bare) if all(bare) else "",
    }


def _rows(task: str, seed: int) -> Iterator[Row]:
    env, rng = make_sim_env(task, {"episode_length_s": 600}), np.random.default_rng(seed)
    size, robots = env.contract.action_size, 64
    reset_s = call_cost(lambda: env.reset(seed=seed), 3)
    yield _row(f"`{task}`", lambda: env.step(rng.uniform(-0.3, 0.3, size)), reset_s)
    if env.batch:
        batch = env.batch(robots, lambda *_: None)
        reset_s = call_cost(lambda: batch.reset(seed), 1) / robots
        yield _row(
            f"Each of {robots} in a batch",
            lambda: batch.step(rng.uniform(-0.3, 0.3, (robots, size))),
            reset_s,
            robots,
        )


def simulation(seed: int) -> Iterator[Row]:
    for task in sim_tasks():
        yield from _rows(task, seed)
