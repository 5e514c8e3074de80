"""`srb real_agent identify`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from srb.cli import gen
from srb.cli import options as o
from srb.cli.descriptions import table
from srb.cli.output import Result, errors_as, report
from srb.settings.errors import UserError

_HEADS = {
    "gain": ("Gain", 1, 3),
    "delay_s": ("Delay, ms", 1e3, 0),
    "time_constant_s": ("Time constant, ms", 1e3, 0),
    "response_time_s": ("Their sum, ms", 1e3, 0),
    "friction_n_m": ("Friction, N m", 1, 2),
    "damping_n_m_s": ("Damping, N m s", 1, 2),
    "armature_kg_m2": ("Armature, g m²", 1e3, 1),
}
_FOR_A_MOTION = ("env", "hardware", "profile", "duration", "speed_scale", "transport", "yes")


def identify(
    context: typer.Context,
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="PATH", help="A run, a dataset or a ROS 2 bag. With --excite, KEY=VALUE settings instead."
        ),
    ] = None,
    command: Annotated[
        str | None, Option(metavar="NAME", help="The topic or action, if there are several.")
    ] = None,
    response: Annotated[str | None, Option(metavar="NAME", help="The measurement that answers it.")] = None,
    excite: Annotated[
        bool, Option("--excite", help="First record a gentle test motion. The robot MOVES.")
    ] = False,
    env: Annotated[str | None, o.env_option("The robot's env, for --excite.")] = None,
    hardware: o.Hardware = None,
    profile: o.Profile = None,
    duration: Annotated[
        float | None, Option(metavar="SECONDS", help="The length of the test motion.")
    ] = None,
    speed_scale: o.SpeedScale = 1.0,
    transport: o.Transport = "auto",
    logdir: o.Logdir = Path("logs"),
    yes: o.Yes = False,
    json: o.Json = False,
) -> None:
    """Measure a robot's gain and delay.

    It writes them down as settings for the twin, and as ranges for training.
    """
    from srb.workflows.identify import excite_and_identify, identify
    from srb.workflows.options import RobotOptions

    given = words or []
    with errors_as():
        _check(given, excite, env, response, o.typed(context))
    if env is None:
        report(lambda: identify(given[0], command=command, response=response, logdir=logdir), _describe, json)
        return
    gen.generate_if_missing(env, given, hardware or (), json)
    robot = RobotOptions(given, hardware or (), profile, transport, speed_scale=speed_scale, yes=yes)
    report(
        lambda: excite_and_identify(env, robot, command=command, duration_s=duration, logdir=logdir),
        _describe,
        json,
    )


def _check(words: list[str], excite: bool, env: str | None, response: str | None, typed: list[str]) -> None:
    if not excite:
        for name in (name for name in _FOR_A_MOTION if name in typed):
            raise UserError(
                f"--{name.replace('_', '-')} is only for --excite, which moves the robot. Leave it out."
            )
        if len(words) != 1:
            raise UserError(
                "Give one run, dataset or ROS 2 bag; or --excite --env ID to record a test motion."
            )
    elif env is None:
        raise UserError("--excite needs --env, such as --env waypoint_navigation.")
    elif response or any("=" not in word for word in words):
        raise UserError(
            "--excite makes its own recording, so it takes no PATH and no --response. Leave those out."
        )


def _cell(channel: Result, key: str) -> str:
    if channel[key] is None:
        return "?"
    _, scale, digits = _HEADS[key]
    value, low, high = (f"{one * scale:.{digits}f}" for one in (channel[key], *channel["intervals"][key]))
    return f"{value} ({low} to {high})"


def _describe(result: Result) -> str:
    if not (channels := result["channels"]):
        return f"Run: {result['run_dir']}"
    keys = [key for key in _HEADS if key in channels[0]]
    rows = [[channel["name"], *(_cell(channel, key) for key in keys)] for channel in channels]
    lines = [
        f"From {result['command']} to {channels[0]['response']}, with {result['confidence']:.0%} intervals:",
        *table([["", *(_HEADS[key][0] for key in keys)], *rows]),
    ]
    if limit := result["wheel_limit"]:
        lines.append(
            f"The wheels follow commands up to {limit['top_speed_m_s']:.2f} m/s; the gains are for those."
        )
    doubts: dict[str, list[str]] = {}
    for channel in channels:
        for doubt in channel["undetermined"]:
            doubts.setdefault(doubt, []).append(channel["name"])
    for doubt, names in doubts.items():
        lines.append(f"{'Every channel' if len(names) == len(channels) > 2 else ', '.join(names)}: {doubt}")
    lines += result["notes"]
    uses = {
        "plot": "Plot:   ",
        "twin_profile": "Twin:   twin.randomisation=",
        "randomisation": "Ranges: env.randomisation=",
    }
    return "\n".join([*lines, *(start + result[key] for key, start in uses.items() if result[key])])
