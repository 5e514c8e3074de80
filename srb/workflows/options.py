"""The options that every verb on a robot shares."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from srb.hardware.profile import load_profile
from srb.runtime.cycle import Cycle
from srb.runtime.modules import Module
from srb.runtime.operator import Operator
from srb.runtime.robot import Robot
from srb.runtime.session import Link, Recording, session
from srb.runtime.setup import Setup
from srb.runtime.signals import interruptible
from srb.runtime.terminal import ask_questions, attended, confirm_arming, has_keyboard, require_operator


@dataclass(frozen=True)
class RobotOptions:
    overrides: Sequence[str] = ()
    hardware: Sequence[str] = ()
    profile: str | Path | dict[str, Any] | None = None
    transport: str = "auto"
    sync: bool = False
    speed_scale: float = 1.0
    yes: bool = False
    """Arm without asking."""
    explicit: Collection[str] = ()
    """The options that were typed, by field, so that resuming can tell one from its default."""

    def left_out(self, options: Any, name: str) -> bool:
        """`options` are these, or another dataclass of the same command."""
        return name not in self.explicit and getattr(options, name) == getattr(type(options)(), name)

    def setup(self, module: Module, settings: dict[str, Any], hardware: Sequence[str] = ()) -> Setup:
        """`settings` are the parsed overrides. `hardware` ranks below the option and above the module's."""
        adapters = self.hardware or hardware or module.hardware
        profile = load_profile(self.profile, settings, adapters)
        return Setup(
            module.task, module.contract, adapters, profile, self.transport, self.sync, self.speed_scale
        )


@contextmanager
def operated(
    setup: Setup,
    recording: Recording,
    *,
    yes: bool,
    arm: bool = True,
    operator: Operator | None = None,
    human: Link | None = None,
) -> Iterator[Cycle]:
    """A session with an operator: the question before arming, signals, the keys and the status.

    `human` is whoever gives the actions from outside: a person's devices, or a policy over ROS.
    """
    ask, operator = arm and not yes, operator or Operator()
    robot = Robot(setup)
    if ask:
        require_operator()
    operator.require_controls(robot.bus, has_keyboard())
    confirm = partial(confirm_arming, robot) if ask else None
    if not ask and robot.questions() and has_keyboard():
        confirm = partial(ask_questions, robot)
    with (
        interruptible(robot.hurry),
        session(robot, arm=arm, confirm=confirm, recording=recording, link=human) as cycle,
        attended(cycle, operator.press),
    ):
        operator.serve(robot.bus)
        yield cycle
        if robot.can_finish:
            cycle.finish()  # While the stop key still works.
