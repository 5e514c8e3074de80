"""`srb real_agent ros`: a policy elsewhere closes the loop, over topics."""

import logging
import time
from collections.abc import Sequence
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
        self._link.announce(self._cycle.episode)

    def act(self, observation: Sequence[float], arrays: Arrays = NO_ARRAYS) -> list[float]:
        link, asked_at = self._link, time.monotonic()
        if self._holds != self._cycle.holds:
            self._wait_at_rest(asked_at)
        else:
            link.arrived.clear()
            expires_at = link.latest.received_at + self._life_s
            link.publish(observation, arrays)
            if self._lockstep:
                self._wait_in_motion(expires_at)
        self._require_usable(link.latest.received_at + self._life_s)
        return link.latest.values

    def _wait_at_rest(self, since: float) -> None:
        """After a reset or a pause, in which the policy saw nothing, no earlier action counts."""
        cycle, rig, link = self._cycle, self._robot.rig, self._link

        def answered() -> bool:
            if link.problem or link.latest.received_at > since:
                return True
            if time.monotonic() > since + self._first_s:
                cause = unheard(self._robot.bus, ACTION_TOPIC) or "Start the policy first"
                raise Fault(
                    "sensor_stale",
                    f"No action came on {ACTION_TOPIC.name} within {self._first_s:g} s. "
                    f"{cause}, or allow longer with --ros_action_timeout.",
                )
            link.publish(rig.observation(), rig.arrays())  # Again and again: it may only just have joined.
            return False

        cycle.rest_until(answered)
        cycle.activity, self._holds = "running", cycle.holds

    def _wait_in_motion(self, expires_at: float) -> None:
        robot = self._robot
        while True:
            robot.show_life(now := time.monotonic())
            if self._link.arrived.wait(min(_SLICE_S, expires_at - now)):
                return
            self._require_usable(expires_at)
            robot.check()
            robot.check_health(now)
            # The robot is moving all the while, so its inputs and its fence still count.
            robot.rig.poll(now := time.monotonic())
            robot.gate.check_bounds()
            if robot.rig.signals.paused or robot.rig.stale_input(now):
                return  # The step that follows holds it.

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
