"""Results on standard output, progress and errors on standard error, and the exit code."""

import logging
import os
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from srb.settings.errors import Exit, Fault, UserError

log = logging.getLogger(__name__)

Result = dict[str, Any]


class Finished(Exception):
    """Carries an exit code past Typer, whose own 2 then always means a usage error."""

    def __init__(self, code: int) -> None:
        self.code = code


@contextmanager
def errors_as(code: int = Exit.BAD_INPUT) -> Iterator[None]:
    try:
        yield
    except (UserError, Fault, OSError) as error:
        where = (
            f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
        )
        log.error("Error: %s", where)
        raise Finished(code) from None
    except KeyboardInterrupt as interrupt:
        raise Finished(getattr(interrupt, "exit_code", 130)) from None


def report(
    work: Callable[[], Result],
    describe: Callable[[Result], str],
    as_json: bool,
    bad_input: int = Exit.BAD_INPUT,
) -> None:
    """Do the work, print its result, and exit with its `exit_code`."""
    # Middlewares print to standard output from C, which would spoil the result.
    results = os.dup(1)
    os.dup2(2, 1)
    try:
        with errors_as(bad_input):
            result = work()
    finally:
        sys.stdout.flush()
        os.dup2(results, 1)
        os.close(results)
    import orjson

    try:
        print(orjson.dumps(result).decode() if as_json else describe(result), flush=True)
    except OSError:  # The terminal has hung up, or the pipe's reader has gone. The exit code still counts.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    raise Finished(result.get("exit_code", Exit.OK))


def _figures(values: dict[str, float]) -> str:
    return ", ".join(
        f"{name} {value if isinstance(value, int) else f'{value:.4g}'}" for name, value in values.items()
    )


def describe_run(result: Result) -> str:
    lines = [f"Metrics: {_figures(result['metrics'])}"]
    if "timing" in result:
        lines.append(f"Timing:  {_figures(result['timing'])}")
    return "\n".join([*lines, f"Run:     {result['run_dir']}"])


def describe_summary(summary: Result) -> str:
    from srb.validation.publish import BASELINE_NAME, REPORT_NAME, ROLLOUT_NAME
    from srb.validation.summary import headline

    folder = Path(summary["session_dir"])
    lines = [headline(summary)]
    if reasons := summary["not_hardware_because"]:
        lines.append(f"  Not evidence from hardware: the run used {' and '.join(reasons)}.")
    for letter in "ab":
        criterion = summary[f"criterion_{letter}"]
        lines.append(f"  {letter.upper()}, {criterion['status']}: {criterion['detail']}.")
    lines += [f"Metrics: {_figures(summary['metrics'])}", f"Report:  {folder / REPORT_NAME}"]
    if (folder / ROLLOUT_NAME).exists():
        both = ["srb", "real_agent", "replay-twin", "--session", str(folder)]
        alone = ["rerun", str(folder / ROLLOUT_NAME)]
        lines.append(f"Replay:  {shlex.join(both if (folder / BASELINE_NAME).exists() else alone)}")
    return "\n".join(lines)


def describe_checkup(result: Result) -> str:
    lines = [f"ROS domain {result['domain']}"]
    lines += [f"  {topic} through {carrier}" for topic, carrier in result["carriers"].items()]
    lines += [
        f"Input {one['name']}: {one['rate_hz']:.3g} Hz; holds at {one['hold_age_s']:.2f} s old, "
        f"stops at {one['fault_age_s']:.2f} s"
        for one in result["inputs"]
    ]
    lines += [
        f"{one['level'].capitalize()} [{one['check']}] {one['topic']}: {one['problem']}. {one['remedy']}."
        for one in result["findings"]
    ]
    if reasons := result["not_hardware_because"]:
        lines.append(f"Not hardware: this is {' and '.join(reasons)}.")
    return "\n".join([*lines, "Not ready to arm." if result["exit_code"] else "Ready to arm."])
