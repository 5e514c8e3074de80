"""`srb real_agent collect`."""

import math
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from srb.cli import gen
from srb.cli import options as o
from srb.cli.dataset import describe_totals
from srb.cli.output import Result, report


def _describe(result: Result) -> str:
    return "\n".join(
        [*(describe_totals(result) if result["dataset"] else ()), f"Run:      {result['run_dir']}"]
    )


def collect(
    context: Context,
    env: Annotated[str | None, o.env_option("The env, unless resuming.")] = None,
    overrides: o.Overrides = None,
    collector: Annotated[
        str | None,
        Option(
            metavar="human|policy|random|zero|observe", help="By default policy with a model, else human."
        ),
    ] = None,
    model: o.Model = None,
    algo: o.Algo = None,
    num_episodes: Annotated[
        int | None,
        Option("--num_episodes", "--num-episodes", "--episodes", metavar="N", help="How many to save: 100."),
    ] = None,
    horizon: Annotated[int | None, Option(metavar="N", help="The most steps of an episode: 400.")] = None,
    success_only: Annotated[
        bool, Option("--success_only", "--success-only", help="Keep only the successes.")
    ] = False,
    review: Annotated[bool, Option("--review", help="Wait for a decision after every episode.")] = False,
    intervene: Annotated[
        bool, Option("--intervene", help="A device takes over from the policy while it is moved.")
    ] = False,
    resume: Annotated[
        str | None, Option(metavar="[RUN]", help="Carry on with this run's folder, or with the latest.")
    ] = None,
    teleop_device: o.TeleopDevice = None,
    pos_sensitivity: o.PosSensitivity = 1.0,
    rot_sensitivity: o.RotSensitivity = math.pi,
    invert_controls: o.InvertControls = True,
    hardware: o.Hardware = None,
    profile: o.Profile = None,
    speed_scale: o.SpeedScale = 1.0,
    sync: o.Sync = False,
    transport: o.Transport = "auto",
    logdir: o.Logdir = Path("logs"),
    yes: o.Yes = False,
    json: o.Json = False,
) -> None:
    """Record demonstrations as a dataset."""
    from srb.workflows.collect import collect
    from srb.workflows.collect_plan import CollectOptions
    from srb.workflows.human import TeleopOptions
    from srb.workflows.options import RobotOptions

    if env and not resume:
        gen.generate_if_missing(env, overrides or (), hardware or (), json)
    explicit = ["devices" if name == "teleop_device" else name for name in o.typed(context)]
    robot = RobotOptions(
        overrides or (), hardware or (), profile, transport, sync, speed_scale, yes, explicit
    )
    devices = tuple(teleop_device or TeleopOptions.devices)
    teleop = TeleopOptions(devices, pos_sensitivity, rot_sensitivity, invert_controls)
    options = CollectOptions(
        collector, algo, model, num_episodes, horizon, success_only, review, intervene, teleop
    )
    report(lambda: collect(env, robot, options, resume=resume, logdir=logdir), _describe, json)
