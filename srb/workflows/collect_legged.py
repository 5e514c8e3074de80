"""Observing a legged robot that another controller drives, such as its factory's."""

import logging
import math
import struct
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from srb.contract.inputs import Arrays
from srb.hardware.legged.settings import motors_of
from srb.policies.sources import Source
from srb.runtime.cycle import Cycle
from srb.tasks import legged, recovery
from srb.tasks.legged_robots import legged_robot
from srb.tasks.velocity import DOWN
from srb.transport import unitree
from srb.workflows.collect_sources import Listener

log = logging.getLogger(__name__)

COMMAND_LASTS_S = 0.1
STILL_RAD_S, MOVING_RAD_S = 0.4, 0.7
STILL_BEFORE_S, GIVEN_UP_AFTER_S = 0.3, 2.0


def _target(command: unitree.LowCommand, motor: int) -> float:
    position, pulls = command.positions[motor], command.modes[motor] and command.stiffness[motor] > 0
    return position if pulls and abs(position) < unitree.IDLE_POSITION / 2 else math.nan


class LeggedObserver(Listener):
    """A factory controller may write no commands at all. A joint without a target then has NaN."""

    def __init__(self, cycle: Cycle, idle: Source) -> None:
        super().__init__(cycle, idle)
        contract = cycle.robot.setup.contract
        robot, (term,) = legged_robot(str(contract.facts["robot"])), contract.actions
        self._codec, self._motors = unitree.wire(robot.name), motors_of(robot, term.channels)
        self._reader = cycle.robot.bus.reader(replace(self._codec.command_topic, reliable=False))
        self._unknown = [math.nan] * len(self._motors)
        self._ever_known = False

    def reset(self) -> None:
        self._reader.take()  # Nothing tells how old these are.
        self._heard_at_s, self._steps, self._known_steps = -math.inf, 0, 0

    def _in_force(self) -> list[float]:
        now_s = self._now_s()
        for data in self._reader.take():
            with suppress(struct.error):
                self._hear(self._codec.decode_command(data))
                self._heard_at_s = now_s
        if now_s - self._heard_at_s > COMMAND_LASTS_S:
            self._targets = self._stiffness = self._damping = self._unknown
        is_known = math.isfinite(sum(self._targets))
        self._steps, self._known_steps = self._steps + 1, self._known_steps + is_known
        self._ever_known |= is_known
        return self._targets

    def columns(self) -> dict[str, Any]:
        return super().columns() | {"commands/stiffness": self._stiffness, "commands/damping": self._damping}

    def attributes(self) -> dict[str, Any]:
        return {"unknown_actions": self._steps - self._known_steps}

    def warn_of_silence(self) -> None:
        if not self._ever_known:
            log.warning(
                "Warning: no targets came on %s, so the actions are NaN.", self._codec.command_topic.name
            )

    def _hear(self, command: unitree.LowCommand) -> None:
        self._stiffness = [command.stiffness[motor] for motor in self._motors]
        self._damping = [command.damping[motor] for motor in self._motors]
        self._targets = [_target(command, motor) for motor in self._motors]

    def _now_s(self) -> float:
        return self._cycle.robot.time.at(time.monotonic())


class RecoveryObserver(LeggedObserver):
    """An episode begins when a robot that lay still moves its legs. It ends when it stands, or gives up."""

    def __init__(self, cycle: Cycle, idle: Source) -> None:
        super().__init__(cycle, idle)
        leaves = {leaf.name: leaf for leaf in cycle.robot.setup.contract.observations}
        self._speeds = cycle.robot.rig.leaf_reader(leaves[legged.JOINT_VELOCITIES])
        self._still_since_s, self._has_lain = math.inf, False

    def await_start(self) -> None:
        log.info("Waiting for the robot to lie still, and then to get up.")
        self._still_since_s, self._has_lain = math.inf, False
        self._cycle.rest_until(self._begins_to_get_up)

    def is_over(self) -> bool:
        lain_s = self._lain_still_s(self._is_up(self._cycle.arrays))
        return self._cycle.ledger.scorer.succeeded() or lain_s >= GIVEN_UP_AFTER_S

    def _begins_to_get_up(self) -> bool:
        is_up = self._is_up(self._cycle.robot.rig.arrays())
        self._has_lain = (self._lain_still_s(is_up) >= STILL_BEFORE_S or self._has_lain) and not is_up
        return self._has_lain and max(map(abs, self._speeds())) > MOVING_RAD_S

    def _lain_still_s(self, is_up: bool) -> float:
        now_s, is_still = self._now_s(), not is_up and max(map(abs, self._speeds())) < STILL_RAD_S
        self._still_since_s = min(self._still_since_s, now_s) if is_still else math.inf
        return now_s - self._still_since_s

    @staticmethod
    def _is_up(measured: Arrays) -> bool:
        height_m, _, touches, _ = measured[recovery.SUPPORT.name]
        return bool(recovery.is_up(-measured[DOWN.name][2], height_m, touches))
