"""The fields of Unitree's messages, which a peer must match by name and type."""

from srb.transport.seam import Topic

_GO_START = (
    "uint8[2] head, uint8 level_flag, uint8 frame_reserve, uint32[2] sn, uint32[2] version, uint16 bandwidth"
)
_IMU = "float32[4] quaternion, float32[3] gyroscope, float32[3] accelerometer, float32[3] rpy"
_MOTOR_COMMAND = "uint8 mode, float32 q, float32 dq, float32 tau, float32 kp, float32 kd"
_MOTOR_STATE = "uint8 mode, float32 q, float32 dq, float32 ddq, float32 tau_est"

_PACKAGES = {
    "unitree_go": {
        "MotorCmd": f"{_MOTOR_COMMAND}, uint32[3] reserve",
        "BmsCmd": "uint8 off, uint8[3] reserve",
        "LowCmd": f"{_GO_START}, MotorCmd[20] motor_cmd, BmsCmd bms_cmd, uint8[40] wireless_remote, "
        "uint8[12] led, uint8[2] fan, uint8 gpio, uint32 reserve, uint32 crc",
        "IMUState": f"{_IMU}, int8 temperature",
        "MotorState": f"{_MOTOR_STATE}, float32 q_raw, float32 dq_raw, float32 ddq_raw, int8 temperature, "
        "uint32 lost, uint32[2] reserve",
        "BmsState": "uint8 version_high, uint8 version_low, uint8 status, uint8 soc, int32 current, "
        "uint16 cycle, int8[2] bq_ntc, int8[2] mcu_ntc, uint16[15] cell_vol",
        "LowState": f"{_GO_START}, IMUState imu_state, MotorState[20] motor_state, BmsState bms_state, "
        "int16[4] foot_force, int16[4] foot_force_est, uint32 tick, uint8[40] wireless_remote, "
        "uint8 bit_flag, float32 adc_reel, int8 temperature_ntc1, int8 temperature_ntc2, float32 power_v, "
        "float32 power_a, uint16[4] fan_frequency, uint32 reserve, uint32 crc",
    },
    "unitree_hg": {
        "MotorCmd": f"{_MOTOR_COMMAND}, uint32 reserve",
        "LowCmd": "uint8 mode_pr, uint8 mode_machine, MotorCmd[35] motor_cmd, uint32[4] reserve, uint32 crc",
        "IMUState": f"{_IMU}, int16 temperature",
        "MotorState": f"{_MOTOR_STATE}, int16[2] temperature, float32 vol, uint32[2] sensor, "
        "uint32 motorstate, uint32[4] reserve",
        "LowState": "uint32[2] version, uint8 mode_pr, uint8 mode_machine, uint32 tick, IMUState imu_state, "
        "MotorState[35] motor_state, uint8[40] wireless_remote, uint32[4] reserve, uint32 crc",
        "BmsState": "uint8 version_high, uint8 version_low, uint8 fn, uint16[40] cell_vol, "
        "uint32[3] bmsvoltage, int32 current, uint8 soc, uint8 soh, int16[12] temperature, uint16 cycle, "
        "uint16 manufacturer_date, uint32[5] bmsstate, uint32[3] reserve",
    },
    "unitree_api": {
        "RequestIdentity": "int64 id, int64 api_id",
        "RequestLease": "int64 id",
        "RequestPolicy": "int32 priority, bool noreply",
        "RequestHeader": "RequestIdentity identity, RequestLease lease, RequestPolicy policy",
        "Request": "RequestHeader header, string parameter, uint8[] binary",
        "ResponseStatus": "int32 code",
        "ResponseHeader": "RequestIdentity identity, ResponseStatus status",
        "Response": "ResponseHeader header, string data, int8[] binary",
    },
}

MESSAGES = {
    f"{package}/msg/{name}": fields.replace(", ", "\n")
    for package, messages in _PACKAGES.items()
    for name, fields in messages.items()
}
"""The .msg text of each type."""


def unitree_topic(name: str, type_name: str, reliable: bool = True, depth: int = 1) -> Topic:
    package = type_name.partition("/")[0]
    definitions = tuple(item for item in MESSAGES.items() if item[0].startswith(package))
    return Topic(name, type_name, reliable=reliable, depth=depth, definitions=definitions)
