"""The one cycle of every verb and of RealEnv: shape, pass the gate, write, wait, read, record."""

import logging
import time
from collections.abc import Callable
from functools import partial
from math import isfinite
from typing import Any

from srb.contract.inputs import NO_ARRAYS
from srb.contract.shaping import ActionShaper
from srb.recording.run_log import RunLog
from srb.runtime.ledger import Ledger
from srb.runtime.pacer import Pacer, make_pacer
from srb.runtime.robot import Robot
from srb.safety.gate import not_finite
from srb.settings.errors import Fault
from srb.settings.own_code import own_mistake
from srb.tasks.legged import starts_fallen

log = logging.getLogger(__name__)

# The longest that one wait may last, so that signals, faults and the guard are all attended to.
_SLICE_S = 0.02
# An input can stay between its two ages for good. The robot must not start again after a long stand.
_LONGEST_HOLD_AGES = 4


def fault_from(error: BaseException) -> Fault:
    if isinstance(error, Fault):
        return error
    if isinstance(error, KeyboardInterrupt | SystemExit):
        return Fault("operator_abort", str(error) or "Interrupted.")
    return Fault("hardware_event", own_mistake(error) or f"{type(error).__name__}: {error}")


class Cycle:
    """Whatever `begin` or `step` raises, the robot has been stopped and the gate latched."""

    def __init__(self, robot: Robot, run_log: RunLog | None = None, pacer: Pacer | None = None) -> None:
        self.robot, self._rig, self.ledger = robot, robot.rig, Ledger(robot, run_log)
        contract = robot.setup.contract
        self._period_s = contract.period_s
        self._pacer = pacer or make_pacer(contract.period_s, robot.time, robot.attend)
        self._shaper = ActionShaper(
            contract, [out.term.name for out in self._rig.outputs if not out.filtered]
        )
        paced = (adapter for adapter in self._rig.adapters if adapter.reader and adapter.inputs)
        self._sync_to = next(paced, None) if robot.setup.sync and not robot.time.is_lockstep else None
        self.steps = self.total_steps = 0
        self.holds = 0
        """How often the robot has been brought to rest."""
        self.handovers = 0
        """How often, within an episode, the policy has got its robot back from a relay's own control."""
        self.time_s = 0.0
        """Into the episode, pauses left out."""
        self.observation: list[float] = []
        self.arrays = NO_ARRAYS
        self.activity = "resting"
        self.observes = False
        """Whether another controller drives, so that our commands mean nothing."""

    def begin(self) -> None:
        """Start an episode, from rest and from samples that are newer than this call."""
        try:
            self.end("reset")
            self._wait_for_new_samples()
            self._rig.begin_episode()
            self.observation, self.arrays = self._rig.observation(), self._rig.arrays()
        except BaseException as error:
            self.fail(error)
            raise
        self.steps, self.time_s = 0, 0.0
        self.ledger.open(self.observation, self.arrays)

    def step(self, action: list[float]) -> None:
        """Act for one period, and leave the result in `observation` and `time_s`.

        The step is scored and recorded by the ledger, once the next command is out.
        """
        robot, rig, ledger = self.robot, self._rig, self.ledger
        try:
            if not ledger.is_open:
                robot.check()
                raise RuntimeError("The episode is over. Call reset() first.")
            if not isfinite(sum(action)):
                raise not_finite(action)
            if not self.steps and self.rest_if_due():  # Any time may have passed since `begin`.
                wanted = rig.rest()  # The action is from before that rest, so this step stands still.
                action = clipped = self._shaper.action_for(wanted)
            else:
                clipped, wanted = self._shaper.shape(action)
            now = time.monotonic()
            sent = robot.send(wanted, now)
            sent_at = robot.time.at(now)
            if not self.steps:
                self._pacer.start()  # Only now, so that a slow first inference costs no periods.
                ledger.started_at = sent_at
            try:
                ledger.score()
            finally:  # This command is out too, whatever the scorer makes of the one before.
                ledger.sent = {
                    "ep": ledger.episode,
                    "step": self.steps,
                    "sent_at": sent_at - ledger.started_at,
                    "act": action,
                    "wanted": wanted,
                    "sent": sent,
                }
            self.steps += 1
            self.total_steps += 1
            robot.check()
            robot.check_health(now)
            rig.last_action, rig.last_raw_action = clipped, action
            self._read(self._pacer.wait())
            self.time_s = self._pacer.tick * self._period_s
            self.observation, self.arrays = rig.observation(), rig.arrays()
            ledger.seen = (clipped, self.time_s, self.observation, self.arrays, rig.scene())
        except BaseException as error:
            self.fail(error)
            raise

    def stand_still(self) -> None:
        """An episode's first step, where the action that was meant for it has come too late."""
        self.step(self._shaper.action_for(self._rig.rest()))

    def end(self, reason: str, *, judged: bool = True) -> dict[str, Any]:
        """Stop the robot, and close the episode if one is open. Returns its result.

        Unless `judged`, its success is left open, for `Ledger.judge`.
        """
        self.robot.check()
        self.activity = "resting"
        self._hold()
        return self.ledger.close(reason, self.time_s, scored=reason != "reset", judged=judged)

    def halt(self, cause: str) -> None:
        """Stop now, around the action filter. The episode goes on."""
        self._hold()
        self.ledger.event("halted", cause=cause, t=self.time_s)
        log.warning("Halted: %s.", cause)

    def rest_if_due(self) -> bool:
        """Between steps, sit out any pause or stale input. True if it did, which voids earlier actions."""
        holds = self.holds
        self.ledger.score()  # So that the log has it before any hold.
        if not self.steps:
            self._pacer.start()
        self._read(time.monotonic(), sync=False)
        if self.holds != holds and self._rig.counts_observations:
            self.observation = self._rig.observation()  # Nobody else may read one that is up to date.
        return self.holds != holds

    def rest_until(self, condition: Callable[[], object]) -> None:
        """With the robot at rest. Every check that needs no fresh input goes on."""
        self.activity = "waiting"
        while not condition():
            time.sleep(_SLICE_S)
            now = time.monotonic()
            self._rig.poll(now)
            self.robot.check()
            self.robot.check_health(now)

    def fail(self, error: BaseException) -> None:
        """Stop first; then record why. On an interruption, a legged robot lies down before it is stopped."""
        robot, fault = self.robot, fault_from(error)
        if not (isinstance(error, KeyboardInterrupt | SystemExit) and robot.can_finish):
            robot.trip(fault)
            self._record(robot.gate.latch(fault))
            return
        try:
            robot.gate.latch(fault)
            robot.begin_to_finish()
            self._record(fault)
            log.warning("Bringing the robot to rest. A second Ctrl-C gives damping at once.")
            if cause := robot.finish():
                self.ledger.event("damping", cause=str(cause))
                log.error("Damping: %s", cause)
        finally:
            robot.trip(fault)

    def finish(self) -> None:
        """The run's normal end."""
        robot = self.robot
        if robot.is_inherited:
            return
        self.end("reset")
        if robot.can_finish and (cause := robot.finish()):
            raise cause
        robot.check()

    def _record(self, fault: Fault) -> None:
        if self.activity != "stopped":
            self.activity = "stopped"
            self.ledger.fail(fault, self.time_s)

    def _read(self, now: float, sync: bool = True) -> None:
        rig = self._rig
        rig.poll(now)
        if sync and self._sync_to:
            now = self._wait_for_sample()
        if rig.signals.paused or rig.signals.waiting or rig.stale_input(now):
            self._hold_until_clear()
        self.robot.gate.check_bounds()

    def _wait_for_sample(self) -> float:
        adapter = self._sync_to
        assert adapter
        assert adapter.reader
        while True:
            self.robot.show_life(time.monotonic())
            adapter.reader.wait(_SLICE_S)
            now = time.monotonic()
            if adapter.poll(now):
                self._rig.allow_for_delay(now)
                return now
            self._rig.poll(now)
            self.robot.check()
            if self._rig.stale_input(now):
                return now

    def _hold_until_clear(self) -> None:
        """Rest through a pause or a gap in an input. A pause stops the episode's clock; a gap does not."""
        rig, pacer, since = self._rig, self._pacer, time.monotonic()
        while True:
            now = time.monotonic()
            rig.poll(now)
            self.time_s = pacer.tick * self._period_s
            paused, stale = rig.signals.paused or rig.signals.waiting, rig.stale_input(now)
            if not (paused or stale):
                break
            if stale and not stale.may_hold:
                raise stale.fault(now)
            self._hold()
            self.robot.check()
            self.robot.check_health(now)
            if self._get_up_if_fallen():
                since = time.monotonic()
                continue
            if self.ledger.sent and rig.signals.terminated and not stale:
                return  # This step is the episode's last, so nothing is left to resume.
            if stale and not paused:
                activity, cause, most_s = "holding", stale.explain(now), stale.fault_age_s
                if now - stale.sampled_at > most_s or now - since > _LONGEST_HOLD_AGES * most_s:
                    raise stale.fault(now)
            else:
                activity, cause, since = "paused", self._cause_of_pause(), now
            if activity != self.activity:
                self.activity = activity
                self.ledger.event(activity, cause=cause, t=self.time_s)
                log.warning("%s: %s", activity.capitalize(), cause)
            if paused:
                self._await_the_relay(now)
                time.sleep(_SLICE_S)
                pacer.start(pacer.tick)
            else:
                pacer.wait()
        if self.activity in ("holding", "paused", "recovering"):
            self._start_from_rest()
            if rig.relay:
                rig.forget()
                self.handovers += 1
            self.ledger.event("resumed", t=self.time_s)
        self.activity = "running"

    def _wait_for_new_samples(self) -> None:
        rig = self._rig
        rig.poll(time.monotonic())
        since = time.monotonic()
        while True:
            now = time.monotonic()
            rig.poll(now)
            waiting = [freshness for freshness in rig.inputs if freshness.sampled_at < since]
            if rig.signals.paused or rig.signals.waiting:
                self._await_the_relay(now)
                self._get_up_if_fallen()  # From a fall in the last moment of the episode before.
                self.activity, since = "paused", time.monotonic()
            elif not waiting:
                break
            elif now - since > waiting[0].fault_age_s:
                raise waiting[0].fault(now)
            time.sleep(0.002)
            self.robot.check()
            self.robot.check_health(now)
        self._start_from_rest()
        self.robot.gate.check_bounds()
        self.activity = "running"

    def _cause_of_pause(self) -> str:
        if self._rig.signals.waiting and starts_fallen(self.robot.setup.contract):
            return "the attempt was ended. Stand clear: unless the remote paused it, it tries again by itself"
        return "on request"

    def _await_the_relay(self, now: float) -> None:
        if (relay := self._rig.relay) and not self._rig.signals.paused:
            relay.await_ready(self.robot.time.at(now))

    def _start_from_rest(self) -> None:
        """On fresh samples. A joint may have been moved while the robot rested."""
        self._rig.rest_where_it_is()
        self._hold()

    def _hold(self) -> None:
        self.robot.hold()
        self.holds += 1
        self._shaper.reset(self._rig.rest())

    def _get_up_if_fallen(self) -> bool:
        """As in a pause, the episode's clock stands still meanwhile."""
        if not ((supervisor := self.robot.supervisor) and supervisor.is_needed):
            return False
        self.activity = "recovering"
        supervisor.get_up(partial(self.ledger.fall_event, self.time_s))
        self._pacer.start(self._pacer.tick)
        return True
