"""`srb real_agent doctor`."""

from contextlib import closing
from dataclasses import asdict
from typing import Any

from srb.hardware.profile import PROFILE_GROUPS, load_profile
from srb.runtime.modules import load_module
from srb.runtime.robot import Robot
from srb.safety.graph_checks import empty_domain
from srb.safety.preflight import TWIN_TOPIC
from srb.settings.errors import Exit
from srb.settings.overrides import parse_overrides
from srb.transport.bus import Bus
from srb.workflows.options import RobotOptions
from srb.workflows.profile_draft import draft_profile
from srb.workflows.survey import discover, hear_frames


def survey(options: RobotOptions) -> dict[str, Any]:
    """What the network offers, and for a wheeled base the draft of a profile. It publishes nothing."""
    settings = parse_overrides(options.overrides, PROFILE_GROUPS)
    profile = load_profile(options.profile, settings, options.hardware)
    timeout_s = profile.safety.connect_timeout_s
    with closing(Bus("real", options.transport, profile.network_interface)) as bus:
        found = discover(bus.transport(TWIN_TOPIC), timeout_s)
        frames = hear_frames(bus, found, timeout_s)
    return {
        "exit_code": int(Exit.OK if found else Exit.FAILED),
        "domain": bus.network.domain,
        "topics": [asdict(offer) | {"frames": sorted(frames.get(offer, ()))} for offer in found],
        "findings": [] if found else [asdict(empty_domain(bus.network))],
        "profile": draft_profile(found, frames),
    }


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
