"""The commands of `srb real_agent` that make or read a validation."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from srb.cli import completion
from srb.cli import options as o
from srb.cli.descriptions import describe_comparison, describe_replay, describe_summary
from srb.cli.output import Result, errors_as, print_result, report
from srb.settings.errors import UserError, Verdict

app = typer.Typer()

VERDICT_COMMANDS = ("validate", "rehearse", "rebuild-summary", "replay-twin", "compare")

Checkpoint = Annotated[
    str | None,
    Option(metavar="PATH|NAME", help="A model in place of the spec's.", autocompletion=completion.models),
]
EXIT_CODES = (
    "Exit codes: 0, the criteria are met; 1, a threshold is missed; 2, crashes; 3, drift from earlier runs; "
    "4, bad input, a robot that is not ready, a dry run, or a validation that was not on hardware."
)


@app.command(
    "rehearse", help="Validate against a twin that it starts itself.", epilog=f"{o.TWIN_KEYS}\n\n{EXIT_CODES}"
)
@app.command("validate", help="Run a spec on the robot, and give a verdict.", epilog=EXIT_CODES)
def validate(
    context: typer.Context,
    spec: Annotated[
        str | None,
        Option(
            metavar="PATH|NAME",
            help="A spec file, or the name of one in specs/ or of a shipped one.",
            autocompletion=completion.specs,
        ),
    ] = None,
    overrides: o.Overrides = None,
    checkpoint: Checkpoint = None,
    episodes: o.Episodes = None,
    storage_root: Annotated[
        Path | None, Option(metavar="DIR", help="Where runs go, in place of the spec's.")
    ] = None,
    resume: Annotated[
        str | None, Option(metavar="[DIR]", help="Finish a run; by default the latest.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Try the spec and the storage alone. Exits with 4.")
    ] = False,
    hardware: o.Hardware = None,
    profile: o.Profile = None,
    speed_scale: o.SpeedScale = 1.0,
    recover: o.Recover = None,
    sync: o.Sync = False,
    transport: o.Transport = "auto",
    wandb: Annotated[bool, Option("--wandb", help="Upload the result to Weights & Biases.")] = False,
    post_status: Annotated[bool, Option("--post-status", help="Set the commit's status on GitHub.")] = False,
    no_tensorboard: Annotated[bool, Option("--no-tensorboard", help="Write no TensorBoard file.")] = False,
    no_rerun_web: Annotated[bool, Option("--no-rerun-web", help="Offer no live view.")] = False,
    yes: o.Yes = False,
    json: o.Json = False,
) -> None:
    from srb.workflows import validate as workflow
    from srb.workflows.options import RobotOptions
    from srb.workflows.plan import SpecChoice

    choice = SpecChoice(spec, checkpoint, episodes, storage_root, recover)
    robot = RobotOptions(
        overrides or (), hardware or (), profile, transport, sync, speed_scale, yes, o.typed(context)
    )
    outlets = workflow.Outlets(wandb, post_status, not no_tensorboard, not no_rerun_web)

    def work() -> Result:
        if dry_run and resume:
            raise UserError("--dry-run cannot finish a run. Leave out one of --dry-run and --resume.")
        if dry_run:
            return workflow.dry_run(choice, outlets)
        if context.info_name == "validate":
            return workflow.validate(choice, robot, outlets, resume=resume)
        from srb.workflows.rehearse import rehearse

        return rehearse(choice, robot, outlets, resume=resume)

    report(work, describe_summary, json, Verdict.INVALID)


@app.command(epilog=EXIT_CODES)
def rebuild_summary(
    session_dir: Annotated[Path, Argument(metavar="RUN", help="The run's folder, or a session of SRB's.")],
    json: o.Json = False,
) -> None:
    """Score a run again from its spec and its log."""
    from srb.workflows.verdict import rebuild_summary

    report(lambda: rebuild_summary(session_dir), describe_summary, json, Verdict.INVALID)


@app.command()
def compare(
    a: Annotated[Path, Argument(metavar="A", help="The folder of the run to compare with.")],
    b: Annotated[Path, Argument(metavar="B", help="The folder of the run in question.")],
    metric: Annotated[
        str, Option(metavar="NAME", help="The metric that the verdict is on.")
    ] = "success_rate",
    json: o.Json = False,
) -> None:
    """Say whether run B is better than run A."""
    from srb.workflows.compare import compare

    report(lambda: compare(a, b, metric), describe_comparison, json, Verdict.INVALID)


@app.command()
def replay_twin(
    session: Annotated[Path, Option(metavar="DIR", help="The run's folder.")],
    baseline: Annotated[
        Path | None,
        Option(metavar="FILE", help="A simulated run; by default, the run's own starts are simulated."),
    ] = None,
    checkpoint: Annotated[
        str | None, Option(metavar="PATH|NAME", help="The run's policy, if it has moved.")
    ] = None,
    save: Annotated[
        Path | None, Option(metavar="FILE.rrd", help="Write the replay, and open no viewer.")
    ] = None,
    json: o.Json = False,
) -> None:
    """Show the real and the simulated robot in 3-D."""
    from srb.workflows.replay import replay_twin

    def show(result: Result) -> None:
        print_result(result, describe_replay, json)

    with errors_as(Verdict.INVALID):
        replay_twin(session, baseline, save, checkpoint, show)
