"""The low-level messages of Unitree's Go2 and G1, as a controller and as the robot handle them.

Decoders raise `struct.error` on what is not such a message. Joint values are in the order of the motors.
"""

from collections.abc import Sequence
from functools import cache
from operator import itemgetter
from struct import error
from typing import Any, NamedTuple

from srb.transport.unitree_definitions import unitree_topic
from srb.transport.unitree_layout import Layout
from srb.transport.unitree_remote import REMOTE_AT_REST

PERIOD_S = 0.002
"""Of both the state and the command."""
IDLE_POSITION, IDLE_VELOCITY = 2.146e9, 16000.0
"""With these, the maker's examples tell a Go2's motor that it has no target."""
G1_MACHINE = 5
"""The `mode_machine` of a G1 with 29 joints, revision 1.0. A command must repeat the state's."""

_ROBOTS = {"go2": ("unitree_go", 12), "g1": ("unitree_hg", 29)}
_BATTERY = "unitree_hg/msg/BmsState"
_START, _LOW_LEVEL = r"head\.\d|level_flag", (0xFE, 0xEF, 0xFF)
_MOTOR_COMMAND = {
    "positions": "q",
    "stiffness": "kp",
    "damping": "kd",
    "velocities": "dq",
    "torques": "tau",
    "modes": "mode",
}


class WrongChecksum(error):
    pass


class LowState(NamedTuple):
    tick: int
    """Counts milliseconds, and wraps at 2**32."""
    quaternion: Sequence[float]
    """w, x, y, z. On a G1 the IMU is the pelvis's."""
    gyroscope: Sequence[float]
    accelerometer: Sequence[float]
    rpy: Sequence[float]
    positions: Sequence[float]
    velocities: Sequence[float]
    torques: Sequence[float]
    temperatures: Sequence[int]
    """In degrees Celsius. On a G1, those of the casings."""
    remote: bytes = REMOTE_AT_REST
    battery: int | None = None
    """In percent. None on a G1, which has a topic for it."""
    mode_machine: int = 0
    """This and the rest are a G1's alone."""
    winding_temperatures: Sequence[int] = ()
    motor_errors: Sequence[int] = ()
    """Zero for a healthy motor."""


class LowCommand(NamedTuple):
    """A motor gives stiffness * (position - q) + damping * (velocity - dq) + torque."""

    positions: Sequence[float]
    stiffness: Sequence[float]
    damping: Sequence[float]
    velocities: Sequence[float]
    torques: Sequence[float]
    modes: Sequence[int]
    """1 enables a motor."""
    mode_machine: int
    mode_pr: int
    """On a G1, 0 commands ankles and waist by pitch and roll, and 1 by the motors of their linkages."""


class Wire:
    """One robot's topics and codecs. With a best-effort state and a reliable command, any robot matches."""

    def __init__(self, package: str, motors: int) -> None:
        self.motors, self._humanoid = motors, package == "unitree_hg"
        state, command = f"{package}/msg/LowState", f"{package}/msg/LowCmd"
        self.state_topic = unitree_topic("/lowstate", state, reliable=False)
        self.command_topic = unitree_topic("/lowcmd", command)
        self.battery_topic = (
            unitree_topic("/lf/bmsstate", _BATTERY, reliable=False) if self._humanoid else None
        )
        used = f"(?:{'|'.join(map(str, range(motors)))})"
        self._state = Layout(
            state,
            {
                "start": _START,
                "modes": rf"motor_state\.{used}\.mode",
                "tick": "tick",
                **{name: rf"imu_state\.{name}\.\d" for name in LowState._fields[1:5]},
                "positions": rf"motor_state\.{used}\.q",
                "velocities": rf"motor_state\.{used}\.dq",
                "torques": rf"motor_state\.{used}\.tau_est",
                "temperatures": rf"motor_state\.{used}\.temperature(?:\.0)?",
                "remote": r"wireless_remote\.\d+",
                "battery": r"bms_state\.soc",
                "mode_machine": "mode_machine",
                "winding_temperatures": rf"motor_state\.{used}\.temperature\.1",
                "motor_errors": rf"motor_state\.{used}\.motorstate",
            },
        )
        self._tick = Layout(state, {"tick": "tick"})
        self._command = Layout(
            command,
            {
                "start": _START,
                **{name: rf"motor_cmd\.{used}\.{field}" for name, field in _MOTOR_COMMAND.items()},
                "mode_machine": "mode_machine",
                "mode_pr": "mode_pr",
            },
        )
        self._split_state = itemgetter(*(self._state.slices[name] for name in LowState._fields))
        self._split_command = itemgetter(*(self._command.slices[name] for name in LowCommand._fields))
        self._blank_state, self._blank_command = self._blank(self._state), self._blank(self._command)

    def encode_command(
        self,
        positions: Sequence[float],
        stiffness: Sequence[float],
        damping: Sequence[float],
        mode_machine: int = 0,
        torques: Sequence[float] | None = None,
    ) -> bytes:
        """Enables every motor, with a target velocity of zero. Raises ValueError on a wrong length."""
        values, at = self._blank_command.copy(), self._command.slices
        values[at["positions"]] = positions
        values[at["stiffness"]] = stiffness
        values[at["damping"]] = damping
        if torques is not None:
            values[at["torques"]] = torques
        if self._humanoid:
            values[at["mode_machine"]] = (mode_machine,)
        return self._command.pack(values)

    def encode_damping(self, gain: float, mode_machine: int = 0) -> bytes:
        zeros = [0.0] * self.motors
        return self.encode_command(zeros, zeros, [gain] * self.motors, mode_machine)

    def decode_command(self, data: bytes) -> LowCommand:
        """Raises WrongChecksum, a `struct.error` too, where the robot would ignore the command."""
        if not self._command.crc_is_right(data):
            raise WrongChecksum("the command's CRC is wrong")
        *motors, machine, linkage = self._split_command(self._command.unpack(data))
        return LowCommand._make((*motors, *(machine + linkage or (0, 0))))

    def encode_state(self, state: LowState) -> bytes:
        """Leaves out what this robot's message has no field for."""
        values, at = self._blank_state.copy(), self._state.slices
        for name in LowState._fields[1:10]:
            values[at[name]] = getattr(state, name)
        values[at["tick"]] = (state.tick % 2**32,)
        if self._humanoid:
            values[at["mode_machine"]] = (state.mode_machine,)
            values[at["winding_temperatures"]] = state.winding_temperatures or state.temperatures
            values[at["motor_errors"]] = state.motor_errors or [0] * self.motors
        else:
            values[at["battery"]] = (state.battery or 0,)
        return self._state.pack(values)

    def decode_state(self, data: bytes) -> LowState:
        """Does not check the CRC, which the maker's simulator leaves at zero."""
        tick, *vectors, remote, battery, machine, windings, errors = self._split_state(
            self._state.unpack(data)
        )
        charge, kind = (None, machine[0]) if self._humanoid else (battery[0], 0)
        return LowState._make((tick[0], *vectors, bytes(remote), charge, kind, windings, errors))

    def decode_tick(self, data: bytes) -> int:
        tick: int = self._tick.unpack(data)[0]
        return tick

    def _blank(self, layout: Layout) -> list[Any]:
        values: list[Any] = [0] * layout.count
        values[layout.slices["modes"]] = [1] * self.motors
        if not self._humanoid:
            values[layout.slices["start"]] = _LOW_LEVEL
        return values


@cache
def wire(robot: str) -> Wire:
    return Wire(*_ROBOTS[robot])


@cache
def _battery() -> Layout:
    return Layout(_BATTERY, {"soc": "soc"})


def encode_battery(percent: int) -> bytes:
    return _battery().pack((percent,))


def decode_battery(data: bytes) -> int:
    """The charge in percent, from a message on `battery_topic`."""
    return int(_battery().unpack(data)[0])
