"""What a framework provides in order to be trained, in simulation and on a robot alike.

A learner sees the contract's inputs joined as one float32 vector, and gives actions in the contract's ranges.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Protocol

import gymnasium
import numpy as np
from pydantic import Field

from srb.checkpoints.family import Checkpoint
from srb.checkpoints.feed import Feed, NetworkSource, fitted, flat_size
from srb.contract import Contract, spaces
from srb.contract.inputs import Array
from srb.learning.replay import Episode
from srb.settings.model import Count, Positive, Settings

AtLeastTwo = Annotated[int, Field(strict=True, ge=2, le=10**9)]
Losses = Mapping[str, float]
FlatEnv = gymnasium.Env[Array, Array]


class Batch(Protocol):
    """Many envs that step as one, with a row for each. One whose episode ends begins another."""

    seen: Array
    privileged: Array
    """What only a critic may see."""

    def __len__(self) -> int: ...

    def reset(self, seed: int) -> None: ...

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        """The rewards, and where an episode was terminated and truncated."""


class GuidedBatch(Batch, Protocol):
    def reference_actions(self) -> Array:
        """What a crude controller would do now."""


class AgentSettings(Settings):
    """The `agent.*` settings. A subclass has the framework's own, by the framework's names."""

    n_timesteps: Count
    """Periods of experience, or with a dataset, updates."""
    checkpoint_every_s: Positive = 30.0


class OnPolicySettings(AgentSettings):
    n_envs: Annotated[int, Field(strict=True, ge=1, le=4096)] = 32


class OffPolicySettings(AgentSettings):
    learning_starts: Count = 2500
    """Periods before the first update. A new policy acts at random until then."""
    updates_per_step: Positive = 0.5
    """For each action in the replay buffer."""
    buffer_size: Count = 1_000_000
    earlier_steps: Annotated[int, Field(strict=True, ge=0)] = 50_000
    """Of a checkpoint's own experience, which a new run from it keeps in its buffer. Without it, the critic's
    values fall only where the robot has been, and the policy heads for everywhere else."""


@dataclass(frozen=True)
class Job:
    algo: str
    agent: Any
    """The learner's `SETTINGS`. With a `start`, only its `model_fields_set` replace the checkpoint's."""
    contract: Contract
    seed: int
    start: Checkpoint | None
    """To go on from, with its optimisers. It need not be from a run of ours."""
    steps_done: int
    steps_until: int
    dataset: Path | None = None

    @cached_property
    def policy(self) -> NetworkSource:
        """`start`, loaded. Refuses one that does not fit."""
        assert self.start
        return fitted(self.start, self.contract)

    @property
    def network(self) -> Any:
        """Of `start`, as the learner's own family loads it."""
        return self.policy.network

    @property
    def feed(self) -> Feed:
        return self.policy.feed if self.start else Feed(self.contract)

    @property
    def observation_space(self) -> gymnasium.spaces.Box:
        return gymnasium.spaces.Box(-np.inf, np.inf, (flat_size(self.contract),), np.float32)

    @property
    def action_space(self) -> gymnasium.spaces.Box:
        return spaces.action_space(self.contract)


class Learner:
    SETTINGS: ClassVar[type[AgentSettings]]
    ON_ROBOT: ClassVar[Mapping[str, Any]] = {}
    """The defaults that differ on a robot."""
    FINE_TUNING: ClassVar[Mapping[str, Any]] = {}
    """Those that differ for a new run from a checkpoint."""
    FIXED: ClassVar[Sequence[str]] = ()
    """The settings that a checkpoint settles, such as the sizes of layers."""
    IMITATES: ClassVar[bool] = False
    """Whether it takes the demonstrations of `job.dataset` into the simulator."""
    SIMULATED_TASK: ClassVar[str | None] = None
    """Where it can learn only that one, and only in simulation."""

    def save(self, folder: Path) -> Path:
        """Write all that loading and going on need, and return the file that the family loads."""
        raise NotImplementedError


class OnPolicyLearner(Learner):
    """The framework's own loop steps the envs. A robot's episode ends before each update, so it holds."""

    rollout_steps: int | None
    """Of each env between updates. None where updates come only between episodes."""

    def __init__(self, job: Job, envs: Sequence[FlatEnv]) -> None:
        """The robot is not armed yet, so this neither resets nor steps an env."""

    def learn(self, updated: Callable[[Losses], None]) -> None:
        """Call `updated` after each update. It may `save`, and it or an env ends training by raising."""
        raise NotImplementedError


class BatchLearner(OnPolicyLearner):
    """One that takes a task's batched simulation, where it has one."""

    ON_BATCH: ClassVar[Mapping[str, Any]] = {}
    """The defaults that differ for a new policy there."""

    def __init__(self, job: Job, envs: Sequence[FlatEnv] | Batch) -> None:
        pass


class StepwiseLearner(Learner):
    """One that is asked for each batch of updates."""

    updates_at_once = 20

    def __init__(self, job: Job) -> None:
        pass

    def update(self) -> Losses:
        """Take `updates_at_once` gradient steps."""
        raise NotImplementedError


class OfflineLearner(StepwiseLearner):
    """Learns from `job.dataset`."""


class OffPolicyLearner(StepwiseLearner):
    """On a robot there are two: one acts, and one in another process learns and saves.

    `save` leaves the replay buffer out. The run keeps every episode, and adds them again when it goes on.
    """

    ON_ROBOT: ClassVar[Mapping[str, Any]] = {"n_timesteps": 100_000}
    action_repeat = 1
    """For how many periods each action is held."""

    def reset(self) -> None:
        """Called at the start of every episode."""

    def explore(self, observation: Array) -> Array:
        """The action to learn from, with the algorithm's own noise."""
        raise NotImplementedError

    def add(self, episode: Episode) -> None:
        """It can be as short as one action."""
        raise NotImplementedError

    def can_update(self) -> bool:
        """Whether a batch can be drawn from what was added."""
        return True

    def take_weights(self, path: Path) -> None:
        """Those that `explore` needs, from a file that `save` returned. The robot stands meanwhile."""
        raise NotImplementedError
