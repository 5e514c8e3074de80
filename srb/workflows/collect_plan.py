"""All that a collection needs, checked before anything is opened."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from srb.checkpoints.loader import Model, load_model
from srb.checkpoints.speed import require_quick
from srb.datasets.description import Description
from srb.hardware.profile import PROFILE_GROUPS
from srb.recording.run_log import LOG_NAME, Record, claim_log, read_log
from srb.runtime.modules import Module, load_module, task_name
from srb.runtime.setup import Setup
from srb.settings.errors import UserError, require_positive, unknown
from srb.settings.files import expanded
from srb.settings.overrides import parse_overrides
from srb.tasks import scorer_of
from srb.tasks.legged import starts_fallen
from srb.workflows.drive import episode_length_s
from srb.workflows.human import TeleopOptions
from srb.workflows.options import RobotOptions
from srb.workflows.recovery_task import refuse_if_fallen
from srb.workflows.resume import LATEST, options_of, steering_differences

KIND, VERB = "collection", "collect"
COLLECTORS = ("human", "policy", "random", "zero", "observe")


@dataclass(frozen=True)
class CollectOptions:
    """What is left out takes its default, or on resuming the value that the run had."""

    collector: str | None = None
    algo: str | None = None
    model: str | None = None
    num_episodes: int | None = None
    horizon: int | None = None
    success_only: bool = False
    review: bool = False
    intervene: bool = False
    teleop: TeleopOptions = field(default_factory=TeleopOptions)


@dataclass(frozen=True)
class Collection:
    options: CollectOptions
    num_episodes: int
    horizon: int
    module: Module
    setup: Setup
    model: Model | None
    description: Description
    file_name: str
    folder: Path | None = None
    """Of the run that it resumes."""
    last_episode: int = -1
    """In that run's log."""

    def header(self) -> Record:
        return {
            "kind": KIND,
            "options": asdict(self.options),
            "chosen_hardware": list(self.setup.hardware),
            "dataset": self.file_name,
            "policy_sha256": self.description.policy_sha256,
            "episode_s": self.horizon * self.module.contract.period_s,
        }


def plan_collection(
    env_id: str | None, robot: RobotOptions, options: CollectOptions, logdir: Path
) -> Collection:
    if env_id is None:
        raise UserError("`collect` needs --env, such as waypoint_navigation, or --resume.")
    require_positive("--num_episodes", options.num_episodes)
    require_positive("--horizon", options.horizon)
    collector = _collector(options)
    settings = parse_overrides(robot.overrides, ("env", *PROFILE_GROUPS))
    module = load_module(env_id)
    if collector == "random":
        refuse_if_fallen(module.contract, "The random collector", "Give --model, or --collector observe")
    if episode_length_s(module, settings["env"]) != module.episode_length_s:
        raise UserError("`collect` counts an episode in steps. Give --horizon, not env.episode_length_s.")
    if options.success_only and not (options.review or scorer_of(module.task, module.contract).SUCCESS_RULE):
        raise UserError(
            f"--success_only needs a sign of success, and {module.task} has none. "
            "Add --review, and judge each episode yourself."
        )
    model = _model(options, module, logdir) if collector == "policy" else None
    description = Description(
        task=module.task,
        contract=module.contract,
        controller=collector,
        algo=(model.algo or options.algo) if model else None,
        model=str(model.weights) if model else None,
        model_artifact=str(model.artifact) if model and model.artifact else None,
        policy_sha256=model.sha256 if model else None,
    )
    label = "" if collector == "human" else f"{description.algo or collector}_"
    return Collection(
        replace(options, collector=collector, model=str(model.path) if model else None),
        options.num_episodes or 100,
        options.horizon or _usual_horizon(module, collector),
        module,
        replace(robot.setup(module, settings), only_listens=collector == "observe"),
        model,
        description,
        f"demos_{task_name(label)}{datetime.now(timezone.utc):%Y-%m-%d_%H-%M-%S}.hdf5",
    )


def _usual_horizon(module: Module, collector: str) -> int:
    if starts_fallen(module.contract) and collector != "observe":
        # Or else the guard ends a failing attempt just short of the horizon, and begins another.
        return round(module.episode_length_s / module.contract.period_s)
    return 400


def _collector(options: CollectOptions) -> str:
    names_policy = bool(options.algo or options.model)
    collector = options.collector or ("policy" if names_policy else "human")
    if collector not in COLLECTORS:
        raise unknown("collector", collector, COLLECTORS)
    if collector == "policy" and not names_policy:
        raise UserError("The policy collector needs --model, or --algo for the newest that it trained.")
    if collector != "policy" and names_policy:
        raise UserError(f"The {collector} collector runs no policy. Leave out --algo and --model, or it.")
    if options.intervene and collector != "policy":
        raise UserError("--intervene takes over from a policy. Give --model, or leave it out.")
    if options.teleop != TeleopOptions() and not (collector == "human" or options.intervene):
        raise UserError(f"The {collector} collector reads no device. Leave out the devices' options.")
    return collector


def _model(options: CollectOptions, module: Module, logdir: Path) -> Model:
    model = load_model(options.model, module.task, module.contract, algo=options.algo, logdir=logdir)
    require_quick(model.source, module.contract, model.path)
    return model


def plan_the_rest(
    run: str | Path, env_id: str | None, robot: RobotOptions, options: CollectOptions, logdir: Path
) -> Collection:
    folder = (_latest(env_id, logdir) if run == LATEST else expanded(run)).resolve()
    header: Record = {}
    last_episode = -1
    for record in read_log(folder):
        header = record if record.get("event") in ("run_start", "run_resume") else header
        last_episode = record.get("ep", last_episode)
    if header.get("kind") != KIND:
        raise UserError(f"{folder} is not a run of `collect`. Give --resume the folder of one.")
    claim_log(folder).close()
    had = header["options"]
    teleop = had["teleop"] | {"devices": tuple(had["teleop"]["devices"])}
    options = replace(_filled(options, had, robot), teleop=_filled(options.teleop, teleop, robot))
    robot = options_of(header, header["chosen_hardware"], robot)
    plan = plan_collection(env_id or header["task"], robot, options, logdir)
    differences = {
        "--env": plan.module.task != header["task"],
        "the module": plan.module.contract.model_dump(mode="json") != header["contract"],
        "--collector": options.collector != had["collector"],
        "the policy": plan.description.policy_sha256 != header["policy_sha256"],
        "--hardware": list(plan.setup.hardware) != header["chosen_hardware"],
        "--success_only": options.success_only != had["success_only"],
        **steering_differences(header, plan.setup),
    }
    if different := [what for what, differs in differences.items() if differs]:
        raise UserError(
            f"One dataset cannot mix these with what {folder} began with: {', '.join(different)}. "
            "Leave out --resume for a new dataset; with --resume alone, this one keeps its settings."
        )
    return replace(plan, file_name=header["dataset"], folder=folder, last_episode=last_episode)


def _filled(given: Any, had: Record, robot: RobotOptions) -> Any:
    """`given`, with the run's value in place of each option that was left out."""
    return replace(given, **{name: had[name] for name in vars(given) if robot.left_out(given, name)})


def _latest(env_id: str | None, logdir: Path) -> Path:
    logs = logdir.glob(f"{task_name(env_id) if env_id else '*'}/{VERB}/*/{LOG_NAME}")
    for log in sorted(logs, key=lambda log: log.parent.name, reverse=True):
        with suppress(UserError):  # It ended before it began.
            next(read_log(log))
            return log.parent
    raise UserError(f"There is no collection in {logdir}. Give --resume the folder of one.")
