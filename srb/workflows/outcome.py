"""How a run on a robot ended."""

import logging
from types import TracebackType

from srb.runtime.cycle import fault_from
from srb.runtime.signals import Interrupted
from srb.settings.errors import Exit

log = logging.getLogger(__name__)


class Outcome:
    """Once `started`, whatever ends the run is its result, to be reported with the rest, and not an error."""

    def __init__(self, heading: str = "Stopped") -> None:
        self._heading = heading
        self.started = False
        self.exit_code = int(Exit.OK)
        self.interrupted = False
        self.faults: list[dict[str, str]] = []

    def __enter__(self) -> "Outcome":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if not (self.started and isinstance(error, Exception | Interrupted)):
            return False
        fault = fault_from(error)
        log.error("%s: %s", self._heading, fault)
        self.faults.append({"reason": fault.reason, "message": str(fault)})
        self.interrupted = isinstance(error, Interrupted)
        self.exit_code = error.exit_code if isinstance(error, Interrupted) else int(Exit.FAILED)
        return True
