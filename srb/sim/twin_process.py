"""Runs the twin, no faster than real time: in this process, or in a child that a rehearsal steers."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from queue import SimpleQueue

from srb.hardware.profile import Profile
from srb.runtime.pacer import Pacer
from srb.settings.child import start_child
from srb.settings.errors import Fault, UserError
from srb.settings.own_code import own_mistake
from srb.sim.twin import Twin
from srb.sim.wire import TwinSettings
from srb.transport.bus import Bus

_MOST_CATCH_UP_TICKS = 50


def ticks(twin: Twin) -> Iterator[None]:
    """Yields after each publication. Physics makes up for missed ticks, so the robot keeps its true speed."""
    pacer, most = Pacer(twin.wire.tick_s), 1 if twin.keeps_own_time else _MOST_CATCH_UP_TICKS
    pacer.start()
    while True:
        before = pacer.tick
        pacer.wait()
        for _ in range(min(pacer.tick - before, most)):
            twin.tick()
        twin.publish()
        yield


@contextmanager
def child_twin(
    task: str, settings: TwinSettings, profile: Profile, transport: str
) -> Iterator[Callable[[int], None]]:
    """Yields a function that stages the scene for a seed. The child ends when its input closes."""
    with start_child(__name__) as process:

        def ask(request: object) -> None:
            assert process.stdin
            assert process.stdout
            with suppress(BrokenPipeError):
                process.stdin.write(pickle.dumps(request))
            if not process.stdout.read(1):
                raise Fault("hardware_event", "The twin has ended; its error is above.")

        try:
            try:
                ask((task, settings, profile, transport))
            except Fault:
                raise UserError("The twin did not start; its error is above.") from None
            yield ask
        finally:
            assert process.stdin
            process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(5.0)
            process.kill()


def main() -> None:
    answers = os.dup(1)
    os.dup2(2, 1)
    requests = os.fdopen(os.dup(0), "rb")  # Python aborts if it ends while a thread reads sys.stdin.
    task, settings, profile, transport = pickle.load(requests)
    seeds: SimpleQueue[int | None] = SimpleQueue()

    def listen() -> None:
        with suppress(EOFError):
            while True:
                seeds.put(pickle.load(requests))
        seeds.put(None)

    try:
        with closing(Bus("twin", transport)) as bus, suppress(BrokenPipeError):
            twin = Twin(bus, settings, profile, task)
            threading.Thread(target=listen, daemon=True).start()
            next(running := ticks(twin))  # A world that cannot tick has not started.
            os.write(answers, b".")
            for _ in running:
                if not seeds.empty():
                    if (seed := seeds.get()) is None:
                        return
                    twin.stage(seed)
                    twin.publish()
                    os.write(answers, b".")
    except UserError as error:
        sys.exit(f"Twin: {error}")
    except Exception as error:
        if mistake := own_mistake(error):
            sys.exit(f"Twin: {mistake}")
        raise
