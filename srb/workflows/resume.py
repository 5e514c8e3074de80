"""`--resume`: finding the run, and seeing to it that its rest is the same experiment."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from srb.hardware.profile import PROFILE_GROUPS
from srb.recording.run_log import LOG_NAME, Record, claim_log, read_log
from srb.recording.tally import tally_run
from srb.runtime.setup import Setup
from srb.settings.errors import UserError
from srb.settings.files import expanded
from srb.settings.overrides import flattened
from srb.tasks.own import own_task_sha256
from srb.validation.criteria import shortfalls
from srb.validation.spec import DEFAULT_ROOT, Spec, changes
from srb.workflows.options import RobotOptions
from srb.workflows.plan import Plan, SpecChoice, Unfinished, make_plan

LATEST = "latest"
_TIMEOUTS = ("_age_s", "_timeout_s", "_silence_s")
_VERBS = {"validation": "validate", "rehearsal": "rehearse"}


def plan_the_rest(
    run: str | Path, kind: str, choice: SpecChoice, options: RobotOptions, settings: dict[str, Any]
) -> Plan:
    """Options that are left at their defaults take the values that the run had."""
    folder = (_latest(kind, choice) if run == LATEST else expanded(run)).resolve()
    tally = tally_run(folder)
    header = tally.header
    if header.get("kind") not in _VERBS or "imported" in header:
        raise UserError(f"{folder} is not a run of our `validate` or `rehearse`, so it cannot be resumed.")
    if header["kind"] != kind:
        raise UserError(f"{folder} is a {header['kind']}. Resume it with `{_VERBS[header['kind']]}`.")
    claim_log(folder).close()
    if not shortfalls(tally, header["spec"]["n_episodes"]):
        raise UserError(f"The run in {folder} is complete. `rebuild-summary` gives its verdict.")
    options = options_of(header, header["spec"]["hardware"], options)
    return make_plan(
        replace(choice, spec=choice.spec or Spec.model_validate(header["spec"])),
        options,
        settings,
        Unfinished(folder, tally),
        has_stage=kind == "rehearsal",
    )


def options_of(header: Record, hardware: Sequence[str], options: RobotOptions) -> RobotOptions:
    return replace(
        options,
        hardware=options.hardware or hardware,
        profile=options.profile or header["profile"],
        transport=header["transport"] if options.left_out(options, "transport") else options.transport,
        sync=options.sync or header["sync"],
        speed_scale=header["speed_scale"]
        if options.left_out(options, "speed_scale")
        else options.speed_scale,
    )


def _latest(kind: str, choice: SpecChoice) -> Path:
    spec = choice.load()[0] if choice.spec else None
    root = Path(spec.storage_root if spec else choice.storage_root or DEFAULT_ROOT)
    runs = [log.parent for log in root.glob(f"{spec.task if spec else '*'}/[0-9]*T*/{LOG_NAME}")]
    for folder in sorted(runs, key=lambda folder: folder.name, reverse=True):
        with suppress(UserError):  # It ended before it began.
            if next(read_log(folder)).get("kind") == kind:
                return folder
    raise UserError(f"There is no {kind} in {root}. Give --resume the folder of one.")


def steering_differences(header: Record, setup: Setup) -> dict[str, bool]:
    def steering(profile: dict[str, Any]) -> dict[str, Any]:
        settings = flattened({group: profile[group] for group in PROFILE_GROUPS})
        return {key: value for key, value in settings.items() if not key.endswith(_TIMEOUTS)}

    before, now = (
        steering(header["profile"]),
        steering(setup.profile.model_dump(mode="json", exclude_none=True)),
    )
    return {
        "--sync": setup.sync != header["sync"],
        "--speed-scale": setup.speed_scale != header["speed_scale"],
        **{key: before.get(key) != now.get(key) for key in before | now},
    }


def require_same_experiment(plan: Plan, unfinished: Unfinished) -> None:
    """Files may have moved, and the network and the timeouts may have changed."""
    header, setup = unfinished.tally.header, plan.setup
    differences = {
        "the policy": plan.model.sha256 != header["policy_sha256"],
        "the recovery policy": (setup.recovery and setup.recovery.sha256)
        != header.get("recovery", {}).get("policy_sha256"),
        "the task's file": own_task_sha256(setup.contract.scored_as or setup.task) != header["task_sha256"],
        "the module": (setup.contract.model_dump(mode="json"), plan.episode_s)
        != (header["contract"], header["episode_s"]),
        **steering_differences(header, setup),
        **{
            f"the spec's {key}": not key.startswith(
                ("checkpoint", "recover", "storage_root", "notes", "rerun.")
            )
            for key in changes(Spec.model_validate(header["spec"]), plan.spec)
        },
    }
    if different := [what for what, differs in differences.items() if differs]:
        raise UserError(
            f"{unfinished.folder} must go on as it began, but this differs: {', '.join(different)}. "
            "With --resume alone, it keeps its own settings."
        )
