"""`srb real_agent train`."""

from contextlib import ExitStack
from functools import cache
from typing import Any

from srb.checkpoints.loader import fitted
from srb.checkpoints.speed import require_quick
from srb.hardware.profile import PROFILE_GROUPS
from srb.learning.envs import RobotEnv
from srb.learning.learner import OffPolicyLearner, OnPolicyLearner
from srb.learning.learner_process import learning_aside
from srb.learning.off_policy import Exploring
from srb.learning.trainers import act_off_policy, train_on_policy
from srb.recording.folders import new_run_folder
from srb.recording.tally import tally_run
from srb.runtime.modules import load_module
from srb.runtime.robot import Robot
from srb.runtime.session import Recording
from srb.runtime.signals import interruptible
from srb.runtime.terminal import require_operator
from srb.settings.errors import UserError
from srb.settings.overrides import parse_overrides
from srb.tasks import scorer_of
from srb.workflows.drive import episode_length_s
from srb.workflows.options import RobotOptions, operated
from srb.workflows.outcome import Outcome
from srb.workflows.train_plan import TrainOptions, conclude, find_origin, from_newest, opened, plan_training


def train_on_robot(env_id: str, robot: RobotOptions, options: TrainOptions) -> dict[str, Any]:
    """Run until a limit, a fault or a signal. Each leaves a checkpoint to go on from."""
    settings = parse_overrides(robot.overrides, ("env", "agent", *PROFILE_GROUPS))
    module = load_module(env_id)
    task, contract, setup = module.task, module.contract, robot.setup(module, settings)
    Robot(setup).close()  # Bad adapters or limits are refused before the framework's slow start.
    if not robot.yes:
        require_operator()
    origin = find_origin(options, task)
    if not issubclass(kind := origin.kind, OnPolicyLearner | OffPolicyLearner):
        raise UserError(f"{origin.algo} learns from a dataset. Use `collect`, then `srb agent train`.")
    usual = {"episode_length_s": min(module.episode_length_s, scorer_of(task, contract).TRAINING_EPISODE_S)}
    if origin.continued and origin.before and origin.before.place == "robot":
        usual = origin.before.env
    length_s = episode_length_s(module, usual | settings["env"])
    settings["env"] = {"episode_length_s": length_s}
    plan = plan_training(options, origin, "robot", task, contract, settings)
    job = plan.job
    if getattr(job.agent, "n_envs", 1) != 1:
        raise UserError(f"agent.n_envs is {job.agent.n_envs}, but there is one robot. Leave it out.")
    with Outcome() as outcome, interruptible(), opened(plan) as (run, monitor), ExitStack() as stack:
        env = RobotEnv(job, monitor, length_s)
        learner = kind(job, [env]) if issubclass(kind, OnPolicyLearner) else kind(job)
        if not plan.continued:
            run.save(learner.save, plan.progress)
        saved, checks = from_newest(job, run), []
        if isinstance(learner, OffPolicyLearner):
            require_quick(Exploring(job, learner), contract, job.algo)
            checks.append(stack.enter_context(learning_aside(saved, type(learner), run)))
        else:
            assert saved.start
            require_quick(fitted(saved.start, contract), contract, job.algo)
        folder = cache(lambda: new_run_folder(run.path / "sessions"))
        recording = Recording(run.path, folder, {"episode_s": length_s, "model": str(run.path)})
        env.cycle = cycle = stack.enter_context(operated(setup, recording, yes=robot.yes))
        outcome.started = True
        cycle.robot.health_checks += checks
        if isinstance(learner, OffPolicyLearner):
            act_off_policy(job, learner, run, monitor, env)
        else:
            env.rollout_steps = learner.rollout_steps
            train_on_policy(job, learner, run, monitor, stop=cycle.fail)
    tally = tally_run(folder())
    return (conclude(plan, run) if run.path.exists() else {}) | {
        "exit_code": outcome.exit_code,
        "metrics": tally.metrics(),
        "faults": tally.faults or outcome.faults,
        "timing": tally.timing(),
    }
