"""`srb real_agent`. Each command imports its workflow late, so that --help stays quick."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from srb.cli import collect, doctor, gen, identify, import_policy, teleop, train, validation
from srb.cli import options as o
from srb.cli.descriptions import describe_run
from srb.cli.output import errors_as, report

app = o.group("Run on a robot, or on its twin.")
app.command()(gen.gen)
app.command("sim2real_gen", hidden=True)(gen.gen)
app.command("import", short_help="Take over a legged policy from another project.")(
    import_policy.import_policy
)


def drive(
    context: typer.Context,
    env: o.Env,
    overrides: o.Overrides = None,
    model: o.Model = None,
    algo: o.Algo = None,
    hardware: o.Hardware = None,
    profile: o.Profile = None,
    episodes: Annotated[
        int | None,
        Option(
            metavar="N", envvar="SRB_EVAL_EPISODES", help="How many episodes to run; by default, until ended."
        ),
    ] = None,
    duration: o.Duration = None,
    speed_scale: o.SpeedScale = 1.0,
    recover: o.Recover = None,
    shadow: o.Shadow = False,
    sync: o.Sync = False,
    transport: o.Transport = "auto",
    logdir: o.Logdir = Path("logs"),
    yes: o.Yes = False,
    json: o.Json = False,
) -> None:
    from srb.workflows.drive import RunOptions, drive
    from srb.workflows.options import RobotOptions

    gen.generate_if_missing(env, overrides or (), hardware or (), json)
    robot = RobotOptions(overrides or (), hardware or (), profile, transport, sync, speed_scale, yes)
    run = RunOptions(episodes, duration, shadow, logdir, recover)
    report(lambda: drive(str(context.info_name), env, robot, run, model, algo), describe_run, json)


o.add_runs(app, drive, "Run a policy.")
app.command("train")(train.on_robot)
app.command()(teleop.teleop)
app.command()(teleop.ros)


app.command()(doctor.doctor)
app.command()(collect.collect)
app.command()(identify.identify)
app.add_typer(validation.app)


@app.command(epilog=o.TWIN_KEYS)
def twin(
    overrides: Annotated[list[str] | None, o.settings_argument("Settings, such as twin.delay_s=0.1.")] = None,
    env: Annotated[str | None, o.env_option("An env or an imported module; by default, the rover.")] = None,
    robot: Annotated[str | None, Option(metavar="NAME", help="A legged robot: go2 or g1.")] = None,
    profile: o.Profile = None,
    domain: Annotated[
        int | None, Option(min=0, max=232, metavar="N", help="The ROS domain; by default, a free one.")
    ] = None,
    duration: Annotated[float | None, Option(metavar="SECONDS", help="End after this long.")] = None,
    transport: o.Transport = "auto",
) -> None:
    """Serve a simulated robot on ROS 2, on loopback."""
    from srb.workflows.twin import serve_twin

    def announce(network: dict[str, str], topics: Sequence[str]) -> None:
        print(f"The twin is up, on {', '.join(topics)}. Ctrl-C ends it. To join it from another terminal:")
        print("  export " + " ".join(f"{name}={value}" for name, value in network.items()), flush=True)

    with errors_as():
        serve_twin(
            env,
            overrides or (),
            announce,
            robot=robot,
            profile=profile,
            transport=transport,
            domain=domain,
            duration_s=duration,
        )
