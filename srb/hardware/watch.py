"""A topic that the policy does not see, but that must stay alive, or keep a field within bounds."""

import struct

from pydantic import field_validator, model_validator

from srb.hardware.adapter import Adapter, Finding, RosName, Signals
from srb.hardware.freshness import DEFAULT_FAULT_AGE_S, Freshness
from srb.settings.model import Number, Positive, Settings, not_blank
from srb.transport.bus import Bus
from srb.transport.codec import decode
from srb.transport.definitions import is_stamped, typestore
from srb.transport.fields import Field
from srb.transport.messages import decode_stamp
from srb.transport.seam import Topic


class WatchSettings(Settings):
    topic: RosName
    """The topic to watch."""
    type: str
    """A standard message type, such as `sensor_msgs/msg/Imu`."""
    max_age_s: Positive = DEFAULT_FAULT_AGE_S
    """The robot is stopped when its last message is older."""
    optional: bool = False
    """If the topic has no publisher at the start, warn and go on without it."""
    field: str | None = None
    """A number or a list of numbers in the message; dots lead to a nested one."""
    min: Number | None = None
    """The robot is stopped when the field is below this."""
    max: Number | None = None
    """The robot is stopped when the field is above this."""

    _given = field_validator("field", "min", "max")(not_blank)

    @model_validator(mode="after")
    def _names_a_number(self) -> "WatchSettings":
        if self.type not in typestore().fielddefs:
            raise ValueError(f"'{self.type}' is not a standard message type, such as sensor_msgs/msg/Imu")
        if (self.field is None) != (self.min is None and self.max is None):
            raise ValueError("give a field together with min, max or both")
        if self.field is not None:
            Field(self.type, self.field).numbers()
        return self


class Watch(Adapter):
    NAME = "watch"
    settings: WatchSettings

    def __init__(self, settings: WatchSettings) -> None:
        super().__init__(settings)
        self.values: list[float] = []
        self._freshness = Freshness(settings.topic, settings.topic, settings.max_age_s)
        self._stamped = is_stamped(settings.type)
        self._fields = Field(settings.type, settings.field).numbers() if settings.field else []

    def connect(self, bus: Bus, signals: Signals) -> None:
        self.topics = [Topic(self.settings.topic, self.settings.type, reliable=False)]
        self.inputs = [] if self.settings.optional else [self._freshness]
        self._reader, self._awaited = bus.reader(self.topics[0]), self.settings.optional

    def settle(self) -> None:
        self._awaited = False

    def poll(self, now: float) -> bool:
        if self._awaited and self._reader.matched():
            self.inputs, self._awaited = [self._freshness], False
        for data in self._reader.take() if self.inputs else ():
            try:
                stamp = decode_stamp(data) if self._stamped else 0.0
                values = self._read_fields(data) if self._fields else []
            except (struct.error, ValueError):
                self._freshness.complaint = "its messages are malformed"
                continue
            if self._freshness.see(stamp, now):
                self.values = values
        return False

    def findings(self) -> list[Finding]:
        if self.inputs:
            return []
        problem = "this optional topic is absent, so it is not watched"
        return [Finding("absent_optional", "warning", self.settings.topic, problem, "Start its publisher")]

    def _read_fields(self, data: bytes) -> list[float]:
        message = decode(data, self.settings.type)
        return [float(value) for field in self._fields for value in field.read(message)]
