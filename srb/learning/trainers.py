"""The loop around each kind of learner. Each leaves a checkpoint however it ends, unless it diverged."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from srb.checkpoints.run_folder import RunFolder
from srb.learning.learner import (
    FlatEnv,
    Job,
    Learner,
    Losses,
    OfflineLearner,
    OffPolicyLearner,
    OnPolicyLearner,
)
from srb.learning.monitor import Enough, Monitor, diverged
from srb.learning.off_policy import Player, Stop, Student, no_stop
from srb.learning.replay import Replay
from srb.runtime.signals import uninterrupted
from srb.settings.errors import Fault


@contextmanager
def _saving(job: Job, learner: Learner, run: RunFolder, monitor: Monitor) -> Iterator[Callable[[], None]]:
    """Yields a function to call between updates, which reports and saves when they are due."""
    saved_at = time.monotonic()

    def attend() -> None:
        nonlocal saved_at
        monitor.report()
        if time.monotonic() - saved_at >= job.agent.checkpoint_every_s:
            run.save(learner.save, monitor.progress)
            saved_at = time.monotonic()

    monitor.start()
    sound = True
    try:
        with suppress(Enough):
            yield attend
    except Exception as error:
        # Any other error came from the framework, which may have left its weights in any state.
        sound = isinstance(error, OSError) or (isinstance(error, Fault) and error.reason != "policy_nan")
        if isinstance(error, ValueError) and re.search(r"\b(nan|inf)\b", str(error)):
            raise diverged("an action is not finite") from None
        raise
    finally:
        if sound:
            with uninterrupted():
                run.save(learner.save, monitor.progress)


def train_on_policy(
    job: Job, learner: OnPolicyLearner, run: RunFolder, monitor: Monitor, stop: Stop = no_stop
) -> None:
    with _saving(job, learner, run, monitor) as attend:

        def updated(losses: Losses) -> None:
            monitor.updated(losses)
            if monitor.finished:
                raise Enough
            attend()

        try:
            learner.learn(updated)
        except Enough:
            pass
        except BaseException as error:
            stop(error)
            raise


def train_off_policy(
    job: Job, learner: OffPolicyLearner, run: RunFolder, monitor: Monitor, env: FlatEnv
) -> None:
    """In simulation, where the env can wait: an episode, then its updates."""
    replay = Replay(run.replay)
    student = Student(job, learner, run, replay)
    player = Player(job, learner, replay, untrained=not run.record().started_from)
    monitor.steps, monitor.episodes, monitor.owed_updates = student.steps, replay.count, student.owed
    with _saving(job, learner, run, monitor) as attend:
        while not monitor.finished:
            if episode := player.play(env, monitor.steps, seed=job.seed * 10**7 + monitor.episodes):
                student.add(episode)
            monitor.owed_updates = student.owed
            while student.has_work:
                monitor.updated(student.update(), learner.updates_at_once)
                monitor.owed_updates = student.owed
                attend()
            attend()


def act_off_policy(
    job: Job, learner: OffPolicyLearner, run: RunFolder, monitor: Monitor, env: FlatEnv, stop: Stop
) -> None:
    """On a robot, while another process learns. New weights are taken between episodes."""
    replay = Replay(run.replay)
    monitor.steps, monitor.episodes = sum(episode.periods for episode in replay.unread()), replay.count
    player = Player(job, learner, replay, untrained=not run.record().started_from, stop=stop)
    monitor.start()
    taken = run.newest()
    with suppress(Enough):
        while not monitor.finished:
            if (newest := run.newest()) and newest != taken:
                progress, taken = run.progress(newest), newest
                with uninterrupted():  # A framework would turn the interruption into an error of its own.
                    learner.take_weights(newest / progress.file)
                monitor.updates, monitor.losses = progress.updates, progress.losses
            player.play(env, monitor.steps)


def train_offline(job: Job, learner: OfflineLearner, run: RunFolder, monitor: Monitor) -> None:
    with _saving(job, learner, run, monitor) as attend:
        while not monitor.finished:
            monitor.updated(learner.update(), learner.updates_at_once)
            monitor.steps += learner.updates_at_once
            attend()
