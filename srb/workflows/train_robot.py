"""`srb real_agent train`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from typing import Any

from srb.checkpoints.run_folder import RunFolder
from srb.checkpoints.speed import require_quick
from srb.hardware.profile import PROFILE_GROUPS
from srb.learning.earlier import keep_earlier_experience
from srb.learning.envs import RobotEnv
from srb.learning.learner import OffPolicyLearner, OnPolicyLearner
from srb.learning.learner_process import learning_aside
from srb.learning.monitor import Monitor
from srb.learning.off_policy import Exploring
from srb.learning.trainers import act_off_policy, train_on_policy
from srb.recording.folders import new_run_folder
from srb.recording.run_log import LOG_NAME, read_log
from srb.recording.tally import tally_run
from srb.runtime.cycle import Cycle
from srb.runtime.modules import Module, load_module
from srb.runtime.robot import Robot
from srb.runtime.session import Recording
from srb.runtime.signals import interruptible
from srb.runtime.terminal import require_operator
from srb.settings.errors import UserError
from srb.settings.overrides import parse_overrides
from srb.sim.env import SimEnv
from srb.sim.registry import sim_env_class
from srb.tasks import scorer_of
from srb.workflows.drive import episode_length_s
from srb.workflows.options import RobotOptions, operated
from srb.workflows.outcome import Outcome
from srb.workflows.recovery_task import refuse_if_fallen
from srb.workflows.resume import options_of
from srb.workflows.train_plan import (
    TrainingPlan,
    TrainOptions,
    conclude,
    find_origin,
    from_newest,
    opened,
    plan_training,
)

Armed = Callable[[], AbstractContextManager[Cycle]]
"""Opens the session with the robot, once the learner is ready."""


def train_on_robot(env_id: str, robot: RobotOptions, options: TrainOptions) -> dict[str, Any]:
    """Run until a limit, a fault or a signal. Each leaves a checkpoint to go on from."""
    settings = parse_overrides(robot.overrides, ("env", "agent", *PROFILE_GROUPS))
    module = load_module(env_id)
    task, contract = module.task, module.contract
    refuse_if_fallen(contract, "Exploring", "Train in simulation, with `srb agent train`")
    if not robot.yes:
        require_operator()
    origin = find_origin(options, task)
    if not issubclass(kind := origin.kind, OnPolicyLearner | OffPolicyLearner):
        raise UserError(f"{origin.algo} learns from a dataset. Use `collect`, then `srb agent train`.")
    usual = {"episode_length_s": min(module.episode_length_s, scorer_of(task, contract).TRAINING_EPISODE_S)}
    if origin.continued and origin.before and origin.before.place == "robot":
        usual, robot = origin.before.env, _as_last_time(origin.continued, robot)
    setup = robot.setup(module, settings)
    Robot(setup).close()  # Bad adapters or limits are refused before the learner's slow start.
    length_s = episode_length_s(module, usual | settings["env"])
    settings["env"] = {"episode_length_s": length_s}
    plan = plan_training(options, origin, "robot", task, contract, settings)
    job = plan.job
    if getattr(job.agent, "n_envs", 1) != 1:
        raise UserError(f"agent.n_envs is {job.agent.n_envs}, but there is one robot. Leave it out.")
    with Outcome() as outcome, interruptible(), opened(plan) as (run, monitor):
        env = RobotEnv(job, monitor, length_s)
        folder = cache(lambda: new_run_folder(run.sessions))
        header = {"episode_s": length_s, "model": str(run.path), "chosen_hardware": list(setup.hardware)}

        @contextmanager
        def armed() -> Iterator[Cycle]:
            with operated(setup, Recording(run.path, folder, header), yes=robot.yes) as env.cycle:
                outcome.started = True
                yield env.cycle

        if issubclass(kind, OnPolicyLearner):
            _on_policy(plan, kind(job, [env]), run, monitor, env, armed)
        else:
            _off_policy(plan, kind(job), run, monitor, env, armed, lambda: _simulator(module, length_s))
    tally = tally_run(folder())
    return conclude(plan, run) | {
        "exit_code": outcome.exit_code,
        "metrics": tally.metrics(),
        "faults": tally.faults or outcome.faults,
        "timing": tally.timing(),
    }


def _on_policy(
    plan: TrainingPlan,
    learner: OnPolicyLearner,
    run: RunFolder,
    monitor: Monitor,
    env: RobotEnv,
    armed: Armed,
) -> None:
    job, env.rollout_steps = plan.job, learner.rollout_steps
    if not plan.continued:
        run.save(learner.save, plan.progress)
    require_quick((job if job.start else from_newest(job, run)).policy, job.contract, job.algo)
    with armed() as cycle:
        train_on_policy(job, learner, run, monitor, cycle.fail)


def _off_policy(
    plan: TrainingPlan,
    learner: OffPolicyLearner,
    run: RunFolder,
    monitor: Monitor,
    env: RobotEnv,
    armed: Armed,
    simulator: Callable[[], SimEnv | None],
) -> None:
    job = plan.job
    require_quick(Exploring(job, learner), job.contract, job.algo)
    if not plan.continued:
        keep_earlier_experience(job, learner, run, simulator)
        run.save(learner.save, plan.progress)
    with learning_aside(from_newest(job, run), run) as check, armed() as cycle:
        cycle.robot.health_checks.append(check)
        act_off_policy(job, learner, run, monitor, env, cycle.fail)


def _as_last_time(run: RunFolder, robot: RobotOptions) -> RobotOptions:
    """Its speed scale, limits and adapters stay in force, unless others are given."""
    for log in sorted(run.sessions.glob(f"*/{LOG_NAME}"), reverse=True):
        with suppress(UserError):  # It ended before it began.
            header = next(read_log(log.parent))
            return options_of(header, header["chosen_hardware"], robot)
    return robot


def _simulator(module: Module, length_s: float) -> SimEnv | None:
    if not (find_spec("mujoco") and (kind := sim_env_class(module.task))):
        return None
    settings: dict[str, Any] = module.env_settings | {"episode_length_s": length_s}
    env = kind(**settings)
    return None if env.contract.differences(module.contract) else env
