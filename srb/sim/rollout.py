"""Runs a source of actions in simulation, and writes the same log as a run on a robot."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from srb.policies.sources import Source
from srb.recording.run_log import RunLog
from srb.runtime.episodes import EPSILON_S, Schedule
from srb.settings.errors import Fault, UserError
from srb.settings.own_code import own_mistake
from srb.sim.env import SimEnv
from srb.tasks.scorer import WALL_SECONDS


@dataclass(frozen=True)
class Start:
    """How one episode begins."""

    ep: int
    length_s: float
    seed: int
    options: dict[str, Any] | None = None


def seeded_starts(env: SimEnv, schedule: Schedule, seed: int) -> Iterator[Start]:
    for ep, length_s in enumerate(schedule.lengths(lambda: env.time_s)):
        yield Start(ep, length_s, seed + ep)


def simulate(
    env: SimEnv,
    source: Source,
    starts: Iterable[Start],
    folder: Path,
    on_episode: Callable[[int, dict[str, Any]], None] | None = None,
    **facts: Any,
) -> None:
    """`facts` go into the log's header."""
    failures: list[Fault] = []
    header = {
        "session_id": str(uuid4()),
        "task": env.task,
        "contract": env.contract.model_dump(mode="json"),
        "not_hardware": ["the simulator"],
    }
    with closing(RunLog(folder, failures.append, header | facts)) as run_log:
        for start in starts:
            number, length_s = start.ep, start.length_s
            observation, arrays = env.inputs.split(env.reset(seed=start.seed, options=start.options)[0])
            source.reset()
            run_log.event("episode_start", ep=number, obs=observation, **env.shown)
            step = 0
            while not step or env.time_s < length_s - EPSILON_S:
                action = source.act(observation, arrays)
                try:
                    seen, reward, _, _, info = env.step(action)
                except ValueError as error:
                    mistake = own_mistake(error) or f"{error} Correct the policy, or train it again."
                    raise UserError(mistake) from None
                observation, arrays = env.inputs.split(seen)
                record = {
                    "ep": number,
                    "step": step,
                    "act": action,
                    "wanted": env.command,
                    "sent": env.command,
                }
                record |= {"t": env.time_s, "obs": observation, "rew": reward, **env.shown}
                run_log.step(record, time.monotonic())
                step += 1
            result = {
                "success": info["success"],
                "ep_metrics": info["episode_metrics"] | {WALL_SECONDS: env.time_s},
            }
            run_log.event("episode_end", ep=number, term_reason="time_limit_truncation", **result)
            if failures:
                break
            if on_episode:
                on_episode(number, result)
        run_log.event("run_end")
    if failures:
        raise UserError(str(failures[0]))
