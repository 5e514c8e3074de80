"""The `srb` script."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import typer

from srb import __version__
from srb.cli import agent, dataset, model, options, real_agent, robot, schema, validation
from srb.cli.output import Finished
from srb.settings.errors import Exit, Verdict

log = logging.getLogger("srb")

LIST_OPTIONS = ("--hardware", "--hw", "--teleop_device", "--teleop-device")
BARE_MEANS = {"--resume": "latest", "--recover": "recovery"}

app = options.group("Take a policy from simulation to a ROS 2 robot.", add_completion=True)
app.add_typer(real_agent.app, name="real_agent")
app.add_typer(agent.app, name="agent")
app.add_typer(model.app, name="model")
app.add_typer(dataset.app, name="dataset")
app.add_typer(robot.app, name="robot")
app.command(short_help="Print a JSON Schema, for an editor.")(schema.schema)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"srb-real {__version__}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    if any(Path(__file__).parents[2].glob("srb-[0-9]*.dist-info")):
        log.warning(
            "Warning: Space Robotics Bench is installed here too, and both own the package `srb`. "
            "Give srb-real an environment of its own."
        )


def spread_lists(words: Sequence[str]) -> list[str]:
    """`--hardware a b` becomes `--hardware a --hardware b`, since an option takes a single value."""
    spread: list[str] = []
    listing = None
    for word in words:
        if word.startswith("-"):
            listing = name if (name := word.partition("=")[0]) in LIST_OPTIONS else None
        elif listing and "=" not in word and spread[-1] != listing:
            spread.append(listing)
        spread.append(word)
    return spread


def fill_bare(words: Sequence[str]) -> list[str]:
    """Typer has no option whose value can be left out."""
    return [
        f"{word}={BARE_MEANS[word]}"
        if word in BARE_MEANS and (after.startswith("-") or ("=" in after and not os.path.exists(after)))
        else word
        for word, after in pairwise([*words, "-"])
    ]


def main() -> None:
    # Imports and logs make many objects and few cycles, so the collector's usual pace is wasted on them.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)  # Or the interpreter walks all of them again as it ends.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and we have no work for them.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # The search for them is slow.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # As standard error has it.
    handler = logging.StreamHandler()
    # On a terminal, a message first wipes the live status.
    handler.setFormatter(logging.Formatter(("\r\x1b[K" if sys.stderr.isatty() else "") + "%(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    words = sys.argv[1:]
    try:
        app(spread_lists(fill_bare(words)), prog_name="srb")
    except Finished as finished:
        sys.exit(finished.code)
    except SystemExit as usage:
        if usage.code and any(word.partition("=")[0] == "--cfg" for word in words):
            log.error("Leave out SRB's --cfg. Settings come from the module, --profile and KEY=VALUE words.")
        gives_verdict = len(words) > 1 and words[1] in validation.VERDICT_COMMANDS
        sys.exit(Verdict.INVALID if usage.code == Exit.BAD_INPUT and gives_verdict else usage.code)
