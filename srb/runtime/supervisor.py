"""The loop's part in getting a fallen walker up: it runs the recovery policy whenever the guard offers that.

The guard decides what a fall is, and keeps every limit; see `hardware.legged.recovering`.
"""

import logging
from collections.abc import Callable
from math import isfinite
from typing import Any

from srb.contract import Leaf
from srb.contract.pipeline import Pipeline
from srb.contract.shaping import ActionShaper
from srb.hardware.adapter import LeafReader, Output
from srb.hardware.legged.modes import DAMPING, FALLEN, RAMP, READY, RECOVERY
from srb.hardware.legged.recovering import Fall
from srb.hardware.legged.relay import RecoveryRelay
from srb.hardware.wiring import LAST_RAW_ACTION, is_last_action
from srb.runtime.pacer import make_pacer
from srb.runtime.robot import Robot
from srb.runtime.setup import RecoveryPolicy
from srb.safety.gate import Gate, not_finite
from srb.safety.limits import relayed_channels

log = logging.getLogger(__name__)

_UNDER_WAY = (FALLEN, READY, RECOVERY, RAMP)
Record = Callable[..., None]
"""Takes an event's name and its fields."""


class Supervisor:
    def __init__(self, robot: Robot, policy: RecoveryPolicy, output: Output) -> None:
        assert isinstance(output.relay, RecoveryRelay)
        contract = policy.contract
        self._robot, self._policy, self._output, self.relay = robot, policy, output, output.relay
        self._gate = Gate(relayed_channels(contract, output.relay, robot.setup.profile.safety))
        self._pipeline, self._shaper = Pipeline(contract), ActionShaper(contract)
        self._leaves = [self._reader(leaf) for leaf in contract.observations]
        self._action = self._raw_action = [0.0] * contract.action_size
        self._falls = 0

    def _reader(self, leaf: Leaf) -> LeafReader:
        if not is_last_action(self._policy.contract, leaf):
            return self._robot.rig.leaf_reader(leaf)
        return lambda: self._raw_action if leaf.name.endswith(LAST_RAW_ACTION) else self._action

    def note_fall(self, record: Record) -> None:
        """If the guard has seen one that was not recorded yet."""
        board = self.relay.board
        if board.falls != self._falls:
            self._falls += 1
            record("fall", cause=Fall(board.fall).words)

    @property
    def is_needed(self) -> bool:
        return self.relay.is_down

    def get_up(self, record: Record) -> None:
        """Returns once the robot stands in the walker's starting pose. Raises the guard's faults."""
        robot, relay, period_s = self._robot, self.relay, self._policy.contract.period_s
        pacer = make_pacer(period_s, robot.time, robot.attend)
        robot.hold()
        self.note_fall(record)
        log.warning("Fallen: %s. Stand clear: once at rest, it gets up.", Fall(relay.board.fall).words)
        pacer.start()
        drives, attempt = False, relay.board.attempts
        while (mode := relay.mode) in _UNDER_WAY:
            step: dict[str, Any] = {}
            if self._may_drive(pacer.wait()):
                step = self._drive(afresh=not drives)
            else:
                robot.hold()
            drives, since_fall_s = bool(step), pacer.tick * period_s
            robot.check()
            if attempt < relay.board.attempts:
                attempt += 1
                record("recovery_attempt", attempt=attempt, since_fall_s=since_fall_s)
            record("recovery_step", since_fall_s=since_fall_s, mode=mode.words, **step, **robot.rig.scene())
        robot.hold()
        robot.check()
        if mode is not DAMPING:
            record("recovered", since_fall_s=pacer.tick * period_s)
            log.warning("Recovered after %.1f s.", pacer.tick * period_s)

    def _may_drive(self, now: float) -> bool:
        robot, rig = self._robot, self._robot.rig
        rig.poll(now)
        robot.check_health(now)
        robot.gate.check_bounds()
        stale = rig.stale_input(now)
        if stale and (not stale.may_hold or now - stale.sampled_at > stale.fault_age_s):
            raise stale.fault(now)
        return self.relay.is_ready and not (stale or rig.signals.paused)

    def _drive(self, *, afresh: bool) -> dict[str, Any]:
        source = self._policy.source
        if afresh:
            self._action = self._raw_action = [0.0] * len(self._action)
            self._pipeline.reset()
            self._shaper.reset(self._output.rest)
            self._gate.arm(self._output.rest)
            source.reset()
        seen = self._pipeline.push([value for read in self._leaves for value in read()])
        self._raw_action = source.act(seen)
        if not isfinite(sum(self._raw_action)):
            raise not_finite(self._raw_action)
        self._action, wanted = self._shaper.shape(self._raw_action)
        sent = self._gate.admit(wanted)
        assert sent is not None
        self._robot.send_recovery(self.relay, sent)
        return {"seen": seen, "act": self._raw_action, "wanted": wanted, "sent": sent}
