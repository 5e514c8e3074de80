"""The collectors: where each step's action comes from, and the columns that tell of it."""

import logging
import math
import struct
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from srb.contract.shaping import clip_action
from srb.hardware.stream import require_finite
from srb.policies.sources import Source
from srb.runtime.cycle import Cycle
from srb.transport.bus import Bus
from srb.transport.seam import Topic
from srb.workflows.human import Human

log = logging.getLogger(__name__)


class Collector:
    def __init__(self, cycle: Cycle, source: Source) -> None:
        self._cycle, self._source = cycle, source
        self._ranges = cycle.robot.setup.contract.action_ranges

    def await_start(self) -> None:
        """Before each episode."""

    def reset(self) -> None:
        self._source.reset()

    def is_over(self) -> bool:
        """Once after each step."""
        return False

    def attributes(self) -> dict[str, Any]:
        """Of the episode that has ended."""
        return {}

    def act(self) -> list[float]:
        return self._source.act(self._cycle.observation, self._cycle.arrays)

    def columns(self) -> dict[str, Any]:
        """Of the step that was scored last."""
        record = self._cycle.ledger.last
        return {
            "actions": clip_action(record["act"], self._ranges),
            "wanted_actions": record["act"],
            "commands/wanted": record["wanted"],
            "commands/sent": record["sent"],
            "rewards": float(record["rew"]),
            "times/sent": record["sent_at"],
            "intervened": False,
        }


class Intervention(Collector):
    """The policy sees every step, so that its memory is current when the person lets go."""

    def __init__(self, cycle: Cycle, policy: Source, human: Human) -> None:
        super().__init__(cycle, policy)
        self._human = human

    def reset(self) -> None:
        super().reset()
        self._human.reset()

    def act(self) -> list[float]:
        self._proposed = super().act()
        theirs = self._human.act(self._cycle.observation, self._cycle.arrays)
        return theirs if self._human.has_control else self._proposed

    def columns(self) -> dict[str, Any]:
        return super().columns() | {"intervened": self._human.has_control, "policy_actions": self._proposed}


class _Heard:
    """A topic's newest command. It is dated on receipt, since nothing polls during a pause or a review."""

    def __init__(self, bus: Bus, topic: Topic, decode: Callable[[bytes], Sequence[float]]) -> None:
        self.topic, self._decode = topic, decode
        self.newest: tuple[float, Sequence[float]] | None = None
        bus.listen(topic, self._receive)

    def _receive(self, data: bytes) -> None:
        with suppress(struct.error, ValueError):
            require_finite(*(command := self._decode(data)))
            self.newest = (time.monotonic(), command)


class Listener(Collector):
    """Another controller drives. What cannot be known of its commands is NaN."""

    def __init__(self, cycle: Cycle, idle: Source) -> None:
        super().__init__(cycle, idle)
        cycle.observes, self._outputs = True, cycle.robot.rig.outputs
        log.warning("Only observing: no key or fault here stops the robot. Keep its own stop at hand.")
        self.unheard_terms: list[str] = []
        self._commands: list[float] = []
        self._action: list[float] = []

    def act(self) -> list[float]:
        self._commands, terms = self._in_force(), (output.term for output in self._outputs)
        gains = (pair for term in terms for pair in zip(term.offsets, term.scale, strict=True))
        self._action = [
            (value - offset) / scale for value, (offset, scale) in zip(self._commands, gains, strict=True)
        ]
        return [0.0 if math.isnan(value) else value for value in self._action]

    def columns(self) -> dict[str, Any]:
        return super().columns() | {
            "actions": clip_action(self._action, self._ranges),
            "wanted_actions": self._action,
            "commands/wanted": self._commands,
            "commands/sent": self._commands,
        }

    def warn_of_silence(self) -> None:
        raise NotImplementedError

    def _in_force(self) -> list[float]:
        raise NotImplementedError


class Observer(Listener):
    """Listens on the command topics of the robot's outputs."""

    def __init__(self, cycle: Cycle, idle: Source) -> None:
        super().__init__(cycle, idle)
        robot = cycle.robot
        self._timeout_s = robot.setup.profile.safety.robot_timeout_s or math.inf
        self._heard: dict[str, _Heard] = {}
        for output in self._outputs:
            if output.stop and output.decode:
                topic = Topic(output.stop.topic.name, output.stop.topic.type, reliable=False)
                self._heard[output.term.name] = _Heard(robot.bus, topic, output.decode)
            else:
                self.unheard_terms.append(output.term.name)
                log.warning("Warning: the commands of %s cannot be read, so they are NaN.", output.term.name)

    def _in_force(self) -> list[float]:
        now, commands = time.monotonic(), []
        for output in self._outputs:
            term, command = output.term, [math.nan] * len(output.rest)
            if heard := self._heard.get(term.name):
                heard_at, newest = heard.newest or (now, output.rest)
                lasts_s = math.inf if output.measure else self._timeout_s
                command = list(newest if now - heard_at < lasts_s else output.rest)
            commands += command
        return commands

    def warn_of_silence(self) -> None:
        for heard in self._heard.values():
            if not heard.newest:
                log.warning("Warning: no command came on %s, so the actions say rest.", heard.topic.name)
