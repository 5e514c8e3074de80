"""`srb real_agent identify`."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from srb.hardware.profile import PROFILE_GROUPS
from srb.identification.analysis import Analysis, analyse, read_recording
from srb.identification.estimates import CONFIDENCE, Fit
from srb.identification.excitation import plan_excitation
from srb.identification.profile import Profile, legs_profile
from srb.identification.recording import Recording
from srb.recording.folders import new_run_folder
from srb.runtime.modules import load_module
from srb.runtime.robot import Robot
from srb.settings.errors import Exit, UserError, require
from srb.settings.files import expanded, write_json
from srb.settings.overrides import parse_overrides
from srb.workflows.drive import Driver, RunOptions, run_verb
from srb.workflows.options import RobotOptions
from srb.workflows.recovery_task import refuse_if_fallen

log = logging.getLogger(__name__)

VERB = "identify"
RESULT_NAME, PLOT_NAME, TWIN_NAME, RANGES_NAME = (
    "identified.json",
    "fit.png",
    "twin.yaml",
    "randomisation.yaml",
)
_QUANTITIES = ("gain", "delay_s", "time_constant_s")
_OF_A_LAG, _OF_A_LEG = ("response_time_s",), ("friction_n_m", "damping_n_m_s", "armature_kg_m2")


def identify(
    place: str | Path,
    *,
    command: str | None = None,
    response: str | None = None,
    logdir: Path = Path("logs"),
    folder: Path | None = None,
) -> dict[str, Any]:
    """Writes into `folder`, or else into a new one under `logdir`. The recording is left as it is."""
    _require_tools()
    place = expanded(place)
    recording = read_recording(place, command, response)
    analysis = analyse(recording)
    if not analysis.fits:
        raise UserError(
            f"{place} has no usable response to {recording.command}. Pick another with --response."
        )
    profile = _profile(recording, analysis) or Profile()
    folder = folder or new_run_folder(logdir / VERB)
    keys = (*_QUANTITIES, *(_OF_A_LEG if recording.legs else _OF_A_LAG))
    result = {
        "exit_code": int(Exit.OK if any(fit.estimates for fit in analysis.fits) else Exit.FAILED),
        "format_version": 1,
        "recording": str(place.resolve()),
        "kind": recording.kind,
        "command": recording.command,
        "confidence": CONFIDENCE,
        "channels": [_channel(fit, keys) for fit in analysis.fits],
        "wheel_limit": analysis.wheel_limit and analysis.wheel_limit._asdict(),
        "notes": [*recording.notes, *profile.notes],
        "twin_with_profile": [_channel(fit, keys) for fit in profile.replayed],
        "run_dir": str(folder),
        **_write_files(folder, analysis, profile),
    }
    write_json(folder / RESULT_NAME, result)
    return result


def excite_and_identify(
    env_id: str,
    options: RobotOptions,
    *,
    command: str | None = None,
    duration_s: float | None = None,
    logdir: Path = Path("logs"),
) -> dict[str, Any]:
    """Records the test motion as a run, and identifies that. A run that was stopped is not identified."""
    _require_tools()
    module = load_module(env_id)
    refuse_if_fallen(module.contract, "The test motion", "Give a walker's --env, such as locomotion")
    setup = options.setup(module, parse_overrides(options.overrides, PROFILE_GROUPS))
    Robot(setup).close()  # Bad limits or a bad speed scale are refused before the motion is announced.
    motion = plan_excitation(setup, command, duration_s)
    log.warning("%s", motion.words)
    length = f"env.episode_length_s={len(motion.actions) * module.contract.period_s:.3f}"
    # Whatever the profile says, only this run's command line can answer in the operator's place.
    unanswered = ["hardware.unitree.feet_in_the_air=false"] if "unitree" in setup.hardware else []
    options = replace(options, overrides=[*unanswered, *options.overrides, length])
    driver = Driver(motion, {}, tries_the_task=False)
    run = run_verb(VERB, module, options, RunOptions(episodes=1, logdir=logdir), lambda *_: driver)
    if run["exit_code"]:
        log.error("Not identified. For what was recorded: srb real_agent identify %s", run["run_dir"])
        return run | {"channels": []}
    return identify(run["run_dir"], command=motion.term, folder=Path(run["run_dir"]))


def _require_tools() -> None:
    for module in ("mujoco", "matplotlib"):
        require(module, "sim", "Identification")


def _profile(recording: Recording, analysis: Analysis) -> Profile | None:
    from srb.identification.base_profile import base_profile

    if recording.joints:
        return Profile(
            notes=["No profile, friction, damping or armature: those need a legged robot's model."]
        )
    return legs_profile(analysis.fits) if recording.legs else base_profile(recording.base, analysis)


def _channel(fit: Fit, keys: tuple[str, ...]) -> dict[str, Any]:
    found = {key: [round(one, 6) for one in fit.estimates.get(key, ())] for key in keys}
    return {
        "name": fit.name,
        "response": fit.source,
        **{key: values[0] if values else None for key, values in found.items()},
        "intervals": {key: values[1:] or None for key, values in found.items()},
        "held_out_explained": fit.explained,
        "undetermined": fit.undetermined,
    }


def _write_files(folder: Path, analysis: Analysis, profile: Profile) -> dict[str, str | None]:
    from srb.identification.plot import plot_fits

    if drawn := [fit for fit in analysis.fits if fit.curves]:
        plot_fits(drawn, folder / PLOT_NAME)
    if profile.twin and profile.ranges:
        profile.twin.save(folder / TWIN_NAME)
        profile.ranges.save(folder / RANGES_NAME)
    names = {"plot": PLOT_NAME, "twin_profile": TWIN_NAME, "randomisation": RANGES_NAME}
    return {key: str(folder / name) if (folder / name).exists() else None for key, name in names.items()}
