"""The two halves of off-policy learning: playing episodes, and learning from them."""

from collections.abc import Callable, Sequence

import numpy as np

from srb.checkpoints.feed import Feed
from srb.checkpoints.run_folder import Progress, RunFolder
from srb.contract.inputs import NO_ARRAYS, Array, Arrays
from srb.learning.envs import VOID
from srb.learning.learner import FlatEnv, Job, Losses, OffPolicyLearner
from srb.learning.monitor import Enough
from srb.learning.replay import Episode, Replay
from srb.runtime.signals import uninterrupted

Stop = Callable[[BaseException], None]
"""Stops a robot for whatever cut training short, before anything is written."""


def no_stop(error: BaseException) -> None:
    """A simulator waits by itself."""


class Player:
    def __init__(
        self, job: Job, learner: OffPolicyLearner, replay: Replay, *, untrained: bool, stop: Stop = no_stop
    ) -> None:
        self._stop = stop
        self._learner, self._replay, self._space = learner, replay, job.action_space
        self._random_until = job.agent.learning_starts if untrained else 0
        self._space.seed(job.seed + job.steps_done)

    def play(self, env: FlatEnv, steps_done: int, seed: int | None = None) -> Episode | None:
        """Stores the episode, even if it is cut short. None if it has no whole action."""
        learner, space = self._learner, self._space
        learner.reset()
        observations, actions, rewards = [env.reset(seed=seed)[0]], [], []
        periods, terminated, truncated, episode = 0, False, False, None
        try:
            while not (terminated or truncated):
                chosen = (
                    space.sample() if steps_done < self._random_until else learner.explore(observations[-1])
                )
                action, total, void = np.clip(chosen, space.low, space.high), 0.0, False
                for _ in range(learner.action_repeat):
                    observation, reward, terminated, truncated, info = env.step(action)
                    periods, total, void = periods + 1, total + float(reward), info.get(VOID, False)
                    if terminated or truncated or void:
                        break
                if not void:
                    observations.append(observation)
                    actions.append(action)
                    rewards.append(total)
                elif not actions:
                    learner.reset()
                    observations = [observation]
        except Enough:
            raise
        except BaseException as error:
            self._stop(error)
            raise
        finally:
            if count := len(rewards):
                seen, taken = np.array(observations[: count + 1]), np.array(actions[:count], np.float32)
                episode = Episode(
                    seen, taken, np.array(rewards, np.float32), terminated and not void, periods
                )
                with uninterrupted():
                    self._replay.append(episode)
        return episode


class Student:
    """Keeps count of the updates that the episodes call for."""

    def __init__(self, job: Job, learner: OffPolicyLearner, run: RunFolder, replay: Replay) -> None:
        """Fills the learner's buffer with what the run has stored, and owes what its checkpoint did."""
        self._learner, self._agent = learner, job.agent
        saved = run.progress(newest) if (newest := run.newest()) else Progress()
        owed = max(0.0, saved.owed_updates)  # Updates come in batches, so it may have been ahead.
        self.steps, self.owed = 0, owed
        for episode in Replay(run.earlier_replay).unread():
            learner.add(episode)
        for episode in replay.unread():
            self.add(episode)
            if replay.count <= saved.episodes:
                self.owed = owed

    def add(self, episode: Episode) -> None:
        self._learner.add(episode)
        self.steps += episode.periods
        self.owed += self._agent.updates_per_step * len(episode.actions)

    @property
    def has_work(self) -> bool:
        return self.steps >= self._agent.learning_starts and self.owed > 0 and self._learner.can_update()

    def update(self) -> Losses:
        self.owed -= self._learner.updates_at_once
        return self._learner.update()


class Exploring:
    """A learner's exploration as a source, to be timed."""

    def __init__(self, job: Job, learner: OffPolicyLearner) -> None:
        self._learner, self._feed, self.reset = learner, Feed(job.contract), learner.reset

    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        (vector,) = self._feed.of(observation, arrays).values()
        action: Array = self._learner.explore(vector)
        return list(action)
