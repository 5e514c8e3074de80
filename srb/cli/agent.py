"""`srb agent`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from srb.cli import options as o
from srb.cli.descriptions import describe_run
from srb.cli.output import report

app = o.group("Train and evaluate in simulation.")


@app.command()
def train(
    env: o.Env,
    overrides: o.Overrides = None,
    algo: Annotated[str, Option(metavar="NAME", help="The algorithm.")] = "sb3_ppo",
    seed: Annotated[int, Option(min=0, max=2**31, metavar="N", help="Seeds the weights and the envs.")] = 0,
    logdir: o.Logdir = Path("logs"),
    json: o.Json = False,
) -> None:
    """Train a policy, and write it as an ONNX artifact."""
    from srb.workflows.train import train

    report(
        lambda: {"artifact": str(train(env, overrides or (), algo=algo, seed=seed, logdir=logdir))},
        lambda result: f"Artifact: {result['artifact']}",
        json,
    )


@app.command("eval", help="Run a policy.")
@app.command("rand", help="Send random actions.")
@app.command("zero", help="Send zero actions.")
def evaluate(
    context: typer.Context,
    env: o.Env,
    overrides: o.Overrides = None,
    model: o.Model = None,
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
            verb, env, words, model=model, episodes=episodes, duration_s=duration, seed=seed, logdir=logdir
        ),
        describe_run,
        json,
    )
