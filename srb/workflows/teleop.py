"""`srb real_agent teleop`."""

from dataclasses import asdict
from typing import Any

from srb.runtime.modules import Module
from srb.runtime.setup import Setup
from srb.workflows.drive import Driver, RunOptions, run_verb
from srb.workflows.human import TeleopOptions, make_human
from srb.workflows.options import RobotOptions


def teleop(env_id: str, options: RobotOptions, run: RunOptions, devices: TeleopOptions) -> dict[str, Any]:
    def make_driver(module: Module, setup: Setup) -> Driver:
        human = make_human(devices, module, setup)
        human.on_button = lambda _: human.end_episode()
        return Driver(human, {"teleop": asdict(devices)}, human)

    return run_verb("teleop", env_id, options, run, make_driver)
