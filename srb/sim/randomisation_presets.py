"""The descriptions that have a name."""

import math
from typing import Any

_ROUGH = {
    "start_position_m": (-0.5, 0.5),
    "start_height_m": (0.0, 0.05),
    "start_yaw_rad": (-math.pi, math.pi),
    "push_interval_s": (1.0, 3.0),
    "push_speed_m_s": (0.0, 0.5),
    "foot_friction": (0.3, 1.2),
    "encoder_bias_rad": (-0.015, 0.015),
    "com_m": (-0.05, 0.05),
    "terrain_difficulty": (0.0, 1.0),
}
_ROUGH_WIDE = _ROUGH | {"com_m": (-0.1, 0.1), "link_mass_scale": (0.8, 1.2)}
_SPRINT = {
    "payload_kg": (-2.0, 3.5),
    "com_m": {"x": (-0.03, 0.03), "y": (-0.03, 0.03)},
    "ground_friction": (0.35, 1.25),
    "joint_damping_scale": (0.8, 1.3),
    "motor_strength": (0.85, 1.15),
    "gyro_noise_rad_s": (0.02, 0.05),
    "bus_latency_s": 0.002,
    "bus_jitter_s": 0.013,
}
_THE_REST = {
    "start_joint_rad": (-0.1, 0.1),
    "contact_time_constant_s": (0.01, 0.04),
    "delay_s": (0.0, 0.02),
    "joint_friction_n_m": (0.05, 0.4),
    "armature_kg_m2": (0.005, 0.02),
    "no_load_speed_scale": (0.9, 1.1),
    "motor_temperature_c": (25.0, 60.0),
    "motor_heating_c_s": (0.0, 2.0),
    "accelerometer_noise_m_s2": (0.0, 0.2),
    "tilt_noise_rad": (0.0, 0.02),
}
_WALKER = _SPRINT | {
    "start_height_m": (0.0, 0.02),
    "start_joint_rad": (-0.1, 0.1),
    "push_interval_s": (1.0, 3.0),
    "push_speed_m_s": (0.0, 0.4),
    "ground_friction": (0.3, 1.0),
    "encoder_bias_rad": (-0.015, 0.015),
    "com_m": {"x": (-0.11, 0.11), "y": (-0.11, 0.11), "z": (-0.1, 0.1)},
    "payload_kg": (-1.0, 2.0),
    "link_mass_scale": (0.9, 1.1),
    "tilt_noise_rad": (0.0, 0.02),
    "delay_s": (0.0, 0.11),
}
"""The `locomotion` task's own: a flat floor, and a long delay."""
_FALLEN = _SPRINT | {name: span for name, span in _THE_REST.items() if name != "start_joint_rad"}
_FALLEN |= {"ground_friction": (0.4, 1.2), "link_mass_scale": (0.9, 1.1), "encoder_bias_rad": (-0.015, 0.015)}
"""The `recovery` task's own."""

PRESETS: dict[str, dict[str, Any]] = {
    "none": {},
    "rough": _ROUGH,
    "rough_wide": _ROUGH_WIDE,
    "sprint": _SPRINT,
    "full": _SPRINT | _ROUGH_WIDE | _THE_REST,
    "walker": _WALKER,
    "fallen": _FALLEN,
}
