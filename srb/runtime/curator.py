"""The operator of a collection, who saves, discards and resets episodes."""

import logging
import threading
import time
from functools import partial
from typing import NamedTuple

from srb.runtime.cycle import Cycle
from srb.runtime.operator import FAILURE_SERVICE, GO_SERVICE, READING_S, Operator
from srb.transport.bus import Bus

log = logging.getLogger(__name__)

# A reset goes straight on with the next episode, so its key is far from those that leave the robot at rest.
KEYS = {"s": "save", "f": "failure", "d": "discard", "l": "reset"}
SERVICES = {"save": "/srb/save", "failure": FAILURE_SERVICE, "discard": "/srb/discard", "reset": "/srb/reset"}
CONTROLS = (
    "Keys: s saves as a success, f saves as a failure, d discards, l discards and starts again at once. "
    f"Services: {', '.join(SERVICES.values())}."
)


class Decision(NamedTuple):
    what: str
    by: str


class Curator(Operator):
    """With `review`, every episode waits for a decision. After any but a reset, the next waits for a go.

    With `sets_scene`, so does the one after an episode that ended by itself.
    """

    def __init__(self, *, review: bool, sets_scene: bool = False) -> None:
        super().__init__(judges=review, sets_scene=sets_scene)
        self.decision: Decision | None = None
        self._rolled_over, self._late_until = False, 0.0
        self._turn = threading.Lock()  # A request that meets the episode's end is obeyed or refused whole.

    def serve(self, bus: Bus) -> None:
        for what, service in SERVICES.items():
            bus.serve(service, partial(self.request, what, "service"))
        bus.serve(GO_SERVICE, self._go)

    def press(self, key: str) -> None:
        if key in KEYS:
            if refusal := self.request(KEYS[key], "key"):
                # A stalled terminal must not hold up this thread, which also takes the stop key.
                threading.Thread(target=log.warning, args=("Refused: %s", refusal), daemon=True).start()
        else:
            super().press(key)

    def press_button(self, what: str) -> None:
        self.request(what, "device")

    def request(self, what: str, by: str) -> str | None:
        """Returns the reason, if it is refused."""
        with self._turn:
            if self._awaited not in ("episode", "verdict"):
                return "No episode is running or waiting for a decision."
            if what == "reset" and self._awaited != "episode":
                return "The episode is over, and a reset would start the robot. Discard it."
            if self._awaited == "episode" and (self._signals.paused or self._signals.waiting):
                return "The episode is paused, and cannot end until it is resumed. Decide then."
            if what != "reset" and time.monotonic() < self._late_until:
                return "The last episode ended by itself, and the next has only just begun. See --review."
            running, self._awaited = self._awaited == "episode", None if what == "reset" else "go"
            self.decision = Decision(what, by)
            if running:
                self._signals.terminated = True  # Or a pause in this period would hold the decision up.
        return None

    def watch(self, cycle: Cycle) -> None:
        self._signals = cycle.robot.rig.signals
        # A decision that comes this soon was meant for the episode before.
        self._late_until = time.monotonic() + READING_S if self._rolled_over else 0.0
        self.decision, self._awaited = None, "episode"

    def interrupt(self) -> Decision | None:
        """When the run ends in an episode: the decision that was accepted before, if any. None is after."""
        with self._turn:
            self._awaited = None
            return self.decision

    def decide(self, cycle: Cycle) -> Decision | None:
        """Once the episode has ended. None leaves it to the task."""
        with self._turn:
            if self._awaited == "episode":
                self._awaited = "verdict" if self._judges else "go" if self._sets_scene else None
        if self._judges and not self.decision:
            log.info("Keep this episode? Press s for a success, f for a failure, or d to discard it.")
            cycle.rest_until(lambda: self.decision)
        self._rolled_over = not (self.decision or self._sets_scene)
        return self.decision
