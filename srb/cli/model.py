"""`srb model`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from srb.cli import options as o
from srb.cli.descriptions import table
from srb.cli.output import Result, report

app = o.group("Explain checkpoints, and export them as artifacts.")

Named = Annotated[str | None, Argument(metavar="[MODEL]", help="A checkpoint, a run folder or an artifact.")]
ModelOption = Annotated[
    str | None, Option("--model", "--checkpoint", metavar="PATH", help="The same as MODEL.")
]
Env = Annotated[str | None, o.env_option("The env that it must fit.")]


def _one_of(named: str | None, model: str | None) -> str | None:
    if named and model:
        raise BadParameter("Name the model once.")
    return named or model


@app.command()
def export(
    named: Named = None,
    model: ModelOption = None,
    env: Env = None,
    algo: o.Algo = None,
    out: Annotated[
        Path | None, Option("--out", "--output", "-o", metavar="DIR", help="Where it goes: models/TASK_ALGO.")
    ] = None,
    logdir: o.Logdir = Path("logs"),
    json: o.Json = False,
) -> None:
    """Write a checkpoint as an artifact, which needs no framework."""
    from srb.workflows.model import export_model

    name = _one_of(named, model)
    report(
        lambda: export_model(name, env_id=env, algo=algo, out=out, logdir=logdir),
        lambda result: (
            f"Its recorded actions are within {result['largest_difference']:.1g} of the framework's.\n"
            f"Artifact: {result['artifact']}"
        ),
        json,
    )


@app.command()
def inspect(
    named: Named = None,
    model: ModelOption = None,
    env: Env = None,
    algo: o.Algo = None,
    logdir: o.Logdir = Path("logs"),
    json: o.Json = False,
) -> None:
    """Say what a checkpoint is, what it needs and whether it fits."""
    from srb.workflows.model import inspect_model

    name = _one_of(named, model)
    report(lambda: inspect_model(name, env_id=env, algo=algo, logdir=logdir), _describe, json)


def _describe(result: Result) -> str:
    facts = {
        name: value for name, value in result.items() if name not in ("provenance", "problem", "exit_code")
    }
    provenance = dict(result.get("provenance", {}))
    facts |= provenance.pop("training", {}) | provenance
    rows = [[name.replace("_", " "), _in_words(value)] for name, value in facts.items() if value is not None]
    return "\n".join(table(rows) + ([f"Problem: {result['problem']}"] if result["problem"] else []))


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_in_words(part)}" for name, part in value.items())
    if isinstance(value, list | tuple):
        return f"({', '.join(map(_in_words, value))})"
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)
