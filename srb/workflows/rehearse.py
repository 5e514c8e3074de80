"""`srb real_agent rehearse`."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from srb.contract import Contract
from srb.hardware.profile import PROFILE_GROUPS, Profile
from srb.runtime.robot import Robot
from srb.settings.model import parse
from srb.settings.overrides import merge, parse_overrides
from srb.sim.registry import twin_hardware
from srb.sim.twin import is_legged, settled, twin_defaults, twin_of
from srb.sim.twin_process import child_twin
from srb.sim.wire import GROUND_TRUTH_TOPIC, TwinSettings
from srb.tasks.legged import starts_fallen
from srb.transport.isolation import isolated
from srb.workflows.options import RobotOptions
from srb.workflows.plan import SpecChoice
from srb.workflows.validate import Outlets, carry_out, conclude, plan_for

log = logging.getLogger(__name__)


def rehearse(
    choice: SpecChoice,
    options: RobotOptions | None = None,
    outlets: Outlets | None = None,
    *,
    resume: str | Path | None = None,
) -> dict[str, Any]:
    """Validate against a twin on a private domain."""
    options, outlets = options or RobotOptions(), outlets or Outlets()
    settings = parse_overrides(options.overrides, ("twin", *PROFILE_GROUPS))
    plan = plan_for("rehearsal", choice, options, settings, resume)
    before = plan.resumes.tally.header["twin"] if plan.resumes else {}
    faults = parse(
        TwinSettings, twin_defaults(plan.module.contract) | before | settings["twin"], "Overrides", "twin"
    )
    faults = settled(task := twin_of(plan.module.task, plan.module.contract), faults)
    profile = _for_the_twin(plan.setup.profile, faults)
    if is_legged(task):
        profile, hardware = _for_a_legged_twin(profile, faults, plan.module.contract), plan.spec.hardware
    else:
        hardware = plan.spec.hardware or twin_hardware(task)
    setup = replace(plan.setup, profile=profile, hardware=hardware)
    plan = replace(plan, setup=setup, spec=plan.spec.model_copy(update={"hardware": hardware}))
    Robot(plan.setup).close()  # Bad adapters or limits are refused before anything starts.
    with isolated() as network, child_twin(task, faults, profile, plan.setup.transport) as stage:
        log.info("Twin: on loopback, ROS domain %s", network["ROS_DOMAIN_ID"])
        folder, outcome = carry_out(
            plan,
            outlets,
            yes=True,
            set_scene=lambda episode: stage(faults.seed + episode),
            kind="rehearsal",
            not_hardware=["the twin"],
            twin=faults.model_dump(),
            twin_overrides=dict(word.split("=", 1) for word in options.overrides if word.startswith("twin.")),
        )
    return conclude(folder, outcome, outlets)


def _for_the_twin(profile: Profile, faults: TwinSettings) -> Profile:
    """Leaves out what describes only the real robot: its network, its other sensors and its fixed frames."""
    if profile.safety.watch:
        log.warning("Warning: the twin has none of the profile's watched topics, so they are not rehearsed.")
    tf = {
        key: value for key, value in profile.hardware.get("ros_tf", {}).items() if key != "static_transforms"
    }
    hardware = profile.hardware | {"ros_tf": tf}
    if "ros_target" in hardware and not hardware["ros_target"].keys() & {"area", "points"}:
        log.warning("Warning: no goal can reach a rehearsal, so the twin's own target is followed.")
        del hardware["ros_target"]
    safety = profile.safety.model_copy(
        update={"watch": (), "robot_timeout_s": faults.command_timeout_s or None}
    )
    changes = {"network_interface": None, "hardware": hardware, "safety": safety}
    return profile.model_copy(update=changes)


def _for_a_legged_twin(profile: Profile, faults: TwinSettings, contract: Contract) -> Profile:
    """It measures its own speed, hangs from a gantry if it needs one, and has nobody at its remote."""
    steering = profile.hardware.get("velocity_command", {})
    is_unsteered = not steering.get("velocity") and (steering.get("topic") or not any(faults.sticks))
    if is_unsteered and not starts_fallen(contract):
        log.warning(
            "Warning: no velocity can reach this rehearsal, so the command is zero. Give the spec a velocity."
        )
    needs = {
        "body_velocity": {"topic": GROUND_TRUTH_TOPIC},
        "unitree": {"hung_from_gantry": True, "start_by_remote": False},
    }
    safety = profile.safety.model_copy(update={"robot_timeout_s": None})
    return profile.model_copy(update={"hardware": merge(profile.hardware, needs), "safety": safety})
