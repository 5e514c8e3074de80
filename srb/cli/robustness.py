"""`srb agent robustness`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from srb.cli import options as o
from srb.cli.descriptions import table
from srb.cli.output import Result, report


def sweep(
    env: o.Env,
    overrides: o.EnvOverrides = None,
    model: o.Model = None,
    algo: o.Algo = None,
    term: Annotated[
        list[str] | None,
        Option(metavar="NAME[=A,B...]", help="Sweep only this term, at these levels if given. Repeatable."),
    ] = None,
    levels: Annotated[
        int, Option(min=1, max=100, metavar="N", help="Levels on each side of the robot's own value.")
    ] = 3,
    refine: Annotated[
        int, Option(min=0, max=10, metavar="N", help="How often to halve the gap in which the policy breaks.")
    ] = 2,
    episodes: Annotated[int, Option(min=1, max=100_000, metavar="N", help="Episodes at each level.")] = 10,
    seed: Annotated[
        int, Option(min=0, max=2**31, metavar="N", help="At every level, episode k has seed N + k.")
    ] = 1000,
    min_success: Annotated[
        float, Option(metavar="SHARE", help="The policy holds where this share of the episodes succeeds.")
    ] = 0.8,
    ranges: Annotated[
        str | None, Option(metavar="PRESET|FILE", help="Sweep within these ranges, and try them all at once.")
    ] = None,
    identified: Annotated[
        Path | None, Option(metavar="PATH", help="What `identify` wrote: show the margin left on that robot.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler, in place of local processes.")
    ] = None,
    workers: Annotated[
        int | None, Option(min=1, max=1024, metavar="N", help="Local processes; by default one a core.")
    ] = None,
    logdir: o.Logdir = Path("logs"),
    json: o.Json = False,
) -> None:
    """Find where a policy breaks, one term at a time.

    The terms are the randomisation's. Those that env.randomisation sets are held at every level.
    """
    from srb.workflows.robustness import robustness

    report(
        lambda: robustness(
            env,
            overrides or (),
            model=model,
            algo=algo,
            terms=term or (),
            levels=levels,
            refinements=refine,
            episodes=episodes,
            seed=seed,
            min_success=min_success,
            ranges=ranges,
            identified=identified,
            scheduler=scheduler,
            processes=workers,
            logdir=logdir,
        ),
        _describe,
        json,
    )


def _describe(result: Result) -> str:
    from srb.reports import robustness_wording as wording

    lines = [wording.headline(result), *(f"  {line}" for line in wording.overview(result))]
    return "\n".join([*lines, "", *table(wording.term_table(result)), "", f"Report: {result['report']}"])
