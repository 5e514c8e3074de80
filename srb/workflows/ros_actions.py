"""`srb real_agent ros`: a policy elsewhere closes the loop, over topics."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from srb.contract.inputs import NO_ARRAYS, Arrays
from srb.runtime.cycle import Cycle
from srb.runtime.robot import Robot
from srb.settings.errors import Fault, UserError, require_positive
from srb.teleop.policy_link import ACTION_TOPIC, OBSERVATION_TOPIC, PolicyLink
from srb.teleop.topic_device import unheard
from srb.workflows.drive import Driver, RunOptions, run_verb
from srb.workflows.options import RobotOptions

log = logging.getLogger(__name__)

FIRST_ACTION_S, ACTION_LIFE_S = 5.0, 0.5
REPEAT_S = 1.0
_SLICE_S = 0.02  # The guard needs a sign of life more often than every 60 ms.


class RemotePolicy:
    def __init__(self, lockstep: bool, timeout_s: float | None) -> None:
        require_positive("--ros_action_timeout", timeout_s)
        self._lockstep = lockstep
        self._first_s, self._life_s = timeout_s or FIRST_ACTION_S, timeout_s or ACTION_LIFE_S
        self._holds = -1

    def open(self, robot: Robot) -> None:
        self._robot, self._link = robot, PolicyLink(robot.setup.contract, robot.bus)
        log.info(
            "Observations go out on %s, and actions come in on %s.", OBSERVATION_TOPIC.name, ACTION_TOPIC.name
        )

    def check(self) -> None:
        if self._link.problem:
            raise UserError(self._link.problem)

    def start(self, cycle: Cycle) -> None:
        self._cycle = cycle

    def close(self) -> None:
        """Its endpoints go with the bus."""

    def reset(self) -> None:
        self._link.announce(self._cycle.ledger.episode)

    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        cycle, link = self._cycle, self._link
        if self._holds == cycle.holds:
            link.arrived.clear()
            expires_at = link.latest.received_at + self._life_s
            link.publish(observation, arrays)
            if self._lockstep:
                self._wait_in_motion(expires_at)
        while self._holds != cycle.holds:
            self._holds = cycle.holds
            self._wait_at_rest()
            cycle.activity = "running"
        self._require_usable(link.latest.received_at + self._life_s)
        return link.latest.values

    def _wait_at_rest(self) -> None:
        """After a reset or a pause, in which the policy saw nothing, no earlier action counts."""
        link = self._link
        if not (self._ask(repeat=True) and self._lockstep and link.unanswered):
            return
        # Each answer still to come would pass for a later step's. Let them come, then ask just once.
        quiet_s = min(2 * link.latest.took_s, self._life_s)
        if self._rest(lambda: not link.unanswered or time.monotonic() > link.latest.received_at + quiet_s):
            link.unanswered.clear()
            self._ask(repeat=False)

    def _ask(self, *, repeat: bool) -> bool:
        rig, link, since = self._robot.rig, self._link, time.monotonic()
        published_at, known = -math.inf, 0

        def answered() -> bool:
            nonlocal published_at, known
            if link.problem or link.latest.received_at > since:
                return True
            if (now := time.monotonic()) > since + self._first_s:
                cause = unheard(self._robot.bus, ACTION_TOPIC) or "Start the policy first"
                raise Fault(
                    "sensor_stale",
                    f"No action came on {ACTION_TOPIC.name} within {self._first_s:g} s. "
                    f"{cause}, or allow longer with --ros_action_timeout.",
                )
            before, known = known, link.subscribers()
            # A policy that has only just joined may miss one, or we its answer.
            again = known > before or now > published_at + min(REPEAT_S, self._first_s / 4)
            if known and (again if repeat else published_at < since):
                published_at = now
                link.publish(
                    self._cycle.observation if rig.counts_observations else rig.observation(), rig.arrays()
                )
            return False

        return self._rest(answered)

    def _rest(self, until: Callable[[], bool]) -> bool:
        """False if a pause or a stale input came first."""
        cycle = self._cycle

        def over() -> bool:
            self._robot.show_life(time.monotonic())  # A step that stood still has sent a command.
            met = until()  # First, so that no action slips in behind the look for a pause.
            return cycle.rest_if_due() or met

        cycle.rest_until(over)
        return self._holds == cycle.holds

    def _wait_in_motion(self, expires_at: float) -> None:
        robot = self._robot
        while True:
            robot.show_life(now := time.monotonic())
            arrived = self._link.arrived.wait(min(_SLICE_S, expires_at - now))
            # The robot is moving all the while, so its inputs and its fence still count.
            if self._cycle.rest_if_due() or arrived:
                return
            self._require_usable(expires_at)
            robot.check()
            robot.check_health(now)

    def _require_usable(self, expires_at: float) -> None:
        if self._link.problem:
            raise Fault("policy_nan", self._link.problem)
        if time.monotonic() > expires_at:
            raise Fault(
                "sensor_stale",
                f"No new action came on {ACTION_TOPIC.name} for {self._life_s:g} s. "
                "Check the policy and the network, or allow longer with --ros_action_timeout.",
            )


def ros_actions(
    env_id: str,
    options: RobotOptions,
    run: RunOptions,
    *,
    lockstep: bool = False,
    timeout_s: float | None = None,
) -> dict[str, Any]:
    """With `lockstep`, each step waits for an action that is newer than its observation."""
    policy = RemotePolicy(lockstep, timeout_s)
    header = {"ros_sync": lockstep, "ros_action_timeout_s": timeout_s}
    return run_verb("ros", env_id, options, run, lambda *_: Driver(policy, header, policy))
