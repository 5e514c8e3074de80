"""What a task may need a person for: judging each episode, and setting the scene for the next."""

import logging
import math
import time
from functools import partial
from typing import Any

from srb.hardware.adapter import Signals
from srb.runtime.cycle import Cycle
from srb.settings.errors import UserError
from srb.transport.bus import Bus

log = logging.getLogger(__name__)

SUCCESS_SERVICE, FAILURE_SERVICE, GO_SERVICE = "/srb/success", "/srb/failure", "/srb/next_episode"
READING_S = 1.0
STILL_DRIVEN = "Only the recording has stopped, and the other controller still drives"


class Operator:
    """Keys and services call in from other threads. A request that comes too early is refused, not kept."""

    def __init__(self, *, judges: bool = False, sets_scene: bool = False) -> None:
        self._judges, self._sets_scene = judges, sets_scene
        self._awaited: str | None = None
        self._verdict: tuple[bool, str] | None = None
        self._signals, self._asked_at = Signals(), math.inf

    def require_controls(self, bus: Bus, has_keyboard: bool) -> None:
        if (self._judges or self._sets_scene) and not (has_keyboard or bus.can_serve()):
            raise UserError(
                "This run needs an operator, but there is no terminal for keys and no rclpy for services. "
                "Run it in a terminal, or source ROS 2 and leave out --transport cyclone."
            )

    def serve(self, bus: Bus) -> None:
        if self._judges:
            bus.serve(SUCCESS_SERVICE, partial(self._judge, True, "service"))
            bus.serve(FAILURE_SERVICE, partial(self._judge, False, "service"))
        if self._sets_scene:
            bus.serve(GO_SERVICE, self._go)

    def press(self, key: str) -> None:
        # Far from s and f, not Enter, and not at once: a slip would start the robot under someone's hands.
        if key == "p" and time.monotonic() > self._asked_at + READING_S:
            self._go()
        elif key in "sf":
            self._judge(key == "s", "key")

    def watch(self, cycle: Cycle) -> None:
        """From here on, a verdict ends the episode."""
        self._signals, self._verdict = cycle.robot.rig.signals, None
        self._awaited = "verdict" if self._judges else None

    def conclude(self, cycle: Cycle, reason: str) -> dict[str, Any]:
        """End the episode, and return its result."""
        if not self._judges:
            self._expect_go()
            return cycle.end(reason)
        result = cycle.end(reason, judged=False)
        if cycle.ledger.has_fallen:
            self._expect_go()
            return result
        return result | {"success": self._ask_verdict(cycle)}

    def take_over(self, cycle: Cycle, *, unjudged: bool) -> None:
        """Where a run that was cut short left off."""
        if unjudged:
            self.watch(cycle)
            self._ask_verdict(cycle)
        else:
            self._expect_go()

    def _ask_verdict(self, cycle: Cycle) -> bool:
        if not self._verdict:
            log.info(
                "Was episode %d a success? Press s for yes or f for no, or call %s or %s.",
                *(cycle.ledger.episode + 1, SUCCESS_SERVICE, FAILURE_SERVICE),
            )
        cycle.rest_until(lambda: self._verdict)
        assert self._verdict
        cycle.ledger.judge(*self._verdict)
        return self._verdict[0]

    def wait_for_scene(self, cycle: Cycle) -> None:
        if (relay := cycle.robot.rig.relay) and not relay.may_be_handled:
            cycle.rest_until(lambda: relay.may_be_handled)
        if self._awaited == "go":
            state = "The robot holds still" if cycle.robot.gate.armed else STILL_DRIVEN
            log.info("%s. Set the scene, stand clear, then press p or call %s.", state, GO_SERVICE)
            self._asked_at = time.monotonic()
            cycle.rest_until(lambda: self._awaited != "go")
            self._asked_at = math.inf

    def _expect_go(self) -> None:
        self._awaited = "go" if self._sets_scene else None

    def _judge(self, success: bool, by: str) -> str | None:
        if self._awaited != "verdict":
            return "No episode is waiting for a verdict."
        self._expect_go()
        self._signals.terminated = True
        self._verdict = (success, by)
        return None

    def _go(self) -> str | None:
        if self._awaited != "go":
            return "The run is not waiting for the scene to be set."
        self._awaited = None
        return None
