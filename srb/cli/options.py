"""The options that several commands share."""

import inspect
from collections.abc import Callable
from functools import partial, update_wrapper
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from srb.cli import completion
from srb.settings.errors import UserError


def typed(context: typer.Context) -> list[str]:
    """The parameters that are on the command line, whatever their values."""
    sources = {name: context.get_parameter_source(name) for name in context.params}
    return [name for name, source in sources.items() if source and source.name == "COMMANDLINE"]


def group(help_text: str, add_completion: bool = False) -> typer.Typer:
    # Plain help: Rich would double the time that --help takes.
    return typer.Typer(
        help=help_text,
        no_args_is_help=True,
        add_completion=add_completion,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def add_runs(app: typer.Typer, run: Callable[..., None], eval_help: str) -> None:
    """`zero`, `rand` and `eval`, of which only the last has --model and --algo."""
    bare: Any = update_wrapper(partial(run), run)
    options = inspect.signature(run).parameters.values()
    bare.__signature__ = inspect.Signature([one for one in options if one.name not in ("model", "algo")])
    app.command("zero", help="Send zero actions.")(bare)
    app.command("rand", help="Send random actions.")(bare)
    app.command("eval", help=eval_help)(run)


def settings_argument(help_text: str) -> Any:
    return Argument(metavar="KEY=VALUE", help=help_text, callback=_each_key_once)


def _each_key_once(words: list[str] | None) -> list[str] | None:
    from srb.settings.overrides import refuse_repeats

    try:
        refuse_repeats(words or ())
    except UserError as error:
        raise typer.BadParameter(str(error)) from None
    return words


def env_option(help_text: str, metavar: str = "ID") -> Any:
    return Option("--env", "--task", "-e", metavar=metavar, help=help_text, autocompletion=completion.envs)


Overrides = Annotated[
    list[str] | None,
    settings_argument(
        "Settings, such as hardware.ros_cmd_vel.topic=/cmd_vel or safety.limits.linear.max=0.2.",
    ),
]
EnvOverrides = Annotated[
    list[str] | None,
    settings_argument("The env's settings, such as env.episode_length_s=20."),
]
Env = Annotated[str, env_option("The env, such as waypoint_navigation.")]
Hardware = Annotated[
    list[str] | None,
    Option(
        "--hardware",
        "--hw",
        metavar="NAME...",
        help="Adapters, in place of the module's.",
        autocompletion=completion.adapters,
    ),
]
Profile = Annotated[
    str | None,
    Option(
        metavar="NAME|FILE",
        help="The robot's adapter settings and limits.",
        autocompletion=completion.profiles,
    ),
]
Transport = Annotated[str, Option(metavar="auto|rclpy|cyclone", help="Force one transport for every topic.")]
Sync = Annotated[bool, Option("--sync", help="Have each step wait for a new sample, for the least latency.")]
SpeedScale = Annotated[float, Option(metavar="FRACTION", help="Scale all speeds down, for first runs.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Arm without asking.")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Episodes = Annotated[int | None, Option(metavar="N", help="How many episodes to run.")]
Duration = Annotated[
    float | None, Option(metavar="SECONDS", help="End after this long, all episodes together.")
]
Logdir = Annotated[Path, Option("--logdir", "--logs", metavar="DIR", help="Where runs are stored.")]
Model = Annotated[
    str | None,
    Option(
        metavar="PATH|NAME",
        help="An artifact, a checkpoint, a run folder, an .onnx or a shipped model.",
        autocompletion=completion.models,
    ),
]
Algo = Annotated[str | None, Option(metavar="NAME", help="The algorithm. With no --model, its latest run.")]
Continue = Annotated[
    bool,
    Option(
        "--continue_training",
        "--continue-training",
        "--continue",
        help="Carry on with the algo's latest run.",
    ),
]
Start = Annotated[
    str | None, Option("--model", metavar="PATH", help="Start a new run from this checkpoint or run folder.")
]
Seed = Annotated[int, Option(min=0, max=2**31, metavar="N", help="Seeds the weights and the exploration.")]
TrainingTime = Annotated[float | None, Option(metavar="SECONDS", help="End after this long, by the clock.")]
Recover = Annotated[
    str | None,
    Option(
        metavar="[MODEL]", help="Have a Go2 that falls get up and walk on; by default with the shipped model."
    ),
]
Shadow = Annotated[bool, Option("--shadow", help="Show what would be sent, and send nothing.")]
TeleopDevice = Annotated[
    list[str] | None,
    Option(
        "--teleop_device",
        "--teleop-device",
        metavar="NAME...",
        help="One or more of ros (the default), spacemouse, haptic and joystick.",
    ),
]
PosSensitivity = Annotated[
    float, Option("--pos_sensitivity", "--pos-sensitivity", metavar="GAIN", help="Of a device's translation.")
]
RotSensitivity = Annotated[
    float, Option("--rot_sensitivity", "--rot-sensitivity", metavar="GAIN", help="Of a device's rotation.")
]
InvertControls = Annotated[
    bool,
    Option(
        "--invert_controls/--no-invert_controls",
        "--invert/--no-invert",
        help="Turn x and y round, in manipulation tasks.",
    ),
]
TWIN_KEYS = (
    "Settings: twin.seed, twin.delay_s, twin.slip (0 to 1), twin.wheel_radius_m, twin.noise_m, "
    "twin.noise_rad, twin.dropout_rate_hz, twin.dropout_s, twin.command_timeout_s, "
    "twin.randomisation (a preset or a file) and twin.randomisation.TERM. For a legged robot: twin.hung, "
    "twin.clock (auto, wall or simulated), twin.sticks, twin.hot_motor_c, twin.battery_percent, "
    "twin.frozen_tick, twin.buttons, twin.faults_after_s, twin.fallen, twin.demonstrates, "
    "twin.knock_over_s, twin.terrain. For terrain_landscaping: twin.missions."
)
