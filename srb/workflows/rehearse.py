"""`srb real_agent rehearse`."""

import logging
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from srb.hardware.profile import PROFILE_GROUPS, Profile
from srb.recording.tally import tally_run
from srb.runtime.robot import Robot
from srb.settings.errors import require
from srb.settings.model import parse
from srb.settings.overrides import parse_overrides
from srb.sim.registry import make_sim_env
from srb.sim.rollout import simulate
from srb.sim.twin import TwinSettings
from srb.sim.twin_process import child_twin
from srb.transport.isolation import isolated
from srb.validation.publish import BASELINE_NAME, save_recording
from srb.validation.summary import Summary
from srb.workflows.options import RobotOptions
from srb.workflows.validate import SpecChoice, carry_out, conclude, make_plan

log = logging.getLogger(__name__)


def rehearse(choice: SpecChoice, options: RobotOptions | None = None) -> Summary:
    """Validate against a twin on a private domain. The simulator runs the same starts as the baseline."""
    options = options or RobotOptions()
    settings = parse_overrides(options.overrides, ("twin", *PROFILE_GROUPS))
    faults = parse(TwinSettings, settings["twin"], "Overrides", "twin")
    seed = faults.seed
    plan = make_plan(choice, options, settings)
    profile = _for_the_twin(plan.setup.profile, faults)
    plan = replace(plan, setup=replace(plan.setup, profile=profile))
    Robot(plan.setup).close()  # Bad adapters or limits are refused before anything starts.
    require("mujoco", "sim", "A rehearsal")

    with TemporaryDirectory(prefix="srb-baseline-") as scratch:
        env = make_sim_env(plan.module.task, plan.module.env_settings)
        simulate(env, plan.model.source, plan.schedule, seed, Path(scratch))
        with isolated() as network, child_twin(faults, profile, options.transport) as stage:
            log.info("Twin: on loopback, ROS domain %s", network["ROS_DOMAIN_ID"])
            folder, outcome = carry_out(
                plan,
                yes=True,
                set_scene=lambda episode: stage(seed + episode),
                rehearsal=True,
                not_hardware=["the twin"],
                twin=faults.model_dump(),
                sim_metrics=plan.baseline or tally_run(Path(scratch)).metrics(),
            )
        summary = conclude(folder, outcome)
        save_recording(Path(scratch), folder / BASELINE_NAME, "sim")
    return summary


def _for_the_twin(profile: Profile, faults: TwinSettings) -> Profile:
    """Leaves out what describes only the real robot: its network, its other sensors and its fixed frames."""
    if profile.safety.watch:
        log.warning("Warning: the twin has none of the profile's watched topics, so they are not rehearsed.")
    tf = {
        key: value for key, value in profile.hardware.get("ros_tf", {}).items() if key != "static_transforms"
    }
    safety = profile.safety.model_copy(
        update={"watch": (), "robot_timeout_s": faults.command_timeout_s or None}
    )
    changes = {"network_interface": None, "hardware": profile.hardware | {"ros_tf": tf}, "safety": safety}
    return profile.model_copy(update=changes)
