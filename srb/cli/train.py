"""`srb agent train` and `srb real_agent train`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from srb.cli import gen
from srb.cli import options as o
from srb.cli.descriptions import figures
from srb.cli.output import Result, report


def _describe(result: Result) -> str:
    counts: dict[str, float] = {key: result[key] for key in ("steps", "episodes", "updates") if key in result}
    lines = {
        "Trained": figures(counts),
        "Timing": figures(result.get("timing", {})),
        "Run": result["run_dir"],
        "Checkpoint": result["checkpoint"],
        "Artifact": result["artifact"],
    }
    return "\n".join(f"{name + ':':12}{value}" for name, value in lines.items() if value)


def _command() -> str:
    return shlex.join(["srb", *sys.argv[1:]])


def in_simulation(
    env: o.Env,
    overrides: Annotated[
        list[str] | None,
        o.settings_argument("Settings of the env and the agent, such as agent.learning_rate=1e-4."),
    ] = None,
    algo: Annotated[
        str | None, Option(metavar="NAME", help="The algorithm; by default the model's or the task's.")
    ] = None,
    continue_training: o.Continue = False,
    model: o.Start = None,
    dataset: Annotated[
        Path | None, Option(metavar="PATH", help="Demonstrations, for robomimic and for recovery.")
    ] = None,
    episodes: o.Episodes = None,
    duration: o.TrainingTime = None,
    seed: o.Seed = 0,
    logdir: o.Logdir = Path("logs"),
    json: o.Json = False,
) -> None:
    """Train a policy, and export it."""
    from srb.workflows.train import train
    from srb.workflows.train_plan import TrainOptions

    options = TrainOptions(algo, model, continue_training, seed, episodes, duration, logdir, _command())
    report(lambda: train(env, overrides or (), options, dataset), _describe, json)


def on_robot(
    context: Context,
    env: o.Env,
    overrides: o.Overrides = None,
    algo: Annotated[
        str | None, Option(metavar="NAME", help="The algorithm, unless --model tells it.")
    ] = None,
    continue_training: o.Continue = False,
    model: o.Start = None,
    hardware: o.Hardware = None,
    profile: o.Profile = None,
    episodes: o.Episodes = None,
    duration: o.TrainingTime = None,
    seed: o.Seed = 0,
    speed_scale: o.SpeedScale = 1.0,
    sync: o.Sync = False,
    transport: o.Transport = "auto",
    logdir: o.Logdir = Path("logs"),
    yes: o.Yes = False,
    json: o.Json = False,
) -> None:
    """Train or fine-tune a policy on the robot."""
    from srb.workflows.options import RobotOptions
    from srb.workflows.train_plan import TrainOptions
    from srb.workflows.train_robot import train_on_robot

    gen.generate_if_missing(env, overrides or (), hardware or (), json)
    robot = RobotOptions(
        overrides or (), hardware or (), profile, transport, sync, speed_scale, yes, o.typed(context)
    )
    options = TrainOptions(algo, model, continue_training, seed, episodes, duration, logdir, _command())
    report(lambda: train_on_robot(env, robot, options), _describe, json)
