"""`srb real_agent teleop` and `ros`, whose actions come from outside."""

import math
from pathlib import Path
from typing import Annotated

from typer import Option

from srb.cli import gen
from srb.cli import options as o
from srb.cli.descriptions import describe_run
from srb.cli.output import errors_as, report
from srb.settings.errors import UserError


def teleop(
    env: o.Env,
    overrides: o.Overrides = None,
    teleop_device: o.TeleopDevice = None,
    pos_sensitivity: o.PosSensitivity = 1.0,
    rot_sensitivity: o.RotSensitivity = math.pi,
    invert_controls: o.InvertControls = True,
    hardware: o.Hardware = None,
    profile: o.Profile = None,
    episodes: o.Episodes = None,
    duration: o.Duration = None,
    speed_scale: o.SpeedScale = 1.0,
    shadow: o.Shadow = False,
    transport: o.Transport = "auto",
    logdir: o.Logdir = Path("logs"),
    yes: o.Yes = False,
    json: o.Json = False,
    policy: Annotated[str | None, Option("--algo", "--model", hidden=True)] = None,
) -> None:
    """Drive by hand."""
    from srb.workflows.drive import RunOptions
    from srb.workflows.human import TeleopOptions
    from srb.workflows.options import RobotOptions
    from srb.workflows.teleop import teleop

    with errors_as():
        if policy is not None:
            raise UserError(
                "`teleop` runs no policy, so it takes no --algo or --model. Use `eval` or `collect`."
            )
    gen.generate_if_missing(env, overrides or (), hardware or (), json)
    robot = RobotOptions(overrides or (), hardware or (), profile, transport, False, speed_scale, yes)
    devices = TeleopOptions(
        teleop_device or TeleopOptions.devices, pos_sensitivity, rot_sensitivity, invert_controls
    )
    run = RunOptions(episodes, duration, shadow, logdir)
    report(lambda: teleop(env, robot, run, devices), describe_run, json)


def ros(
    env: o.Env,
    overrides: o.Overrides = None,
    ros_sync: Annotated[
        bool, Option("--ros_sync", "--ros-sync", help="Have each step wait for a new action.")
    ] = False,
    ros_action_timeout: Annotated[
        float | None,
        Option(
            "--ros_action_timeout",
            "--ros-action-timeout",
            metavar="SECONDS",
            help="In place of 5 s for the first action, and 0.5 s for each after it.",
        ),
    ] = None,
    hardware: o.Hardware = None,
    profile: o.Profile = None,
    episodes: o.Episodes = None,
    duration: o.Duration = None,
    speed_scale: o.SpeedScale = 1.0,
    shadow: o.Shadow = False,
    sync: o.Sync = False,
    transport: o.Transport = "auto",
    logdir: o.Logdir = Path("logs"),
    yes: o.Yes = False,
    json: o.Json = False,
    # SRB takes it too, and it has no effect there either.
    unthrottled: Annotated[bool, Option("--ros_unthrottled", "--ros-unthrottled", hidden=True)] = False,
) -> None:
    """Take actions from a topic; publish observations."""
    from srb.workflows.drive import RunOptions
    from srb.workflows.options import RobotOptions
    from srb.workflows.ros_actions import ros_actions

    gen.generate_if_missing(env, overrides or (), hardware or (), json)
    robot = RobotOptions(overrides or (), hardware or (), profile, transport, sync, speed_scale, yes)
    run = RunOptions(episodes, duration, shadow, logdir)
    report(
        lambda: ros_actions(env, robot, run, lockstep=ros_sync, timeout_s=ros_action_timeout),
        describe_run,
        json,
    )
