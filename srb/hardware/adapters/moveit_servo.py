"""Any arm's end effector, through MoveIt Servo's topics and services."""

import re
import struct
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

from srb.contract import ActionTerm, Contract, Leaf
from srb.contract.geometry import IDENTITY, POSE_FEATURES
from srb.hardware.adapter import Adapter, Finding, LeafReader, Output, RosName, Signals
from srb.hardware.adapters.ros_kortex_cartesian import is_twist
from srb.settings.errors import Fault, UserError
from srb.settings.model import Positive, Settings
from srb.transport.bus import Bus
from srb.transport.messages import TWIST_STAMPED, decode_int8, encode_whole_twist, header
from srb.transport.seam import Topic
from srb.transport.stop import StopMessage

ASKING_S = 4.0
_LEAF = re.compile(r"proprio/fk_([a-z0-9]+)_end_effector")
_UNITS = ("command_in_type", "scale.linear", "scale.rotational")
_STATUS = "moveit_msgs/msg/ServoStatus"
_TRIGGER = "std_srvs/srv/Trigger"
_SHARED_HALTS = {-1: "has refused a command as invalid", 2: "has halted at a singularity"}
_COLLISION, _JOINT_LIMIT = "has halted before a collision", "has halted at a joint's limit"
_HALTS = {
    "humble": {**_SHARED_HALTS, 4: _COLLISION, 5: _JOINT_LIMIT},
    "jazzy": {**_SHARED_HALTS, 5: _COLLISION, 6: _JOINT_LIMIT},
}
_START: dict[str, list[tuple[str, str, dict[str, Any]]]] = {
    "humble": [("start_servo", _TRIGGER, {}), ("unpause_servo", _TRIGGER, {})],
    "jazzy": [
        ("switch_command_type", "moveit_msgs/srv/ServoCommandType", {"command_type": 1}),  # Twists.
        ("pause_servo", "std_srvs/srv/SetBool", {"data": False}),
    ],
}


class ServoSettings(Settings):
    node: RosName = "/servo_node"
    """Servo's node, under which its topics and services lie."""
    release: Literal["humble", "jazzy"] = "jazzy"
    """Of ROS 2. Later releases are as Jazzy."""
    base_link_name: str = "base_link"
    """The frame in which the end effector's pose is given."""
    end_effector_name: str = "end_effector"
    """The end effector's frame."""
    frame_id: str | None = None
    """The twist's frame, where that is not the base's."""
    start: bool = True
    """Whether arming starts Servo, or switches it to twists, and unpauses it."""
    command_in_type: Literal["speed_units", "unitless"] | None = None
    """Servo's parameter of that name, for where there is no rclpy to ask it."""
    linear_scale: Positive | None = None
    """Likewise its `scale.linear`, in m/s."""
    rotational_scale: Positive | None = None
    """Likewise its `scale.rotational`, in rad/s."""


class MoveitServo(Adapter):
    """Drives any arm's end effector with a twist of six channels, through MoveIt Servo.

    It gives `proprio/fk_<feature>_end_effector`, with the features of `ros_tf`. Servo is left running at the
    end: a pause would cut its own braking short.
    """

    NAME = "moveit_servo"
    SETTINGS = ServoSettings
    NEEDS = ("ros_tf", "ros_joint_state")
    settings: ServoSettings

    def join(self, contract: Contract, others: Mapping[str, Any]) -> None:
        given, tf = self.settings, others["ros_tf"]
        self._tool = tf.follow(given.base_link_name, given.end_effector_name)
        self._header = header(0.0, tf.settings.frame(given.frame_id or given.base_link_name))
        self._term: ActionTerm | None = None
        self._full_scale: Sequence[float] = ()
        self._halt: str | None = None

    def supply(self, leaf: Leaf) -> LeafReader | None:
        match = _LEAF.fullmatch(leaf.name)
        feature = POSE_FEATURES.get(match[1]) if match else None
        return (
            (lambda: feature(self._tool())) if feature and (len(feature(IDENTITY)),) == leaf.shape else None
        )

    def drive(self, term: ActionTerm) -> Output | None:
        if not is_twist(term):
            return None
        self._term, topic = term, Topic(f"{self.settings.node}/delta_twist_cmds", TWIST_STAMPED)
        return Output(
            term, StopMessage(topic, encode_whole_twist([0.0] * 6, self._header), True), self._encode
        )

    def connect(self, bus: Bus, signals: Signals) -> None:
        name = f"{self.settings.node}/status"
        if self.settings.release == "humble":
            self.topics = [Topic(name, "std_msgs/msg/Int8", reliable=False, depth=32)]
        else:
            definitions = ((_STATUS, "int8 code\nstring message"),)
            self.topics = [Topic(name, _STATUS, reliable=False, depth=32, definitions=definitions)]
        self._statuses = bus.reader(self.topics[0])

    def poll(self, now: float) -> bool:
        for data in self._statuses.take():
            with suppress(struct.error):  # The code is the first field of both types.
                self._halt = _HALTS[self.settings.release].get(decode_int8(data))
            if self._halt and self._full_scale:
                raise Fault("hardware_event", f"MoveIt Servo {self._halt}.")
        return False

    def findings(self) -> list[Finding]:
        if not self._halt:
            return []
        return [Finding("latched", "error", self.topics[0].name, f"Servo {self._halt}", "Jog the arm clear")]

    def activate(self, bus: Bus) -> None:
        if not self._term:
            return
        full_scale = self._ask_full_scale(bus, self._term)
        for service, type_name, request in _START[self.settings.release] if self.settings.start else ():
            name = f"{self.settings.node}/{service}"
            response = bus.call(name, type_name, ASKING_S, **request)
            if not (response and response.success):
                raise UserError(
                    f"{name} {'refused' if response else 'did not answer'}. Check hardware.{self.NAME}.node "
                    f"and .release, and source a ROS 2 that has {type_name.partition('/')[0]}; "
                    f"or start Servo yourself and give hardware.{self.NAME}.start=false."
                )
        self._full_scale = full_scale

    def _ask_full_scale(self, bus: Bus, term: ActionTerm) -> Sequence[float]:
        """The speed that a command of 1 gives, in each channel."""
        given, key = self.settings, f"hardware.{self.NAME}"
        stated: tuple[Any, ...] = (given.command_in_type, given.linear_scale, given.rotational_scale)
        told = bus.ask(given.node, [f"moveit_servo.{name}" for name in _UNITS], ASKING_S)
        for name, ours, theirs in zip(_UNITS, stated, told, strict=True):
            if ours and theirs and ours != theirs:
                raise UserError(f"Servo's {name} is {theirs}, but {key} says {ours}. Leave ours out.")
        units, linear, rotational = (theirs or ours for ours, theirs in zip(stated, told, strict=True))
        unitless = units != "speed_units"
        if unitless and not (units and linear and rotational):
            raise UserError(
                f"{given.node} did not tell the units of its commands. Give {key}.command_in_type "
                "as in its configuration, and for unitless, linear_scale and rotational_scale too."
            )
        scales = (linear,) * 3 + (rotational,) * 3
        # After Humble, Servo cuts speed_units to the scales too, and reports nothing.
        if unitless or given.release != "humble":
            for channel, ends, most in zip(term.channels, term.command_ranges, scales, strict=True):
                if most and (speed := max(map(abs, ends))) > most:
                    raise UserError(
                        f"The policy asks for up to {speed:g} in {channel}, and Servo takes at most "
                        f"{most:g}. Raise Servo's scale."
                    )
        return scales if unitless else (1.0,) * 6

    def _encode(self, command: Sequence[float]) -> bytes:
        values = (value / most for value, most in zip(command, self._full_scale, strict=True))
        return encode_whole_twist(values, self._header)
