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
from pathlib import Path

from srb.checkpoints.run_folder import Progress, RunFolder
from srb.learning.learner import Job, Losses, OffPolicyLearner
from srb.learning.monitor import require_finite
from srb.learning.off_policy import Student
from srb.learning.replay import Replay
from srb.runtime.signals import uninterrupted
from srb.settings.child import start_child
from srb.settings.errors import Fault, UserError

log = logging.getLogger(__name__)

_HAND_OVER_S = 5.0
_FINISH_S = 120.0


@contextmanager
def learning_aside(
    job: Job, kind: type[OffPolicyLearner], run: RunFolder
) -> Iterator[Callable[[float], None]]:
    """Yields a health check once the learner is ready. It saves a last checkpoint on the way out."""
    with start_child(__name__) as process:
        assert process.stdin
        assert process.stdout

        def check(now: float) -> None:
            if process.poll() is not None:
                raise Fault("hardware_event", "The learner has ended. Its error, if it gave one, is above.")

        try:
            pickle.dump((job, kind, run.path), process.stdin)
            if not process.stdout.read(1):
                raise UserError("The learner did not start; its error is above.")
            try:
                yield check
            finally:
                with uninterrupted(), suppress(BrokenPipeError, subprocess.TimeoutExpired):
                    log.info("Waiting for the learner's last checkpoint.")
                    process.stdin.write(b".")
                    process.wait(_FINISH_S)
            if process.poll() != 0:
                raise Fault("hardware_event", "The learner did not save its last checkpoint.")
        finally:
            process.kill()


def _learn(job: Job, learner: OffPolicyLearner, run: RunFolder, ready: int, finish: threading.Event) -> None:
    replay, newest = Replay(run.replay), run.newest()
    assert newest
    student = Student(job, learner, replay, Replay(run.earlier_replay))
    updates = run.progress(newest).updates
    os.write(ready, b".")
    saved_at, saved_updates = time.monotonic(), updates
    losses: Losses = {}
    while True:
        finishing = finish.is_set()
        for episode in replay.unread():
            student.add(episode)
        if student.has_work:
            require_finite(losses := student.update())
            updates += learner.updates_at_once
        due = not student.has_work or time.monotonic() - saved_at > _HAND_OVER_S
        if finishing or (due and updates > saved_updates):
            progress = Progress(
                steps=student.steps, episodes=replay.count, updates=updates, losses=dict(losses)
            )
            run.save(learner.save, progress)
            saved_at, saved_updates = time.monotonic(), updates
        if finishing:
            return
        if not student.has_work:
            finish.wait(0.05)


def main() -> None:
    ready = os.dup(1)
    os.dup2(2, 1)
    # Before the framework starts its threads, which inherit both.
    os.nice(10)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[1:] or os.sched_getaffinity(0))
    job, kind, path = pickle.load(sys.stdin.buffer)
    finish = threading.Event()

    def listen() -> None:
        if not os.read(0, 1):
            os._exit(1)  # The run was killed, and another may be about to continue it.
        finish.set()

    threading.Thread(target=listen, daemon=True).start()
    try:
        _learn(job, kind(job), RunFolder(Path(path)), ready, finish)
    except (UserError, Fault, OSError) as error:
        sys.exit(f"Learner: {error}")
