"""`srb real_agent collect`."""

import logging
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from srb.datasets.reader import open_dataset
from srb.datasets.rows import Ending, Row
from srb.datasets.store import pack, relink
from srb.datasets.summary import summarise
from srb.datasets.writer import DatasetWriter
from srb.policies.sources import RandomSource, Source, ZeroSource, random_ranges
from srb.recording.folders import new_run_folder, utc_stamp
from srb.runtime.curator import CONTROLS, Curator, Decision
from srb.runtime.cycle import Cycle
from srb.runtime.operator import STILL_DRIVEN
from srb.runtime.session import Recording
from srb.settings.errors import Exit, UserError
from srb.tasks.legged import starts_fallen
from srb.workflows.collect_legged import LeggedObserver, RecoveryObserver
from srb.workflows.collect_plan import VERB, Collection, CollectOptions, plan_collection, plan_the_rest
from srb.workflows.collect_sources import Collector, Intervention, Listener, Observer
from srb.workflows.human import Human, make_human
from srb.workflows.options import RobotOptions, operated
from srb.workflows.outcome import Outcome

log = logging.getLogger(__name__)

FOLDER = "datasets"
ATTEMPTS_AN_EPISODE = 3


def collect(
    env_id: str | None,
    robot: RobotOptions,
    options: CollectOptions,
    *,
    resume: str | Path | None = None,
    logdir: Path = Path("logs"),
) -> dict[str, Any]:
    """Collect until the dataset has its episodes, or until a fault or a signal. Returns the result."""
    if resume:
        plan = plan_the_rest(resume, env_id, robot, options, logdir)
        if plan.folder and _lacks_only_packing(plan.folder / FOLDER / plan.file_name, plan):
            return _conclude(plan, plan.folder, Outcome())
    else:
        plan = plan_collection(env_id, robot, options, logdir)
    kind = plan.description.controller
    arm, human = kind != "observe", None
    curator = Curator(review=plan.options.review, sets_scene=arm and starts_fallen(plan.module.contract))
    if kind == "human" or plan.options.intervene:
        human = make_human(plan.options.teleop, plan.module, plan.setup)
        human.on_button = curator.press_button
    folder = cache(lambda: plan.folder or new_run_folder(logdir / plan.module.task / VERB))
    recording = Recording(plan.folder or logdir, folder, plan.header())
    with (
        ExitStack() as afterwards,
        Outcome() if arm else Outcome(STILL_DRIVEN) as outcome,
        operated(plan.setup, recording, yes=robot.yes, arm=arm, operator=curator, human=human) as cycle,
    ):
        outcome.started = True
        collector, description = _collector(plan, cycle, human), plan.description
        if isinstance(collector, Listener):
            description = description.model_copy(update={"unheard_terms": tuple(collector.unheard_terms)})
            afterwards.callback(collector.warn_of_silence)
        writer = DatasetWriter(folder() / FOLDER / plan.file_name, description, cycle.robot.trip)
        afterwards.callback(writer.close)
        _Run(plan, cycle, collector, curator, writer).fill()
    return _conclude(plan, folder(), outcome)


def _lacks_only_packing(path: Path, plan: Collection) -> bool:
    """Refuses a dataset that lacks nothing, or is damaged."""
    relink(path, plan.description)
    if not path.exists():
        return False
    with open_dataset(path) as dataset:
        saved = sum(1 for _ in dataset)  # Opens each, so that damage shows before the robot is armed.
        if saved >= plan.num_episodes and not any(dataset.files):
            raise UserError(f"{path} has its {saved} episodes. For more, raise --num_episodes.")
        return saved >= plan.num_episodes


def _collector(plan: Collection, cycle: Cycle, human: Human | None) -> Collector:
    kind, contract = plan.description.controller, plan.module.contract
    if plan.model and human:
        return Intervention(cycle, plan.model.source, human)
    idle = RandomSource(random_ranges(contract)) if kind == "random" else ZeroSource(contract.action_size)
    source: Source = plan.model.source if plan.model else human or idle
    if kind != "observe":
        return Collector(cycle, source)
    if not cycle.robot.rig.relay:
        return Observer(cycle, source)
    return (RecoveryObserver if starts_fallen(contract) else LeggedObserver)(cycle, source)


class _Run:
    def __init__(
        self, plan: Collection, cycle: Cycle, collector: Collector, curator: Curator, writer: DatasetWriter
    ) -> None:
        self._plan, self._cycle, self._collector = plan, cycle, collector
        self._curator, self._writer = curator, writer
        cycle.ledger.episode = plan.last_episode

    def fill(self) -> None:
        plan, cycle, writer = self._plan, self._cycle, self._writer
        cycle.rest_until(lambda: writer.saved >= 0)
        log.info(CONTROLS)
        attempts = ATTEMPTS_AN_EPISODE * (plan.num_episodes - writer.saved)
        while writer.saved < plan.num_episodes and attempts:
            self._curator.wait_for_scene(cycle)
            self._collector.await_start()
            ending, by_operator = self._episode()
            if ending:
                self._save(ending)
            else:
                writer.drop()
                log.info("Discarded%s.", "" if by_operator else ", as it was no success")
            if not by_operator and plan.description.controller != "human":
                attempts -= 1

    def _episode(self) -> tuple[Ending | None, bool]:
        """How it ended, if it is to be kept; and whether the operator decided that."""
        cycle, curator = self._cycle, self._curator
        self._not_hardware, self._started_at = ", ".join(cycle.robot.not_hardware()), utc_stamp()
        self._has_steps = False
        cycle.begin()
        try:
            self._drive()
            # In this order: a decision also signals.
            signalled, early = cycle.robot.rig.signals.terminated, curator.decision
            reason = "task_terminated" if signalled else "time_limit_truncation"
            reason = f"operator_{early.what}" if early else reason
            success = cycle.end(reason, judged=not (early or self._plan.options.review))["success"]
        except BaseException as error:
            cycle.fail(error)  # The robot first.
            self._keep_if_decided()
            raise
        if decision := curator.decide(cycle):
            success = decision.what == "save"
            cycle.ledger.judge(success, decision.by)
        return self._ending(reason, success, decision), bool(decision)

    def _drive(self) -> None:
        cycle, collector = self._cycle, self._collector
        signals, horizon = cycle.robot.rig.signals, self._plan.horizon
        first, seen_at = self._row({}), cycle.robot.time.at(time.monotonic())
        collector.reset()
        self._curator.watch(cycle)
        while not (cycle.steps and (cycle.steps == horizon or signals.terminated)):
            cycle.step(collector.act())
            if cycle.steps == 1:  # Only now is it known when the episode's clock started.
                first.state["times/observed"] = seen_at - cycle.ledger.started_at
                self._writer.add(first)
            cycle.ledger.score()
            row = self._row(collector.columns())
            row.state["times/observed"] = cycle.ledger.elapsed_s()
            self._writer.add(row)
            self._has_steps = True
            if collector.is_over():
                signals.terminated = True

    def _keep_if_decided(self) -> None:
        """A save waits for its step to end. If a fault comes first, the steps before are kept."""
        decision = self._curator.interrupt()
        if not (decision and self._has_steps):
            return
        if ending := self._ending(f"operator_{decision.what}", decision.what == "save", decision):
            self._writer.commit(ending)

    def _ending(self, reason: str, success: bool, decision: Decision | None) -> Ending | None:
        dropped = decision and decision.what in ("discard", "reset")
        if dropped or (self._plan.options.success_only and not success):
            return None
        attributes = {
            "success": success,
            "judged_by": decision.by if decision else "task",
            "term_reason": reason,
            "started_at": self._started_at,
            "log_episode": self._cycle.ledger.episode,
            "not_hardware": self._not_hardware,
            **self._collector.attributes(),
        }
        return Ending(reason in ("operator_save", "task_terminated"), attributes)

    def _row(self, step: dict[str, Any]) -> Row:
        cycle, rig, now = self._cycle, self._cycle.robot.rig, time.monotonic()
        state: dict[str, Any] = {
            f"raw/{name}": values for adapter in rig.adapters for name, values in adapter.raw().items()
        }
        for one in rig.inputs:
            state["input_ages/" + one.name.strip("/").replace("/", "__")] = now - one.sampled_at
        return Row(
            cycle.observation, {key: np.asarray(one) for key, one in cycle.arrays.items()}, state, step
        )

    def _save(self, ending: Ending) -> None:
        writer, before = self._writer, self._writer.saved
        writer.commit(ending)
        self._cycle.rest_until(lambda: writer.saved > before)
        verdict = "success" if ending.attributes["success"] else "no success"
        log.info("Saved %d of %d: %s.", writer.saved, self._plan.num_episodes, verdict)


def _conclude(plan: Collection, folder: Path, outcome: Outcome) -> dict[str, Any]:
    path, code = folder / FOLDER / plan.file_name, outcome.exit_code
    result: dict[str, Any] = {"run_dir": str(folder), "faults": outcome.faults, "dataset": None, "demos": []}
    if path.exists():
        try:
            pack(path)
        except (UserError, OSError, RuntimeError) as error:  # h5py raises the last for a failed copy.
            log.error("Not packed: %s", error)
            code = code or int(Exit.FAILED)
        with open_dataset(path) as dataset:
            result |= summarise(dataset)
    if (saved := len(result["demos"])) < plan.num_episodes:
        count = f"Only {saved} of {plan.num_episodes} episodes are" if saved else "No episode is"
        log.warning("%s saved. To carry on: srb real_agent collect --resume %s", count, folder)
    return result | {"exit_code": code or int(Exit.OK if saved else Exit.FAILED)}
