"""The message that brings one actuator to rest, in a form that another process can send."""

from dataclasses import dataclass

from srb.transport.messages import restamp
from srb.transport.seam import Topic


@dataclass(frozen=True)
class StopMessage:
    topic: Topic
    data: bytes
    stamped: bool = False
    """Whether it starts with a header; controllers drop a command whose stamp is old."""

    def at(self, robot_time: float) -> bytes:
        return restamp(self.data, robot_time) if self.stamped else self.data
