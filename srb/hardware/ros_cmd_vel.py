"""Drives a base through a Twist topic."""

from functools import partial

from srb.contract import ActionTerm
from srb.hardware.adapter import Adapter, Output, RosName
from srb.settings.model import Settings
from srb.transport.messages import LITTLE_ENDIAN, TWIST, TWIST_STAMPED, encode_twist, header
from srb.transport.seam import Topic
from srb.transport.stop import StopMessage


class CmdVelSettings(Settings):
    topic: RosName = "/srb/cmd_vel"
    stamped: bool = False
    frame_id: str = "base_link"
    filter_enabled: bool = True

    @property
    def command_topic(self) -> Topic:
        return Topic(self.topic, TWIST_STAMPED if self.stamped else TWIST)


class RosCmdVel(Adapter):
    NAME = "ros_cmd_vel"
    SETTINGS = CmdVelSettings
    settings: CmdVelSettings

    def drive(self, term: ActionTerm) -> Output | None:
        if term.kind != "velocity" or term.channels != ("linear", "angular"):
            return None
        settings = self.settings
        start = header(0.0, settings.frame_id) if settings.stamped else LITTLE_ENDIAN
        encode = partial(encode_twist, start=start)
        stop = StopMessage(settings.command_topic, encode((0.0, 0.0)), settings.stamped)
        return Output(term, stop, encode, settings.filter_enabled)
