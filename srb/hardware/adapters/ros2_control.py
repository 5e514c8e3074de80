"""Joint positions, velocities and efforts, through ros2_control's forward command controllers."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from srb.contract import ActionTerm, Contract
from srb.hardware.adapter import Adapter, Finding, Output, RosName, Signals
from srb.hardware.adapters.ros_joint_state import RosJointState, require_si
from srb.settings.errors import UserError
from srb.settings.model import Number, Settings
from srb.transport.bus import Bus
from srb.transport.codec import decode
from srb.transport.messages import LITTLE_ENDIAN
from srb.transport.seam import Topic
from srb.transport.stop import StopMessage

FLOAT64_ARRAY = "std_msgs/msg/Float64MultiArray"
ASKING_S, CONFIRMING_S = 4.0, 0.5


def encode_array(values: Sequence[float]) -> bytes:
    """With no dimensions in its layout."""
    return LITTLE_ENDIAN + struct.pack(f"<III4x{len(values)}d", 0, 0, len(values), *values)


class ControlSettings(Settings):
    position_controller: RosName = "/forward_position_controller"
    """The node that takes a term of positions."""
    velocity_controller: RosName = "/forward_velocity_controller"
    """The node that takes a term of velocities."""
    effort_controller: RosName = "/forward_effort_controller"
    """The node that takes a term of efforts."""
    joints: tuple[str, ...] = ()
    """The controller's order, for where there is no rclpy to ask it."""
    stop_effort: Number | None = None
    """What a stop sends to each joint, in N m or N. A term of efforts needs it, since a joint may fall."""


@dataclass
class _Controller:
    node: str
    joints: list[str]
    """The robot's names, in the order of the term."""
    order: list[int] | None = None
    problem: tuple[str, str] | None = None

    def encode(self, command: Sequence[float]) -> bytes:
        assert self.order is not None, "the checks before arming settle the order"
        return encode_array([command[index] for index in self.order])

    def decode(self, data: bytes) -> list[float]:
        values = decode(data, FLOAT64_ARRAY).data.tolist()
        return [value for _, value in sorted(zip(self.order or (), values, strict=True))]


class Ros2Control(Adapter):
    """Drives a `*/joint_*` term through one of ros2_control's forward command controllers.

    Its messages have no names, so the controller is asked for its order of joints. A position stays in force
    as its stop, and a velocity stops at zero.
    """

    NAME = "ros2_control"
    SETTINGS = ControlSettings
    NEEDS = ("ros_joint_state",)
    settings: ControlSettings

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        self._state: RosJointState = others["ros_joint_state"]
        self._controllers: dict[str, _Controller] = {}

    def drive(self, term: ActionTerm) -> Output | None:
        if term.kind == "switch" or "/joint_" not in term.name:
            return None
        require_si(term.name, term.units)
        if term.kind in self._controllers:
            raise UserError(
                f"{self.NAME} has one {term.kind} controller, and {term.name} would need a second."
            )
        node, count = getattr(self.settings, f"{term.kind}_controller"), len(term.channels)
        controller = self._controllers[term.kind] = _Controller(
            node, [*map(self._state.settings.joint, term.channels)]
        )
        topic, positions = Topic(f"{node}/commands", FLOAT64_ARRAY), self._state.positions(term.channels)
        if term.kind == "position":
            return Output(
                term, StopMessage(topic), controller.encode, measure=positions, decode=controller.decode
            )
        if (value := self.settings.stop_effort if term.kind == "effort" else 0.0) is None:
            raise UserError(
                f"With no effort, a joint under load falls. If that is safe for {term.name}, "
                f"say so with hardware.{self.NAME}.stop_effort=0."
            )
        stop = StopMessage(topic, encode_array([value] * count))
        return Output(term, stop, controller.encode, rest=[value] * count, decode=controller.decode)

    def connect(self, bus: Bus, signals: Signals) -> None:
        self._bus = bus

    def settle(self) -> None:
        stated, key = list(self.settings.joints), f"hardware.{self.NAME}.joints"
        for controller in self._controllers.values():
            told = self._bus.ask_names(controller.node, "joints", CONFIRMING_S if stated else ASKING_S)
            joints, controller.problem = told or stated, None
            if not joints:
                remedy = (
                    f"Start the controller; or where there is no rclpy to ask it, give its order as {key}"
                )
                controller.problem = "it did not tell its order of joints", remedy
            elif stated and joints != stated:
                controller.problem = (
                    f"its joints are {joints}, not {stated}",
                    f"Correct {key}, or leave it out",
                )
            elif sorted(joints) != sorted(controller.joints):
                remedy = "Give it just those joints, or name yours with hardware.ros_joint_state.joints"
                controller.problem = f"its joints are {joints}, and the policy's {controller.joints}", remedy
            else:
                controller.order = [controller.joints.index(joint) for joint in joints]

    def findings(self) -> list[Finding]:
        return [
            Finding("joint_order", "error", one.node, *one.problem)
            for one in self._controllers.values()
            if one.problem
        ]
