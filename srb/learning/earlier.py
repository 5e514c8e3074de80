"""The experience that a new off-policy run starts with, so that its checkpoint is not unlearned."""

import logging
from collections import deque
from collections.abc import Callable

from srb.checkpoints.run_folder import Progress, RunFolder
from srb.learning.envs import SimulatedEnv
from srb.learning.learner import Job, OffPolicyLearner
from srb.learning.monitor import Limits, Monitor
from srb.learning.off_policy import Player
from srb.learning.replay import Episode, Replay
from srb.settings.errors import UserError
from srb.sim.env import SimEnv

log = logging.getLogger(__name__)

_MOST_S = 120  # A planner could take hours over all the steps.


def keep_earlier_experience(
    job: Job, learner: OffPolicyLearner, run: RunFolder, simulator: Callable[[], SimEnv | None]
) -> None:
    """The last of the checkpoint's own run, or else what its policy does in the simulator."""
    wanted, kept = job.agent.earlier_steps, Replay(run.earlier_replay)
    if not (job.start and wanted):
        return
    if source := RunFolder.holding(job.start.path):
        for episode in _last_of(source, wanted):
            kept.append(episode)
    if kept.count:
        return
    if not (env := simulator()):
        raise UserError(
            f"{job.start.path} comes with no experience, and this task has no simulator here to make some. "
            "Without any, fine-tuning can unlearn the task at once and drive the robot away. "
            "To go ahead, set a geofence or stand by, and give agent.earlier_steps=0."
        )
    log.info("Simulating the policy for up to %d s, so that it is not unlearned.", _MOST_S)
    counted, player = (
        Monitor(run, Progress(), wanted, Limits(duration_s=_MOST_S)),
        Player(job, learner, kept, untrained=False),
    )
    while not counted.finished:
        player.play(SimulatedEnv(job, counted, env), counted.steps, seed=job.seed + counted.episodes)


def _last_of(source: RunFolder, steps: int) -> deque[Episode]:
    episodes: deque[Episode] = deque()
    total = 0
    for folder in (source.earlier_replay, source.replay):
        for episode in Replay(folder).unread():
            episodes.append(episode)
            total += episode.periods
            while total - episodes[0].periods >= steps:
                total -= episodes.popleft().periods
    return episodes
