"""What a walker is told to do: a velocity, and the phase of its gait."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from pydantic import model_validator

from srb.contract import Contract, Leaf
from srb.hardware.adapter import Adapter, LeafReader, RosName, Signals
from srb.hardware.stream import Stream, require_finite
from srb.settings.errors import UserError
from srb.settings.model import Number, Positive, Settings
from srb.tasks.legged import COMMAND, GAIT_PHASE, legged_facts
from srb.tasks.velocity import ASKED
from srb.transport.bus import Bus
from srb.transport.messages import TWIST, TWIST_STAMPED, decode_whole_twist
from srb.transport.seam import Topic

_STILL = (0.0, 0.0, 0.0)
_AXES = (("forward", "m/s"), ("leftward", "m/s"), ("turning", "rad/s"))
_GENTLE_RANGES = ((-0.5, 0.5), (-0.3, 0.3), (-0.5, 0.5))
"""For a policy whose files do not tell what it was trained on."""


class CommandSettings(Settings):
    velocity: tuple[Number, Number, Number] | None = None
    """Forward and leftward in m/s, and turning in rad/s, as a spec gives it."""
    topic: RosName | None = None
    """Of `Twist`, which is cut to the policy's ranges."""
    stamped: bool = False
    """Whether that topic has `TwistStamped`."""
    timeout_s: Positive = 0.5
    """With no Twist for this long, the command is zero."""

    @model_validator(mode="after")
    def _has_one_source(self) -> "CommandSettings":
        if self.velocity and self.topic:
            raise ValueError("give a velocity, here or in the spec, or a topic, and not both")
        return self


class VelocityCommand(Adapter):
    """Gives a walker its velocity command, and the phase of its gait.

    With neither `velocity` nor `topic`, the remote's sticks give the command.
    """

    NAME = "velocity_command"
    SETTINGS = CommandSettings
    settings: CommandSettings

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        facts = legged_facts(contract)
        trained = facts.command_ranges if facts else None
        self._ranges, self._period_s = trained or _GENTLE_RANGES, contract.period_s
        self._remote = next((one for one in others.values() if hasattr(one, "sticks")), None)
        self._command: Sequence[float] = _STILL
        self._twists: Stream[Sequence[float]] | None = None
        self._polled_at = math.inf
        self._steps: dict[str, int] = {}
        for value, (low, high), (axis, unit) in zip(
            self.settings.velocity or (), trained or (), _AXES, strict=False
        ):
            if value and not low <= value <= high:
                raise UserError(
                    f"The velocity asks for {value:g} {unit} {axis}, and the policy was trained for "
                    f"{low:g} to {high:g}. Give one in that range."
                )

    def supply(self, leaf: Leaf) -> LeafReader | None:
        if leaf.name in (COMMAND, ASKED.name) and leaf.shape == (3,):
            return lambda: self._command
        if (
            leaf.name == GAIT_PHASE
            and leaf.params.get("period_s", 0) > 0
            and {*leaf.labels} == {"sin", "cos"}
        ):
            return partial(self._phase, leaf)
        return None

    def connect(self, bus: Bus, signals: Signals) -> None:
        self._signals = signals
        if name := self.settings.topic:
            topic = Topic(name, TWIST_STAMPED if self.settings.stamped else TWIST, reliable=False)
            self._twists = Stream(topic, self._decode, None)
            self._twists.connect(bus)
            self.topics = [topic]

    def poll(self, now: float) -> bool:
        asked: Sequence[float] = self.settings.velocity or _STILL
        if twists := self._twists:
            if now - self._polled_at > self.settings.timeout_s:
                twists.reader.take()  # Nothing tells how long these have waited.
            self._polled_at = now
            twists.poll(now)
            if now - twists.freshness.sampled_at < self.settings.timeout_s:
                pairs = zip(twists.latest, self._ranges, strict=True)
                asked = [min(max(value, min(low, 0.0)), max(high, 0.0)) for value, (low, high) in pairs]
        elif self._remote and not self.settings.velocity:
            pairs = zip(self._remote.sticks, self._ranges, strict=True)
            asked = [stick * max(high if stick > 0 else -low, 0.0) for stick, (low, high) in pairs]
        self._command = [value * self._signals.speed_scale for value in asked]
        return False

    def begin_episode(self) -> None:
        self._steps.clear()

    def _phase(self, leaf: Leaf) -> Sequence[float]:
        """It counts observations, as the policies' own programs do, so a late period makes no jump."""
        step = self._steps[leaf.name] = self._steps.get(leaf.name, -1) + 1
        if math.hypot(*self._command) < leaf.params.get("rest_below", 0.0):
            return 0.0, 0.0
        angle = (
            math.tau * (step + leaf.params.get("first_step", 0)) * self._period_s / leaf.params["period_s"]
        )
        return [math.sin(angle) if label == "sin" else math.cos(angle) for label in leaf.labels]

    def _decode(self, data: bytes) -> tuple[float, Sequence[float]]:
        forward, leftward, *_, turning = decode_whole_twist(data, self.settings.stamped)
        require_finite(forward, leftward, turning)
        return 0.0, (forward, leftward, turning)
