"""`srb agent`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from srb.cli import options as o
from srb.cli import robustness, train
from srb.cli.descriptions import describe_run
from srb.cli.output import report

app = o.group("Train and evaluate in simulation.")
app.command("train")(train.in_simulation)
app.command("robustness")(robustness.sweep)


def evaluate(
    context: typer.Context,
    env: o.Env,
    overrides: o.EnvOverrides = None,
    model: o.Model = None,
    algo: o.Algo = None,
    episodes: Annotated[int, Option(metavar="N", help="How many episodes to run.")] = 20,
    duration: o.Duration = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Episode k starts from seed N + k.")] = 1000,
    logdir: o.Logdir = Path("logs"),
    json: o.Json = False,
) -> None:
    from srb.workflows.simulate import evaluate

    verb, words = str(context.info_name), overrides or ()
    report(
        lambda: evaluate(
            verb,
            env,
            words,
            model=model,
            algo=algo,
            episodes=episodes,
            duration_s=duration,
            seed=seed,
            logdir=logdir,
        ),
        describe_run,
        json,
    )


o.add_runs(app, evaluate, "Run a policy, and write a baseline for validation.")
