"""Ties any topic to a leaf or to an action term, by the profile's word alone."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pydantic import Field

from srb.contract import ActionTerm, Contract, Leaf
from srb.hardware.adapter import LeafReader, Output
from srb.hardware.stream import StreamAdapter
from srb.hardware.topic_mapping import InputTie, OutputTie, Reading, TypeName, Writing
from srb.settings.errors import UserError, unknown
from srb.settings.model import Settings
from srb.transport.stop import StopMessage

_STOPS = {"velocity": "zero", "effort": "zero", "position": "hold", "switch": "zero or hold"}


class TopicSettings(Settings):
    inputs: dict[str, InputTie] = Field(default_factory=dict)
    """A tie for each leaf, by its name."""
    outputs: dict[str, OutputTie] = Field(default_factory=dict)
    """A tie for each action term, by its name."""
    definitions: dict[TypeName, str] = Field(default_factory=dict)
    """The .msg text of each type that is neither standard nor in the sourced workspace."""


@contextmanager
def _explained(key: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise UserError(f"hardware.ros_topic.{key}: {error}.") from None


class RosTopic(StreamAdapter):
    """Ties any topic to a leaf or to an action term, with no Python."""

    NAME = "ros_topic"
    SETTINGS = TopicSettings
    settings: TopicSettings

    @classmethod
    def is_implied_by(cls, settings: Mapping[str, Any]) -> bool:
        return True

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        leaves = [leaf.name for leaf in (*contract.observations, *contract.measurements)]
        for name in self.settings.inputs.keys() - leaves:
            raise unknown("leaf for hardware.ros_topic.inputs named", name, leaves)
        for name in self.settings.outputs.keys() - contract.action_slices.keys():
            raise unknown("action term for hardware.ros_topic.outputs named", name, contract.action_slices)
        self.streams = []

    def supply(self, leaf: Leaf) -> LeafReader | None:
        if not (tie := self.settings.inputs.get(leaf.name)):
            return None
        with _explained(f"inputs.{leaf.name}"):
            return self._read(leaf.name, tie, leaf.size, leaf if leaf.is_array else None)

    def drive(self, term: ActionTerm) -> Output | None:
        if not (tie := self.settings.outputs.get(term.name)):
            return None
        with _explained(f"outputs.{term.name}"):
            return self._output(term, tie)

    def _read(self, name: str, tie: InputTie, size: int, array: Leaf | None = None) -> LeafReader:
        reading = Reading(tie, self.settings.definitions)
        reading.fit(size)
        self.streams.append(stream := reading.stream)
        stream.freshness.name = name  # Several ties may read one topic.
        if array:
            return lambda: stream.latest.reshape(array.shape).astype(array.dtype)
        return lambda: stream.latest.tolist()

    def _output(self, term: ActionTerm, tie: OutputTie) -> Output:
        size, is_switch, holds = len(term.channels), term.kind == "switch", tie.stop == "hold"
        if not is_switch and holds != (term.kind == "position"):
            raise ValueError(f"that stop does not suit a {term.kind}; give stop: {_STOPS[term.kind]}")
        if holds != bool(tie.measured):
            raise ValueError("stop: hold and `measured`, the topic that says where it is now, go together")
        writing = Writing(tie, self.settings.definitions)
        writing.fit(size)

        def levels(command: Sequence[float]) -> Sequence[float]:
            return [float(value > 0.0) for value in command] if is_switch else command

        lowest, highest = (levels(list(ends)) for ends in zip(*term.command_ranges, strict=True))
        writing.check_range(lowest, highest, is_switch=is_switch)
        stop = b"" if holds else writing.encode_stop()
        return Output(
            term,
            StopMessage(writing.topic, stop, writing.stamped),
            lambda command: writing.encode(levels(command)),
            measure=self._read(term.name, tie.measured, size) if tie.measured else None,
        )
