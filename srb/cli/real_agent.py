"""`srb real_agent`. Each command imports its workflow late, so that --help stays quick."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from srb.cli import options as o
from srb.cli.output import Finished, describe_checkup, describe_run, describe_summary, errors_as, report
from srb.settings.errors import Exit, Verdict

app = o.group("Run on a robot, or on its twin.")

VERDICT_COMMANDS = ("validate", "rehearse", "rebuild-summary", "replay-twin")


@app.command("sim2real_gen", hidden=True)
@app.command()
def gen(
    env: o.Env,
    overrides: o.Overrides = None,
    hardware: o.Hardware = None,
    check: Annotated[
        bool, Option("--check", help="Write nothing; exit 1 if the module has drifted.")
    ] = False,
) -> None:
    """Write ./srb_real/<id>.py from a simulated env."""
    from srb.workflows.gen import gen

    with errors_as():
        module = gen(env, overrides or (), hardware or (), check=check)
    if not check:
        print(f"[gen] {'wrote' if module.diff else 'unchanged'}: {module.path}")
    elif not module.diff:
        print(f"[gen --check] up to date: {module.path}")
    else:
        state = f"{module.diff}[gen --check] out of date" if module.existed else "[gen --check] missing"
        print(f"{state}: {module.path}. Run the same command without --check.", file=sys.stderr)
        raise Finished(Exit.FAILED)


@app.command("eval", help="Run a policy.")
@app.command("rand", help="Send random actions.")
@app.command("zero", help="Send zero actions.")
def drive(
    context: typer.Context,
    env: o.Env,
    overrides: o.Overrides = None,
    model: o.Model = None,
    hardware: o.Hardware = None,
    profile: o.Profile = None,
    episodes: o.Episodes = None,
    duration: o.Duration = None,
    speed_scale: o.SpeedScale = 1.0,
    shadow: Annotated[bool, Option("--shadow", help="Show what would be sent, and send nothing.")] = False,
    sync: o.Sync = False,
    transport: o.Transport = "auto",
    logdir: o.Logdir = Path("logs"),
    yes: o.Yes = False,
    json: o.Json = False,
) -> None:
    from srb.workflows.drive import drive
    from srb.workflows.options import RobotOptions

    robot = RobotOptions(overrides or (), hardware or (), profile, transport, sync, speed_scale, yes)
    verb = str(context.info_name)
    report(
        lambda: drive(
            verb,
            env,
            robot,
            model=model,
            episodes=episodes,
            duration_s=duration,
            shadow=shadow,
            logdir=logdir,
        ),
        describe_run,
        json,
    )


@app.command()
def doctor(
    env: o.Env,
    overrides: o.Overrides = None,
    hardware: o.Hardware = None,
    profile: o.Profile = None,
    transport: o.Transport = "auto",
    json: o.Json = False,
) -> None:
    """Check the live robot; send no command."""
    from srb.workflows.doctor import doctor
    from srb.workflows.options import RobotOptions

    robot = RobotOptions(overrides or (), hardware or (), profile, transport)
    report(lambda: doctor(env, robot), describe_checkup, json)


TWIN_KEYS = (
    "Settings: twin.seed, twin.delay_s, twin.slip (0 to 1), twin.noise_m, twin.noise_rad, "
    "twin.dropout_rate_hz, twin.dropout_s, twin.command_timeout_s."
)


@app.command("rehearse", help="Validate against a twin that it starts itself.", epilog=TWIN_KEYS)
@app.command("validate", help="Run a spec on the robot, and give a verdict.")
def validate(
    context: typer.Context,
    spec: o.Spec,
    overrides: o.Overrides = None,
    checkpoint: o.Checkpoint = None,
    episodes: o.Episodes = None,
    storage_root: o.StorageRoot = None,
    hardware: o.Hardware = None,
    profile: o.Profile = None,
    speed_scale: o.SpeedScale = 1.0,
    sync: o.Sync = False,
    transport: o.Transport = "auto",
    yes: o.Yes = False,
    json: o.Json = False,
) -> None:
    from srb.workflows.options import RobotOptions
    from srb.workflows.validate import SpecChoice, validate

    choice = SpecChoice(spec, checkpoint, episodes, storage_root)
    robot = RobotOptions(overrides or (), hardware or (), profile, transport, sync, speed_scale, yes)
    if context.info_name == "rehearse":
        from srb.workflows.rehearse import rehearse

        report(lambda: rehearse(choice, robot), describe_summary, json, Verdict.INVALID)
    else:
        report(lambda: validate(choice, robot), describe_summary, json, Verdict.INVALID)


@app.command()
def rebuild_summary(
    session_dir: Annotated[Path, Argument(help="The run's folder.")], json: o.Json = False
) -> None:
    """Score a run again from its spec and its log."""
    from srb.workflows.validate import rebuild_summary

    report(lambda: rebuild_summary(session_dir), describe_summary, json, Verdict.INVALID)


@app.command()
def replay_twin(
    session: Annotated[Path, Option(metavar="DIR", help="The run's folder.")],
    baseline: Annotated[
        Path | None, Option(metavar="FILE", help="A simulated run; by default the folder's own.")
    ] = None,
    save: Annotated[
        Path | None, Option(metavar="FILE.rrd", help="Write the replay, and open no viewer.")
    ] = None,
) -> None:
    """Show the real and the simulated rover in 3-D."""
    from srb.workflows.replay import replay_twin

    with errors_as(Verdict.INVALID):
        replay_twin(session, baseline, save)
    if save:
        print(f"Replay: {save}")


@app.command(epilog=TWIN_KEYS)
def twin(
    overrides: o.Overrides = None,
    env: o.Env = "waypoint_navigation",
    profile: o.Profile = None,
    domain: Annotated[int | None, Option(min=0, max=232, metavar="N", help="By default, a free one.")] = None,
    duration: Annotated[float | None, Option(metavar="SECONDS", help="End after this long.")] = None,
    transport: o.Transport = "auto",
) -> None:
    """Serve a simulated rover on ROS 2, on loopback."""
    from srb.workflows.twin import serve_twin

    def announce(network: dict[str, str], topics: Sequence[str]) -> None:
        print(f"The twin is up, on {', '.join(topics)}. Ctrl-C ends it. To join it from another terminal:")
        print("  export " + " ".join(f"{name}={value}" for name, value in network.items()), flush=True)

    with errors_as():
        serve_twin(
            env,
            overrides or (),
            announce,
            profile=profile,
            transport=transport,
            domain=domain,
            duration_s=duration,
        )
