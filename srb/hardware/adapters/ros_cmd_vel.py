"""Drives each base through a Twist topic."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from pydantic import Field

from srb.contract import ActionTerm, Contract
from srb.hardware.adapter import Adapter, Output, RosName
from srb.settings.errors import UserError, unknown
from srb.settings.model import Settings
from srb.transport.messages import LITTLE_ENDIAN, TWIST, TWIST_STAMPED, decode_twist, encode_twist, header
from srb.transport.seam import Topic, resolve
from srb.transport.stop import StopMessage


class CmdVelSettings(Settings):
    topic: RosName = "/srb/cmd_vel"
    """The base's command topic."""
    topics: dict[str, RosName] = Field(default_factory=dict)
    """For several bases, by the part of a term's name before its last /. Else `/srb/<robot>/cmd_vel`."""
    stamped: bool = False
    """Send `TwistStamped`, as ros2_control's base controllers take it."""
    frame_id: str = "base_link"
    """Of a `TwistStamped`."""
    filter_enabled: bool = True
    """Whether the contract's smoothing applies."""

    def command_topic(self, robot: str = "robot") -> Topic:
        has_own = robot != "robot" and robot.isidentifier() and robot.isascii()
        name = self.topics.get(robot) or (resolve(f"{robot}/cmd_vel") if has_own else self.topic)
        return Topic(name, TWIST_STAMPED if self.stamped else TWIST)


class RosCmdVel(Adapter):
    """Drives each term of `linear` and `angular` with a reliable `Twist`. Its stop is zero."""

    NAME = "ros_cmd_vel"
    SETTINGS = CmdVelSettings
    settings: CmdVelSettings

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        robots = {term.name.rpartition("/")[0] for term in contract.actions}
        for robot in self.settings.topics.keys() - robots:
            raise unknown(f"robot for hardware.{self.NAME}.topics named", robot, robots)

    def drive(self, term: ActionTerm) -> Output | None:
        if term.kind != "velocity" or term.channels != ("linear", "angular"):
            return None
        if term.units != ("m/s", "rad/s"):
            raise UserError(f"A Twist is in m/s and rad/s, but {term.name} is in {' and '.join(term.units)}.")
        robot = term.name.rpartition("/")[0]
        settings = self.settings
        start = header(0.0, settings.frame_id) if settings.stamped else LITTLE_ENDIAN
        encode = partial(encode_twist, start=start)
        stop = StopMessage(
            settings.command_topic(robot),
            encode((0.0, 0.0)),
            settings.stamped,
        )
        decode = partial(decode_twist, stamped=settings.stamped)
        return Output(term, stop, encode, settings.filter_enabled, decode=decode)
