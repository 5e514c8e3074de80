"""`RealEnv`: a robot as an ordinary Gymnasium env."""

import logging
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import gymnasium

from srb.contract import spaces
from srb.contract.inputs import Inputs
from srb.hardware.adapter import Adapter
from srb.hardware.profile import PROFILE_GROUPS, load_profile
from srb.recording.folders import new_run_folder
from srb.runtime.cycle import Cycle
from srb.runtime.episodes import end_reason
from srb.runtime.modules import FOLDER, Module, read_module
from srb.runtime.robot import Robot
from srb.runtime.session import Recording, session
from srb.runtime.setup import Setup
from srb.settings.errors import Fault, UserError, require_positive
from srb.settings.overrides import parse_overrides
from srb.tasks.legged import RECOVERY

log = logging.getLogger(__name__)


class RealEnv(gymnasium.Env[spaces.Observation, Any]):
    """The base of every generated env. It connects at the first `reset`, and moves only with `arm=True`.

    A fault stops the robot and raises `Fault`, from then on also from `reset`, until `clear_fault`.
    """

    MODULE: ClassVar[Module]

    def __init__(
        self,
        *,
        arm: bool = False,
        hardware: Sequence[str | Adapter] = (),
        profile: str | Path | None = None,
        overrides: Sequence[str] = (),
        transport: str = "auto",
        sync: bool = False,
        speed_scale: float = 1.0,
        episode_length_s: float | None = None,
        logdir: str | Path | None = None,
        recover: bool | str | Path = False,
        render_mode: str | None = None,
    ) -> None:
        """`recover` is a policy that gets a fallen walker up, or True for the shipped one.

        `render_mode` is for the trainers that always give one. Nothing is rendered.
        """
        module = self.MODULE
        self.observation_space = spaces.observation_space(module.contract)
        self.action_space = spaces.action_space(module.contract)
        hardware = hardware or module.hardware
        settings = load_profile(profile, parse_overrides(overrides, PROFILE_GROUPS), hardware)
        self._setup = Setup(module.task, module.contract, hardware, settings, transport, sync, speed_scale)
        if recover:
            from srb.workflows.recovery_policy import load_recovery

            recovery = load_recovery(RECOVERY if recover is True else str(recover), module)
            self._setup = replace(self._setup, recovery=recovery)
        self._robot: Robot | None = Robot(self._setup)  # Bad settings show here, with no I/O.
        self._arm = arm
        require_positive("episode_length_s", episode_length_s)
        self._length_s = episode_length_s or module.episode_length_s
        self._action_size, self._inputs = module.contract.action_size, Inputs(module.contract)
        self._recording = Recording(Path(logdir), lambda: new_run_folder(Path(logdir))) if logdir else None
        self._cycle: Cycle | None = None
        self._latched: Fault | None = None
        self._session = ExitStack()
        weakref.finalize(self, _end, self._session)  # Also at exit, for a program that never calls close().

    @property
    def fault(self) -> Fault | None:
        return self._latched or (self._cycle.robot.fault if self._cycle else None)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[spaces.Observation, dict[str, Any]]:
        super().reset(seed=seed)
        if self._latched:
            raise self._latched
        if self._cycle is None:
            robot, self._robot = self._robot or Robot(self._setup), None
            try:
                opening = session(robot, arm=self._arm, recording=self._recording)
                self._cycle = self._session.enter_context(opening)
            except BaseException:
                self._latched = robot.fault  # Such as an emergency stop during the checks.
                raise
            if not self._arm:
                log.warning("This env only reads: it was made without arm=True, so it sends nothing.")
        self._cycle.begin()
        return self._observation(self._cycle), {"armed": self._arm}

    def step(self, action: Any) -> tuple[spaces.Observation, float, bool, bool, dict[str, Any]]:
        cycle = self._cycle
        if cycle is None:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        try:
            values = spaces.flat_action(self.MODULE.contract, action, self._action_size)
        except BaseException as error:
            cycle.fail(error)
            raise
        handovers = cycle.handovers
        cycle.step(values)
        ledger = cycle.ledger
        try:  # A scorer may be the user's.
            ledger.score()
            # At every step, since a wrapper or the caller may end the episode at any of them.
            success, metrics = not ledger.has_fallen and ledger.scorer.succeeded(), ledger.scorer.metrics()
        except BaseException as error:
            cycle.fail(error)
            raise
        record, reason = ledger.last, end_reason(cycle, self._length_s)
        info = {
            "wanted": list(record["wanted"]),  # Copies, since the gate and the log still use theirs.
            "sent": record["sent"] and list(record["sent"]),
            "success": success,
            "has_fallen": ledger.has_fallen,
            "episode_metrics": metrics,
        }
        if cycle.handovers != handovers:
            info["restarted"] = True
        if reason:
            cycle.end(reason)
        observation = self._observation(cycle)
        return (
            observation,
            record["rew"],
            reason == "task_terminated",
            reason == "time_limit_truncation",
            info,
        )

    def _observation(self, cycle: Cycle) -> spaces.Observation:
        return spaces.arranged(self._setup.contract, self._inputs.of(cycle.observation, cycle.arrays))

    def clear_fault(self) -> None:
        """For the operator, once the cause is gone. The next `reset` makes every check again, and arms."""
        self.close()
        self._latched = None

    def close(self) -> None:
        cycle, self._cycle = self._cycle, None
        _end(self._session)
        self._latched = self._latched or (cycle.robot.fault if cycle else None)


def register(module: Module) -> type[RealEnv]:
    """Make the module's env, and register it. The latest one of a name is the one that counts."""
    env: Any = type("Env", (RealEnv,), {"MODULE": module})
    _register(module.task, env)
    return env  # type: ignore[no-any-return]


def register_file(path: str | Path) -> Callable[..., RealEnv]:
    """A module with gaps, or a damaged one, is registered too, and says what is wrong when it is made."""
    try:
        return register(read_module(Path(path)))
    except UserError as error:
        problem = str(error)

    def refuse(**_: Any) -> RealEnv:
        raise UserError(problem)

    _register(Path(path).stem, refuse)
    return refuse


def _register(task: str, make: Any) -> None:
    env_id = f"{FOLDER}/{task}"
    gymnasium.registry.pop(env_id, None)
    try:
        # Gymnasium's checker would spend the first period on checks that the contract has made already.
        gymnasium.register(env_id, make, nondeterministic=True, disable_env_checker=True)
    except gymnasium.error.Error as error:
        log.warning("Warning: %s is not registered with Gymnasium: %s", env_id, error)


def _end(open_session: ExitStack) -> None:
    with suppress(Fault):  # `fault` keeps it; closing is how a program deals with one.
        open_session.close()
