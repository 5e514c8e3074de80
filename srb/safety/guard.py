"""The loop's end of the guard."""

import os
import pickle
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress

from srb.safety.guard_process import ARM, DISMISS, READY, REPEAT_FOR_S, STOP, TRIPPED, Orders
from srb.safety.lifeline import Lifeline
from srb.settings.child import start_child
from srb.settings.errors import Fault, UserError

MIN_SILENCE_S = 0.06
SILENT_PERIODS = 3
START_TIMEOUT_S = 15.0
_LEAN = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1", "PYTHONNODEBUGRANGES": "1"}


def default_silence_s(period_s: float) -> float:
    return max(SILENT_PERIODS * period_s, MIN_SILENCE_S)


class Guard:
    """`trip` is called from another thread if the guard has stopped the robot, or ends before `close`."""

    def __init__(self, orders: Orders, lifeline: Lifeline, trip: Callable[[Fault | None], None]) -> None:
        self._lifeline, self._trip = lifeline, trip
        self._answered, self._holding = threading.Event(), threading.Event()
        self._ready = self._stopping = self._closing = False
        self.process = start_child("srb.safety.guard_process", os.environ | _LEAN, [lifeline.descriptor])
        self._tell(pickle.dumps(orders))
        self._keeper = threading.Thread(target=self._keep, name="srb-guard", daemon=True)
        self._keeper.start()
        self._holding.wait()

    def arm(self) -> None:
        self._tell(ARM)
        self._answered.wait(START_TIMEOUT_S)
        if not self._ready:
            raise UserError(
                "The guard process could not get a stop through to the robot, so nothing was armed. "
                "The robot must acknowledge one within 0.1 s: check the link with `ping`, run "
                "`srb real_agent doctor`, and look for the guard's own error above."
            )

    def stop_robot(self) -> None:
        """Have the stop repeated for a second."""
        if self._ready and not self._stopping:
            self._stopping = True
            self._tell(STOP)

    def close(self) -> None:
        self._closing = True
        if self._ready:
            self._tell(DISMISS)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(REPEAT_FOR_S + 0.8)
        self.process.kill()
        self._keeper.join()
        with self.process:  # Closes its pipes and reaps it.
            pass

    def _tell(self, request: bytes) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):  # The keeper reports its death.
            self.process.stdin.write(request)

    def _keep(self) -> None:
        """Holds the lifeline, which needs a thread that lives exactly as long as the guard is wanted."""
        assert self.process.stdout
        self._lifeline.hold()
        self._holding.set()
        self._ready = self.process.stdout.read(1) == READY
        self._answered.set()
        while self.process.stdout.read(1) == TRIPPED:
            if not self._closing:
                with suppress(Exception):  # This thread must go on holding the lifeline.
                    self._trip(None)
        if self._ready and not self._closing:
            self._trip(Fault("hardware_event", "The guard process died."))
        self._lifeline.let_go()
