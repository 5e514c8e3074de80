"""Typed Unitree messages, as the maker's Python SDK has them. They share no code with srb."""

import struct
from typing import Any

from cyclonedds.idl import make_idl_struct
from cyclonedds.idl.types import array, byte, float32, int16, int32, uint16, uint32

COMMAND_STRUCTURE = struct.Struct("<4B4IH2x" + "B3x5f3I" * 20 + "59Bx2I")


def _struct(name: str, /, **members: Any) -> Any:
    return make_idl_struct(f"{name}_", f"unitree_go::msg::dds_::{name}_", members)


def _floats(names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), float32)


_START = {
    **{"head": array[byte, 2], "level_flag": byte, "frame_reserve": byte},
    **{"sn": array[uint32, 2], "version": array[uint32, 2], "bandwidth": uint16},
}
MotorCmd = _struct("MotorCmd", mode=byte, **_floats("q dq tau kp kd"), reserve=array[uint32, 3])
LowCmd = _struct(
    "LowCmd",
    **_START,
    motor_cmd=array[MotorCmd, 20],
    bms_cmd=_struct("BmsCmd", off=byte, reserve=array[byte, 3]),
    **{"wireless_remote": array[byte, 40], "led": array[byte, 12], "fan": array[byte, 2]},
    **{"gpio": byte, "reserve": uint32, "crc": uint32},
)
_IMU = _struct(
    "IMUState",
    quaternion=array[float32, 4],
    **dict.fromkeys(("gyroscope", "accelerometer", "rpy"), array[float32, 3]),
    temperature=byte,
)
_MOTOR = _struct(
    "MotorState",
    mode=byte,
    **_floats("q dq ddq tau_est q_raw dq_raw ddq_raw"),
    **{"temperature": byte, "lost": uint32, "reserve": array[uint32, 2]},
)
_BATTERY = _struct(
    "BmsState",
    **dict.fromkeys(("version_high", "version_low", "status", "soc"), byte),
    **{"current": int32, "cycle": uint16, "bq_ntc": array[byte, 2], "mcu_ntc": array[byte, 2]},
    cell_vol=array[uint16, 15],
)
LowState = _struct(
    "LowState",
    **_START,
    **{"imu_state": _IMU, "motor_state": array[_MOTOR, 20], "bms_state": _BATTERY},
    **{"foot_force": array[int16, 4], "foot_force_est": array[int16, 4], "tick": uint32},
    **{"wireless_remote": array[byte, 40], "bit_flag": byte, "adc_reel": float32},
    **{"temperature_ntc1": byte, "temperature_ntc2": byte, **_floats("power_v power_a")},
    **{"fan_frequency": array[uint16, 4], "reserve": uint32, "crc": uint32},
)


def blank_command() -> Any:
    command = LowCmd.deserialize(b"\0\1\0\0" + bytes(808))
    command.head, command.level_flag = b"\xfe\xef", 0xFF
    return command


def command_structure(command: Any) -> bytes:
    """The C structure that the CRC covers."""
    values = [*command.head, command.level_flag, command.frame_reserve]
    values += (*command.sn, *command.version, command.bandwidth)
    for motor in command.motor_cmd:
        values += (motor.mode, motor.q, motor.dq, motor.tau, motor.kp, motor.kd, *motor.reserve)
    values += (command.bms_cmd.off, *command.bms_cmd.reserve, *command.wireless_remote)
    values += (*command.led, *command.fan, command.gpio, command.reserve, command.crc)
    return COMMAND_STRUCTURE.pack(*values)
