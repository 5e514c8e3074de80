"""The guard: a small process with its own connection, which stops the robot when the loop cannot.

It reads its `Orders`, then one byte for each request: ARM, STOP, and DISMISS last. Given a
`Repeater`, it also writes all that robot's commands.
"""

import gc
import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from srb.hardware.relay import Repeater
from srb.safety.estop import listen_for_estop
from srb.safety.lifeline import Lifeline
from srb.settings.errors import Fault
from srb.transport.bus import Bus
from srb.transport.messages import BOOL, encode_bool
from srb.transport.seam import Topic, Writer
from srb.transport.stop import StopMessage

ARM, STOP, DISMISS, READY, TRIPPED = b"a", b"s", b"d", b"r", b"q"
REPEAT_FOR_S = 1.0
REPEAT_EVERY_S = 0.02
HEARTBEAT_PERIOD_S = 0.005
LAST_WORD_S = 0.3


@dataclass(frozen=True)
class Orders:
    lifeline_descriptor: int
    stops: tuple[StopMessage, ...]
    silence_s: float
    transport: str
    interface: str | None
    heartbeat_topic: str | None
    must_be_heard: frozenset[str]
    """The topics on which a stop must get through before it says READY."""
    estop_topic: str
    """The loop listens too, but it may be frozen, or the button may have forgotten it."""
    repeater: Repeater | None = None


class Watchman:
    def __init__(self, orders: Orders, bus: Bus) -> None:
        self._orders, self._bus = orders, bus
        self._lifeline = Lifeline(orders.lifeline_descriptor)
        self._shared = self._lifeline.shared
        # The loop counts on a publisher of ours on every topic, even where a position just stays in force.
        stops = {stop.topic.name: stop for stop in orders.stops}
        self._repeating: tuple[threading.Thread, Writer, StopMessage] | None = None
        self._publishers = {name: bus.writer(stop.topic) for name, stop in stops.items()}
        if repeater := orders.repeater:
            stop = repeater.stop_message()
            stops[stop.topic.name], writer = stop, self._publishers[stop.topic.name]
            thread = threading.Thread(target=self._repeat, args=(repeater, writer), daemon=True)
            self._repeating = thread, writer, stop
        self._writers = [(self._publishers[name], stop) for name, stop in stops.items() if stop.data]
        self._stopping, self._beating = threading.Lock(), threading.Lock()
        self._stopped = False
        self.loop_may_resend = True
        """Until its own stop replaces its last command, the loop's DDS resends that if it was lost."""

    def wait_until_heard(self) -> bool:
        """False if the loop ends first."""
        for writer, stop in self._writers:
            wanted = stop.topic.name in self._orders.must_be_heard
            while wanted and not stop.gets_through(writer, self._shared.robot_time()):
                if self._lifeline.holder_ends_before(time.monotonic() + 0.002):
                    return False
        return True

    def start(self) -> None:
        listen_for_estop(self._bus, self._orders.estop_topic, self._trip)
        if self._repeating:
            gc.freeze()  # A full collection would cost several periods.
            self._repeating[0].start()

    def _repeat(self, repeater: Repeater, writer: Writer) -> None:
        try:
            repeater.run(writer, self._trip)
        except Exception as error:
            self._trip(Fault("hardware_event", f"The guard failed: {type(error).__name__}: {error}"))

    def _trip(self, fault: Fault) -> None:
        if not self._shared.tripped:  # Or a button that is held down would keep us from ending.
            self._shared.trip(fault)
            threading.Thread(target=self.stop_robot, daemon=True).start()

    def watch(self, answers: int) -> None:
        """Return only after the loop's death, and the stop that follows it."""
        shared, silence_s, has_told = self._shared, self._orders.silence_s, False
        while True:
            now = shared.guard_seen = time.monotonic()
            # Any deadline that the loop sets while we sleep is at least `silence_s` away.
            wake_at = now + silence_s if shared.tripped else min(shared.loop_due, now + silence_s)
            if self._lifeline.holder_ends_before(wake_at):
                self.loop_may_resend = False
                self.stop_robot()
                return
            if not shared.tripped and time.monotonic() > shared.loop_due and not self._loop_revives(wake_at):
                # On another thread: a loop that wakes, sends one command and dies needs a new stop.
                shared.tripped = True
                threading.Thread(target=self.stop_robot, daemon=True).start()
            if shared.tripped and self.loop_may_resend and not has_told:
                has_told = True
                with suppress(BrokenPipeError):
                    os.write(answers, TRIPPED)

    def _loop_revives(self, wake_at: float) -> bool:
        """If we overslept too, the whole computer stood still, and the loop gets a moment to catch up."""
        if time.monotonic() - wake_at < 0.005:
            return False
        time.sleep(0.003)
        return bool(time.monotonic() <= self._shared.loop_due)

    def stop_robot(self) -> None:
        self._stopped = True
        if self._orders.repeater:
            self._orders.repeater.stop()
        self._repeat_until = time.monotonic() + REPEAT_FOR_S
        with self._stopping:
            while self.loop_may_resend or time.monotonic() < self._repeat_until:
                for writer, stop in self._writers:
                    with suppress(Exception):  # Whatever fails, the other outputs and the next try must not.
                        writer.write(stop.at(self._shared.robot_time()))
                time.sleep(REPEAT_EVERY_S)

    def finish(self) -> None:
        self._stopped, self.loop_may_resend = True, False
        with self._stopping, self._beating:
            if self._repeating and self._orders.repeater:
                thread, writer, stop = self._repeating
                self._orders.repeater.close()
                thread.join(LAST_WORD_S)
                with suppress(Exception):
                    writer.write(stop.at(self._shared.robot_time()))
                    writer.flush(LAST_WORD_S)
            self._bus.close()
            os._exit(0)

    def beat(self, topic: str) -> None:
        """A level that toggles, so that neither a stuck line nor a repeated message keeps a relay closed."""
        with self._beating:
            writer, level, due = self._bus.writer(Topic(topic, BOOL)), True, time.monotonic()
            while not self._stopped:
                writer.write(encode_bool(level))
                level, now = not level, time.monotonic()
                due = max(due + HEARTBEAT_PERIOD_S, now)
                time.sleep(due - now)


def _defer(module: str) -> None:
    """Put off its import until something of it is used."""

    def load(name: str) -> object:
        if sys.modules[module] is stand_in:
            del sys.modules[module]
        return getattr(import_module(module), name)

    stand_in = sys.modules[module] = ModuleType(module)
    stand_in.__dict__["__getattr__"] = load


def main() -> None:
    # ROS imports these, a stop uses neither, and they would be over a quarter of our memory.
    for module in ("numpy", "yaml"):
        _defer(module)
    # It ends when the loop does. A signal meant for both must not take the guard first.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_IGN)
    # Fast DDS complains that it has no shared memory. Whatever else a middleware prints, the loop's does too.
    answers, sys.stderr = os.dup(1), os.fdopen(os.dup(2), "w", buffering=1)
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    requests = sys.stdin.buffer
    orders: Orders = pickle.load(requests)
    # Shared memory has locks, which a frozen or killed loop could be holding.
    bus = Bus("real_guard", orders.transport, orders.interface, shared_memory=False)
    for stop in orders.stops:
        bus.transport(stop.topic)  # Discovery runs while the loop makes its checks.
    if orders.repeater:
        orders.repeater.connect(bus, Lifeline(orders.lifeline_descriptor).shared.relay_memory())
    bus.transport(Topic(orders.estop_topic, BOOL))
    if requests.read(1) != ARM or not (watchman := Watchman(orders, bus)).wait_until_heard():
        bus.close()
        return

    def obey() -> None:
        while (request := requests.read(1)) != DISMISS:
            if not request:
                return  # The loop has died; `watch` sees to that.
            watchman.loop_may_resend = False
            watchman.stop_robot()
        watchman.finish()

    watchman.start()
    threading.Thread(target=obey, daemon=True).start()
    if orders.heartbeat_topic:
        threading.Thread(target=watchman.beat, args=(orders.heartbeat_topic,), daemon=True).start()
    with suppress(BrokenPipeError):
        os.write(answers, READY)
    watchman.watch(answers)
    watchman.finish()
