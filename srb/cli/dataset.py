"""`srb dataset`. Each command imports its workflow late, so that --help stays quick."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from srb.cli import options as o
from srb.cli.descriptions import table
from srb.cli.output import Result, report

app = o.group("Look at a dataset of `real_agent collect`, or export it.")

Place = Annotated[Path, Argument(metavar="DATASET", help="The .hdf5 file, or its run's folder.")]


def describe_totals(result: Result) -> list[str]:
    demos = result["demos"]
    steps, successes, missed = (
        sum(demo[key] for demo in demos) for key in ("num_samples", "success", "missed_rate")
    )
    lines = [
        f"Dataset:  {result['dataset']}"
        + ("" if result["packed"] else " (in parts; see `srb dataset pack`)"),
        f"Episodes: {len(demos)}, with {steps} steps. Successes: {successes}. Missed their rate: {missed}.",
    ]
    if reasons := sorted({demo["not_hardware"] for demo in demos} - {""}):
        lines.append(f"Not from hardware, because of {'; '.join(reasons)}.")
    return lines


def _describe(result: Result) -> str:
    policy = f", {result['model']}" if result["model"] else ""
    lines = [
        f"Task:     {result['task']} at {1 / result['period_s']:g} Hz, by {result['controller']}{policy}"
    ]
    if result["demos"]:
        columns = [
            [name, " × ".join(map(str, one["shape"])) or "1", one["dtype"]]
            for name, one in result["columns"].items()
        ]
        demos = [
            [
                *map(str, (number, demo["num_samples"], "yes" if demo["success"] else "no")),
                *(f"{demo[key]:.1f}" for key in ("return", "rate_hz")),
                *(str(demo[key]) for key in ("missed_periods", "intervened_steps", "term_reason")),
            ]
            for number, demo in enumerate(result["demos"])
        ]
        heads = ["Episode", "Steps", "Success", "Return", "Hz", "Missed periods", "Intervened", "End"]
        lines += ["", *table([["Column", "Each row", "Type"], *columns]), "", *table([heads, *demos]), ""]
    return "\n".join([*lines, *describe_totals(result)])


def _describe_export(result: Result) -> str:
    name, folder = result["name"], result["folder"]
    loader = {
        "motions": f"srb.datasets.motions.recorded_motions(Path({folder!r}))",
        "minari": f"minari.load_dataset({name!r}), with MINARI_DATASETS_PATH={folder}",
        "lerobot": f"LeRobotDataset({name!r}, root={folder!r})",
    }
    return f"Exported {result['episodes']} episodes. Load them with {loader[result['format']]}"


@app.command()
def inspect(place: Place, json: o.Json = False) -> None:
    """List its columns and episodes."""
    from srb.workflows.dataset import inspect

    report(lambda: inspect(place), _describe, json)


@app.command()
def view(
    place: Place,
    episode: Annotated[
        list[int] | None, Option(metavar="N", help="Only this one, counted from 0. May be repeated.")
    ] = None,
    save: Annotated[Path | None, Option(metavar="FILE.rrd", help="Write this, and open no viewer.")] = None,
    json: o.Json = False,
) -> None:
    """Show it in Rerun."""
    from srb.workflows.dataset import view

    report(
        lambda: view(place, episodes=episode or (), save=save),
        lambda result: f"Saved {save}" if save else f"Showed {result['dataset']}",
        json,
    )


@app.command()
def export(
    place: Place,
    form: Annotated[str, Option("--format", metavar="minari|lerobot|motions", help="The format to write.")],
    to: Annotated[Path, Option(metavar="DIR", help="A new folder.")],
    name: Annotated[
        str | None, Option(metavar="OWNER/NAME", help="Its name; by default, after the task.")
    ] = None,
    json: o.Json = False,
) -> None:
    """Write it for Minari or LeRobot, or as recovery motions."""
    from srb.workflows.dataset import export

    report(lambda: export(place, form, to, name), _describe_export, json)


@app.command()
def pack(
    place: Place,
    skip_damaged: Annotated[
        bool, Option("--skip-damaged", help="Leave out the episodes that do not open.")
    ] = False,
    json: o.Json = False,
) -> None:
    """Make one file of what a killed run left."""
    from srb.workflows.dataset import pack

    report(
        lambda: pack(place, skip_damaged=skip_damaged),
        lambda result: "\n".join(describe_totals(result)),
        json,
    )
