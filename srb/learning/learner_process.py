"""The off-policy learner of a run on a robot, in a process of its own.

The two share only the run's folder: episodes come through `replay/`, and weights go back as checkpoints.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from srb.checkpoints.run_folder import Progress, RunFolder
from srb.learning.learner import Job, Losses, OffPolicyLearner
from srb.learning.monitor import require_finite
from srb.learning.off_policy import Student
from srb.learning.registry import learner_of
from srb.learning.replay import Replay
from srb.runtime.signals import uninterrupted
from srb.settings.child import start_child
from srb.settings.errors import Fault, UserError

log = logging.getLogger(__name__)

_HAND_OVER_S = 5.0
_FINISH_S = 120.0
_CATCH_UP, _FINISH = b"+", b"."


@contextmanager
def learning_aside(job: Job, run: RunFolder) -> Iterator[Callable[[float], None]]:
    """Yields a health check once the learner is ready. It saves a last checkpoint on the way out.

    After a normal end it first takes the updates that it owes. Otherwise the checkpoint keeps them owed.
    """
    with start_child(__name__) as process:
        assert process.stdin
        assert process.stdout

        def check(now: float) -> None:
            if process.poll() is not None:
                raise Fault("hardware_event", "The learner has ended. Its error, if it gave one, is above.")

        try:
            # The settings go as values, since pickle cannot name a class in the user's own file.
            settings = job.agent.model_dump(mode="json", exclude_unset=True)
            pickle.dump((replace(job, agent=settings), run.path), process.stdin)
            if not process.stdout.read(1):
                raise UserError("The learner did not start; its error is above.")
            try:
                yield check
                with suppress(BrokenPipeError):
                    process.stdin.write(_CATCH_UP)
                _await_the_backlog(process, run)
            finally:
                with uninterrupted(), suppress(BrokenPipeError, subprocess.TimeoutExpired):
                    if process.poll() is None:
                        log.info("Waiting for the learner's last checkpoint.")
                        process.stdin.write(_FINISH)
                        process.wait(_FINISH_S)
            if process.poll() != 0:
                raise Fault("hardware_event", "The learner did not save its last checkpoint.")
        finally:
            process.kill()


def _await_the_backlog(process: "subprocess.Popen[bytes]", run: RunFolder) -> None:
    while process.poll() is None:
        try:
            process.wait(_HAND_OVER_S)
        except subprocess.TimeoutExpired:
            log.info(
                "The robot is done, and the learner has %d updates to go. "
                "Ctrl-C leaves them for --continue_training.",
                max(0, run.progress(run.newest() or run.path).owed_updates),
            )


def _learn(job: Job, learner: OffPolicyLearner, run: RunFolder, ready: int, orders: set[bytes]) -> None:
    replay = Replay(run.replay)
    student = Student(job, learner, run, replay)
    updates = run.progress(run.newest() or run.path).updates
    os.write(ready, b".")
    saved_at, saved_updates = time.monotonic(), updates
    losses: Losses = {}
    while True:
        told = set(orders)  # Before the episodes are read, so that the last one is among them.
        for episode in replay.unread():
            student.add(episode)
        if student.has_work:
            require_finite(losses := student.update())
            updates += learner.updates_at_once
        finishing = _FINISH in told or (_CATCH_UP in told and not student.has_work)
        due = not student.has_work or time.monotonic() - saved_at > _HAND_OVER_S
        if finishing or (due and updates > saved_updates):
            progress = Progress(
                steps=student.steps,
                episodes=replay.count,
                updates=updates,
                owed_updates=student.owed,
                losses=dict(losses),
            )
            run.save(learner.save, progress)
            saved_at, saved_updates = time.monotonic(), updates
        if finishing:
            return
        if not student.has_work:
            time.sleep(0.05)


def main() -> None:
    ready = os.dup(1)
    os.dup2(2, 1)
    # Before the framework starts its threads, which inherit both.
    os.nice(10)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[1:] or os.sched_getaffinity(0))
    job, path = pickle.load(sys.stdin.buffer)
    orders: set[bytes] = set()

    def listen() -> None:
        while order := os.read(0, 1):
            orders.add(order)
        os._exit(1)  # The run was killed, and another may be about to continue it.

    threading.Thread(target=listen, daemon=True).start()
    try:
        kind = learner_of(job.algo)
        assert issubclass(kind, OffPolicyLearner)
        job = replace(job, agent=kind.SETTINGS.model_validate(job.agent))
        _learn(job, kind(job), RunFolder(path), ready, orders)
    except (UserError, Fault, OSError) as error:
        sys.exit(f"Learner: {error}")
