"""The message that brings one actuator to rest, in a form that another process can send."""

from dataclasses import dataclass

from srb.transport.messages import restamp
from srb.transport.seam import Topic, Writer

_ACKNOWLEDGE_S = 0.1


@dataclass(frozen=True)
class StopMessage:
    topic: Topic
    data: bytes = b""
    """Empty where the last command is the stop, as a position is."""
    stamped: bool = False
    """Whether it starts with a header; controllers drop a command whose stamp is old."""

    def at(self, robot_time: float) -> bytes:
        return restamp(self.data, robot_time) if self.stamped else self.data

    def gets_through(self, writer: Writer, robot_time: float) -> bool:
        """Send it, and see it acknowledged. A subscriber that we have found can take a second to find us."""
        if not writer.matched():
            return False
        writer.write(self.at(robot_time))
        return writer.flush(_ACKNOWLEDGE_S)
