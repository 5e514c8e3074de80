"""Results on standard output, progress and errors on standard error, and the exit code."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
    except Exception as error:
        from srb.settings.own_code import own_mistake

        if not (mistake := own_mistake(error)):
            raise
        log.error("Error: %s", mistake)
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
    print_result(result, describe, as_json)
    raise Finished(result.get("exit_code", Exit.OK))


def print_result(result: Result, describe: Callable[[Result], str], as_json: bool) -> None:
    import orjson

    try:
        if as_json:  # UTF-8, whatever the locale.
            sys.stdout.buffer.write(orjson.dumps(result, option=orjson.OPT_APPEND_NEWLINE))
        else:
            print(describe(result))
        sys.stdout.flush()
    except OSError:  # The terminal has hung up, or the pipe's reader has gone. The exit code still counts.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
