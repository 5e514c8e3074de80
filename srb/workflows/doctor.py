"""`srb real_agent doctor`."""

from contextlib import closing
from dataclasses import asdict
from typing import Any

from srb.hardware.profile import PROFILE_GROUPS
from srb.runtime.modules import load_module
from srb.runtime.robot import Robot
from srb.settings.errors import Exit
from srb.settings.overrides import parse_overrides
from srb.workflows.options import RobotOptions


def doctor(env_id: str, options: RobotOptions) -> dict[str, Any]:
    """Make the checks that come before arming. It creates no publisher on a command topic."""
    settings = parse_overrides(options.overrides, PROFILE_GROUPS)
    with closing(Robot(options.setup(load_module(env_id), settings))) as robot:
        robot.connect(guarded=False)
        preflight = robot.examine()
        carriers, rates = dict(robot.bus.carriers), preflight.input_rates_hz
        return {
            "exit_code": int(Exit.FAILED if preflight.errors else Exit.OK),
            "domain": robot.bus.network.domain,
            "carriers": carriers,
            "inputs": [
                {
                    "name": one.name,
                    "topic": one.topic,
                    "rate_hz": rates[one.name],
                    "hold_age_s": one.hold_age_s,
                    "fault_age_s": one.fault_age_s,
                }
                for one in robot.rig.inputs
            ],
            "findings": [asdict(finding) for finding in preflight.findings],
            "not_hardware_because": robot.not_hardware(),
        }
